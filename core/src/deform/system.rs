//! The normal equations in 6 by 6 blocks.
//!
//! Each worker has some rows, and adds to them in the order in which a single worker would. Sums
//! over all rows are first noted row by row. So the number of workers changes no bit.

use super::shares::{in_shares, take};
use crate::cpu::{Cpu, MAX_WORKERS, SMALL};
use crate::error::{Error, Result};
use crate::index::Groups;
use crate::memory::Access;
use core::array::from_fn;
use core::ops::Range;
use glam::Vec3;

/// A node's three rotation and three translation unknowns, padded with zeros to fill a vector.
pub(super) type Six = [f32; 8];
pub(super) type Block = [Six; 6];
/// The derivatives of three residuals by one node's unknowns. The residuals lie along x, y and z,
/// so only the first depends on a shift along x, only the second on one along y, and the third not
/// on a turn about z.
pub(super) type Jacobian = [Six; 3];

pub(super) const ZERO: Six = [0.0; 8];

/// A symmetric block-sparse matrix and a right-hand side.
pub(super) struct System<'a> {
    /// For each row, the columns of its blocks below the diagonal.
    pub columns: Groups<'a>,
    pub rows: Rows<'a>,
    /// How many workers share the rows.
    pub shares: usize,
}

/// Consecutive rows of a system.
pub(super) struct Rows<'a> {
    /// The numbers of the first row and of the first of `blocks`.
    pub first: [u32; 2],
    pub diagonal: &'a mut [Block],
    /// The blocks below the diagonal.
    pub blocks: &'a mut [Block],
    /// The inverse of each of `diagonal`.
    pub inverses: &'a mut [Block],
    pub right: &'a mut [Six],
    /// Each row's part of a sum.
    pub sums: &'a mut [f32],
}

/// `sum + scale * other`.
#[inline(always)]
pub(super) fn add_scaled(sum: Six, scale: f32, other: &Six) -> Six {
    from_fn(|lane| sum[lane] + scale * other[lane])
}

/// The sum of `values`, in eight lanes so that it vectorises.
#[inline(never)]
pub(super) fn sum(values: &[f32]) -> f32 {
    let (eights, rest) = values.as_chunks::<8>();
    let lanes = eights.iter().fold(ZERO, |sum, eight| add_scaled(sum, 1.0, eight));
    lanes.iter().chain(rest).sum()
}

/// `sum + transpose(rows) * x`.
#[inline(always)]
pub(super) fn add_combination<const N: usize>(mut sum: Six, rows: &[Six; N], x: &[f32]) -> Six {
    for (row, &x) in rows.iter().zip(x) {
        sum = add_scaled(sum, x, row);
    }
    sum
}

/// `block += transpose(a) * b`.
#[cfg_attr(target_os = "none", inline(never))]
#[cfg_attr(not(target_os = "none"), inline(always))]
fn add_outer(block: &mut Block, a: &Jacobian, b: &Jacobian) {
    let b = *b;
    for (i, row) in block.iter_mut().enumerate() {
        *row = match i {
            2 => add_combination(*row, &[b[0], b[1]], &[a[0][i], a[1][i]]),
            3 | 4 => add_scaled(*row, a[i - 3][i], &b[i - 3]),
            _ => add_combination(*row, &b, &[a[0][i], a[1][i], a[2][i]]),
        };
    }
}

impl Rows<'_> {
    /// Whether a row is one of these.
    #[inline(always)]
    pub fn has(&self, row: u32) -> bool {
        SMALL || (row.wrapping_sub(self.first[0]) as usize) < self.right.len()
    }

    /// Adds, to those rows that are here, three residuals that depend on `nodes`, which descend.
    /// `slots` numbers the block of each pair of them: (0, 1), (0, 2), .., (1, 2), ..
    #[inline(always)]
    pub fn add(
        &mut self,
        nodes: &[u32],
        mut slots: &[u32],
        jacobians: &[Jacobian],
        residuals: [f32; 3],
    ) -> Result {
        let ([first_row, first_block], mut later) = (self.first, jacobians.iter());
        // The square counts once, in the highest row.
        if let Some(sum) =
            nodes.first().and_then(|node| self.sums.get_mut(node.wrapping_sub(first_row) as usize))
        {
            *sum += Vec3::from(residuals).length_squared();
        }
        for &node in nodes {
            let Some(own) = later.next() else { break };
            let (row, slots) =
                (node.wrapping_sub(first_row) as usize, slots.split_off(..later.len()));
            let Some(right) = self.right.get_mut(row) else { continue };
            *right = add_combination(*right, own, &residuals.map(|residual| -residual));
            add_outer(self.diagonal.at_mut(row)?, own, own);
            for (other, slot) in later.clone().zip(slots.unwrap_or_default()) {
                add_outer(self.blocks.at_mut(slot.wrapping_sub(first_block) as usize)?, own, other);
            }
        }
        Ok(())
    }
}

impl System<'_> {
    /// Leaves only `damping` on the diagonal, and has `add`, which must be `#[inline(always)]`, add
    /// to each worker's rows. Returns the sum of the squared residuals, and of what `add` returned.
    #[inline(never)]
    pub fn assemble(
        &mut self,
        cpu: Cpu<'_>,
        damping: f32,
        add: impl Fn(&mut Rows<'_>) -> Result<usize> + Sync,
    ) -> Result<(f32, usize)> {
        let Rows { diagonal, blocks, inverses, right, sums, .. } = &mut self.rows;
        let (count, mut counts) = (sums.len(), [0; MAX_WORKERS]);
        let mut rest = Rows { first: [0; 2], diagonal, blocks, inverses, right, sums };
        let mut tallies = counts.iter_mut();
        let cut = |range: Range<usize>| {
            let end = self.columns.starts.get(range.end).copied().unwrap_or_default();
            let first = core::mem::replace(&mut rest.first, [range.end as u32, end]);
            let rows = Rows {
                first,
                diagonal: take(&mut rest.diagonal, range.len()),
                blocks: take(&mut rest.blocks, end.wrapping_sub(first[1]) as usize),
                inverses: take(&mut rest.inverses, range.len()),
                right: take(&mut rest.right, range.len()),
                sums: take(&mut rest.sums, range.len()),
            };
            (rows, tallies.next())
        };
        in_shares(
            cpu,
            count,
            self.shares,
            cut,
            #[inline(always)]
            |_, (mut rows, tally)| {
                rows.diagonal.fill(from_fn(|i| from_fn(|j| if i == j { damping } else { 0.0 })));
                rows.blocks.fill([ZERO; 6]);
                rows.right.fill(ZERO);
                rows.sums.fill(0.0);
                *tally.ok_or(Error::internal("shares"))? = add(&mut rows)?;
                rows.inverses
                    .iter_mut()
                    .zip(rows.diagonal)
                    .for_each(|(to, block)| *to = invert(block));
                Ok(())
            },
        )?;
        Ok((sum(self.rows.sums), counts.iter().sum()))
    }
}

/// The inverse of a symmetric block, by Gauss-Jordan. An unknown that the block does not
/// determine gets a zero row and column, which holds it still.
fn invert(block: &Block) -> Block {
    let mut rows = *block;
    for k in 0..6 {
        let pivot = rows[k][k];
        let inverse = if pivot > 1e-6 * block[k][k] + 1e-20 { 1.0 / pivot } else { 0.0 };
        rows[k][k] = 1.0;
        let own = add_scaled(ZERO, inverse, &rows[k]);
        for row in &mut rows {
            let factor = core::mem::take(&mut row[k]);
            *row = add_scaled(*row, -factor, &own);
        }
        rows[k] = own;
    }
    rows
}
