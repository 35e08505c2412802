//! The one place where pointers from C become references.

use core::ffi::{c_char, c_void};
use core::ops::Range;
use graflow_core::{Error, Result};

/// The most buffers that one call checks against each other.
const MAX_BUFFERS: usize = u32::BITS as usize;

/// The pointer arguments of one call. Each is checked for null, for alignment, and for overlap
/// with the earlier ones where either is written. `what` is the parameter's name.
#[derive(Default)]
pub(crate) struct Args {
    seen: heapless::Vec<Range<usize>, MAX_BUFFERS>,
    /// Bit i is set if buffer i is written.
    written: u32,
}

impl Args {
    /// Registers memory that a handle borrows, so that no argument may overwrite it.
    pub fn borrowed<T>(&mut self, what: &'static str, items: &[T]) -> Result {
        self.check(what, items.as_ptr(), items.len(), false)
    }

    /// `len` items to read.
    pub unsafe fn slice<'a, T>(
        &mut self,
        what: &'static str,
        at: *const T,
        len: usize,
    ) -> Result<&'a [T]> {
        self.check(what, at, len, false)?;
        Ok(if len == 0 { &[] } else { unsafe { core::slice::from_raw_parts(at, len) } })
    }

    /// `len` items to write.
    pub unsafe fn slice_mut<'a, T>(
        &mut self,
        what: &'static str,
        at: *mut T,
        len: usize,
    ) -> Result<&'a mut [T]> {
        self.check(what, at, len, true)?;
        Ok(if len == 0 { &mut [] } else { unsafe { core::slice::from_raw_parts_mut(at, len) } })
    }

    /// Bytes to read.
    #[inline(never)]
    pub unsafe fn bytes<'a>(
        &mut self,
        what: &'static str,
        at: *const c_void,
        len: usize,
    ) -> Result<&'a [u8]> {
        unsafe { self.slice(what, at.cast(), len) }
    }

    /// Bytes to write, such as an arena.
    pub unsafe fn bytes_mut<'a>(
        &mut self,
        what: &'static str,
        at: *mut c_void,
        len: usize,
    ) -> Result<&'a mut [u8]> {
        unsafe { self.slice_mut(what, at.cast(), len) }
    }

    /// One struct or handle to read.
    pub unsafe fn get<'a, T>(&mut self, what: &'static str, at: *const T) -> Result<&'a T> {
        self.check(what, at, 1, false)?;
        Ok(unsafe { &*at })
    }

    /// One struct or handle to change.
    pub unsafe fn get_mut<'a, T>(&mut self, what: &'static str, at: *mut T) -> Result<&'a mut T> {
        self.check(what, at, 1, true)?;
        Ok(unsafe { &mut *at })
    }

    /// One result to write, which may hold anything now.
    pub unsafe fn out<'a, T>(
        &mut self,
        what: &'static str,
        at: *mut T,
    ) -> Result<&'a mut core::mem::MaybeUninit<T>> {
        unsafe { self.get_mut(what, at.cast()) }
    }

    /// Writes one result.
    pub unsafe fn put<T>(&mut self, what: &'static str, at: *mut T, value: T) -> Result {
        unsafe { self.out(what, at) }?.write(value);
        Ok(())
    }

    /// UTF-8 that ends in a zero byte.
    #[inline(never)]
    pub unsafe fn text<'a>(&mut self, what: &'static str, at: *const c_char) -> Result<&'a str> {
        self.check(what, at, 1, false)?;
        // Counted here because bare metal may have no `strlen`; volatile keeps it a loop.
        let len = (0..).take_while(|&i| unsafe { at.add(i).read_volatile() } != 0).count();
        let bytes = unsafe { self.slice(what, at.cast::<u8>(), len) }?;
        core::str::from_utf8(bytes).map_err(|_| Error::invalid("text must be UTF-8"))
    }

    #[inline]
    fn check<T>(&mut self, what: &'static str, at: *const T, len: usize, writes: bool) -> Result {
        self.check_bytes(
            what,
            at.addr(),
            len.saturating_mul(size_of::<T>()),
            align_of::<T>(),
            writes,
        )
    }

    #[inline(never)]
    fn check_bytes(
        &mut self,
        what: &'static str,
        start: usize,
        bytes: usize,
        align: usize,
        writes: bool,
    ) -> Result {
        if bytes == 0 {
            return Ok(());
        }
        if start == 0 {
            return Err(Error::null(what));
        }
        if start & (align - 1) != 0 {
            return Err(Error::misaligned(what, align));
        }
        let end = start.checked_add(bytes).filter(|_| bytes <= isize::MAX as usize);
        let end = end.ok_or(Error::overflow(what))?;
        let watched = if writes { u32::MAX } else { self.written };
        let clashes = |(index, other): (usize, &Range<usize>)| {
            watched.wrapping_shr(index as u32) & 1 == 1 && other.start < end && start < other.end
        };
        if watched != 0 && self.seen.iter().enumerate().any(clashes) {
            return Err(Error::overlap(what));
        }
        self.written |= u32::from(writes).wrapping_shl(self.seen.len() as u32);
        self.seen.push(start..end).map_err(|_| Error::internal("buffers of one call"))
    }
}

/// The bytes that [`place`] takes for a handle, at any address.
///
/// Handles hold pointers, so their own size depends on the target. Each is given a fixed `BYTES`
/// that is enough on all of them, which keeps the quoted figure the same everywhere.
pub(crate) const fn handle_bytes<T, const BYTES: usize>() -> usize {
    const { assert!(size_of::<T>() + align_of::<T>() <= BYTES) };
    BYTES
}

/// Splits room for a handle off the front of `memory`.
pub(crate) fn place<'a, T, const BYTES: usize>(
    memory: &mut &'a mut [u8],
) -> Result<&'a mut core::mem::MaybeUninit<T>> {
    let short = Error::memory("memory", BYTES, memory.len());
    let room = memory.split_off_mut(..handle_bytes::<T, BYTES>()).ok_or(short)?;
    let skip = room.as_ptr().addr().wrapping_neg() % align_of::<T>();
    // SAFETY: `handle_bytes` leaves room for `T` at any alignment, and the bytes are ours for 'a.
    Ok(unsafe { &mut *room.as_mut_ptr().add(skip).cast() })
}
