//! The settings of one step.

use super::Axis;
use crate::error::{Error, Place, Result};

/// An operator's attributes, read by their position in its signature.
///
/// Each takes one word. A list's word holds the start and the length of its items, which follow.
/// They may come from a damaged image, so an operator checks their range before it relies on them.
#[derive(Clone, Copy, Debug)]
pub struct Attributes<'a>(pub(crate) &'a [u32]);

impl<'a> Attributes<'a> {
    /// An integer.
    #[inline]
    pub fn int(self, index: usize) -> Result<i32> {
        Ok(self.word(index)?.cast_signed())
    }

    /// An integer that must not be negative.
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn count(self, index: usize) -> Result<usize> {
        let negative = Error::invalid("must not be negative").at(Place::Attribute(index));
        usize::try_from(self.int(index)?).map_err(|_| negative)
    }

    /// A float.
    #[inline]
    pub fn float(self, index: usize) -> Result<f32> {
        self.word(index).map(f32::from_bits)
    }

    /// A boolean.
    #[inline]
    pub fn flag(self, index: usize) -> Result<bool> {
        Ok(self.word(index)? != 0)
    }

    /// The one of `options` that stands where the chosen name does in the signature.
    #[inline]
    pub fn choice<T: Copy>(self, index: usize, options: &[T]) -> Result<T> {
        let word = self.word(index)?;
        let unknown = Error::out_of_range("choice", word, options.len());
        options.get(word as usize).copied().ok_or(unknown.at(Place::Attribute(index)))
    }

    /// A list of integers.
    pub fn ints(self, index: usize) -> Result<&'a [i32]> {
        self.list(index).map(bytemuck::must_cast_slice)
    }

    /// A list of floats.
    pub fn floats(self, index: usize) -> Result<&'a [f32]> {
        self.list(index).map(bytemuck::must_cast_slice)
    }

    /// A list of lengths, each a constant or a dim.
    pub fn axes(self, index: usize) -> Result<&'a [Axis]> {
        self.list(index).map(bytemuck::must_cast_slice)
    }

    /// A list that must hold one length.
    pub fn length(self, index: usize) -> Result<Axis> {
        match self.axes(index)? {
            &[length] => Ok(length),
            _ => Err(Error::invalid("must be one length or dim").at(Place::Attribute(index))),
        }
    }

    #[inline]
    fn word(self, index: usize) -> Result<u32> {
        self.0.get(index).copied().ok_or(Self::absent(index))
    }

    #[cfg_attr(target_os = "none", inline(never))]
    pub(crate) fn list(self, index: usize) -> Result<&'a [u32]> {
        let word = self.word(index)?;
        let (start, len) = ((word >> 16) as usize, (word & 0xFFFF) as usize);
        self.0.get(start..start + len).ok_or(Self::absent(index))
    }

    pub(crate) const fn list_word(start: usize, len: usize) -> u32 {
        (start as u32) << 16 | len as u32
    }

    const fn absent(index: usize) -> Error {
        Error::not_found("value").at(Place::Attribute(index))
    }
}
