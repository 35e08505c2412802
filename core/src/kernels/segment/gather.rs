//! Copying chosen rows.

use crate::cpu::SMALL;
use crate::error::{Error, Place, Result, ensure_len};
use crate::memory::copy;
use bytemuck::Pod;

/// Copies row `indices[i]` of `rows`, each `width` long, to row `i` of `out`. An index past the
/// last row is an error that names its position; `out` is then void.
///
/// ```
/// use graflow_core::kernels::segment::gather_rows;
///
/// let mut out = [0; 4];
/// gather_rows(&[1, 2, 3, 4, 5, 6], 2, &[2, 0], &mut out)?;
/// assert_eq!(out, [5, 6, 1, 2]);
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[inline]
pub fn gather_rows<T: Pod>(rows: &[T], width: usize, indices: &[u32], out: &mut [T]) -> Result {
    let row_bytes = width.saturating_mul(size_of::<T>());
    gather(bytemuck::must_cast_slice(rows), row_bytes, indices, bytemuck::must_cast_slice_mut(out))
}

fn gather(rows: &[u8], width: usize, indices: &[u32], out: &mut [u8]) -> Result {
    ensure_len("bytes of gathered rows", indices.len().saturating_mul(width), out.len())?;
    match width {
        0 => Ok(()),
        // A call to `memcpy` costs more than a short row.
        4 if !SMALL => copy_rows(rows, 4, indices, out),
        8 if !SMALL => copy_rows(rows, 8, indices, out),
        16 if !SMALL => copy_rows(rows, 16, indices, out),
        64 if !SMALL => copy_rows(rows, 64, indices, out),
        _ => copy_rows(rows, width, indices, out),
    }
}

#[inline(always)]
fn copy_rows(rows: &[u8], width: usize, indices: &[u32], out: &mut [u8]) -> Result {
    for (at, (out, &index)) in out.chunks_exact_mut(width).zip(indices).enumerate() {
        let Some(row) = rows.chunks_exact(width).nth(index as usize) else {
            return Err(Error::out_of_range("row", index, rows.len() / width).at(Place::Index(at)));
        };
        copy(out, row)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_width_is_copied_and_checked() {
        for width in 1..70 {
            let rows: Vec<u8> = (0..3 * width as u8).collect();
            let mut out = vec![0; 2 * width];
            gather_rows(&rows, width, &[2, 0], &mut out).unwrap();
            assert_eq!(out, [&rows[2 * width..], &rows[..width]].concat());
            let error = gather_rows(&rows, width, &[0, 3], &mut out).unwrap_err();
            assert_eq!(error, Error::out_of_range("row", 3, 3).at(Place::Index(1)));
        }
    }
}
