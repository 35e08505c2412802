//! Making maps and kernel maps in a manager. A key that is written may be one that is read.

use super::GRAFLOW_SPARSE_MAX_AXES;
use super::key::{self, graflow_sparse_key};
use super::layers::graflow_sparse_pairs;
use super::manager::graflow_sparse_manager;
use crate::args::Args;
use crate::cpu::graflow_pool;
use crate::status::{graflow_error, graflow_status, report};
use crate::values::choice;
use graflow_core::sparse::{Coords, Kernel, Key, Layer, MAX_UNION, Manager};
use graflow_core::{Error, Result};

/// Runs the body of a call that makes a map, and writes that map's key to `out`.
#[inline]
unsafe fn make(
    manager: *mut graflow_sparse_manager,
    out: *mut graflow_sparse_key,
    error: *mut graflow_error,
    body: impl FnOnce(&mut Args, &mut Manager<'static>) -> Result<Key>,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let mut args = Args::default();
            let manager = &mut args.handle_mut("manager", manager)?.manager;
            args.out("the key to write", out)?;
            let key = body(&mut args, manager)?;
            out.write(key.into());
            Ok(())
        })
    }
}

/// Stores the distinct ones of `rows` rows of coordinates, numbered by first occurrence, under
/// `key`. If that is taken, its id gets a number. Coordinates must be multiples of its stride.
///
/// `unique_index` receives the first row of each voxel, and `inverse_map` the voxel of each row.
/// Each has `rows` entries, or is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_sparse_manager_insert(
    manager: *mut graflow_sparse_manager,
    coords: *const i32,
    rows: usize,
    pool: *const graflow_pool,
    key: *mut graflow_sparse_key,
    unique_index: *mut u32,
    inverse_map: *mut u32,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        make(manager, key, error, |args, manager| {
            let coords = Coords::new(
                args.rows("coords", coords, rows, manager.axes() + 1)?,
                manager.axes(),
            )?;
            let first = args.wanted("unique_index", unique_index, rows)?;
            let inverse = args.wanted("inverse_map", inverse_map, rows)?;
            manager.insert(args.cpu(pool)?, key::read("key", key)?, coords, first, inverse)
        })
    }
}

/// The map that is coarser than `key` by `stride`, which has an entry for each axis.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_sparse_manager_stride(
    manager: *mut graflow_sparse_manager,
    key: *const graflow_sparse_key,
    stride: *const u32,
    pool: *const graflow_pool,
    coarse: *mut graflow_sparse_key,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        make(manager, coarse, error, |args, manager| {
            let stride = args.slice("stride", stride, manager.axes())?;
            manager.stride(args.cpu(pool)?, &key::read("key", key)?, stride)
        })
    }
}

/// A new map of the rows of `key` whose entry in `keep` is not 0, in their order. `kept` receives
/// their old row numbers. Both have an entry for each of the `rows` rows of `key`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_sparse_manager_prune(
    manager: *mut graflow_sparse_manager,
    key: *const graflow_sparse_key,
    keep: *const u8,
    rows: usize,
    pruned: *mut graflow_sparse_key,
    kept: *mut u32,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        make(manager, pruned, error, |args, manager| {
            let (keep, kept) =
                (args.slice("keep", keep, rows)?, args.slice_mut("kept", kept, rows)?);
            manager.prune(&key::read("key", key)?, keep, kept)
        })
    }
}

/// A new map of the rows of up to 16 `keys`, by first occurrence. `inverse_map`, unless it is
/// NULL, receives the new row of each old one, map after map: `rows` entries in all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_sparse_manager_union(
    manager: *mut graflow_sparse_manager,
    keys: *const graflow_sparse_key,
    key_count: usize,
    pool: *const graflow_pool,
    merged: *mut graflow_sparse_key,
    inverse_map: *mut u32,
    rows: usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        make(manager, merged, error, |args, manager| {
            let mut parts = [Key::unset(0); MAX_UNION];
            let parts = parts.get_mut(..key_count).ok_or(Error::capacity(
                "maps of a union",
                key_count,
                MAX_UNION,
            ))?;
            for (index, part) in parts.iter_mut().enumerate() {
                *part = key::read("keys", keys.wrapping_add(index))?;
            }
            manager.union(args.cpu(pool)?, parts, args.wanted("inverse_map", inverse_map, rows)?)
        })
    }
}

/// The map with a row for each batch in the manager, ascending.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_sparse_manager_origin(
    manager: *mut graflow_sparse_manager,
    pool: *const graflow_pool,
    origin: *mut graflow_sparse_key,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe { make(manager, origin, error, |args, manager| manager.origin(args.cpu(pool)?)) }
}

/// One of the codes from `GRAFLOW_SPARSE_CONVOLUTION` on.
pub type graflow_sparse_kind = u32;
/// A convolution. Its voxels are the input's, rounded down to the new tensor stride.
pub const GRAFLOW_SPARSE_CONVOLUTION: graflow_sparse_kind = 0;
/// A convolution with expand_coordinates.
pub const GRAFLOW_SPARSE_EXPANDING: graflow_sparse_kind = 1;
/// A transposed convolution, onto the finer map with no id if there is one.
pub const GRAFLOW_SPARSE_TRANSPOSED: graflow_sparse_kind = 2;
/// A transposed convolution that always makes new voxels.
pub const GRAFLOW_SPARSE_GENERATIVE: graflow_sparse_kind = 3;
/// Pooling.
pub const GRAFLOW_SPARSE_POOLING: graflow_sparse_kind = 4;
/// The transpose of pooling.
pub const GRAFLOW_SPARSE_POOLING_TRANSPOSED: graflow_sparse_kind = 5;

/// A MinkowskiEngine layer's geometry. Entries past the last axis are ignored.
#[repr(C)]
pub struct graflow_sparse_layer {
    /// Which layer it is.
    pub kind: graflow_sparse_kind,
    /// The kernel's size along each axis.
    pub size: [u32; GRAFLOW_SPARSE_MAX_AXES],
    /// The layer's stride.
    pub stride: [u32; GRAFLOW_SPARSE_MAX_AXES],
    /// The distance between taps.
    pub dilation: [u32; GRAFLOW_SPARSE_MAX_AXES],
}

/// Finds or makes the output voxels and the kernel map of a layer on `input`. Unless `onto` is
/// NULL, the output voxels are those. `pairs` is a view that lasts until the manager is cleared.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_sparse_manager_connect(
    manager: *mut graflow_sparse_manager,
    layer: *const graflow_sparse_layer,
    input: *const graflow_sparse_key,
    onto: *const graflow_sparse_key,
    pool: *const graflow_pool,
    output: *mut graflow_sparse_key,
    pairs: *mut graflow_sparse_pairs,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        make(manager, output, error, |args, manager| {
            let graflow_sparse_layer { kind, size, stride, dilation } =
                *args.get("layer", layer)?;
            let layer = choice("kind", kind, Layer::ALL)?;
            let (input, kernel) =
                (key::read("input", input)?, Kernel { size, stride, dilation, padding: [0; _] });
            let onto = (!onto.is_null()).then(|| key::read("onto", onto)).transpose()?;
            let pairs = args.out("pairs", pairs)?;
            let link = manager.connect(args.cpu(pool)?, layer, &kernel, &input, onto.as_ref())?;
            let map = manager.pairs(link.kernel_map)?;
            let (inputs, outputs) = (manager.coords(&input)?, manager.coords(&link.key)?);
            pairs.write(graflow_sparse_pairs::new(map, inputs.len(), outputs.len()));
            Ok(link.key)
        })
    }
}
