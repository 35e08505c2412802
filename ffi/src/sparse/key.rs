//! The name of a set of voxels.

use super::GRAFLOW_SPARSE_MAX_AXES;
use crate::args::Args;
use crate::status::{graflow_error, graflow_status, report};
use core::ffi::c_char;
use core::fmt::{self, Write};
use graflow_core::memory::{Padded, Shape};
use graflow_core::sparse::{Id, Key, MAX_ID_BYTES};
use graflow_core::{Error, Result};

/// The size of a key's id, with its final zero byte.
pub const GRAFLOW_SPARSE_ID_BYTES: usize = 64;
const _: () = assert!(GRAFLOW_SPARSE_ID_BYTES == MAX_ID_BYTES + 1);

/// Room for the text of any key.
pub const GRAFLOW_SPARSE_KEY_TEXT_BYTES: usize = 264;

/// MinkowskiEngine's CoordinateMapKey. It is a plain value that borrows nothing.
///
/// `{3 + 1}` is an unset key for three axes, and `{3 + 1, 1, {2, 2, 2}, "pruned"}` a set one.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct graflow_sparse_key {
    /// Values in a row of coordinates: the batch and the spatial axes.
    pub coordinate_size: u32,
    /// Whether the other two fields count.
    pub is_set: u32,
    /// One entry for each spatial axis.
    pub tensor_stride: [u32; GRAFLOW_SPARSE_MAX_AXES],
    /// Ends in a zero byte.
    pub id: [c_char; GRAFLOW_SPARSE_ID_BYTES],
}

impl graflow_sparse_key {
    pub(super) fn key(&self) -> Result<Key> {
        let size = self.coordinate_size as usize;
        if self.is_set == 0 {
            return Ok(Key::unset(size));
        }
        let stride = self.tensor_stride.get(..size.wrapping_sub(1));
        let stride = stride.ok_or(Error::invalid("a key's coordinate_size must be 1 to 5"))?;
        let id = bytemuck::must_cast_slice(&self.id).split(|&byte: &u8| byte == 0).next();
        Ok(Key::new(Shape::new(stride)?, Id::new(id.unwrap_or_default())?))
    }
}

impl From<Key> for graflow_sparse_key {
    #[inline(never)]
    fn from(key: Key) -> Self {
        let (stride, id) = (key.tensor_stride(), key.id());
        Self {
            coordinate_size: key.coordinate_size() as u32,
            is_set: key.is_set().into(),
            tensor_stride: core::array::from_fn(|axis| stride.get(axis).map_or(0, |&entry| entry)),
            id: core::array::from_fn(|at| id.get(at).map_or(0, |&byte| byte as c_char)),
        }
    }
}

/// A copy of the key at `at`. It is read before any other argument, so a result may overwrite it.
#[inline(never)]
pub(super) unsafe fn read(what: &'static str, at: *const graflow_sparse_key) -> Result<Key> {
    unsafe { Args::default().get(what, at) }?.key()
}

/// Sets a key, or sets it again. `axes` must be its coordinate_size - 1, or it stays as it was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_sparse_key_set(
    key: *mut graflow_sparse_key,
    tensor_stride: *const u32,
    axes: usize,
    id: *const c_char,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let mut args = Args::default();
            let stride = Shape::new(args.slice("tensor_stride", tensor_stride, axes)?)?;
            let id = Id::new(args.text("id", id)?.as_bytes())?;
            let out = Args::default().get_mut("key", key)?;
            let mut key = Key::unset(out.coordinate_size as usize);
            key.set(stride, id)?;
            let set = graflow_sparse_key::from(key);
            set.key().map(|_| *out = set)
        })
    }
}

/// Whether both keys are set and have the same stride and id. An unset key does not equal itself.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_sparse_key_equal(
    a: *const graflow_sparse_key,
    b: *const graflow_sparse_key,
) -> bool {
    unsafe { matches!((read("a", a), read("b", b)), (Ok(a), Ok(b)) if a == b) }
}

/// The hash that MinkowskiEngine gives the key on 64-bit Linux.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_sparse_key_hash(
    key: *const graflow_sparse_key,
    hash: *mut u64,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let found = read("key", key)?.hash();
            Args::default().put("hash", hash, found)
        })
    }
}

/// Writes text such as "coordinate map key:[2, 2, 2]:pruned", and a zero byte, into `text`, which
/// has GRAFLOW_SPARSE_KEY_TEXT_BYTES.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_sparse_key_text(
    key: *const graflow_sparse_key,
    text: *mut c_char,
    error: *mut graflow_error,
) -> graflow_status {
    struct Text<'a>(Padded<'a, u8>);

    impl Write for Text<'_> {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.extend_from_slice(text.as_bytes()).map_err(|_| fmt::Error)
        }
    }

    unsafe {
        report(error, || {
            let key = read("key", key)?;
            let room =
                Args::default().bytes_mut("text", text.cast(), GRAFLOW_SPARSE_KEY_TEXT_BYTES)?;
            write!(Text(Padded::new("text", room)), "{key}\0")
                .map_err(|_| Error::internal("text of a key"))
        })
    }
}
