//! The one matrix multiply: `out[destination[i]] (+)= x[source[i]] · W`.
//!
//! A dense layer, one kernel offset of a sparse convolution and one edge type of a heterograph
//! are each one [`Multiply`].
//!
//! Every output starts from its bias and adds its products in the order of the inputs, and
//! products reach a shared destination in the order of their rows. So results do not depend on
//! the row count, the weights' layout or the threads, and are the same on AVX2, AVX-512 and NEON.
//! The scalar level rounds each product once more. Byte inputs are summed in runs of 64, and
//! on a host a single output is summed as eight interleaved parts.

mod blocks;
mod bytes;
mod dots;
mod scalar;
mod shallow;
#[cfg(test)]
mod tests;
mod tile;
mod tiling;
mod weights;

pub(crate) use dots::dot_rows;
pub use weights::{Weights, pack, pack_transposed, packed_len};

use self::bytes::Bytes;
use super::elementwise::Activation;
use crate::cpu::Cpu;
use crate::error::{Error, Place, Result, ensure, ensure_len, narrow};
use crate::memory::Access;

/// The rows on the left of a product. Bytes are converted as they are read.
#[derive(Clone, Copy, Debug)]
pub enum Values<'a> {
    /// Floats.
    F32(&'a [f32]),
    /// Unsigned bytes.
    U8(&'a [u8]),
    /// Signed bytes.
    I8(&'a [i8]),
}

impl Values<'_> {
    const fn len(&self) -> usize {
        match self {
            Self::F32(values) => values.len(),
            Self::U8(values) => values.len(),
            Self::I8(values) => values.len(),
        }
    }
}

/// One product. Start from [`new`](Self::new) and set the fields that differ.
///
/// ```
/// use graflow_core::Cpu;
/// use graflow_core::kernels::multiply::{Multiply, Values, Weights};
///
/// let x = Values::F32(&[1.0, 2.0, 3.0, 4.0]);
/// let weights = Weights::plain(&[10.0, 1.0], 2, 1)?;
/// let mut out = [0.0; 2];
/// Multiply::new(x, weights, 2).run(Cpu::detect(), &mut out)?;
/// assert_eq!(out, [12.0, 34.0]);
///
/// // Rows 1, 1 and 0 of x are added to rows 0, 0 and 1 of out.
/// Multiply::pairs(x, weights, &[1, 1, 0], &[0, 0, 1]).run(Cpu::detect(), &mut out)?;
/// assert_eq!(out, [80.0, 46.0]);
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Multiply<'a> {
    /// Rows of `weights.inputs()` values.
    pub x: Values<'a>,
    /// Values from one row of `x` to the next. Rows may overlap.
    pub x_stride: usize,
    /// The matrix on the right.
    pub weights: Weights<'a>,
    /// How many rows are multiplied.
    pub rows: usize,
    /// The row of `x` that each product reads, or rows `0..rows`.
    pub sources: Option<&'a [u32]>,
    /// The row of `out` that each product goes to, or rows `0..rows`. They may repeat and come in
    /// any order. Rows that are not named keep their values.
    pub destinations: Option<&'a [u32]>,
    /// Values from one row of `out` to the next, at least `weights.outputs()`.
    pub out_stride: usize,
    /// Whether products are added to `out`, or replace it. Bytes with `destinations` must be added.
    pub accumulate: bool,
    /// Added to every product, one value for each output.
    pub bias: Option<&'a [f32]>,
    /// Applied last, to the rows of `out`. It cannot be combined with `destinations`.
    pub activation: Activation,
}

impl<'a> Multiply<'a> {
    /// `out = x · weights` for `rows` dense rows.
    #[inline]
    pub const fn new(x: Values<'a>, weights: Weights<'a>, rows: usize) -> Self {
        Self {
            x,
            x_stride: weights.inputs(),
            weights,
            rows,
            sources: None,
            destinations: None,
            out_stride: weights.outputs(),
            accumulate: false,
            bias: None,
            activation: Activation::Identity,
        }
    }

    /// `out[destinations[i]] += x[sources[i]] · weights` for every `i`.
    #[inline]
    pub const fn pairs(
        x: Values<'a>,
        weights: Weights<'a>,
        sources: &'a [u32],
        destinations: &'a [u32],
    ) -> Self {
        Self {
            sources: Some(sources),
            destinations: Some(destinations),
            accumulate: true,
            ..Self::new(x, weights, sources.len())
        }
    }

    /// Computes the product. `x` and `out` may be longer than it needs. After an error `out` is void.
    // Inlined, so that a caller that has only floats neither links nor reserves stack for bytes.
    #[inline(always)]
    pub fn run(&self, cpu: Cpu<'_>, out: &mut [f32]) -> Result {
        let (values, signed) = match self.x {
            Values::F32(x) => return self.of_floats(cpu, x, out),
            Values::U8(x) => (x, false),
            Values::I8(x) => (bytemuck::must_cast_slice(x), true),
        };
        self.of_bytes(cpu, Bytes { values, signed }, out)
    }

    #[inline(never)]
    fn of_floats(&self, cpu: Cpu<'_>, x: &[f32], out: &mut [f32]) -> Result {
        self.share_out(cpu, out, &|first, rows| blocks::share(cpu.serial(), self, x, first, rows))
    }

    #[inline(never)]
    fn of_bytes(&self, cpu: Cpu<'_>, x: Bytes<'_>, out: &mut [f32]) -> Result {
        self.share_out(cpu, out, &|first, rows| x.share(cpu.serial(), self, first, rows))
    }

    #[inline(always)]
    fn share_out(
        &self,
        cpu: Cpu<'_>,
        out: &mut [f32],
        work: &(impl Fn(usize, &mut [f32]) -> Result + Sync),
    ) -> Result {
        self.check_all(cpu, out.len())?;
        match cpu.workers() {
            _ if self.weights.outputs() == 0 => Ok(()),
            1 => work(0, out),
            _ => self.split(cpu, out, work),
        }
    }

    #[inline(never)]
    fn split(
        &self,
        cpu: Cpu<'_>,
        out: &mut [f32],
        work: &(dyn Fn(usize, &mut [f32]) -> Result + Sync),
    ) -> Result {
        let cost =
            self.rows.saturating_mul(self.weights.inputs()).saturating_mul(self.weights.outputs());
        // With a stride the last row may stop short, and only whole rows can be shared out.
        let fit = out.len().checked_div(self.out_stride).unwrap_or(0);
        let whole = if self.destinations.is_some() { fit } else { fit.min(self.rows) };
        cpu.split_rows(out.at_mut(..whole * self.out_stride)?, self.out_stride, cost, work)?;
        match out.at_mut(whole * self.out_stride..)? {
            [] => Ok(()),
            last => work(whole, last),
        }
    }

    #[inline(never)]
    fn check_all(&self, cpu: Cpu<'_>, out_len: usize) -> Result {
        let (inputs, outputs) = (self.weights.inputs(), self.weights.outputs());
        ensure(self.out_stride >= outputs, "the rows of a product overlap")?;
        ensure(
            self.destinations.is_none() || self.activation == Activation::Identity,
            "a product with destination rows cannot take an activation",
        )?;
        ensure(
            self.destinations.is_none() || self.accumulate || matches!(self.x, Values::F32(_)),
            "a product of bytes with destination rows must accumulate",
        )?;
        narrow::<u32, _>("row stride", self.x_stride.max(self.out_stride).max(inputs))?;
        if let Some(bias) = self.bias {
            ensure_len("length of a bias", outputs, bias.len())?;
        }
        if outputs == 0 {
            return Ok(());
        }
        self.check(cpu, "source row", self.sources, self.x.len(), self.x_stride, inputs)?;
        self.check(cpu, "destination row", self.destinations, out_len, self.out_stride, outputs)
    }

    /// Fails unless every chosen row lies within `len` values.
    #[inline(never)]
    fn check(
        &self,
        cpu: Cpu<'_>,
        what: &'static str,
        chosen: Option<&[u32]>,
        len: usize,
        stride: usize,
        width: usize,
    ) -> Result {
        let fits = |row: usize| row.saturating_mul(stride).saturating_add(width) <= len;
        let limit = || rows_in(len, stride, width);
        let Some(chosen) = chosen else {
            let enough = self.rows.checked_sub(1).is_none_or(fits);
            return if enough { Ok(()) } else { Err(Error::mismatch(what, self.rows, limit())) };
        };
        ensure_len(what, self.rows, chosen.len())?;
        if fits(cpu.vectorize(
            #[inline(always)]
            || chosen.iter().fold(0, |most, &row| row.max(most)),
        ) as usize)
        {
            return Ok(());
        }
        match chosen.iter().enumerate().find(|&(_, &row)| !fits(row as usize)) {
            Some((at, &row)) => Err(Error::out_of_range(what, row, limit()).at(Place::Index(at))),
            None => Ok(()),
        }
    }
}

/// How many rows of `width` values, `stride` apart, lie within `len` values.
fn rows_in(len: usize, stride: usize, width: usize) -> usize {
    len.checked_sub(width).map_or(0, |room| room.checked_div(stride).map_or(usize::MAX, |n| n + 1))
}
