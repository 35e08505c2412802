//! Views of flow and of other images.

use crate::args::Args;
use crate::status::{graflow_error, graflow_status, report};
use crate::tensor::{self, graflow_dtype};
use crate::values::choice;
use core::ffi::c_void;
use graflow_core::Result;
use graflow_core::error::ensure;
use graflow_core::flow::{Flow, Image, Layout, Size};
use graflow_core::memory::{DType, Element};

/// One of the `GRAFLOW_LAYOUT_*` codes.
pub type graflow_layout = u32;
/// Values in the order `[channel][y][x]`.
pub const GRAFLOW_LAYOUT_PLANAR: graflow_layout = 0;
/// Values in the order `[y][x][channel]`.
pub const GRAFLOW_LAYOUT_INTERLEAVED: graflow_layout = 1;

/// Pixels that someone else owns: little-endian, at any address. Flow is an image of floats, with
/// two channels in pixels or three in metres.
///
/// Channel c of pixel (x, y) is value `x * pixel_stride + y * row_stride + c * channel_stride` of
/// `data`, so a cv::Mat or a camera's buffer can be described as it is.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct graflow_image {
    /// The first value.
    pub data: *const c_void,
    /// The type of the values.
    pub dtype: graflow_dtype,
    /// Flow is valid where every channel is finite and, unless this is 0, of at most this
    /// magnitude.
    pub limit: f32,
    /// Pixels in a row.
    pub width: usize,
    /// Rows.
    pub height: usize,
    /// Values in a pixel.
    pub channels: usize,
    /// Values from one pixel to the next.
    pub pixel_stride: usize,
    /// Values from one row to the next.
    pub row_stride: usize,
    /// Values from one channel to the next.
    pub channel_stride: usize,
}

impl graflow_image {
    fn new(data: *const c_void, dtype: graflow_dtype, size: Size, strides: [usize; 3]) -> Self {
        let (Size { width, height, channels }, limit) = (size, 0.0);
        let [pixel_stride, row_stride, channel_stride] = strides;
        Self {
            data,
            dtype,
            limit,
            width,
            height,
            channels,
            pixel_stride,
            row_stride,
            channel_stride,
        }
    }

    pub(super) fn size(&self) -> Size {
        Size::new(self.width, self.height, self.channels)
    }

    fn strides(&self) -> [usize; 3] {
        [self.pixel_stride, self.row_stride, self.channel_stride]
    }
}

impl From<Flow<'_>> for graflow_image {
    fn from(flow: Flow<'_>) -> Self {
        let data = flow.bytes().as_ptr().cast();
        Self {
            limit: flow.limit(),
            ..Self::new(data, DType::F32 as u32, flow.size(), flow.strides())
        }
    }
}

impl Args {
    /// The image that `image` describes, whose values must be of type `T`.
    pub(crate) unsafe fn image<'a, T: Element>(
        &mut self,
        what: &'static str,
        image: *const graflow_image,
    ) -> Result<Image<'a, T>> {
        let image = unsafe { self.get(what, image) }?;
        ensure(T::stores(tensor::dtype(image.dtype)?), "an image has the wrong dtype")?;
        let bytes = image.size().span(image.strides()).saturating_mul(size_of::<T>());
        let bytes = unsafe { self.bytes(what, image.data, bytes) }?;
        let view = Image::strided(bytes, image.size(), image.strides())?;
        Ok(if image.limit > 0.0 { view.with_limit(image.limit) } else { view })
    }
}

/// Describes dense values in one of the `GRAFLOW_LAYOUT_*` orders.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_image_view(
    data: *const c_void,
    dtype: graflow_dtype,
    width: usize,
    height: usize,
    channels: usize,
    layout: graflow_layout,
    image: *mut graflow_image,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let size = Size { width, height, channels };
            let strides =
                size.strides(choice("layout", layout, &[Layout::Planar, Layout::Interleaved])?);
            let bytes = size.span(strides).saturating_mul(tensor::dtype(dtype)?.size());
            let mut args = Args::default();
            args.bytes("data", data, bytes)?;
            args.put("image", image, graflow_image::new(data, dtype, size, strides))
        })
    }
}

/// Narrows `image`, in place, to the rectangle whose top left pixel is (x, y). Nothing is copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_image_crop(
    image: *mut graflow_image,
    x: usize,
    y: usize,
    width: usize,
    height: usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let image = Args::default().get_mut("image", image)?;
            // Cropping needs only addresses, so one view of bytes serves every dtype.
            let size = tensor::dtype(image.dtype)?.size();
            let strides = image.strides().map(|stride| stride.saturating_mul(size));
            let bytes = Args::default().bytes("image", image.data, image.size().span(strides))?;
            let part =
                Image::<u8>::strided(bytes, image.size(), strides)?.crop(x, y, width, height)?;
            (image.data, image.width, image.height) = (part.bytes().as_ptr().cast(), width, height);
            Ok(())
        })
    }
}

/// Copies the channels of one pixel to `values`, and says whether it is valid. A pixel outside the
/// field is an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_flow_pixel(
    flow: *const graflow_image,
    x: usize,
    y: usize,
    values: *mut f32,
    valid: *mut bool,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let mut args = Args::default();
            let pixel = args.image::<f32>("flow", flow)?.crop(x, y, 1, 1)?;
            let values = args.slice_mut("values", values, pixel.size().channels)?;
            args.out("valid", valid)?.write(pixel.is_valid(0, 0));
            pixel.to_planar(values)
        })
    }
}

/// Copies flow to `count` floats in dense planes, with -INFINITY in every channel of an invalid
/// pixel. `count` is channels * height * width.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_flow_to_planar(
    flow: *const graflow_image,
    out: *mut f32,
    count: usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            args.image::<f32>("flow", flow)?.to_planar(args.slice_mut("out", out, count)?)
        })
    }
}
