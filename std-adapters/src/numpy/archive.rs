//! Zip archives whose expansion is bounded.

use crate::{Error, Result};
use std::io::{Read, Seek, SeekFrom};
use zip::{ZipArchive, result::ZipError};

/// A compressed file may expand to this many bytes, plus 16 times its own size.
pub const MAX_EXPANSION_BYTES: u64 = 1 << 30;

/// Opens an archive, if the sizes that it declares are within the limit.
pub(super) fn open<R: Read + Seek>(mut source: R) -> Result<ZipArchive<R>> {
    let limit =
        MAX_EXPANSION_BYTES.saturating_add(source.seek(SeekFrom::End(0))?.saturating_mul(16));
    let archive = ZipArchive::new(source)?;
    let mut total = 0u64;
    for index in 0..archive.len() {
        total = total.saturating_add(archive.by_index_data(index)?.size());
    }
    if total > limit {
        let message = format_args!("the archive expands to {total} bytes; the limit is {limit}");
        return Err(Error::invalid(message));
    }
    Ok(archive)
}

/// Fills `bytes` with the rest of an entry. Only reaching its end verifies the checksum.
pub(super) fn read_rest(mut entry: impl Read, bytes: &mut [u8]) -> Result {
    entry.read_exact(bytes)?;
    match entry.read(&mut [0])? {
        0 => Ok(()),
        _ => Err(Error::invalid("the data is longer than its stated size")),
    }
}

impl From<ZipError> for Error {
    fn from(error: ZipError) -> Self {
        match error {
            ZipError::Io(error) => error.into(),
            other => Self::invalid(other),
        }
    }
}
