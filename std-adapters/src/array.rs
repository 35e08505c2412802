//! An owned tensor.

use crate::{Buffer, Error, Result};
use graflow_core::memory::{DType, Element, Shape, Tensor, cast_mut};

/// A tensor that owns its bytes, which are aligned for any element type.
///
/// Two arrays are equal when their bits are.
///
/// ```
/// use graflow::{Array, core::memory::DType};
///
/// let ids = Array::from_slice(&[2], &[3i64, 4])?.convert(DType::U32)?;
/// assert_eq!(ids.as_slice::<u32>()?, [3, 4]);
/// # Ok::<(), graflow::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    dtype: DType,
    shape: Shape,
    bytes: Buffer,
}

impl Array {
    /// Takes row-major little-endian `bytes`, whose length must be that of the shape.
    pub fn new(dtype: DType, shape: &[usize], bytes: Buffer) -> Result<Self> {
        let shape = Shape::new(shape)?;
        Tensor::new(dtype, shape, &bytes)?;
        Ok(Self { dtype, shape, bytes })
    }

    /// An array of zeros.
    pub fn zeroed(dtype: DType, shape: &[usize]) -> Result<Self> {
        let bytes = Shape::new(shape)?.elements()?.saturating_mul(dtype.size());
        Self::new(dtype, shape, Buffer::zeroed(bytes)?)
    }

    /// Copies `values`.
    pub fn from_slice<T: Element>(shape: &[usize], values: &[T]) -> Result<Self> {
        Ok(Tensor::from_slice(shape, values)?.into())
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The length of each axis.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// The borrowed form that `graflow_core` takes.
    pub fn view(&self) -> Tensor<'_> {
        Tensor::new(self.dtype, self.shape, &self.bytes).expect("checked when the array was made")
    }

    /// The elements, which must be of type `T`.
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        self.expect_dtype::<T>()?;
        Ok(self.view().as_slice()?)
    }

    /// The elements, which must be of type `T`, to change.
    pub fn as_mut_slice<T: Element>(&mut self) -> Result<&mut [T]> {
        self.expect_dtype::<T>()?;
        Ok(cast_mut("array", &mut self.bytes)?)
    }

    /// The same elements under another shape.
    pub fn reshape(self, shape: &[usize]) -> Result<Self> {
        Self::new(self.dtype, shape, self.bytes)
    }

    /// The same values as another type. Floats round to the nearest `f32`; an integer or a
    /// boolean that would change is an error.
    pub fn convert(self, dtype: DType) -> Result<Self> {
        if dtype == self.dtype {
            return Ok(self);
        }
        let (from, mut to) = (self.view(), Self::zeroed(dtype, &self.shape)?);
        match dtype {
            DType::F32 => from.read_floats(to.as_mut_slice()?),
            DType::U8 | DType::Bool => from.read_integers::<u8>("value", to.as_mut_slice()?),
            DType::I8 => from.read_integers::<i8>("value", to.as_mut_slice()?),
            DType::U16 => from.read_integers::<u16>("value", to.as_mut_slice()?),
            DType::I16 => from.read_integers::<i16>("value", to.as_mut_slice()?),
            DType::U32 => from.read_integers::<u32>("value", to.as_mut_slice()?),
            DType::I32 => from.read_integers::<i32>("value", to.as_mut_slice()?),
            DType::U64 => from.read_integers::<u64>("value", to.as_mut_slice()?),
            DType::I64 => from.read_integers::<i64>("value", to.as_mut_slice()?),
            _ => return Err(Error::unsupported(format_args!("conversion to {dtype}"))),
        }?;
        if dtype == DType::Bool && to.bytes.iter().any(|&value| value > 1) {
            return Err(Error::invalid("a boolean must be 0 or 1"));
        }
        Ok(to)
    }

    fn expect_dtype<T: Element>(&self) -> Result {
        if T::stores(self.dtype) {
            return Ok(());
        }
        Err(Error::invalid(format_args!("expected dtype {}, found {}", T::DTYPE, self.dtype)))
    }
}

impl From<Tensor<'_>> for Array {
    fn from(tensor: Tensor<'_>) -> Self {
        Self { dtype: tensor.dtype(), shape: *tensor.shape(), bytes: tensor.bytes().into() }
    }
}
