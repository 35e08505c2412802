//! The coordinate manager: making one, and reading from it.

use super::key::{self, graflow_sparse_key};
use crate::args::Args;
use crate::handle::Handle;
use crate::status::{graflow_error, graflow_status, report};
use core::ffi::c_void;
use core::ops::Range;
use graflow_core::sparse::{Capacity, Manager};
use graflow_core::{Error, Result};

/// The part of `graflow_sparse_manager_bytes` that is the handle.
pub const GRAFLOW_SPARSE_MANAGER_BYTES: usize = 256;

/// Sets of voxels by key, and the kernel maps between them. It borrows the memory that it was made
/// in. Threads may share it in the calls that take it as const. A failed call leaves it as it was.
pub struct graflow_sparse_manager {
    pub(super) manager: Manager<'static>,
    lies_in: Range<*mut u8>,
}

/// How much a manager can hold. A capacity error names the field, with "voxels" for `rows`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct graflow_sparse_capacity {
    /// Spatial axes, from 1 to 4.
    pub axes: usize,
    /// Coordinate maps.
    pub maps: usize,
    /// Rows of all maps together.
    pub rows: usize,
    /// Kernel maps.
    pub kernel_maps: usize,
    /// Offsets of all kernel maps together.
    pub offsets: usize,
    /// Pairs of all kernel maps together.
    pub pairs: usize,
    /// The most rows that one call reads. A layer that creates voxels counts each row once for
    /// every voxel that it can reach.
    pub work: usize,
}

impl From<graflow_sparse_capacity> for Capacity {
    fn from(capacity: graflow_sparse_capacity) -> Self {
        let graflow_sparse_capacity { axes, maps, rows, kernel_maps, offsets, pairs, work } =
            capacity;
        Self { axes, maps, rows, kernel_maps, offsets, pairs, work }
    }
}

impl Handle for graflow_sparse_manager {
    const TAG: [u8; 4] = *b"gfSp";

    unsafe fn register(&self, args: &mut Args, what: &'static str, writes: bool) -> Result {
        unsafe { args.block(what, &self.lies_in, writes) }
    }
}

/// The memory that `graflow_sparse_manager_init` needs.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_sparse_manager_bytes(capacity: graflow_sparse_capacity) -> usize {
    Manager::bytes(capacity.into()).saturating_add(GRAFLOW_SPARSE_MANAGER_BYTES)
}

/// Makes an empty manager in `memory`. It needs no freeing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_sparse_manager_init(
    memory: *mut c_void,
    memory_bytes: usize,
    capacity: graflow_sparse_capacity,
    manager: *mut *mut graflow_sparse_manager,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let (block, capacity) = ((memory, memory_bytes), capacity.into());
            let (slot, memory) = Args::default().slot::<_, GRAFLOW_SPARSE_MANAGER_BYTES>(
                block,
                Manager::bytes(capacity),
                "manager",
                manager,
            )?;
            let lies_in = memory.as_mut_ptr_range();
            slot.fill(graflow_sparse_manager { manager: Manager::new(memory, capacity)?, lies_in });
            Ok(())
        })
    }
}

/// Forgets every map, in constant time. All views of coordinates and pairs become void.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_sparse_manager_clear(
    manager: *mut graflow_sparse_manager,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            Args::default().handle_mut("manager", manager).map(|handle| handle.manager.clear())
        })
    }
}

/// The key of the `index`-th map made. Past the last, the error's `available` is the number of
/// maps.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_sparse_manager_key(
    manager: *const graflow_sparse_manager,
    index: usize,
    key: *mut graflow_sparse_key,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let mut args = Args::default();
            let keys = args.handle("manager", manager)?.manager.keys();
            let found = keys
                .clone()
                .nth(index)
                .ok_or_else(|| Error::out_of_range("map", index, keys.count()))?;
            args.put("key", key, found.into())
        })
    }
}

/// Views the rows of a map, each a batch and the axes, until the manager is cleared.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_sparse_manager_coords(
    manager: *const graflow_sparse_manager,
    key: *const graflow_sparse_key,
    coords: *mut *const i32,
    rows: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let mut args = Args::default();
            let found = args.handle("manager", manager)?.manager.coords(&key::read("key", key)?)?;
            let (coords, rows) = (args.out("coords", coords)?, args.out("rows", rows)?);
            coords.write(found.values().as_ptr());
            rows.write(found.len());
            Ok(())
        })
    }
}
