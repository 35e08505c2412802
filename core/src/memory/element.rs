//! The types that a tensor can hold.

use crate::error::{Error, Result};
use bytemuck::Pod;

macro_rules! dtypes {
    ($($variant:ident = $code:literal, $name:literal, $size:literal;)*) => {
        /// The type of a tensor's elements. The numbers appear in images and in the C API.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        #[repr(u32)]
        pub enum DType {
            $(#[doc = concat!("`", $name, "`.")] $variant = $code,)*
        }

        impl DType {
            /// Every type, in the order of their numbers.
            pub const ALL: &[Self] = &[$(Self::$variant),*];
            /// Every type's [`name`](Self::name), in the order of their numbers.
            pub const NAMES: &[&str] = &[$($name),*];

            /// Bytes in one element.
            #[inline]
            pub const fn size(self) -> usize {
                match self { $(Self::$variant => $size,)* }
            }

            /// The name in descriptions and messages.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The type with the number `code`.
            #[inline]
            pub const fn from_code(code: u32) -> Result<Self> {
                match code {
                    $($code => Ok(Self::$variant),)*
                    _ => Err(Error::unsupported("dtype")),
                }
            }
        }
    };
}

dtypes! {
    F32 = 0, "f32", 4;
    U32 = 1, "u32", 4;
    I32 = 2, "i32", 4;
    U8 = 3, "u8", 1;
    I8 = 4, "i8", 1;
    Bool = 5, "bool", 1;
    U16 = 6, "u16", 2;
    I16 = 7, "i16", 2;
    U64 = 8, "u64", 8;
    I64 = 9, "i64", 8;
    F16 = 10, "f16", 2;
    Bf16 = 11, "bf16", 2;
    F64 = 12, "f64", 8;
    Complex64 = 13, "complex64", 8;
}

impl DType {
    /// Whether it holds real numbers with fractions.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }

    /// Whether elements of `other` are stored as this type.
    #[inline]
    pub(crate) fn stores(self, other: Self) -> bool {
        other == self || (other, self) == (Self::Bool, Self::U8)
    }
}

impl core::fmt::Display for DType {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str(self.name())
    }
}

/// A number that files and tensors store. A [`DType::Bool`] is stored as a `u8`.
pub trait Element: Pod + PartialOrd + Send + Sync + core::fmt::Debug {
    /// The tag for this type.
    const DTYPE: DType;
    /// A byte array of this type's size.
    type Bytes: Pod + Send + Sync + core::fmt::Debug;

    /// Decodes little-endian bytes.
    fn from_le(bytes: Self::Bytes) -> Self;
    /// Encodes as little-endian bytes.
    fn to_le(self) -> Self::Bytes;
    /// Reverses the byte order.
    fn swap_bytes(self) -> Self;
    /// The whole encodings at the front of `bytes`.
    fn chunks(bytes: &[u8]) -> &[Self::Bytes];
    /// The whole encodings at the front of `bytes`, to change.
    fn chunks_mut(bytes: &mut [u8]) -> &mut [Self::Bytes];

    /// Whether elements of `dtype` are stored as this type.
    #[inline]
    fn stores(dtype: DType) -> bool {
        Self::DTYPE.stores(dtype)
    }
}

macro_rules! elements {
    ($($type:ty => $dtype:ident),*) => {$(
        impl Element for $type {
            const DTYPE: DType = DType::$dtype;
            type Bytes = [u8; size_of::<$type>()];

            #[inline(always)]
            fn from_le(bytes: Self::Bytes) -> Self {
                Self::from_le_bytes(bytes)
            }

            #[inline(always)]
            fn to_le(self) -> Self::Bytes {
                self.to_le_bytes()
            }

            #[inline(always)]
            fn swap_bytes(self) -> Self {
                Self::from_be_bytes(self.to_le_bytes())
            }

            #[inline(always)]
            fn chunks(bytes: &[u8]) -> &[Self::Bytes] {
                bytes.as_chunks().0
            }

            #[inline(always)]
            fn chunks_mut(bytes: &mut [u8]) -> &mut [Self::Bytes] {
                bytes.as_chunks_mut().0
            }
        }
    )*};
}

elements!(u8 => U8, i8 => I8, u16 => U16, i16 => I16, u32 => U32, i32 => I32);
elements!(u64 => U64, i64 => I64, f32 => F32, f64 => F64);
