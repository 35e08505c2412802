//! A list of changing length in a buffer of fixed capacity.

use crate::error::{Error, Result};
use core::ops::{Deref, DerefMut};

/// The live entries at the front of a borrowed buffer. It derefs to those entries alone, so
/// padding is never mistaken for data.
///
/// ```
/// use graflow_core::memory::Padded;
///
/// let mut buffer = [0; 3];
/// let mut nodes = Padded::new("nodes", &mut buffer);
/// nodes.push(7)?;
/// assert_eq!(*nodes, [7]);
/// assert!(nodes.mask().eq([true, false, false]));
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Padded<'a, T> {
    what: &'static str,
    buffer: &'a mut [T],
    len: usize,
}

impl<'a, T: Copy> Padded<'a, T> {
    /// An empty list. `what` names it in the error for a full one.
    pub const fn new(what: &'static str, buffer: &'a mut [T]) -> Self {
        Self { what, buffer, len: 0 }
    }

    /// The most entries that it can hold.
    pub const fn capacity(&self) -> usize {
        self.buffer.len()
    }

    /// Appends one entry.
    #[inline]
    pub fn push(&mut self, value: T) -> Result {
        let full = Error::capacity(self.what, self.len + 1, self.buffer.len());
        *self.buffer.get_mut(self.len).ok_or(full)? = value;
        self.len += 1;
        Ok(())
    }

    /// Appends `count` entries that hold whatever the buffer held, and returns them to be filled.
    #[inline]
    pub fn grow(&mut self, count: usize) -> Result<&mut [T]> {
        let end = self.len.saturating_add(count);
        let full = Error::capacity(self.what, end, self.buffer.len());
        let added = self.buffer.get_mut(self.len..end).ok_or(full)?;
        self.len = end;
        Ok(added)
    }

    /// Appends all of `values`, or none.
    #[inline]
    pub fn extend_from_slice(&mut self, values: &[T]) -> Result {
        super::copy(self.grow(values.len())?, values)
    }

    /// Removes the last entry.
    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        let last = *self.last()?;
        self.len -= 1;
        Some(last)
    }

    /// Keeps at most the first `len` entries.
    #[inline]
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    /// For each position of the buffer, whether it is live.
    pub fn mask(&self) -> impl ExactSizeIterator<Item = bool> + use<T> {
        let len = self.len;
        (0..self.capacity()).map(move |position| position < len)
    }

    /// Fills the padding with `value` and returns the whole buffer.
    pub fn pad(&mut self, value: T) -> &[T] {
        self.buffer.get_mut(self.len..).unwrap_or_default().fill(value);
        self.buffer
    }

    /// The live entries, for as long as the buffer lives.
    pub fn into_slice(self) -> &'a mut [T] {
        self.buffer.get_mut(..self.len).unwrap_or_default()
    }
}

impl<T> Deref for Padded<'_, T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        self.buffer.get(..self.len).unwrap_or_default()
    }
}

impl<T> DerefMut for Padded<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        self.buffer.get_mut(..self.len).unwrap_or_default()
    }
}
