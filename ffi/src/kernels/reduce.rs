//! Sums, extremes, softmax and norms along an axis.

use crate::args::Args;
use crate::cpu::graflow_pool;
use crate::status::{graflow_error, graflow_status, report};
use crate::tensor::graflow_tensor;
use crate::values::{choice, graflow_reduction};
use core::ffi::c_void;
use graflow_core::kernels::reduce::{self, Along, Order, Reduction};
use graflow_core::{Error, Result};

/// Reduces a tensor of floats over each axis i for which bit i of `axes` is set, into the `count`
/// values of `out`. A NaN gives NaN. Of no values the sum is 0, the mean NaN, the maximum minus
/// infinity, the minimum infinity and the product 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_floats_reduce(
    x: *const graflow_tensor,
    axes: u32,
    reduce: graflow_reduction,
    pool: *const graflow_pool,
    out: *mut f32,
    count: usize,
    error: *mut graflow_error,
) -> graflow_status {
    use Reduction::*;
    unsafe {
        report(error, || -> Result {
            let args = &mut Args::default();
            let (x, how) =
                (args.get("x", x)?, choice("reduce", reduce, &[Sum, Mean, Max, Min, Product])?);
            let (shape, x) = (x.float_shape()?, args.floats("x", x)?);
            if axes >> shape.len() != 0 {
                return Err(Error::out_of_range("axes", axes, 1u32 << shape.len()));
            }
            let mut kept = shape;
            let reduced = kept.iter_mut().enumerate().filter(|(axis, _)| axes >> axis & 1 == 1);
            reduced.for_each(|(_, len)| *len = 1);
            let (cpu, out) = (args.cpu(pool)?, args.slice_mut("out", out, count)?);
            reduce::reduce(cpu, how, x, &shape, &kept, out)
        })
    }
}

/// A row-major tensor seen from one axis. The last axis of a matrix is {rows, columns, 1}.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct graflow_along {
    /// The product of the axes before it.
    pub outer: usize,
    /// Its length.
    pub length: usize,
    /// The product of the axes after it.
    pub inner: usize,
}

impl graflow_along {
    /// The axis, and the number of lines along it.
    fn get(self) -> (Along, usize) {
        let Self { outer, length: len, inner } = self;
        (Along { outer, len, inner }, outer.saturating_mul(inner))
    }
}

/// Replaces `values` by their softmax along an axis or, with `log`, by its logarithm.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_floats_softmax(
    values: *mut f32,
    along: graflow_along,
    log: bool,
    pool: *const graflow_pool,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let (args, (along, lines)) = (&mut Args::default(), along.get());
            let (values, cpu) =
                (args.rows_mut("values", values, lines, along.len)?, args.cpu(pool)?);
            match log {
                true => reduce::log_softmax(cpu, along, values),
                false => reduce::softmax(cpu, along, values),
            }
        })
    }
}

/// Gives each row of `values` mean 0 and variance 1, as torch.nn.LayerNorm does. `scale` and `bias`
/// each have `width` values, or are NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_floats_layer_norm(
    values: *mut f32,
    rows: usize,
    width: usize,
    epsilon: f32,
    scale: *const f32,
    bias: *const f32,
    pool: *const graflow_pool,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let args = &mut Args::default();
            let (values, cpu) = (args.rows_mut("values", values, rows, width)?, args.cpu(pool)?);
            let (scale, bias) =
                (args.optional("scale", scale, width)?, args.optional("bias", bias, width)?);
            reduce::layer_norm(cpu, width, epsilon, scale, bias, values)
        })
    }
}

fn order(least: bool) -> Order {
    if least { Order::Least } else { Order::Greatest }
}

/// The position of the first greatest, or `least`, value in each line along an axis: outer times
/// inner `positions`. As in numpy, a NaN wins in either order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_floats_arg_best(
    x: *const f32,
    along: graflow_along,
    least: bool,
    positions: *mut u32,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let (args, (along, lines)) = (&mut Args::default(), along.get());
            let x = args.rows("x", x, lines, along.len)?;
            reduce::arg_best(order(least), along, x, args.slice_mut("positions", positions, lines)?)
        })
    }
}

/// The scratch that `graflow_floats_top_k` needs.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_floats_top_k_bytes(k: usize) -> usize {
    reduce::top_k_bytes(k)
}

/// The `k` greatest, or `least`, values along an axis and their positions, best first. Both have
/// the shape (outer, k, inner). Ties go by position and, as in torch, NaN is greater than all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_floats_top_k(
    x: *const f32,
    along: graflow_along,
    k: usize,
    least: bool,
    scratch: *mut c_void,
    scratch_bytes: usize,
    best: *mut f32,
    positions: *mut u32,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let (args, (along, lines)) = (&mut Args::default(), along.get());
            let x = args.rows("x", x, lines, along.len)?;
            let scratch = args.bytes_mut("scratch", scratch, scratch_bytes)?;
            let best = args.rows_mut("best", best, lines, k)?;
            let positions = args.rows_mut("positions", positions, lines, k)?;
            reduce::top_k(order(least), along, k, x, (best, positions), scratch)
        })
    }
}
