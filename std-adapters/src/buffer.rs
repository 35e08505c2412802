//! Owned bytes at an aligned address.

use crate::{Error, ErrorKind, Result};
use graflow_core::memory::ALIGN;
use memmap2::MmapMut;
use std::fs::File;
use std::io::Read;
use std::ops::{Deref, DerefMut, Range};

/// Bytes that start on a multiple of [`ALIGN`]: an arena, an image or a tensor's data.
///
/// ```
/// let arena = graflow::Buffer::zeroed(1000)?;
/// assert_eq!((arena.len(), arena.as_ptr().addr() % 64), (1000, 0));
/// # Ok::<(), graflow::Error>(())
/// ```
pub struct Buffer {
    storage: Storage,
    live: Range<usize>,
}

enum Storage {
    Heap(Vec<u8>),
    Pages(MmapMut),
}

/// From this size on, a buffer asks for huge pages, as numpy's arrays do. They make first touches
/// and scattered reads cheaper.
const LARGE: usize = HUGE_PAGE / 4;
const HUGE_PAGE: usize = 2 << 20;
/// Below this size the allocator hands out again what was freed, which beats any fresh pages.
const REUSED: usize = 32 << 20;

/// Where `len` aligned bytes lie in `storage`, which has room for [`ALIGN`] more.
fn aligned(storage: &[u8], len: usize) -> Range<usize> {
    let start = storage.as_ptr().addr().wrapping_neg() % ALIGN;
    start..start + len
}

/// Fills an empty `heap` up to its first aligned address, and returns how many bytes that took.
fn pad(heap: &mut Vec<u8>) -> usize {
    heap.resize(aligned(heap, 0).start, 0);
    heap.len()
}

/// `count` zeros, whose pages cost nothing until they are used. A count that the system cannot give
/// is an error that names `what`, not an abort.
pub fn zeros<T: bytemuck::Zeroable>(what: &str, count: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(count).map_err(|()| refused(what, count))
}

fn refused(what: &str, count: usize) -> Error {
    Error::new(ErrorKind::Memory, format_args!("cannot allocate {count} {what}"))
}

impl Buffer {
    /// `len` zero bytes. A size that the system cannot give is an error, not an abort.
    pub fn zeroed(len: usize) -> Result<Self> {
        let bytes = Self::sparse(len)?;
        bytes.expect_use(0..len.next_multiple_of(HUGE_PAGE));
        Ok(bytes)
    }

    /// Asks for huge pages under a large part. It is only a hint: ordinary pages serve without it.
    pub(crate) fn expect_use(&self, _part: Range<usize>) {
        #[cfg(target_os = "linux")]
        if let Storage::Pages(pages) = &self.storage
            && _part.len() >= HUGE_PAGE
        {
            let _ = pages.advise_range(memmap2::Advice::HugePage, _part.start, _part.len());
        }
    }

    /// Zeros of which only some parts will be used. See [`expect_use`](Self::expect_use).
    pub(crate) fn sparse(len: usize) -> Result<Self> {
        let refuse = || refused("bytes", len);
        if len >= LARGE {
            // Linux aligns only whole huge pages, and the small ones round them fill ten times slower.
            let whole = len.checked_next_multiple_of(HUGE_PAGE).ok_or_else(refuse)?;
            let pages = MmapMut::map_anon(whole).map_err(|_| refuse())?;
            return Ok(Self { storage: Storage::Pages(pages), live: 0..len });
        }
        let heap = bytemuck::try_zeroed_vec(len + ALIGN).map_err(|()| refuse())?;
        Ok(Self { live: aligned(&heap, len), storage: Storage::Heap(heap) })
    }

    /// All of a file.
    pub(crate) fn read(mut file: File) -> Result<Self> {
        let len = usize::try_from(file.metadata()?.len()).unwrap_or(usize::MAX);
        if len >= REUSED {
            let mut bytes = Self::zeroed(len)?;
            file.read_exact(&mut bytes)?;
            return Ok(bytes);
        }
        let mut heap = Vec::new();
        heap.try_reserve_exact(len + ALIGN).map_err(|_| refused("bytes", len))?;
        let start = pad(&mut heap);
        // A pipe states no length, so the vector may grow and move.
        if file.read_to_end(&mut heap)? > len {
            return Ok(heap[start..].into());
        }
        Ok(Self { live: start..heap.len(), storage: Storage::Heap(heap) })
    }

    /// Keeps the first `len` bytes.
    pub fn truncate(&mut self, len: usize) {
        self.live.end = self.live.start + len.min(self.live.len());
    }
}

impl Default for Buffer {
    fn default() -> Self {
        Self::from(&[][..])
    }
}

impl From<&[u8]> for Buffer {
    fn from(bytes: &[u8]) -> Self {
        let mut heap = Vec::with_capacity(bytes.len() + ALIGN);
        let start = pad(&mut heap);
        heap.extend_from_slice(bytes);
        Self { live: start..heap.len(), storage: Storage::Heap(heap) }
    }
}

impl From<Vec<u8>> for Buffer {
    fn from(mut heap: Vec<u8>) -> Self {
        heap.reserve_exact(ALIGN);
        let live = aligned(&heap, heap.len());
        heap.resize(live.end, 0);
        heap.copy_within(..live.len(), live.start);
        Self { storage: Storage::Heap(heap), live }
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
        match &self.storage {
            Storage::Heap(heap) => &heap[self.live.clone()],
            Storage::Pages(pages) => &pages[self.live.clone()],
        }
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        match &mut self.storage {
            Storage::Heap(heap) => &mut heap[self.live.clone()],
            Storage::Pages(pages) => &mut pages[self.live.clone()],
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use std::io::{Seek, Write};

    #[test]
    fn files_and_pipes_are_read_whole_and_aligned() {
        for len in [0, 1, 1000, REUSED] {
            let bytes: Vec<u8> = (0..len).map(|at| (at % 251) as u8).collect();
            let mut file = tempfile::tempfile().unwrap();
            file.write_all(&bytes).and_then(|()| file.rewind()).unwrap();
            let (pipe, mut writer) = std::io::pipe().unwrap();
            let copy = bytes.clone();
            std::thread::spawn(move || writer.write_all(&copy));
            for source in [file, std::os::fd::OwnedFd::from(pipe).into()] {
                let read = Buffer::read(source).unwrap();
                assert!(*read == bytes && read.as_ptr().addr().is_multiple_of(ALIGN), "{len}");
            }
        }
    }
}
