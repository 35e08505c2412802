//! Owned bytes at an aligned address.

use crate::{Error, ErrorKind, Result};
use graflow_core::memory::ALIGN;
use std::ops::{Deref, DerefMut};

/// Bytes that start on a multiple of [`ALIGN`]: an arena, an image or a tensor's data.
///
/// ```
/// let arena = graflow::Buffer::zeroed(1000)?;
/// assert_eq!((arena.len(), arena.as_ptr().addr() % 64), (1000, 0));
/// # Ok::<(), graflow::Error>(())
/// ```
#[derive(Default)]
pub struct Buffer {
    storage: Vec<u8>,
    start: usize,
}

impl Buffer {
    /// `len` zero bytes. A size that the system cannot give is an error, not an abort.
    pub fn zeroed(len: usize) -> Result<Self> {
        let refuse =
            |()| Error::new(ErrorKind::Memory, format_args!("cannot allocate {len} bytes"));
        let mut storage =
            bytemuck::try_zeroed_vec::<u8>(len.saturating_add(ALIGN)).map_err(refuse)?;
        let start = storage.as_ptr().addr().wrapping_neg() % ALIGN;
        storage.truncate(start + len);
        Ok(Self { storage, start })
    }

    /// Keeps the first `len` bytes.
    pub fn truncate(&mut self, len: usize) {
        self.storage.truncate(self.start.saturating_add(len));
    }
}

impl From<&[u8]> for Buffer {
    fn from(bytes: &[u8]) -> Self {
        let mut storage = Vec::<u8>::with_capacity(bytes.len() + ALIGN);
        let start = storage.as_ptr().addr().wrapping_neg() % ALIGN;
        storage.resize(start, 0);
        storage.extend_from_slice(bytes);
        Self { storage, start }
    }
}

impl From<Vec<u8>> for Buffer {
    fn from(mut storage: Vec<u8>) -> Self {
        let len = storage.len();
        storage.reserve_exact(ALIGN);
        let start = storage.as_ptr().addr().wrapping_neg() % ALIGN;
        storage.resize(start + len, 0);
        storage.copy_within(..len, start);
        Self { storage, start }
    }
}

impl Clone for Buffer {
    fn clone(&self) -> Self {
        Self::from(&**self)
    }
}

impl PartialEq for Buffer {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl std::fmt::Debug for Buffer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Buffer({} bytes)", self.len())
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.storage[self.start..]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.storage[self.start..]
    }
}
