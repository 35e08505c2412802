//! Status codes and the error report.

use core::ffi::c_char;
use graflow_core::Error;
use graflow_core::error::Named;

/// `GRAFLOW_OK` or one of the `GRAFLOW_ERROR_*` codes.
pub type graflow_status = i32;

/// Success.
pub const GRAFLOW_OK: graflow_status = 0;
/// The input breaks a rule.
pub const GRAFLOW_ERROR_INVALID: graflow_status = 1;
/// The input is legal elsewhere, but graflow does not handle it.
pub const GRAFLOW_ERROR_UNSUPPORTED: graflow_status = 2;
/// The input has `available` bytes and should have `needed`.
pub const GRAFLOW_ERROR_TRUNCATED: graflow_status = 3;
/// The input has `available` bytes and should end after `needed`.
pub const GRAFLOW_ERROR_TRAILING_BYTES: graflow_status = 4;
/// There is room for `available` items and `needed` are required.
pub const GRAFLOW_ERROR_CAPACITY: graflow_status = 5;
/// A block of memory has `available` bytes and `needed` are required.
pub const GRAFLOW_ERROR_MEMORY: graflow_status = 6;
/// The value `needed` is negative or not below `available`.
pub const GRAFLOW_ERROR_OUT_OF_RANGE: graflow_status = 7;
/// The value `needed` does not fit an integer of `available` bits, negated if it is signed.
pub const GRAFLOW_ERROR_DOES_NOT_FIT: graflow_status = 8;
/// A count is `available` and should be `needed`.
pub const GRAFLOW_ERROR_MISMATCH: graflow_status = 9;
/// A size is too large to compute with.
pub const GRAFLOW_ERROR_OVERFLOW: graflow_status = 10;
/// An address is not a multiple of `needed`.
pub const GRAFLOW_ERROR_MISALIGNED: graflow_status = 11;
/// No such name or id.
pub const GRAFLOW_ERROR_NOT_FOUND: graflow_status = 12;
/// A handle refers to something that was removed.
pub const GRAFLOW_ERROR_STALE: graflow_status = 13;
/// Links that must not loop do.
pub const GRAFLOW_ERROR_CYCLE: graflow_status = 14;
/// A file or a callback failed.
pub const GRAFLOW_ERROR_IO: graflow_status = 15;
/// A bug in graflow.
pub const GRAFLOW_ERROR_INTERNAL: graflow_status = 16;
/// A pointer is null.
pub const GRAFLOW_ERROR_NULL: graflow_status = 17;
/// A buffer overlaps another that is written.
pub const GRAFLOW_ERROR_OVERLAP: graflow_status = 18;

/// The size of a `graflow_error`'s message.
pub const GRAFLOW_MESSAGE_BYTES: usize = 232;

/// Why a call failed. It is written only on failure and borrows nothing.
#[repr(C)]
pub struct graflow_error {
    /// The amount required, or the offending value. See the status codes.
    pub needed: i64,
    /// The amount on hand, or the limit.
    pub available: i64,
    /// What the call returned.
    pub status: graflow_status,
    /// The place and the cause, as one line of UTF-8 that ends in a zero byte. If it is too long
    /// its front gives way to "...".
    pub message: [c_char; GRAFLOW_MESSAGE_BYTES],
}

/// An error that can be reported to C.
pub(crate) trait Failure {
    /// Writes the message and returns the cause.
    fn write(&self, out: &mut dyn FnMut(&str)) -> Error;
}

impl Failure for Error {
    fn write(&self, out: &mut dyn FnMut(&str)) -> Error {
        Failure::write(&self.named(""), out)
    }
}

impl Failure for Named<'_> {
    fn write(&self, out: &mut dyn FnMut(&str)) -> Error {
        Named::write(self, out);
        self.error
    }
}

#[cfg(not(target_os = "none"))]
impl Failure for graflow::Error {
    fn write(&self, out: &mut dyn FnMut(&str)) -> Error {
        out(&self.to_string());
        self.core().unwrap_or(Error { kind: self.kind(), ..Error::invalid("") })
    }
}

/// Runs the body of an export and turns its result into a status.
#[inline]
pub(crate) unsafe fn report<E: Failure>(
    error: *mut graflow_error,
    body: impl FnOnce() -> Result<(), E>,
) -> graflow_status {
    match body() {
        Ok(()) => GRAFLOW_OK,
        Err(failure) => unsafe { describe(error, &failure) },
    }
}

/// The error for a status other than `GRAFLOW_OK` that the caller's callback returned.
pub(crate) fn callback(what: &'static str, status: graflow_status) -> graflow_core::Result {
    if status == GRAFLOW_OK {
        Ok(())
    } else {
        Err(Error { needed: status.into(), ..Error::io(what) })
    }
}

#[cold]
#[inline(never)]
unsafe fn describe(out: *mut graflow_error, failure: &dyn Failure) -> graflow_status {
    let mut message = Message { text: [0; GRAFLOW_MESSAGE_BYTES], len: 0 };
    let Error { kind, needed, available, .. } = failure.write(&mut |text| message.push(text));
    let (status, message) = (kind as graflow_status, bytemuck::must_cast(message.text));
    if !out.is_null() {
        unsafe { out.write_unaligned(graflow_error { needed, available, status, message }) };
    }
    status
}

/// Keeps the end of a long text, since the cause comes after the file and the place.
struct Message {
    text: [u8; GRAFLOW_MESSAGE_BYTES],
    len: usize,
}

impl Message {
    fn drop_front(&mut self) {
        const DOTS: usize = 3;
        let continues = |byte: &&u8| **byte & 0xC0 == 0x80;
        let gone = 1 + self.text.iter().skip(DOTS + 1).take_while(continues).count();
        for at in 0..GRAFLOW_MESSAGE_BYTES {
            let next = self.text.get(at + gone).copied().unwrap_or(0);
            self.text[at] = if at < DOTS { b'.' } else { next };
        }
        // A dot may have replaced the first byte of a character.
        self.text.iter_mut().skip(DOTS).take_while(|b| **b & 0xC0 == 0x80).for_each(|b| *b = b'.');
        self.len = self.len.saturating_sub(gone);
    }

    #[inline(never)]
    fn push(&mut self, text: &str) {
        for byte in text.bytes() {
            if self.len >= GRAFLOW_MESSAGE_BYTES - 1 {
                self.drop_front();
            }
            if let Some(slot) = self.text.get_mut(self.len) {
                // A name from a file must not end the message early or steer a terminal.
                *slot = if byte.is_ascii_control() { b'?' } else { byte };
                self.len += 1;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_message_keeps_its_cause_and_stays_utf8() {
        for letter in ["a", "é", "語"] {
            let mut message = Message { text: [0; GRAFLOW_MESSAGE_BYTES], len: 0 };
            message.push(&format!("{}: cause\n", letter.repeat(300)));
            let text = core::ffi::CStr::from_bytes_until_nul(&message.text).unwrap();
            let text = text.to_str().unwrap();
            assert!(text.starts_with("...") && text.ends_with(&format!("{letter}: cause?")));
        }
    }

    #[test]
    fn status_codes_are_the_error_kinds() {
        use graflow_core::ErrorKind::*;
        let pairs = [
            (GRAFLOW_ERROR_INVALID, Invalid),
            (GRAFLOW_ERROR_UNSUPPORTED, Unsupported),
            (GRAFLOW_ERROR_TRUNCATED, Truncated),
            (GRAFLOW_ERROR_TRAILING_BYTES, TrailingBytes),
            (GRAFLOW_ERROR_CAPACITY, Capacity),
            (GRAFLOW_ERROR_MEMORY, Memory),
            (GRAFLOW_ERROR_OUT_OF_RANGE, OutOfRange),
            (GRAFLOW_ERROR_DOES_NOT_FIT, DoesNotFit),
            (GRAFLOW_ERROR_MISMATCH, Mismatch),
            (GRAFLOW_ERROR_OVERFLOW, Overflow),
            (GRAFLOW_ERROR_MISALIGNED, Misaligned),
            (GRAFLOW_ERROR_NOT_FOUND, NotFound),
            (GRAFLOW_ERROR_STALE, Stale),
            (GRAFLOW_ERROR_CYCLE, Cycle),
            (GRAFLOW_ERROR_IO, Io),
            (GRAFLOW_ERROR_INTERNAL, Internal),
            (GRAFLOW_ERROR_NULL, Null),
            (GRAFLOW_ERROR_OVERLAP, Overlap),
        ];
        assert!(pairs.iter().all(|&(code, kind)| code == kind as graflow_status));
    }
}
