//! Layers on features, which are dense rows of floats. After a failure the output is void.

use super::key::{self, graflow_sparse_key};
use super::manager::graflow_sparse_manager;
use crate::args::Args;
use crate::cpu::graflow_pool;
use crate::kernels::elementwise::graflow_activation;
use crate::kernels::multiply::graflow_product_flags;
use crate::status::{graflow_error, graflow_status, report};
use crate::values::{choice, flags, graflow_reduction};
use core::ffi::c_void;
use graflow_core::kernels::segment::Reduction;
use graflow_core::sparse::{self, Combine, Convolution, Filter, KernelMap, Pooling};
use graflow_core::{Error, Result};

/// A kernel map: pairs of rows, grouped by offset. Within an offset the output rows ascend.
#[repr(C)]
pub struct graflow_sparse_pairs {
    /// The number of offsets. They run as the engine's weights do: in MinkowskiEngine's layers the
    /// first axis varies fastest.
    pub offsets: usize,
    /// The number of pairs.
    pub count: usize,
    /// Where each offset's pairs begin, and then `count`.
    pub starts: *const u32,
    /// The input row of each pair.
    pub inputs: *const u32,
    /// The output row of each pair.
    pub outputs: *const u32,
    /// The number of input voxels.
    pub input_rows: usize,
    /// The number of output voxels.
    pub output_rows: usize,
}

impl graflow_sparse_pairs {
    pub(super) fn new(map: KernelMap<'_>, input_rows: usize, output_rows: usize) -> Self {
        let [starts, inputs, outputs] = [map.starts, map.inputs, map.outputs].map(<[u32]>::as_ptr);
        Self {
            offsets: map.volume(),
            count: map.inputs.len(),
            starts,
            inputs,
            outputs,
            input_rows,
            output_rows,
        }
    }

    pub(super) unsafe fn map<'a>(&self, args: &mut Args) -> Result<KernelMap<'a>> {
        unsafe {
            Ok(KernelMap {
                starts: args.starts("starts", self.starts, self.offsets)?.0,
                inputs: args.slice("inputs", self.inputs, self.count)?,
                outputs: args.slice("outputs", self.outputs, self.count)?,
            })
        }
    }
}

/// A convolution. If all that follows `outputs` is zero, it is a MinkowskiEngine checkpoint's.
#[repr(C)]
pub struct graflow_sparse_weights {
    /// (offsets, inputs, outputs) values, or (offsets, outputs) if it is channelwise.
    pub kernel: *const f32,
    /// `outputs` values, or NULL.
    pub bias: *const f32,
    /// Channels of the input.
    pub inputs: usize,
    /// Channels of the output.
    pub outputs: usize,
    /// Whether each channel only feeds itself.
    pub channelwise: u32,
    /// With GRAFLOW_PRODUCT_PACKED, each offset's matrix is from `graflow_weights_pack`, which is
    /// faster. With GRAFLOW_PRODUCT_ACCUMULATE, the sums start from what `out` holds.
    pub flags: graflow_product_flags,
    /// Applied last.
    pub activation: graflow_activation,
}

/// Convolves `x`, which has the map's input_rows, into `out`, which has its output_rows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_sparse_convolve(
    pairs: *const graflow_sparse_pairs,
    pool: *const graflow_pool,
    weights: *const graflow_sparse_weights,
    x: *const f32,
    out: *mut f32,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let mut args = Args::default();
            let pairs = args.get("pairs", pairs)?;
            let map = pairs.map(&mut args)?;
            let weights @ &graflow_sparse_weights { kernel, bias, inputs, outputs, .. } =
                args.get("weights", weights)?;
            let [packed, accumulate] = flags("flags", weights.flags)?;
            let mut kernel = |each| args.rows("kernel", kernel, pairs.offsets, each);
            let filter = match (weights.channelwise != 0, packed) {
                (false, false) => Filter::Plain(kernel(inputs.saturating_mul(outputs))?),
                (false, true) => Filter::Packed(kernel(inputs.saturating_mul(outputs))?),
                (true, false) => Filter::Channelwise(kernel(outputs)?),
                (true, true) => return Err(Error::invalid("channelwise weights are never packed")),
            };
            let activation = weights.activation.get()?;
            let bias = args.optional("bias", bias, outputs)?;
            let (cpu, x) = (args.cpu(pool)?, args.rows("x", x, pairs.input_rows, inputs)?);
            let out = args.rows_mut("out", out, pairs.output_rows, outputs)?;
            Convolution { filter, inputs, outputs, bias, accumulate, activation }
                .run(cpu, map, x, out)
        })
    }
}

/// The scratch that `graflow_sparse_pool` needs.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_sparse_pool_bytes(out_rows: usize, count: usize) -> usize {
    sparse::pooling_bytes(out_rows, count)
}

/// Reduces row `sources[i]` of `x` into row `targets[i]` of `out`, for each i below `count`.
/// With NULL for `sources` the rows of `x` go in turn. The maximum of no rows is -FLT_MAX.
///
/// A kernel map's inputs and outputs give pooling. As the targets, an inverse map merges
/// duplicates, and the result of `graflow_sparse_batch_rows` pools whole batches.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_sparse_pool(
    x: *const f32,
    x_rows: usize,
    channels: usize,
    sources: *const u32,
    targets: *const u32,
    count: usize,
    reduce: graflow_reduction,
    pool: *const graflow_pool,
    scratch: *mut c_void,
    scratch_bytes: usize,
    out: *mut f32,
    out_rows: usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let mut args = Args::default();
            let how = choice("reduce", reduce, Reduction::ALL)?;
            let sources = args.optional("sources", sources, count)?;
            let pooling =
                Pooling { how, channels, sources, targets: args.slice("targets", targets, count)? };
            let (cpu, x) = (args.cpu(pool)?, args.rows("x", x, x_rows, channels)?);
            let scratch = args.bytes_mut("scratch", scratch, scratch_bytes)?;
            pooling.run(cpu, x, scratch, args.rows_mut("out", out, out_rows, channels)?)
        })
    }
}

/// Copies row `rows[i]` of `x` to row i of `out` for each i below `count`, or zeros for
/// GRAFLOW_SPARSE_NO_ROW. It takes features back to points, prunes them, or broadcasts them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_sparse_take(
    x: *const f32,
    x_rows: usize,
    channels: usize,
    rows: *const u32,
    count: usize,
    out: *mut f32,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let mut args = Args::default();
            let (x, rows) =
                (args.rows("x", x, x_rows, channels)?, args.slice("rows", rows, count)?);
            sparse::take_rows(x, channels, rows, args.rows_mut("out", out, count, channels)?)
        })
    }
}

/// One of the codes from `GRAFLOW_SPARSE_ADD` on.
pub type graflow_combination = u32;
/// out += x.
pub const GRAFLOW_SPARSE_ADD: graflow_combination = 0;
/// out -= x.
pub const GRAFLOW_SPARSE_SUBTRACT: graflow_combination = 1;
/// out *= x.
pub const GRAFLOW_SPARSE_MULTIPLY: graflow_combination = 2;

/// Combines row i of `x` into row `rows[i]` of `out`. For arithmetic on a union, start from
/// zeros and pass each part's share of its inverse map.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_sparse_combine(
    x: *const f32,
    x_rows: usize,
    channels: usize,
    rows: *const u32,
    how: graflow_combination,
    out: *mut f32,
    out_rows: usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let mut args = Args::default();
            let how = choice("how", how, Combine::ALL)?;
            let (x, rows) =
                (args.rows("x", x, x_rows, channels)?, args.slice("rows", rows, x_rows)?);
            sparse::combine(how, x, channels, rows, args.rows_mut("out", out, out_rows, channels)?)
        })
    }
}

/// Writes, for each of the `count` rows of the map `key`, the row of `origin` with its batch.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_sparse_batch_rows(
    manager: *const graflow_sparse_manager,
    key: *const graflow_sparse_key,
    origin: *const graflow_sparse_key,
    rows: *mut u32,
    count: usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let mut args = Args::default();
            let manager = &args.handle("manager", manager)?.manager;
            let (coords, origin) = (
                manager.coords(&key::read("key", key)?)?,
                manager.coords(&key::read("origin", origin)?)?,
            );
            sparse::batch_rows(coords, origin, args.slice_mut("rows", rows, count)?)
        })
    }
}

/// The scratch that `graflow_sparse_interpolate` needs for a map of `rows` rows.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_sparse_interpolate_bytes(rows: usize) -> usize {
    sparse::interpolate_bytes(rows)
}

/// Blends the features `x` of the map `key` at `count` queries, each a batch and the axes, into as
/// many rows of `out`. An absent corner counts as zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_sparse_interpolate(
    manager: *const graflow_sparse_manager,
    key: *const graflow_sparse_key,
    x: *const f32,
    channels: usize,
    queries: *const f32,
    count: usize,
    scratch: *mut c_void,
    scratch_bytes: usize,
    out: *mut f32,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let (mut args, key) = (Args::default(), key::read("key", key)?);
            let coords = args.handle("manager", manager)?.manager.coords(&key)?;
            let x = args.rows("x", x, coords.len(), channels)?;
            let queries = args.rows("queries", queries, count, coords.width())?;
            let scratch = args.bytes_mut("scratch", scratch, scratch_bytes)?;
            let out = args.rows_mut("out", out, count, channels)?;
            sparse::interpolate(coords, key.tensor_stride(), x, channels, queries, scratch, out)
        })
    }
}
