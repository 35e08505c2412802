//! The operations on flow. `count` is always the length of the output.

use super::graflow_image;
use crate::args::Args;
use crate::cpu::graflow_pool;
use crate::status::{graflow_error, graflow_status, report};
use crate::tensor::GRAFLOW_DTYPE_U8;
use crate::values::choice;
use core::ffi::c_void;
use graflow_core::Result;
use graflow_core::flow::{self, Border, Tolerance};

/// One of the `GRAFLOW_BORDER_*` codes.
pub type graflow_border = u32;
/// Zeros lie beyond an image's edge.
pub const GRAFLOW_BORDER_ZEROS: graflow_border = 0;
/// The nearest pixel lies beyond an image's edge.
pub const GRAFLOW_BORDER_NEAREST: graflow_border = 1;

/// Samples `image`, of float or uint8_t, bilinearly at each pixel's position plus its flow. Pixels
/// with invalid flow become 0.
///
/// `out` has `count` values of the image's type: the flow's width * height * the image's channels.
/// It is interleaved if the image's `channel_stride` is 1, and otherwise planar.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_flow_warp(
    flow: *const graflow_image,
    image: *const graflow_image,
    border: graflow_border,
    pool: *const graflow_pool,
    out: *mut c_void,
    count: usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (cpu, flow) = (args.cpu(pool)?, args.image("flow", flow)?);
            let border = choice("border", border, &[Border::Zeros, Border::Nearest])?;
            if args.get("image", image)?.dtype == GRAFLOW_DTYPE_U8 {
                let image = args.image::<u8>("image", image)?;
                flow::warp(cpu, &image, &flow, border, args.slice_mut("out", out.cast(), count)?)
            } else {
                let image = args.image::<f32>("image", image)?;
                flow::warp(cpu, &image, &flow, border, args.slice_mut("out", out.cast(), count)?)
            }
        })
    }
}

/// Chains flow from frame A to B with flow from B to C. `out` is two planes of the size of `first`,
/// with -INFINITY where the chain leaves the picture or meets invalid flow.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_flow_compose(
    first: *const graflow_image,
    second: *const graflow_image,
    pool: *const graflow_pool,
    out: *mut f32,
    count: usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (first, second) = (args.image("first", first)?, args.image("second", second)?);
            flow::compose(args.cpu(pool)?, &first, &second, args.slice_mut("out", out, count)?)
        })
    }
}

/// Resamples flow to one plane of width * height for each channel. Two channels are optical flow,
/// which is scaled to the new pixels.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_flow_resize(
    flow: *const graflow_image,
    width: usize,
    height: usize,
    pool: *const graflow_pool,
    out: *mut f32,
    count: usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (cpu, flow) = (args.cpu(pool)?, args.image("flow", flow)?);
            flow::resize(cpu, &flow, width, height, args.slice_mut("out", out, count)?)
        })
    }
}

/// Writes 1 for each pixel of `forward` that `backward` brings back to itself, and otherwise 0.
/// The squared length of their sum may reach `relative` times the sum of their squared lengths,
/// plus `absolute`. The usual values are 0.01 and 0.5.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_flow_consistency(
    forward: *const graflow_image,
    backward: *const graflow_image,
    relative: f32,
    absolute: f32,
    pool: *const graflow_pool,
    out: *mut u8,
    count: usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (there, back) =
                (args.image("forward", forward)?, args.image("backward", backward)?);
            let (cpu, out) = (args.cpu(pool)?, args.slice_mut("out", out, count)?);
            flow::consistency(cpu, &there, &back, Tolerance { relative, absolute }, out)
        })
    }
}

/// Paints flow with the Middlebury colour wheel, three bytes a pixel. Invalid pixels are black.
/// Flow of `max_length` is fully saturated; 0 stands for the longest in this field.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_flow_color(
    flow: *const graflow_image,
    max_length: f32,
    pool: *const graflow_pool,
    rgb: *mut u8,
    count: usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (cpu, flow) = (args.cpu(pool)?, args.image("flow", flow)?);
            let max_length = Some(max_length).filter(|&length| length != 0.0);
            flow::color_wheel(cpu, &flow, max_length, args.slice_mut("rgb", rgb, count)?).map(drop)
        })
    }
}

/// Sums over the pixels where both fields are valid. EPE is `sum / pixels`, and with a threshold of
/// 3 KITTI's Fl is `outliers / pixels`.
#[repr(C)]
pub struct graflow_flow_score {
    /// The sum of the endpoint errors.
    pub sum: f64,
    /// The pixels that were compared.
    pub pixels: u64,
    /// Those whose error is at most the threshold.
    pub within: u64,
    /// Those whose error is above both the threshold and 5% of the true length.
    pub outliers: u64,
    /// Pixels with true flow but no valid prediction. They count in nothing else.
    pub missing: u64,
}

/// Compares predicted flow with the truth.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_flow_compare(
    predicted: *const graflow_image,
    truth: *const graflow_image,
    threshold: f32,
    pool: *const graflow_pool,
    score: *mut graflow_flow_score,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let mut args = Args::default();
            let (ours, truth) = (args.image("predicted", predicted)?, args.image("truth", truth)?);
            let score = args.out("score", score)?;
            let flow::Score { sum, pixels, within, outliers, missing } =
                flow::endpoint_error(args.cpu(pool)?, &ours, &truth, threshold)?;
            score.write(graflow_flow_score { sum, pixels, within, outliers, missing });
            Ok(())
        })
    }
}
