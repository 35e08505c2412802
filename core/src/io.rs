//! Little-endian numbers through [`embedded_io`] streams.

use crate::error::{Error, Result};
use crate::memory::Element;
use core::cmp::Ordering;
use embedded_io::{Read, Seek, SeekFrom, Write};

/// Fills `bytes` from `source`. `what` names them in an error.
pub fn read_bytes(source: &mut impl Read, what: &'static str, bytes: &mut [u8]) -> Result {
    let needed = bytes.len();
    let mut filled = 0;
    // `read_exact` does not say how far it got, and its slicing can panic.
    while let Some(rest) = bytes.get_mut(filled..).filter(|rest| !rest.is_empty()) {
        match source.read(rest) {
            Ok(0) => return Err(Error::truncated(what, needed, filled)),
            Ok(count) if count <= rest.len() => filled += count,
            _ => return Err(Error::io(what)),
        }
    }
    Ok(())
}

/// Fills `values` from `source`, with no copy in between.
pub fn read_values<T: Element>(
    source: &mut impl Read,
    what: &'static str,
    values: &mut [T],
) -> Result {
    read_bytes(source, what, bytemuck::must_cast_slice_mut(values))?;
    if cfg!(target_endian = "big") {
        values.iter_mut().for_each(|value| *value = value.swap_bytes());
    }
    Ok(())
}

/// Reads one number.
pub fn read<T: Element>(source: &mut impl Read, what: &'static str) -> Result<T> {
    let mut value = T::zeroed();
    read_values(source, what, core::slice::from_mut(&mut value))?;
    Ok(value)
}

/// Moves `source` to `offset`.
pub fn seek(source: &mut impl Seek, offset: u64) -> Result {
    source.seek(SeekFrom::Start(offset)).map(drop).map_err(|_| Error::io("seek"))
}

/// Moves `source` to its start, and returns its length.
pub fn rewind(source: &mut impl Seek) -> Result<u64> {
    let length = source.seek(SeekFrom::End(0)).map_err(|_| Error::io("seek"))?;
    seek(source, 0).map(|()| length)
}

/// Fails unless a file whose header implies `needed` bytes has exactly that `length`.
#[inline(never)]
pub fn check_length(what: &'static str, needed: u64, length: u64) -> Result {
    match length.cmp(&needed) {
        Ordering::Less => Err(Error::truncated(what, needed, length)),
        Ordering::Equal => Ok(()),
        Ordering::Greater => Err(Error::trailing_bytes(what, needed, length)),
    }
}

/// Writes all of `bytes`. `what` names them in an error.
pub fn write_bytes(sink: &mut impl Write, what: &'static str, mut bytes: &[u8]) -> Result {
    while !bytes.is_empty() {
        let written = sink.write(bytes).ok().filter(|&count| count > 0);
        bytes = written.and_then(|count| bytes.get(count..)).ok_or(Error::io(what))?;
    }
    Ok(())
}

/// Writes all of `values`.
pub fn write_values<T: Element>(sink: &mut impl Write, what: &'static str, values: &[T]) -> Result {
    if cfg!(target_endian = "little") {
        return write_bytes(sink, what, bytemuck::must_cast_slice(values));
    }
    values.iter().try_for_each(|v| write_bytes(sink, what, bytemuck::bytes_of(&v.swap_bytes())))
}

/// A sink that only counts, so that a file's size comes from the code that writes it.
///
/// ```
/// use graflow_core::io::{Counter, write_values};
///
/// let mut counter = Counter::default();
/// write_values(&mut counter, "header", &[640u32, 480, 2])?;
/// assert_eq!(counter.bytes, 12);
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Counter {
    /// Bytes written so far.
    pub bytes: usize,
}

impl embedded_io::ErrorType for Counter {
    type Error = core::convert::Infallible;
}

impl Write for Counter {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Self::Error> {
        self.bytes = self.bytes.saturating_add(bytes.len());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }
}
