//! Convolution and pooling of dense tensors.

use super::elementwise::graflow_activation;
use crate::args::Args;
use crate::cpu::graflow_pool;
use crate::status::{graflow_error, graflow_status, report};
use crate::values::{choice, flags};
use core::ffi::c_void;
use graflow_core::kernels::window::{self, Convolution, Pooling, Slide, Window};
use graflow_core::{Error, Result};

/// How a window moves along one axis. Taps, stride and dilation are from 1 to 32768, and the pads
/// at most that.
#[repr(C)]
pub struct graflow_slide {
    /// The length that it slides over.
    pub length: usize,
    /// How many positions it takes. In torch that is
    /// (length + before + after - dilation * (taps - 1) - 1) / stride + 1.
    pub positions: usize,
    /// Its size.
    pub taps: usize,
    /// From one position to the next.
    pub stride: usize,
    /// From one tap to the next.
    pub dilation: usize,
    /// Padding before the first element.
    pub before: usize,
    /// Padding after the last.
    pub after: usize,
}

/// A window over floats of shape (batch, 1 to 3 axes, channels).
#[repr(C)]
pub struct graflow_window {
    /// The number of images.
    pub batch: usize,
    /// How many entries of `axes` count.
    pub rank: u32,
    /// Outermost first, such as height and then width.
    pub axes: [graflow_slide; 3],
}

impl graflow_window {
    /// The window, and the number of pixels that lie under it and that it makes.
    #[inline(never)]
    fn get(&self) -> Result<(Window, [usize; 2])> {
        let given = self.axes.get(..self.rank as usize);
        let given = given.ok_or(Error::out_of_range("rank", self.rank, self.axes.len() + 1))?;
        let (mut axes, [mut under, mut made]) = ([Slide::UNIT; 3], [self.batch; 2]);
        for (axis, given) in axes.iter_mut().rev().zip(given.iter().rev()) {
            let graflow_slide { length: input, positions: output, taps, stride, dilation, .. } =
                *given;
            *axis =
                Slide { input, output, taps, stride, dilation, pads: [given.before, given.after] };
            axis.check()?;
            (under, made) = (under.saturating_mul(input), made.saturating_mul(output));
        }
        // An empty axis must not hide that the others overflow.
        for lengths in [axes.map(|axis| axis.input), axes.map(|axis| axis.output)] {
            let pixels = lengths.iter().try_fold(self.batch, |all, &n| all.checked_mul(n.max(1)));
            pixels.ok_or(Error::overflow("pixels of a window"))?;
        }
        Ok((Window { batch: self.batch, axes }, [under, made]))
    }
}

/// One of the `GRAFLOW_POOLING_*` codes.
pub type graflow_pooling = u32;
/// The greatest, or NaN if any is. Padding is ignored.
pub const GRAFLOW_POOLING_MAX: graflow_pooling = 0;
/// The mean. Padding is ignored.
pub const GRAFLOW_POOLING_MEAN: graflow_pooling = 1;
/// The mean, with padding counted as zeros.
pub const GRAFLOW_POOLING_PADDED_MEAN: graflow_pooling = 2;

/// Pools `x` into `out`, which has `channels` floats for each position of the window.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_window_pool(
    window: *const graflow_window,
    how: graflow_pooling,
    x: *const f32,
    channels: usize,
    pool: *const graflow_pool,
    out: *mut f32,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let args = &mut Args::default();
            let (window, [under, made]) = args.get("window", window)?.get()?;
            let how =
                choice("how", how, &[Pooling::Max, Pooling::Average, Pooling::PaddedAverage])?;
            let (x, cpu) = (args.rows("x", x, under, channels)?, args.cpu(pool)?);
            window::pool(cpu, &window, how, channels, x, args.rows_mut("out", out, made, channels)?)
        })
    }
}

/// Any of the `GRAFLOW_CONVOLUTION_*` bits.
pub type graflow_convolution_flags = u32;
/// It is transposed. The window is that of the convolution which it undoes: it slides over `out`,
/// and `x` has a pixel for each of its positions.
pub const GRAFLOW_CONVOLUTION_TRANSPOSED: graflow_convolution_flags = 1;

/// A convolution. It has outputs times inputs / groups weights for each tap of the window.
#[repr(C)]
pub struct graflow_convolution {
    /// The geometry. Its batch, lengths and positions play no part in packing or in sizes.
    pub window: graflow_window,
    /// Channels of `x`.
    pub inputs: usize,
    /// Channels of `out`.
    pub outputs: usize,
    /// The channels of both fall into this many equal groups, which do not mix. Usually 1.
    pub groups: usize,
    /// Whether it is transposed.
    pub flags: graflow_convolution_flags,
    /// `outputs` values, or NULL.
    pub bias: *const f32,
    /// Applied last.
    pub activation: graflow_activation,
}

/// A checked `graflow_convolution`, which has no weights yet.
struct Layer<'a> {
    job: Convolution<'a>,
    transposed: bool,
    weights: usize,
    /// The pixels of `x` and of `out`.
    pixels: [usize; 2],
}

impl Args {
    #[inline(never)]
    unsafe fn layer<'a>(&mut self, at: *const graflow_convolution) -> Result<Layer<'a>> {
        let given = unsafe { self.get("convolution", at) }?;
        let graflow_convolution { inputs, outputs, groups, .. } = *given;
        let ((window, [under, made]), [transposed]) =
            (given.window.get()?, flags("flags", given.flags)?);
        let each = inputs.checked_div(groups).filter(|&each| each > 0 && outputs > 0);
        let each =
            each.ok_or(Error::invalid("a convolution needs groups, and channels in each"))?;
        let job = Convolution {
            groups,
            bias: unsafe { self.optional("bias", given.bias, outputs) }?,
            activation: given.activation.get()?,
            ..Convolution::new(window, &[], inputs, outputs)
        };
        let weights = window.taps().saturating_mul(each).saturating_mul(outputs);
        Ok(Layer {
            job,
            transposed,
            weights,
            pixels: if transposed { [made, under] } else { [under, made] },
        })
    }
}

/// Copies a convolution's weights to `packed`, in the order that `graflow_convolution_run` reads.
/// They are as torch and ONNX store them: (outputs, inputs / groups, taps..) or, if it is
/// transposed, (inputs, outputs / groups, taps..). `spare` is as long, and is free again on return.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_convolution_pack(
    convolution: *const graflow_convolution,
    weights: *const f32,
    spare: *mut f32,
    packed: *mut f32,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let args = &mut Args::default();
            let mut layer = args.layer(convolution)?;
            layer.job.weights = args.slice("weights", weights, layer.weights)?;
            let spare = args.slice_mut("spare", spare, layer.weights)?;
            layer.job.pack(
                layer.transposed,
                args.slice_mut("packed", packed, layer.weights)?,
                spare,
            )
        })
    }
}

/// The scratch with which `graflow_convolution_run` can use `workers` workers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_convolution_bytes(
    convolution: *const graflow_convolution,
    workers: usize,
) -> usize {
    match unsafe { Args::default().layer(convolution) } {
        Ok(Layer { transposed: true, .. }) => 0,
        Ok(Layer { job, .. }) => job.worker_bytes().saturating_mul(workers.max(1)),
        Err(_) => usize::MAX,
    }
}

/// Convolves `x` into `out`. It uses as many workers as the scratch was sized for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_convolution_run(
    convolution: *const graflow_convolution,
    packed: *const f32,
    x: *const f32,
    pool: *const graflow_pool,
    scratch: *mut c_void,
    scratch_bytes: usize,
    out: *mut f32,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let args = &mut Args::default();
            let Layer { mut job, transposed, weights, pixels: [from, to] } =
                args.layer(convolution)?;
            job.weights = args.slice("packed", packed, weights)?;
            let (x, cpu) = (args.rows("x", x, from, job.inputs)?, args.cpu(pool)?);
            let scratch = args.bytes_mut("scratch", scratch, scratch_bytes)?;
            let out = args.rows_mut("out", out, to, job.outputs)?;
            if transposed { job.run_transposed(cpu, x, out) } else { job.run(cpu, x, out, scratch) }
        })
    }
}
