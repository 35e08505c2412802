//! A borrowed array of any element type.

use super::{DType, Element, LeSlice, Shape};
use crate::error::{Error, Place, Result, ensure, ensure_len, narrow};

/// Dense, row-major, little-endian elements at any address.
///
/// ```
/// use graflow_core::memory::Tensor;
///
/// let ids = Tensor::from_slice(&[3], &[4i64, 5, 6])?;
/// let mut narrow = [0u32; 3];
/// ids.read_integers("ids", &mut narrow)?;
/// assert_eq!(narrow, [4, 5, 6]);
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tensor<'a> {
    dtype: DType,
    shape: Shape,
    bytes: &'a [u8],
}

impl<'a> Tensor<'a> {
    /// Views `bytes`, whose length must be that of the shape.
    #[inline]
    pub fn new(dtype: DType, shape: Shape, bytes: &'a [u8]) -> Result<Self> {
        ensure_len(
            "bytes of a tensor",
            shape.elements()?.saturating_mul(dtype.size()),
            bytes.len(),
        )?;
        Ok(Self { dtype, shape, bytes })
    }

    /// Views native values. On a big-endian target only single bytes can be viewed so.
    #[inline]
    pub fn from_slice<T: Element>(shape: &[usize], values: &'a [T]) -> Result<Self> {
        if cfg!(target_endian = "big") && size_of::<T>() > 1 {
            return Err(Error::unsupported("big-endian tensor"));
        }
        Self::new(T::DTYPE, Shape::new(shape)?, bytemuck::must_cast_slice(values))
    }

    /// The type of the elements.
    #[inline]
    pub const fn dtype(&self) -> DType {
        self.dtype
    }

    /// The length of each axis.
    #[inline]
    pub const fn shape(&self) -> &Shape {
        &self.shape
    }

    /// The stored bytes.
    #[inline]
    pub const fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The number of elements.
    #[inline]
    pub const fn len(&self) -> usize {
        self.bytes.len() >> self.dtype.size().trailing_zeros()
    }

    /// Whether there are no elements.
    #[inline]
    pub const fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The elements, which must be of type `T`, at any address.
    #[inline]
    pub fn values<T: Element>(&self) -> Result<LeSlice<'a, T>> {
        ensure(T::stores(self.dtype), "a tensor has the wrong dtype")?;
        Ok(LeSlice::new(self.bytes))
    }

    /// The elements, which must be of type `T` and aligned for it.
    #[inline]
    pub fn as_slice<T: Element>(&self) -> Result<&'a [T]> {
        self.values()?.aligned().ok_or(Error::misaligned("tensor", align_of::<T>()))
    }

    /// Converts every element to the nearest `f32`.
    pub fn read_floats(&self, out: &mut [f32]) -> Result {
        ensure_len("elements of a tensor", self.len(), out.len())?;
        match self.dtype {
            DType::F32 => self.map(out, |v: f32| v),
            DType::F64 => self.map(out, |v: f64| v as f32),
            DType::F16 => self.map(out, |v| half::f16::from_bits(v).to_f32_const()),
            DType::Bf16 => self.map(out, |v| half::bf16::from_bits(v).to_f32_const()),
            DType::Bool => self.map(out, |v: u8| f32::from(v != 0)),
            DType::U8 => self.map(out, |v: u8| v.into()),
            DType::I8 => self.map(out, |v: i8| v.into()),
            DType::U16 => self.map(out, |v: u16| v.into()),
            DType::I16 => self.map(out, |v: i16| v.into()),
            DType::U32 => self.map(out, |v: u32| v as f32),
            DType::I32 => self.map(out, |v: i32| v as f32),
            DType::U64 => self.map(out, |v: u64| v as f32),
            DType::I64 => self.map(out, |v: i64| v as f32),
            DType::Complex64 => return Err(Error::unsupported("dtype complex64")),
        }
        Ok(())
    }

    /// Converts every element to the integer type `T`. A value that `T` cannot hold, or a float
    /// that is not a whole number, is an error that names `what` and the index; `out` is then void.
    pub fn read_integers<T>(&self, what: &'static str, out: &mut [T]) -> Result
    where
        T: Element + TryFrom<i64> + TryFrom<u64>,
    {
        ensure_len("elements of a tensor", self.len(), out.len())?;
        let signed = |value: i64| narrow::<T, _>(what, value);
        let whole = |value: f64| {
            // `as` saturates, and `i64::MAX as f64` rounds up to a value that does not fit.
            let exact = value as i64 as f64 == value && value < i64::MAX as f64;
            ensure(exact, "an integer is needed, but the value is not a whole number")?;
            signed(value as i64)
        };
        match self.dtype {
            DType::Bool => self.try_map(out, |v: u8| signed((v != 0).into())),
            DType::U8 => self.try_map(out, |v: u8| signed(v.into())),
            DType::I8 => self.try_map(out, |v: i8| signed(v.into())),
            DType::U16 => self.try_map(out, |v: u16| signed(v.into())),
            DType::I16 => self.try_map(out, |v: i16| signed(v.into())),
            DType::U32 => self.try_map(out, |v: u32| signed(v.into())),
            DType::I32 => self.try_map(out, |v: i32| signed(v.into())),
            DType::I64 => self.try_map(out, signed),
            DType::U64 => self.try_map(out, |v: u64| narrow(what, v)),
            DType::F32 => self.try_map(out, |v: f32| whole(v.into())),
            DType::F64 => self.try_map(out, whole),
            DType::F16 | DType::Bf16 | DType::Complex64 => {
                Err(Error::unsupported("dtype for integers"))
            }
        }
    }

    /// As [`new`](Self::new), for bytes whose length is known to be right.
    #[inline]
    pub(crate) const fn measured(dtype: DType, shape: Shape, bytes: &'a [u8]) -> Self {
        Self { dtype, shape, bytes }
    }

    /// The two matrices of a tensor of shape (2, M, K).
    #[inline]
    pub(crate) fn halves(mut self) -> [Self; 2] {
        let (first, second) = self.bytes.split_at(self.bytes.len() / 2);
        self.shape.drop_first();
        [Self { bytes: first, ..self }, Self { bytes: second, ..self }]
    }

    #[inline(always)]
    fn map<S: Element, T>(&self, out: &mut [T], convert: impl Fn(S) -> T) {
        for (out, value) in out.iter_mut().zip(LeSlice::new(self.bytes).iter()) {
            *out = convert(value);
        }
    }

    #[inline(always)]
    fn try_map<S: Element, T: Element>(
        &self,
        out: &mut [T],
        convert: impl Fn(S) -> Result<T>,
    ) -> Result {
        // With no early exit the loop vectorises; the rare failure is found in a second pass.
        let values = LeSlice::<S>::new(self.bytes);
        let mut failed = false;
        for (out, value) in out.iter_mut().zip(values.iter()) {
            let converted = convert(value).ok();
            failed |= converted.is_none();
            *out = converted.unwrap_or(T::zeroed());
        }
        if failed {
            for (index, value) in values.iter().enumerate() {
                convert(value).map_err(|error| error.at(Place::Index(index)))?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn integers<S: Element>(values: &[S]) -> Result<Vec<i16>> {
        let bytes: Vec<S::Bytes> = values.iter().map(|value| value.to_le()).collect();
        let shape = Shape::new(&[values.len()])?;
        let mut out = vec![0; values.len()];
        Tensor::new(S::DTYPE, shape, bytemuck::cast_slice(&bytes))?
            .read_integers("id", &mut out)?;
        Ok(out)
    }

    #[test]
    fn integers_convert_only_when_exact() {
        assert_eq!(integers(&[-1.0f64, 32767.0]), Ok(vec![-1, 32767]));
        let error = integers(&[1u32, 65537]).unwrap_err();
        assert_eq!(error.to_string(), "index 1: id: 65537 does not fit int16");
        for bad in [2.7, f32::NAN, f32::INFINITY] {
            assert!(integers(&[bad]).unwrap_err().what.contains("not a whole number"));
        }
    }
}
