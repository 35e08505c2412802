//! Gathering rows, and reducing groups of rows.

use crate::args::Args;
use crate::cpu::graflow_pool;
use crate::status::{graflow_error, graflow_status, report};
use crate::values::{choice, graflow_reduction};
use core::ffi::c_void;
use graflow_core::Result;
use graflow_core::index::{Groups, group_by};
use graflow_core::kernels::segment::{
    Reduction, Weights, gather_rows, reduce_groups, softmax_groups,
};

/// Copies row `indices[i]` of `x` to row i of `out`, for each i below `count`. Rows are
/// `row_bytes` bytes of any type.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_rows_gather(
    x: *const c_void,
    x_rows: usize,
    row_bytes: usize,
    indices: *const u32,
    count: usize,
    out: *mut c_void,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let args = &mut Args::default();
            let x = args.rows::<u8>("x", x.cast(), x_rows, row_bytes)?;
            let indices = args.slice("indices", indices, count)?;
            gather_rows(x, row_bytes, indices, args.rows_mut("out", out.cast(), count, row_bytes)?)
        })
    }
}

/// Rows in groups, as in a CSR matrix: group g is `items[starts[g]]` up to `items[starts[g + 1]]`.
#[repr(C)]
pub struct graflow_groups {
    /// The number of groups.
    pub count: usize,
    /// Where each group begins, from 0, and then the number of items.
    pub starts: *const u32,
    /// The row of each item.
    pub items: *const u32,
}

/// Groups the positions of `count` keys by key, ascending within a group. Keys are below
/// `group_count`. `starts` gets `group_count` + 1 values, and `items` gets `count`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_groups_from_keys(
    keys: *const u32,
    count: usize,
    group_count: usize,
    pool: *const graflow_pool,
    starts: *mut u32,
    items: *mut u32,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let args = &mut Args::default();
            let (keys, cpu) = (args.slice("keys", keys, count)?, args.cpu(pool)?);
            let starts = args.slice_mut("starts", starts, group_count.saturating_add(1))?;
            group_by(cpu, "key", keys, starts, args.slice_mut("items", items, count)?).map(drop)
        })
    }
}

/// Reduces the rows of `x` that each group lists to one row of `out`, which is 0 for an empty
/// group. Rows are `width` floats. Unless `heads` is 0, `weights` has that many factors for each
/// item, each for an equal run of columns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_groups_reduce(
    groups: *const graflow_groups,
    reduce: graflow_reduction,
    x: *const f32,
    x_rows: usize,
    width: usize,
    weights: *const f32,
    heads: usize,
    pool: *const graflow_pool,
    out: *mut f32,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let args = &mut Args::default();
            let (given, how) =
                (args.get("groups", groups)?, choice("reduce", reduce, Reduction::ALL)?);
            let (starts, items) = args.starts("starts", given.starts, given.count)?;
            let groups = Groups { starts, items: args.slice("items", given.items, items)? };
            let (x, cpu) = (args.rows("x", x, x_rows, width)?, args.cpu(pool)?);
            let values = args.rows("weights", weights, items, heads)?;
            let weights = (heads > 0).then_some(Weights { values, heads, rows: None });
            let out = args.rows_mut("out", out, given.count, width)?;
            reduce_groups(cpu, how, groups, x, width, weights, out)
        })
    }
}

/// Replaces `values`, a row of `width` for each item, by each column's softmax within each group.
/// Every row must be in exactly one group. Here `items` may be NULL, for each row in turn.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_groups_softmax(
    groups: *const graflow_groups,
    values: *mut f32,
    width: usize,
    pool: *const graflow_pool,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let args = &mut Args::default();
            let (given, cpu) = (args.get("groups", groups)?, args.cpu(pool)?);
            let (starts, rows) = args.starts("starts", given.starts, given.count)?;
            let items = args.optional("items", given.items, rows)?;
            softmax_groups(cpu, starts, items, width, args.rows_mut("values", values, rows, width)?)
        })
    }
}
