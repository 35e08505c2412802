//! Arrays of any element type.

use crate::args::Args;
use core::ffi::c_void;
use graflow_core::error::ensure;
use graflow_core::memory::{DType, MAX_RANK, Shape, Tensor};
use graflow_core::{Error, Result};

/// One of the `GRAFLOW_DTYPE_*` codes.
pub type graflow_dtype = u32;

/// float.
pub const GRAFLOW_DTYPE_F32: graflow_dtype = 0;
/// uint32_t.
pub const GRAFLOW_DTYPE_U32: graflow_dtype = 1;
/// int32_t.
pub const GRAFLOW_DTYPE_I32: graflow_dtype = 2;
/// uint8_t.
pub const GRAFLOW_DTYPE_U8: graflow_dtype = 3;
/// int8_t.
pub const GRAFLOW_DTYPE_I8: graflow_dtype = 4;
/// One byte, 0 or 1.
pub const GRAFLOW_DTYPE_BOOL: graflow_dtype = 5;
/// uint16_t.
pub const GRAFLOW_DTYPE_U16: graflow_dtype = 6;
/// int16_t.
pub const GRAFLOW_DTYPE_I16: graflow_dtype = 7;
/// uint64_t.
pub const GRAFLOW_DTYPE_U64: graflow_dtype = 8;
/// int64_t.
pub const GRAFLOW_DTYPE_I64: graflow_dtype = 9;
/// IEEE half precision.
pub const GRAFLOW_DTYPE_F16: graflow_dtype = 10;
/// bfloat16.
pub const GRAFLOW_DTYPE_BF16: graflow_dtype = 11;
/// double.
pub const GRAFLOW_DTYPE_F64: graflow_dtype = 12;
/// Two floats.
pub const GRAFLOW_DTYPE_COMPLEX64: graflow_dtype = 13;

pub(crate) fn dtype(code: graflow_dtype) -> Result<DType> {
    DType::from_code(code)
        .map_err(|_| Error::out_of_range("dtype", code, GRAFLOW_DTYPE_COMPLEX64 + 1))
}

/// The most axes that a tensor has.
pub const GRAFLOW_MAX_RANK: usize = 6;
const _: () = assert!(GRAFLOW_MAX_RANK == MAX_RANK);

/// Dense, row-major, little-endian elements that someone else owns.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct graflow_tensor {
    /// The first element.
    pub data: *const c_void,
    /// The type of the elements.
    pub dtype: graflow_dtype,
    /// How many entries of `shape` count.
    pub rank: u32,
    /// The length of each axis, outermost first.
    pub shape: [usize; GRAFLOW_MAX_RANK],
}

impl From<Tensor<'_>> for graflow_tensor {
    fn from(tensor: Tensor<'_>) -> Self {
        Self {
            data: tensor.bytes().as_ptr().cast(),
            dtype: tensor.dtype() as graflow_dtype,
            rank: tensor.shape().len() as u32,
            shape: core::array::from_fn(|axis| tensor.shape().get(axis).copied().unwrap_or(0)),
        }
    }
}

/// The first `rank` of `axes`.
pub(crate) fn shape(axes: &[usize; MAX_RANK], rank: u32) -> Result<Shape> {
    Shape::new(axes.get(..rank as usize).ok_or(Error::out_of_range("rank", rank, MAX_RANK + 1))?)
}

impl graflow_tensor {
    /// The shape of a tensor that must hold floats.
    pub(crate) fn float_shape(&self) -> Result<Shape> {
        ensure(dtype(self.dtype)? == DType::F32, "the tensor must be f32")?;
        shape(&self.shape, self.rank)
    }
}

impl Args {
    /// The elements of a tensor that must hold floats.
    pub(crate) unsafe fn floats<'a>(
        &mut self,
        what: &'static str,
        tensor: &graflow_tensor,
    ) -> Result<&'a [f32]> {
        unsafe { self.slice(what, tensor.data.cast(), tensor.float_shape()?.elements()?) }
    }

    /// The tensor that the parameter `at` describes.
    pub(crate) unsafe fn tensor_at<'a>(
        &mut self,
        what: &'static str,
        at: *const graflow_tensor,
    ) -> Result<Tensor<'a>> {
        unsafe { self.get(what, at).and_then(|tensor| self.tensor(what, tensor)) }
    }

    /// The tensor that `tensor` describes.
    pub(crate) unsafe fn tensor<'a>(
        &mut self,
        what: &'static str,
        tensor: &graflow_tensor,
    ) -> Result<Tensor<'a>> {
        let (shape, dtype) = (shape(&tensor.shape, tensor.rank)?, dtype(tensor.dtype)?);
        let bytes = shape.elements()?.saturating_mul(dtype.size());
        Tensor::new(dtype, shape, unsafe { self.bytes(what, tensor.data, bytes) }?)
    }
}
