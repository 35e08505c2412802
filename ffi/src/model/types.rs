//! The types of tensors.

use crate::tensor::{GRAFLOW_MAX_RANK, dtype, graflow_dtype};
use graflow_core::model::{Axis, Type};
use graflow_core::{Error, Result};

/// A constant length, or `GRAFLOW_AXIS_DIM` plus the position of a dim.
pub type graflow_axis = u32;

/// Set in a `graflow_axis` that is a dim.
pub const GRAFLOW_AXIS_DIM: graflow_axis = 0x8000_0000;
const _: () = assert!(bytemuck::must_cast::<_, u32>(Axis::dim(0)) == GRAFLOW_AXIS_DIM);

/// What is known of a tensor before it has values.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct graflow_type {
    /// The type of the elements.
    pub dtype: graflow_dtype,
    /// How many entries of `axes` count.
    pub rank: u32,
    /// Outermost first.
    pub axes: [graflow_axis; GRAFLOW_MAX_RANK],
}

impl graflow_type {
    pub(crate) fn get(&self) -> Result<Type> {
        let rank = Error::out_of_range("rank", self.rank, GRAFLOW_MAX_RANK + 1);
        let axes = self.axes.get(..self.rank as usize).ok_or(rank)?;
        Type::new(dtype(self.dtype)?, bytemuck::must_cast_slice(axes))
    }
}

impl From<Type> for graflow_type {
    fn from(ty: Type) -> Self {
        let axis = |at: usize| ty.shape.get(at).map_or(0, |&axis| bytemuck::must_cast(axis));
        let (dtype, rank) = (ty.dtype as graflow_dtype, ty.shape.len() as u32);
        Self { dtype, rank, axes: core::array::from_fn(axis) }
    }
}
