//! Flow, frames and numpy's files through the public API.

mod files;
mod frames;
mod numpy;
mod operations;

use embedded_io::{ErrorKind, ErrorType, Read, Seek, SeekFrom};

/// A stream that gives at most seven bytes at a time.
struct Trickle<'a>(std::io::Cursor<&'a [u8]>);

impl<'a> Trickle<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        Self(std::io::Cursor::new(bytes))
    }
}

impl ErrorType for Trickle<'_> {
    type Error = ErrorKind;
}

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, ErrorKind> {
        let count = buffer.len().min(7);
        Ok(std::io::Read::read(&mut self.0, &mut buffer[..count]).unwrap())
    }
}

impl Seek for Trickle<'_> {
    fn seek(&mut self, to: SeekFrom) -> Result<u64, ErrorKind> {
        Ok(std::io::Seek::seek(&mut self.0, to.into()).unwrap())
    }
}

/// Calls `parse` on the file cut short and with one byte changed, at a few hundred places.
fn damage(file: &[u8], parse: impl Fn(&[u8])) {
    let places = (0..file.len()).filter(|at| *at < 200 || file.len() - at < 100 || at % 97 == 0);
    for at in places {
        parse(&file[..at]);
        for byte in [0, 0x7F, 0xFF, file[at] ^ 1] {
            parse(&[&file[..at], &[byte], &file[at + 1..]].concat());
        }
    }
}
