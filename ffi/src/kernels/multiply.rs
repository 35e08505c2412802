//! The matrix multiply.

use super::elementwise::graflow_activation;
use crate::args::Args;
use crate::cpu::graflow_pool;
use crate::status::{graflow_error, graflow_status, report};
use crate::tensor::{dtype, graflow_dtype};
use crate::values::flags;
use core::ffi::c_void;
use graflow_core::kernels::multiply::{Multiply, Values, Weights, pack, pack_transposed};
use graflow_core::memory::DType;
use graflow_core::{Error, Result};

/// Copies `inputs` times `outputs` weights to `packed`, in the order in which they are multiplied
/// fastest, which is the same on every target. They are (inputs, outputs) as in DGL or, if
/// `transposed`, (outputs, inputs) as in torch.nn.Linear.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_weights_pack(
    weights: *const f32,
    inputs: usize,
    outputs: usize,
    transposed: bool,
    packed: *mut f32,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let args = &mut Args::default();
            let weights = args.rows("weights", weights, inputs, outputs)?;
            let pack = if transposed { pack_transposed } else { pack };
            pack(weights, inputs, outputs, args.rows_mut("packed", packed, inputs, outputs)?)
        })
    }
}

/// Any of the `GRAFLOW_PRODUCT_*` bits.
pub type graflow_product_flags = u32;
/// The weights are from `graflow_weights_pack`.
pub const GRAFLOW_PRODUCT_PACKED: graflow_product_flags = 1;
/// The products are added to `out`, and do not replace it. Bytes with `destinations` need this.
pub const GRAFLOW_PRODUCT_ACCUMULATE: graflow_product_flags = 2;

/// For each i below `rows`, row `sources[i]` of `x` times the weights, plus the bias, goes to row
/// `destinations[i]` of `out`. A dense layer leaves all that follows `rows` zero.
#[repr(C)]
pub struct graflow_product {
    /// Rows of `inputs` values.
    pub x: *const c_void,
    /// The type of `x`: float, uint8_t or int8_t.
    pub dtype: graflow_dtype,
    /// How many values `x` has in all.
    pub x_count: usize,
    /// (inputs, outputs) values, or packed ones.
    pub weights: *const f32,
    /// The length of a row of `x`.
    pub inputs: usize,
    /// The length of a row of `out`.
    pub outputs: usize,
    /// How many rows are multiplied.
    pub rows: usize,
    /// Whether the weights are packed, and whether `out` is added to.
    pub flags: graflow_product_flags,
    /// `outputs` values, or NULL.
    pub bias: *const f32,
    /// Applied last. It must be none if there are `destinations`.
    pub activation: graflow_activation,
    /// `rows` rows of `x`, or NULL for each in turn.
    pub sources: *const u32,
    /// `rows` rows of `out`, or NULL for each in turn. They may repeat, and others keep their values.
    pub destinations: *const u32,
    /// Values from one row of `x` to the next, or 0 for `inputs`. Rows may overlap.
    pub x_stride: usize,
    /// Values from one row of `out` to the next, or 0 for `outputs`.
    pub out_stride: usize,
}

/// Computes a product into `out`, which has `count` values in all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_product_run(
    product: *const graflow_product,
    pool: *const graflow_pool,
    out: *mut f32,
    count: usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let args = &mut Args::default();
            let given = args.get("product", product)?;
            let graflow_product { x, x_count, inputs, outputs, rows, .. } = *given;
            let x = match dtype(given.dtype)? {
                DType::F32 => Values::F32(args.slice("x", x.cast(), x_count)?),
                DType::U8 => Values::U8(args.slice("x", x.cast(), x_count)?),
                DType::I8 => Values::I8(args.slice("x", x.cast(), x_count)?),
                _ => return Err(Error::invalid("x must be f32, u8 or i8")),
            };
            let [packed, accumulate] = flags("flags", given.flags)?;
            let view = if packed { Weights::packed } else { Weights::plain };
            let weights = args.rows("weights", given.weights, inputs, outputs)?;
            let stride = |stride, width| if stride == 0 { width } else { stride };
            let product = Multiply {
                x,
                x_stride: stride(given.x_stride, inputs),
                weights: view(weights, inputs, outputs)?,
                rows,
                sources: args.optional("sources", given.sources, rows)?,
                destinations: args.optional("destinations", given.destinations, rows)?,
                out_stride: stride(given.out_stride, outputs),
                accumulate,
                bias: args.optional("bias", given.bias, outputs)?,
                activation: given.activation.get()?,
            };
            product.run(args.cpu(pool)?, args.slice_mut("out", out, count)?)
        })
    }
}
