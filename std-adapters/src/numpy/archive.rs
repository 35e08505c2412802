//! Zip archives whose expansion is bounded.

use crate::{Error, Result};
use std::io::{Read, Seek, SeekFrom};
use zip::{ZipArchive, result::ZipError};

/// An archive or a pickle may expand to this many bytes, plus 16 times its own size.
pub const MAX_EXPANSION_BYTES: u64 = 1 << 30;

/// What a file may still expand to.
pub(crate) struct Budget {
    limit: u64,
    spent: u64,
}

impl Budget {
    pub fn new(file_bytes: u64) -> Self {
        Self { limit: MAX_EXPANSION_BYTES.saturating_add(file_bytes.saturating_mul(16)), spent: 0 }
    }

    pub fn spend(&mut self, bytes: u64) -> Result {
        self.spent = self.spent.saturating_add(bytes);
        if self.spent > self.limit {
            let message = format_args!("the file expands past the limit of {} bytes", self.limit);
            return Err(Error::invalid(message));
        }
        Ok(())
    }
}

/// Opens an archive, if the sizes that it declares are within its budget, and gives what is left.
pub(super) fn open<R: Read + Seek>(mut source: R) -> Result<(ZipArchive<R>, Budget)> {
    let mut budget = Budget::new(source.seek(SeekFrom::End(0))?);
    let archive = ZipArchive::new(source)?;
    for index in 0..archive.len() {
        budget.spend(archive.by_index_data(index)?.size())?;
    }
    Ok((archive, budget))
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
