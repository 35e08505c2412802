//! Elements as Python stored them, brought into row-major little-endian order.

use crate::{Array, Buffer, Error, Result};
use graflow_core::memory::{DType, Shape};

/// The strides, in elements, of a dense array in row-major or in Fortran order.
pub(super) fn strides(shape: &Shape, fortran: bool) -> Shape {
    let (mut strides, mut step) = (*shape, 1usize);
    for inner in 0..shape.len() {
        let axis = if fortran { inner } else { shape.len() - 1 - inner };
        strides[axis] = step;
        step = step.saturating_mul(shape[axis]);
    }
    strides
}

/// Copies the elements that `strides` pick from `bytes`.
pub(super) fn gather(dtype: DType, shape: &Shape, strides: &Shape, bytes: &[u8]) -> Result<Array> {
    let (count, size) = (shape.elements()?, dtype.size());
    if count == 0 {
        return Array::zeroed(dtype, shape);
    }
    let reach = |(&n, &stride): (&usize, &usize)| (n - 1).saturating_mul(stride);
    let last = shape.iter().zip(strides.iter()).map(reach).fold(0, usize::saturating_add);
    if shape.len() != strides.len() || last >= bytes.len() / size {
        return Err(Error::invalid("the shape and strides reach past the stored elements"));
    }
    if *strides == self::strides(shape, false) {
        return Array::new(dtype, shape, bytes[..count * size].into());
    }
    let mut out = Buffer::zeroed(count.saturating_mul(size))?;
    match size {
        1 => walk::<1>(shape, strides, bytes.as_chunks().0, out.as_chunks_mut().0),
        2 => walk::<2>(shape, strides, bytes.as_chunks().0, out.as_chunks_mut().0),
        4 => walk::<4>(shape, strides, bytes.as_chunks().0, out.as_chunks_mut().0),
        _ => walk::<8>(shape, strides, bytes.as_chunks().0, out.as_chunks_mut().0),
    }
    Array::new(dtype, shape, out)
}

/// Recurses once for each axis, of which there are at most six.
fn walk<const N: usize>(shape: &[usize], strides: &[usize], from: &[[u8; N]], to: &mut [[u8; N]]) {
    if shape.len() == 1 {
        return to.iter_mut().enumerate().for_each(|(i, to)| *to = from[i * strides[0]]);
    }
    for (i, to) in to.chunks_exact_mut(to.len() / shape[0]).enumerate() {
        walk(&shape[1..], &strides[1..], &from[i * strides[0]..], to);
    }
}

/// Reverses the byte order of every number.
pub(crate) fn swap_bytes(dtype: DType, bytes: &mut [u8]) {
    match if dtype == DType::Complex64 { 4 } else { dtype.size() } {
        2 => bytes.as_chunks_mut::<2>().0.iter_mut().for_each(|number| number.reverse()),
        4 => bytes.as_chunks_mut::<4>().0.iter_mut().for_each(|number| number.reverse()),
        8 => bytes.as_chunks_mut::<8>().0.iter_mut().for_each(|number| number.reverse()),
        _ => {}
    }
}
