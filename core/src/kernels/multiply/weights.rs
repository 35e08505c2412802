//! The right side of a product, and the layout that it is fastest in.

use crate::error::{Result, ensure_len};
use crate::memory::Access;

/// Columns in one panel of packed weights. Model images depend on it.
pub(super) const PANEL: usize = 16;

/// A matrix with a row for each input and a column for each output.
///
/// Packed weights are panels of 16 columns, one after another, each row-major. The last panel
/// also takes a remainder of up to 8 columns, and a larger one is a panel of its own, so nothing
/// is padded. The layout is the same on every target.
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
    packed: bool,
}

impl<'a> Weights<'a> {
    /// Views a row-major `[inputs, outputs]` matrix.
    #[inline]
    pub fn plain(values: &'a [f32], inputs: usize, outputs: usize) -> Result<Self> {
        Ok(Self { packed: false, ..Self::packed(values, inputs, outputs)? })
    }

    /// Views what [`pack`] or [`pack_transposed`] wrote.
    #[inline]
    pub fn packed(values: &'a [f32], inputs: usize, outputs: usize) -> Result<Self> {
        ensure_len("number of weights", packed_len(inputs, outputs), values.len())?;
        Ok(Self { values, inputs, outputs, packed: true })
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

    /// The width of the panel that starts at `column`.
    #[inline(always)]
    pub(super) const fn panel_width(&self, column: usize) -> usize {
        let left = self.outputs - column;
        if left <= PANEL + PANEL / 2 { left } else { PANEL }
    }

    /// The rows, from `row` on, that hold the panel that starts at `column`.
    #[inline(always)]
    pub(super) fn panel(&self, row: usize, column: usize) -> Option<Panel<'a>> {
        let (top, stride, offset) = match self.packed {
            true => (column * self.inputs, self.panel_width(column), 0),
            false => (0, self.outputs, column),
        };
        Some(Panel { rows: self.values.get(top + row * stride..)?, stride, offset })
    }
}

/// Rows of `stride` weights, in each of which some columns start at `offset`.
#[derive(Clone, Copy)]
pub(super) struct Panel<'a> {
    pub rows: &'a [f32],
    pub stride: usize,
    pub offset: usize,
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
    let (mut first, mut slots) = (0, packed.iter_mut());
    while first < outputs {
        let columns = first..first + layout.panel_width(first);
        for row in 0..inputs {
            for (column, slot) in columns.clone().zip(&mut slots) {
                *slot = *values.at(row * down + column * across)?;
            }
        }
        first = columns.end;
    }
    Ok(())
}
