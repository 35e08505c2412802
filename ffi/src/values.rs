//! The kinds of argument that every area has: codes, names, matrices and lists.

use crate::args::Args;
use core::ffi::c_char;
use core::mem::MaybeUninit;
use graflow_core::{Error, Result};

/// UTF-8 that someone else owns, with no zero byte at its end. Print it with `%.*s`.
#[repr(C)]
pub struct graflow_name {
    /// The first byte.
    pub text: *const c_char,
    /// How many bytes there are.
    pub bytes: usize,
}

impl<T: AsRef<[u8]> + ?Sized> From<&T> for graflow_name {
    fn from(name: &T) -> Self {
        Self { text: name.as_ref().as_ptr().cast(), bytes: name.as_ref().len() }
    }
}

/// One of the `GRAFLOW_REDUCE_*` codes: how several rows become one.
pub type graflow_reduction = u32;
/// The sum.
pub const GRAFLOW_REDUCE_SUM: graflow_reduction = 0;
/// The sum divided by the number of rows.
pub const GRAFLOW_REDUCE_MEAN: graflow_reduction = 1;
/// The greatest value.
pub const GRAFLOW_REDUCE_MAX: graflow_reduction = 2;
/// The least value.
pub const GRAFLOW_REDUCE_MIN: graflow_reduction = 3;
/// The product, which only `graflow_floats_reduce` takes.
pub const GRAFLOW_REDUCE_PRODUCT: graflow_reduction = 4;

/// The one of `options` that a code stands for.
pub(crate) fn choice<T: Copy>(what: &'static str, code: u32, options: &[T]) -> Result<T> {
    options.get(code as usize).copied().ok_or(Error::out_of_range(what, code, options.len()))
}

/// Whether each of the `N` lowest bits of `bits` is set. No other may be.
pub(crate) fn flags<const N: usize>(what: &'static str, bits: u32) -> Result<[bool; N]> {
    if bits >> N != 0 {
        return Err(Error::out_of_range(what, bits, 1u32 << N));
    }
    let mut flags = [false; N];
    flags.iter_mut().zip(0..).for_each(|(flag, bit)| *flag = bits.wrapping_shr(bit) & 1 == 1);
    Ok(flags)
}

/// A list being written. Past its capacity it only counts, so that the error says what is needed.
pub(crate) struct List<'a, T> {
    what: &'static str,
    slots: &'a mut [MaybeUninit<T>],
    count: &'a mut MaybeUninit<usize>,
    len: usize,
}

impl<T> List<'_, T> {
    pub fn push(&mut self, item: T) {
        if let Some(slot) = self.slots.get_mut(self.len) {
            slot.write(item);
        }
        self.len = self.len.saturating_add(1);
    }

    /// Appends `items`, and writes the count if all had room.
    pub fn finish(mut self, items: impl IntoIterator<Item = T>) -> Result {
        items.into_iter().for_each(|item| self.push(item));
        if self.len > self.slots.len() {
            return Err(Error::capacity(self.what, self.len, self.slots.len()));
        }
        self.count.write(self.len);
        Ok(())
    }
}

impl Args {
    /// Room for `capacity` items, and the parameter that is to get their number.
    pub(crate) unsafe fn list<'a, T>(
        &mut self,
        what: &'static str,
        at: *mut T,
        capacity: usize,
        count: *mut usize,
    ) -> Result<List<'a, T>> {
        let slots = unsafe { self.slice_mut(what, at.cast(), capacity) }?;
        Ok(List { what, slots, count: unsafe { self.out("count", count) }?, len: 0 })
    }

    /// `len` items to read, or none if `at` is null.
    pub(crate) unsafe fn optional<'a, T>(
        &mut self,
        what: &'static str,
        at: *const T,
        len: usize,
    ) -> Result<Option<&'a [T]>> {
        (!at.is_null()).then(|| unsafe { self.slice(what, at, len) }).transpose()
    }

    /// `len` items to write, or an empty slice if `at` is null because the caller does not want
    /// them.
    pub(crate) unsafe fn wanted<'a, T>(
        &mut self,
        what: &'static str,
        at: *mut T,
        len: usize,
    ) -> Result<&'a mut [T]> {
        unsafe { self.slice_mut(what, at, if at.is_null() { 0 } else { len }) }
    }

    /// A row-major matrix to read.
    pub(crate) unsafe fn rows<'a, T>(
        &mut self,
        what: &'static str,
        at: *const T,
        rows: usize,
        width: usize,
    ) -> Result<&'a [T]> {
        unsafe { self.slice(what, at, rows.saturating_mul(width)) }
    }

    /// A row-major matrix to write.
    pub(crate) unsafe fn rows_mut<'a, T>(
        &mut self,
        what: &'static str,
        at: *mut T,
        rows: usize,
        width: usize,
    ) -> Result<&'a mut [T]> {
        unsafe { self.slice_mut(what, at, rows.saturating_mul(width)) }
    }

    /// The `groups + 1` running totals at `at`, and the last of them.
    pub(crate) unsafe fn starts<'a>(
        &mut self,
        what: &'static str,
        at: *const u32,
        groups: usize,
    ) -> Result<(&'a [u32], usize)> {
        let starts = unsafe { self.slice(what, at, groups.saturating_add(1)) }?;
        Ok((starts, starts.last().map_or(0, |&total| total as usize)))
    }

    /// At most `N` items, each through `convert`.
    pub(crate) unsafe fn converted<S, T, const N: usize>(
        &mut self,
        what: &'static str,
        at: *const S,
        count: usize,
        convert: impl Fn(&S) -> Result<T>,
    ) -> Result<heapless::Vec<T, N>> {
        let mut items = heapless::Vec::new();
        for item in unsafe { self.slice(what, at, count) }? {
            items.push(convert(item)?).map_err(|_| Error::capacity(what, count, N))?;
        }
        Ok(items)
    }
}
