//! The lengths of the dims in one frame, and the shapes that follow from them.

use super::format::{self, DAMAGED, Dim, rule};
use crate::error::{Error, Place, Result};
use crate::memory::{Shape, Tensor};

/// Computes the derived dims from `first` on.
#[cfg_attr(target_os = "none", inline(never))]
pub(super) fn derive_lengths(dims: &[Dim], lengths: &mut [u32], first: usize) -> Result {
    for (index, dim) in dims.iter().enumerate().skip(first) {
        let [a, b] = dim.operands.map(|axis| axis.resolve(|dim| lengths.get(dim).copied()));
        if let Some(length) = rule::apply(dim.rule, a?, b?) {
            set_length(dims, lengths, index, length as usize)?;
        }
    }
    Ok(())
}

#[cfg_attr(target_os = "none", inline(never))]
pub(super) fn set_length(dims: &[Dim], lengths: &mut [u32], dim: usize, length: usize) -> Result {
    let (record, slot) = dims.get(dim).zip(lengths.get_mut(dim)).ok_or(DAMAGED)?;
    if length > record.capacity as usize {
        return Err(Error::capacity("length", length, record.capacity).at(Place::Dim(dim)));
    }
    *slot = length as u32;
    Ok(())
}

#[cfg_attr(target_os = "none", inline(never))]
pub(super) fn live_shape(value: &format::Value, lengths: &[u32]) -> Result<Shape> {
    let mut shape = Shape::default();
    for axis in value.axes() {
        let length = axis.resolve(|dim| lengths.get(dim).copied())?;
        shape.push(length as usize).map_err(|_| DAMAGED)?;
    }
    Ok(shape)
}

/// Views `bytes`, which are the live data of `value`.
#[cfg_attr(target_os = "none", inline(never))]
pub(super) fn live_tensor<'b>(
    value: &format::Value,
    lengths: &[u32],
    bytes: &'b [u8],
) -> Result<Tensor<'b>> {
    Ok(Tensor::measured(value.dtype()?, live_shape(value, lengths)?, bytes))
}
