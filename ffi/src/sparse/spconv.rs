//! The voxels and kernel maps of spconv's layers, which need no manager.

use super::GRAFLOW_SPARSE_MAX_AXES;
use super::layers::graflow_sparse_pairs;
use crate::args::Args;
use crate::cpu::graflow_pool;
use crate::status::{graflow_error, graflow_status, report};
use crate::values::choice;
use core::ffi::c_void;
use graflow_core::memory::Access;
use graflow_core::sparse::{self, Coords, Kernel, Pairs, Spread, Window};
use graflow_core::{Error, Result, layout};

/// One of the `GRAFLOW_SPCONV_*` codes.
pub type graflow_spconv_kind = u32;
/// SubMConv: the output has the input's voxels. Stride and padding play no part.
pub const GRAFLOW_SPCONV_SUBMANIFOLD: graflow_spconv_kind = 0;
/// SparseConv and SparseMaxPool. For SparseInverseConv, pass its pairs to
/// `graflow_sparse_transpose`.
pub const GRAFLOW_SPCONV_CONVOLUTION: graflow_spconv_kind = 1;
/// SparseConvTranspose.
pub const GRAFLOW_SPCONV_TRANSPOSED: graflow_spconv_kind = 2;

/// A spconv layer's geometry. Entries past the last axis are ignored.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct graflow_spconv_layer {
    /// Which layer it is.
    pub kind: graflow_spconv_kind,
    /// The kernel's size along each axis.
    pub size: [u32; GRAFLOW_SPARSE_MAX_AXES],
    /// The layer's stride.
    pub stride: [u32; GRAFLOW_SPARSE_MAX_AXES],
    /// The distance between taps.
    pub dilation: [u32; GRAFLOW_SPARSE_MAX_AXES],
    /// Empty cells at each end of an axis.
    pub padding: [u32; GRAFLOW_SPARSE_MAX_AXES],
}

/// The voxels of a SparseConvTensor.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct graflow_spconv_voxels {
    /// Distinct rows of a batch and the axes.
    pub coords: *const i32,
    /// The number of rows.
    pub rows: usize,
    /// The spatial shape, within which all the coordinates lie.
    pub shape: [u32; GRAFLOW_SPARSE_MAX_AXES],
}

/// The largest layer that memory is sized for.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct graflow_spconv_capacity {
    /// Spatial axes, from 1 to 4.
    pub axes: usize,
    /// Voxels of the input.
    pub input_rows: usize,
    /// Voxels that the layer makes: 0 for a submanifold one.
    pub output_rows: usize,
    /// Pairs of its kernel map.
    pub pairs: usize,
}

layout! {
    struct Memory(offsets, pairs, rows, width, spare) {
        starts: [u32; offsets + 1],
        inputs: [u32; pairs],
        outputs: [u32; pairs],
        coords: [i32; rows, width],
        spare: [u8; spare],
    }
}

/// A checked layer.
struct Layer {
    kernel: Kernel,
    window: Window,
    /// Whether it is transposed, unless it keeps its voxels.
    spreads: Option<bool>,
}

impl Layer {
    fn new(layer: &graflow_spconv_layer, axes: usize) -> Result<Self> {
        let &graflow_spconv_layer { kind, size, stride, dilation, padding } = layer;
        let kernel = Kernel { size, stride, dilation, padding };
        let spreads = choice("kind", kind, &[None, Some(false), Some(true)])?;
        let window = if spreads.is_some() { Window::dense } else { Window::submanifold };
        Ok(Self { kernel, window: window(&kernel, axes)?, spreads })
    }

    fn scratch_bytes(&self, rows: usize) -> Result<usize> {
        let Some(transposed) = self.spreads else {
            return Ok(sparse::kernel_map_bytes(rows, rows));
        };
        Ok(sparse::derive_bytes(rows, Spread::new(self.window, transposed, &[])?.fanout()))
    }
}

/// The memory for the result of `graflow_spconv_connect`.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_spconv_connect_bytes(
    layer: graflow_spconv_layer,
    capacity: graflow_spconv_capacity,
) -> usize {
    let graflow_spconv_capacity { axes, output_rows, pairs, .. } = capacity;
    let bytes =
        |layer: Layer| Memory::bytes(layer.window.volume(), pairs, output_rows, axes + 1, 0);
    Layer::new(&layer, axes).map_or(usize::MAX, bytes)
}

/// The scratch that `graflow_spconv_connect` needs.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_spconv_connect_scratch_bytes(
    layer: graflow_spconv_layer,
    capacity: graflow_spconv_capacity,
) -> usize {
    let layer = Layer::new(&layer, capacity.axes);
    layer.and_then(|layer| layer.scratch_bytes(capacity.input_rows)).unwrap_or(usize::MAX)
}

/// Finds the output voxels and the kernel map of a layer, for `graflow_sparse_convolve` or
/// `graflow_sparse_pool`. Both point into `memory`, or for a submanifold layer `output` is `input`.
///
/// Offsets run with the last axis varying fastest, as in spconv's weights. A weight of spconv 2 is
/// (outputs, offsets, inputs), so move its first axis last; but one of size 1 and stride 1 stays.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_spconv_connect(
    layer: *const graflow_spconv_layer,
    input: *const graflow_spconv_voxels,
    capacity: graflow_spconv_capacity,
    pool: *const graflow_pool,
    memory: *mut c_void,
    memory_bytes: usize,
    scratch: *mut c_void,
    scratch_bytes: usize,
    output: *mut graflow_spconv_voxels,
    pairs: *mut graflow_sparse_pairs,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let (mut args, axes) = (Args::default(), capacity.axes);
            let (layer, input) =
                (Layer::new(args.get("layer", layer)?, axes)?, args.get("input", input)?);
            let from = Coords::new(args.rows("coords", input.coords, input.rows, axes + 1)?, axes)?;
            let (output, pairs) = (args.out("output", output)?, args.out("pairs", pairs)?);
            let scratch = args.bytes_mut("scratch", scratch, scratch_bytes)?;
            let memory = args.bytes_mut("memory", memory, memory_bytes)?;
            let Memory { starts, inputs, outputs, coords, .. } = Memory::carve(
                memory,
                layer.window.volume(),
                capacity.pairs,
                capacity.output_rows,
                axes + 1,
                0,
            )?;
            let needed = layer.scratch_bytes(capacity.input_rows)?;
            if scratch_bytes < needed {
                return Err(Error::memory("scratch", needed, scratch_bytes));
            }
            if input.rows > capacity.input_rows {
                return Err(Error::capacity("input_rows", input.rows, capacity.input_rows));
            }
            let (cpu, room, shape) =
                (args.cpu(pool)?, Pairs { starts, inputs, outputs }, input.shape.at(..axes)?);
            from.ensure_inside(shape)?;
            let (to, map) = match layer.spreads {
                None => (
                    *input,
                    sparse::kernel_map(cpu, from, from, &layer.window, false, scratch, room)?,
                ),
                Some(transposed) => {
                    let spread = Spread::dense(&layer.kernel, shape, transposed)?;
                    let (to, map) =
                        sparse::derive(cpu, from, &spread, scratch, coords, Some(room))?;
                    let shape =
                        core::array::from_fn(|axis| spread.shape().get(axis).map_or(0, |&n| n));
                    let to = graflow_spconv_voxels {
                        coords: to.values().as_ptr(),
                        rows: to.len(),
                        shape,
                    };
                    (to, map.ok_or(Error::internal("kernel map"))?)
                }
            };
            pairs.write(graflow_sparse_pairs::new(map, input.rows, to.rows));
            output.write(to);
            Ok(())
        })
    }
}

/// The memory that `graflow_sparse_transpose` needs, its result included.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_sparse_transpose_bytes(
    offsets: usize,
    pairs: usize,
    input_rows: usize,
) -> usize {
    Memory::bytes(offsets, pairs, 0, 0, sparse::transpose_bytes(input_rows))
}

/// Swaps the two sides of a kernel map, keeping each pair's offset. `transposed` points into
/// `memory`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_sparse_transpose(
    pairs: *const graflow_sparse_pairs,
    pool: *const graflow_pool,
    memory: *mut c_void,
    memory_bytes: usize,
    transposed: *mut graflow_sparse_pairs,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let mut args = Args::default();
            let (given, out) = (args.get("pairs", pairs)?, args.out("transposed", transposed)?);
            let (map, rows) = (given.map(&mut args)?, given.input_rows);
            let memory = args.bytes_mut("memory", memory, memory_bytes)?;
            let Memory { starts, inputs, outputs, spare, .. } = Memory::carve(
                memory,
                given.offsets,
                given.count,
                0,
                0,
                sparse::transpose_bytes(rows),
            )?;
            let map = sparse::transpose(
                args.cpu(pool)?,
                map,
                rows,
                spare,
                Pairs { starts, inputs, outputs },
            )?;
            out.write(graflow_sparse_pairs::new(map, given.output_rows, rows));
            Ok(())
        })
    }
}
