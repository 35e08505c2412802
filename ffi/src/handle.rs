//! Handles: what C holds between calls, in its own memory or on the heap.

use crate::args::{Args, place};
use core::mem::MaybeUninit;
use core::ops::Range;
use graflow_core::{Error, Result};

/// An object that C knows only by a pointer.
pub(crate) trait Handle: Sized {
    /// Tells a whole handle of this type from any other memory.
    const TAG: [u8; 4];

    /// Registers what it borrows, so that the call's other arguments stay clear of that. `writes`
    /// says whether the call may change the handle.
    unsafe fn register(&self, _args: &mut Args, _what: &'static str, _writes: bool) -> Result {
        Ok(())
    }
}

/// What the pointer to a handle leads to.
/// cbindgen:ignore
#[repr(C)]
struct Tagged<T> {
    tag: [u8; 4],
    #[cfg_attr(target_os = "none", allow(dead_code))]
    on_heap: bool,
    value: T,
}

/// Room for a handle, and the parameter that is to get its pointer.
pub(crate) struct Slot<'a, T> {
    room: &'a mut MaybeUninit<Tagged<T>>,
    out: &'a mut MaybeUninit<*mut T>,
}

impl<T: Handle> Slot<'_, T> {
    #[inline(always)]
    pub fn fill(self, value: T) {
        let tagged = self.room.write(Tagged { tag: T::TAG, on_heap: false, value });
        self.out.write(core::ptr::from_mut(tagged).cast());
    }
}

/// The handle at `at`, which must be readable.
#[inline]
unsafe fn untag<T: Handle>(what: &'static str, at: *const T) -> Result<*mut T> {
    let tagged = at.cast::<Tagged<T>>().cast_mut();
    unsafe {
        ((*tagged).tag == T::TAG).then_some(&raw mut (*tagged).value).ok_or(Error::stale(what))
    }
}

impl Args {
    /// A handle to read.
    pub(crate) unsafe fn handle<'a, T: Handle>(
        &mut self,
        what: &'static str,
        at: *const T,
    ) -> Result<&'a T> {
        unsafe {
            self.get(what, at.cast::<MaybeUninit<Tagged<T>>>())?;
            let handle = &*untag(what, at)?;
            handle.register(self, what, false).map(|()| handle)
        }
    }

    /// A handle to change.
    pub(crate) unsafe fn handle_mut<'a, T: Handle>(
        &mut self,
        what: &'static str,
        at: *mut T,
    ) -> Result<&'a mut T> {
        unsafe {
            self.out(what, at.cast::<Tagged<T>>())?;
            let handle = &mut *untag(what, at)?;
            handle.register(self, what, true).map(|()| handle)
        }
    }

    /// Registers the block that a handle keeps its data in.
    pub(crate) unsafe fn block(
        &mut self,
        what: &'static str,
        block: &Range<*mut u8>,
        writes: bool,
    ) -> Result {
        let bytes = block.end.addr().wrapping_sub(block.start.addr());
        match writes {
            true => unsafe { self.slice_mut(what, block.start, bytes) }.map(drop),
            false => unsafe { self.slice(what, block.start, bytes) }.map(drop),
        }
    }

    /// Takes `BYTES` of `memory` for a new handle, and the next `more` for its data. Any handle
    /// that was there is stale from now on, so this comes after the checks of the other arguments.
    #[inline]
    #[allow(clippy::mut_from_ref)]
    pub(crate) unsafe fn slot<T: Handle, const BYTES: usize>(
        &mut self,
        (memory, memory_bytes): (*mut core::ffi::c_void, usize),
        more: usize,
        what: &'static str,
        out: *mut *mut T,
    ) -> Result<(Slot<'static, T>, &'static mut [u8])> {
        let memory = unsafe { self.bytes_mut("memory", memory, memory_bytes) }?;
        let (out, needed) = (unsafe { self.out(what, out) }?, more.saturating_add(BYTES));
        let short = Error::memory("memory", needed, memory_bytes);
        let mut memory = memory.get_mut(..needed).ok_or(short)?;
        let room = place::<Tagged<T>, BYTES>(&mut memory)?;
        unsafe { (&raw mut (*room.as_mut_ptr()).tag).write([0; 4]) };
        Ok((Slot { room, out }, memory))
    }
}

#[cfg(not(target_os = "none"))]
pub(crate) mod heap {
    use super::{Handle, Tagged, untag};
    use crate::args::Args;
    use crate::status::{graflow_error, graflow_status, report};
    use graflow::{ErrorKind, Result};
    use std::any::Any;

    /// A handle, first so that the two have one address, and what it borrows.
    /// cbindgen:ignore
    #[repr(C)]
    struct Owner<T>(Tagged<T>, Box<dyn Any>);

    /// Runs the body of a call that gives the parameter `out` a handle to free, or null.
    pub unsafe fn make<T>(
        what: &'static str,
        out: *mut *mut T,
        error: *mut graflow_error,
        body: impl FnOnce(&mut Args) -> Result<*mut T>,
    ) -> graflow_status {
        let args = &mut Args::default();
        unsafe {
            report(error, || {
                let (out, made) = (args.out(what, out)?, body(args));
                // After an overlap, `out` may lie in an input.
                if !made.as_ref().is_err_and(|error| error.kind() == ErrorKind::Overlap) {
                    out.write(*made.as_ref().unwrap_or(&core::ptr::null_mut()));
                }
                made.map(drop)
            })
        }
    }

    /// Moves `kept` and the handle that `view` makes of it to the heap, until [`free`].
    pub fn keep<K: Any, T: Handle>(
        kept: K,
        view: impl FnOnce(&'static K) -> Result<T>,
    ) -> Result<*mut T> {
        let kept = Box::into_raw(Box::new(kept));
        // SAFETY: the owner drops the handle before what it borrows.
        let (value, kept) = unsafe { (view(&*kept), Box::from_raw(kept)) };
        let tagged = Tagged { tag: T::TAG, on_heap: true, value: value? };
        Ok(Box::into_raw(Box::new(Owner(tagged, kept))).cast())
    }

    /// Frees a handle from [`keep`]. It does nothing with null or any other handle.
    pub unsafe fn free<T: Handle>(at: *mut T) {
        let tagged = at.cast::<Tagged<T>>();
        unsafe {
            if !at.is_null() && tagged.is_aligned() && untag("", at).is_ok() && (*tagged).on_heap {
                drop(Box::from_raw(at.cast::<Owner<T>>()));
            }
        }
    }
}
