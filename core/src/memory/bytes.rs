//! Little-endian numbers in bytes of any alignment.

use super::{Element, cast};
use crate::error::{Error, Place, Result};
use core::ops::Range;

/// A slice of little-endian values that may sit at any address.
///
/// ```
/// use graflow_core::memory::LeSlice;
///
/// let file = [9, 1, 0, 2, 0];
/// let values = LeSlice::<u16>::new(&file[1..]);
/// assert!(values.iter().eq([1, 2]));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct LeSlice<'a, T: Element>(&'a [T::Bytes]);

impl<'a, T: Element> LeSlice<'a, T> {
    /// Views the whole values at the front of `bytes`.
    #[inline(always)]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(T::chunks(bytes))
    }

    /// The number of values.
    #[inline(always)]
    pub const fn len(self) -> usize {
        self.0.len()
    }

    /// Whether there are no values.
    #[inline(always)]
    pub const fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// One value.
    #[inline(always)]
    pub fn get(self, index: usize) -> Option<T> {
        self.0.get(index).map(|&bytes| T::from_le(bytes))
    }

    /// Some of the values.
    #[inline(always)]
    pub fn slice(self, range: Range<usize>) -> Option<Self> {
        self.0.get(range).map(Self)
    }

    /// Every value.
    #[inline(always)]
    pub fn iter(self) -> impl ExactSizeIterator<Item = T> + DoubleEndedIterator + Clone + 'a {
        self.0.iter().map(|&bytes| T::from_le(bytes))
    }

    /// The stored bytes.
    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        bytemuck::must_cast_slice(self.0)
    }

    /// The values as an ordinary slice, if their address and the target's byte order allow.
    #[inline]
    pub fn aligned(self) -> Option<&'a [T]> {
        let native = cfg!(target_endian = "little") || size_of::<T>() == 1;
        cast("values", self.bytes()).ok().filter(|_| native)
    }
}

/// Reads a file from front to back. Every read says what it is for, and a short file gives an
/// error with that label and the offset.
///
/// ```
/// use graflow_core::memory::Cursor;
///
/// let mut cursor = Cursor::new(&[2, 0, 0, 0, 7, 0]);
/// let count = cursor.read::<u32>("count")?;
/// let error = cursor.values::<u16>("ids", count.into()).unwrap_err();
/// assert_eq!(error.to_string(), "byte 4: ids: truncated: needs 4 bytes, has 2");
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Cursor<'a> {
    rest: &'a [u8],
    offset: usize,
}

impl<'a> Cursor<'a> {
    /// Starts at the front of `file`.
    pub const fn new(file: &'a [u8]) -> Self {
        Self { rest: file, offset: 0 }
    }

    /// Bytes read so far.
    pub const fn offset(&self) -> usize {
        self.offset
    }

    /// The offset as an error's place.
    pub const fn place(&self) -> Place {
        Place::Byte(self.offset)
    }

    /// The bytes not yet read.
    pub const fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// Takes `count` bytes. The count is wide so that a file's own word needs no conversion.
    pub fn bytes(&mut self, what: &'static str, count: u64) -> Result<&'a [u8]> {
        let split = usize::try_from(count).ok().and_then(|n| self.rest.split_at_checked(n));
        let Some((bytes, rest)) = split else {
            return Err(Error::truncated(what, count, self.rest.len()).at(self.place()));
        };
        (self.rest, self.offset) = (rest, self.offset + bytes.len());
        Ok(bytes)
    }

    /// Takes `count` values, without copying them.
    #[inline]
    pub fn values<T: Element>(&mut self, what: &'static str, count: u64) -> Result<LeSlice<'a, T>> {
        let bytes = count.checked_mul(size_of::<T>() as u64);
        let bytes = bytes.ok_or(Error::overflow(what).at(self.place()))?;
        self.bytes(what, bytes).map(LeSlice::new)
    }

    /// Takes one value.
    #[inline]
    pub fn read<T: Element>(&mut self, what: &'static str) -> Result<T> {
        self.values(what, 1)?.get(0).ok_or(Error::internal(what))
    }

    /// Fails unless the whole file has been read.
    pub fn finish(self, what: &'static str) -> Result {
        match self.rest.len() {
            0 => Ok(()),
            extra => Err(Error::trailing_bytes(what, self.offset, self.offset + extra)),
        }
    }
}
