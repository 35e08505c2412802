//! Headerless rows of little-endian `f32`, as KITTI and nuScenes store their sweeps.

use crate::{Array, Buffer, Error, Result};
use graflow_core::memory::{DType, LeSlice};
use std::path::Path;

/// The most values in a point.
pub const MAX_COLUMNS: usize = 4096;
/// The values that the number of columns is judged from.
const SAMPLE: usize = 8400;

pub fn parse(bytes: Buffer, columns: Option<usize>, path: &Path) -> Result<Array> {
    let named_nuscenes = path.to_string_lossy().to_lowercase().ends_with(".pcd.bin");
    let columns = match columns {
        Some(columns) => columns,
        None if named_nuscenes => 5,
        None => count_columns(&bytes)?,
    };
    if !(3..=MAX_COLUMNS).contains(&columns) {
        return Err(Error::invalid(format_args!("a point has 3 to {MAX_COLUMNS} columns")));
    }
    let (len, each) = (bytes.len(), 4 * columns);
    if len % each != 0 {
        let cause = "it is cut short, or needs another --columns";
        return Err(Error::invalid(format_args!(
            "{len} bytes are not whole points of {columns} floats: {cause}"
        )));
    }
    Array::new(DType::F32, &[len / each, columns], bytes)
}

/// The length alone cannot tell: many sweeps of 5 columns are also whole rows of 4.
fn count_columns(bytes: &[u8]) -> Result<usize> {
    let values: Vec<f32> = LeSlice::new(bytes).iter().take(SAMPLE).collect();
    let fits = |columns: usize| bytes.len().is_multiple_of(4 * columns);
    // A value is much nearer to the one above it in its column than to those of other columns.
    let gap = |columns: usize| {
        let gaps = values.iter().zip(values.iter().skip(columns)).map(|(a, b)| (a - b).abs());
        gaps.filter(|gap| gap.is_finite()).map(f64::from).sum::<f64>()
    };
    let is_ring = |value: &f32| value.fract() == 0.0 && (0.0..256.0).contains(value);
    let rings = fits(5) && values.iter().skip(4).step_by(5).all(is_ring);
    if rings && (!fits(4) || gap(5) < gap(4)) {
        return Ok(5);
    }
    let likelier = |&columns: &usize| fits(columns) && gap(columns) < 0.6 * gap(4);
    match [3, 5, 6, 7].into_iter().find(likelier).filter(|_| values.len() >= 100) {
        Some(columns) => Err(Error::invalid(format_args!(
            "its points seem to have {columns} floats, not 4: say how many with --columns"
        ))),
        None => Ok(4),
    }
}
