//! KITTI's flow pictures: 16-bit red and green in 64ths of a pixel, and blue for validity.

use super::FlowField;
use crate::{Array, Error, Result};
use graflow_core::error::ensure_len;
use graflow_core::flow::{Flow, INVALID, Size};
use graflow_core::memory::DType;

const ZERO: f32 = 32768.0;
const STEPS_PER_PIXEL: f32 = 64.0;

/// Whether a decoded PNG has the form of KITTI flow.
pub fn is_kitti(picture: &Array) -> bool {
    picture.dtype() == DType::U16 && matches!(**picture.shape(), [_, _, 3])
}

/// The flow in a decoded KITTI PNG.
pub fn decode_kitti(picture: &Array) -> Result<FlowField> {
    let (true, &[height, width, _]) = (is_kitti(picture), &**picture.shape()) else {
        return Err(Error::invalid("this is not KITTI flow, which is a 16-bit RGB PNG"));
    };
    let pixels = picture.as_slice::<u16>()?.as_chunks().0;
    FlowField::build(Size::new(width, height, 2), |planes| {
        let (us, vs) = planes.split_at_mut(pixels.len());
        for ((u, v), &[red, green, valid]) in us.iter_mut().zip(vs).zip(pixels) {
            let decode = |level| (f32::from(level) - ZERO) / STEPS_PER_PIXEL;
            (*u, *v) = if valid > 0 { (decode(red), decode(green)) } else { (INVALID, INVALID) };
        }
        Ok(())
    })
}

/// Rounds to the nearest 64th of a pixel.
pub(super) fn encode(flow: &Flow<'_>) -> Result<Array> {
    let Size { width, height, channels } = flow.size();
    ensure_len("channels of KITTI flow", 2, channels)?;
    let mut picture = Array::zeroed(DType::U16, &[height, width, 3])?;
    for (index, pixel) in picture.as_mut_slice::<u16>()?.as_chunks_mut().0.iter_mut().enumerate() {
        let (x, y) = (index % width, index / width);
        let found = flow.pixel(x, y);
        let [u, v] = found.unwrap_or_default();
        let levels = [u, v].map(|value| (value * STEPS_PER_PIXEL).round_ties_even() + ZERO);
        if !levels.iter().all(|level| (0.0..=65535.0).contains(level)) {
            return Err(Error::invalid(format_args!(
                "pixel ({x}, {y}): flow ({u}, {v}) is outside KITTI's range, -512 to 511.98"
            )));
        }
        *pixel = [levels[0] as u16, levels[1] as u16, found.is_some().into()];
    }
    Ok(picture)
}
