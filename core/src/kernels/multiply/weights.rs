//! The right side of a product, and the layout that it is fastest in.

use crate::error::{Error, Result, ensure, ensure_len};
use crate::memory::Access;

/// Columns in one panel of packed weights. Model images depend on it.
pub(super) const PANEL: usize = 16;

/// A matrix with a row for each input and a column for each output.
///
/// Packed weights are panels of 16 columns, one after another, each row-major. The last panel
/// has the columns that are left, so nothing is padded. The layout is the same on every target.
///
/// ```
/// use graflow_core::kernels::multiply::{Weights, pack, packed_len};
///
/// let mut packed = [0.0; packed_len(3, 20)];
/// pack(&[0.5; 60], 3, 20, &mut packed)?;
/// assert_eq!(Weights::packed(&packed, 3, 20)?.outputs(), 20);
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Weights<'a> {
    values: &'a [f32],
    inputs: usize,
    outputs: usize,
    /// From one row to the next, or `None` if packed.
    stride: Option<usize>,
}

impl<'a> Weights<'a> {
    /// Views a row-major `[inputs, outputs]` matrix.
    #[inline]
    pub fn plain(values: &'a [f32], inputs: usize, outputs: usize) -> Result<Self> {
        Ok(Self { stride: Some(outputs), ..Self::packed(values, inputs, outputs)? })
    }

    /// Views rows of `outputs` values that start `stride` apart.
    #[inline]
    pub fn strided(
        values: &'a [f32],
        inputs: usize,
        outputs: usize,
        stride: usize,
    ) -> Result<Self> {
        ensure(stride >= outputs, "the rows of a weight matrix overlap")?;
        let last = inputs.checked_sub(1);
        let needed = last.map_or(0, |last| last.saturating_mul(stride).saturating_add(outputs));
        if values.len() < needed {
            return Err(Error::mismatch("number of weights", needed, values.len()));
        }
        Ok(Self { values, inputs, outputs, stride: Some(stride) })
    }

    /// Views what [`pack`] or [`pack_transposed`] wrote.
    #[inline]
    pub fn packed(values: &'a [f32], inputs: usize, outputs: usize) -> Result<Self> {
        ensure_len("number of weights", packed_len(inputs, outputs), values.len())?;
        Ok(Self { values, inputs, outputs, stride: None })
    }

    /// The number of rows.
    #[inline]
    pub const fn inputs(&self) -> usize {
        self.inputs
    }

    /// The number of columns.
    #[inline]
    pub const fn outputs(&self) -> usize {
        self.outputs
    }

    #[inline(always)]
    pub(super) const fn values(&self) -> &'a [f32] {
        self.values
    }

    /// Where the weight at `row` and `column` is, and how far it is to the one below.
    #[inline(always)]
    pub(super) fn locate(&self, row: usize, column: usize) -> (usize, usize) {
        let panel = column - column % PANEL;
        let (top, stride) = match self.stride {
            Some(stride) => (column, stride),
            None => (panel * self.inputs + column % PANEL, PANEL.min(self.outputs - panel)),
        };
        (top + row * stride, stride)
    }
}

/// The number of values in packed weights. Saturates on overflow.
#[inline]
pub const fn packed_len(inputs: usize, outputs: usize) -> usize {
    inputs.saturating_mul(outputs)
}

/// Packs a row-major `[inputs, outputs]` matrix, as DGL and MinkowskiEngine store it.
pub fn pack(values: &[f32], inputs: usize, outputs: usize, packed: &mut [f32]) -> Result {
    pack_strided(values, [inputs, outputs], [outputs, 1], packed)
}

/// Packs a row-major `[outputs, inputs]` matrix, as `torch.nn.Linear` stores it.
pub fn pack_transposed(
    values: &[f32],
    inputs: usize,
    outputs: usize,
    packed: &mut [f32],
) -> Result {
    pack_strided(values, [inputs, outputs], [1, inputs], packed)
}

fn pack_strided(
    values: &[f32],
    [inputs, outputs]: [usize; 2],
    [down, across]: [usize; 2],
    packed: &mut [f32],
) -> Result {
    let layout = Weights::packed(values, inputs, outputs)?;
    ensure_len("number of packed weights", values.len(), packed.len())?;
    if values.is_empty() {
        return Ok(());
    }
    for first in (0..outputs.div_ceil(PANEL)).map(|panel| panel * PANEL) {
        for row in 0..inputs {
            let (at, width) = layout.locate(row, first);
            for (column, slot) in (first..).zip(packed.at_mut(at..at + width)?) {
                *slot = *values.at(row * down + column * across)?;
            }
        }
    }
    Ok(())
}
