//! The normal equations in 6 by 6 blocks, and their solution by conjugate gradients.
//!
//! A factorisation would fill in by an amount that depends on the graph. Conjugate gradients need
//! only the blocks themselves, so the memory is known in advance.

use crate::error::Result;
use crate::index::Groups;
use crate::memory::Access;
use core::array::from_fn;

/// A node's three rotation and three translation unknowns, padded with zeros to fill a vector.
pub(super) type Six = [f32; 8];
pub(super) type Block = [Six; 6];
/// The derivatives of three residuals by one node's unknowns.
pub(super) type Jacobian = [Six; 3];

const ZERO: Six = [0.0; 8];

/// A symmetric block-sparse matrix and a right-hand side.
pub(super) struct System<'a> {
    pub diagonal: &'a mut [Block],
    /// For each row, the columns of its blocks below the diagonal.
    pub columns: Groups<'a>,
    /// Those blocks, in the same order.
    pub blocks: &'a mut [Block],
    pub right: &'a mut [Six],
}

/// One entry for each node in each.
pub(super) struct Vectors<'a> {
    pub inverses: &'a mut [Block],
    pub step: &'a mut [Six],
    pub direction: &'a mut [Six],
    pub product: &'a mut [Six],
}

/// `sum + scale * other`.
#[inline(always)]
fn add_scaled(sum: Six, scale: f32, other: &Six) -> Six {
    from_fn(|lane| sum[lane] + scale * other[lane])
}

#[inline(always)]
fn add_product(sum: Six, a: &Six, b: &Six) -> Six {
    from_fn(|lane| sum[lane] + a[lane] * b[lane])
}

#[inline(always)]
fn total(v: &Six) -> f32 {
    ((v[0] + v[4]) + v[2]) + ((v[1] + v[5]) + v[3])
}

/// `sum + transpose(rows) * x`.
#[inline(always)]
fn add_combination<const N: usize>(mut sum: Six, rows: &[Six; N], x: &[f32]) -> Six {
    for (row, &x) in rows.iter().zip(x) {
        sum = add_scaled(sum, x, row);
    }
    sum
}

/// `block += transpose(a) * b`.
#[inline(always)]
fn add_outer(block: &mut Block, a: &Jacobian, b: &Jacobian) {
    let b = *b;
    for (i, row) in block.iter_mut().enumerate() {
        *row = add_combination(*row, &b, &[a[0][i], a[1][i], a[2][i]]);
    }
}

impl System<'_> {
    /// Leaves only `damping` on the diagonal.
    pub fn clear(&mut self, damping: f32) {
        self.diagonal.fill(from_fn(|i| from_fn(|j| if i == j { damping } else { 0.0 })));
        self.blocks.fill([ZERO; 6]);
        self.right.fill(ZERO);
    }

    /// Adds three residuals that depend on `nodes`, which descend. `slots` numbers the block of
    /// each pair of them: (0, 1), (0, 2), .., (1, 2), ..
    #[inline(always)]
    pub fn add(
        &mut self,
        nodes: &[u32],
        slots: &[u32],
        jacobians: &[Jacobian],
        residuals: [f32; 3],
    ) -> Result {
        let (mut slots, mut later) = (slots.iter(), jacobians.iter());
        for &node in nodes {
            let Some(own) = later.next() else { break };
            let right = self.right.at_mut(node as usize)?;
            *right = add_combination(*right, own, &residuals.map(|residual| -residual));
            add_outer(self.diagonal.at_mut(node as usize)?, own, own);
            for (other, &slot) in later.clone().zip(&mut slots) {
                add_outer(self.blocks.at_mut(slot as usize)?, own, other);
            }
        }
        Ok(())
    }

    /// `out = matrix * x`.
    #[inline(always)]
    fn multiply(&self, x: &[Six], out: &mut [Six]) -> Result {
        let rows = self.columns.starts.array_windows().zip(self.diagonal.iter().zip(x));
        for (row, (&[start, end], (diagonal, own))) in rows.enumerate() {
            let range = start as usize..end as usize;
            let mut sums: Block = from_fn(|i| add_product(ZERO, &diagonal[i], own));
            for (block, &column) in
                self.blocks.at(range.clone())?.iter().zip(self.columns.items.at(range)?)
            {
                let (other, mirrored) = (x.at(column as usize)?, out.at_mut(column as usize)?);
                sums = from_fn(|i| add_product(sums[i], &block[i], other));
                *mirrored = add_combination(*mirrored, block, own);
            }
            *out.at_mut(row)? = from_fn(|i| sums.get(i).map_or(0.0, total));
        }
        Ok(())
    }

    /// Solves for `vectors.step` until the residual has shrunk to `tolerance` of its size, or for
    /// `limit` iterations. Returns how many it took. The right-hand side is used up.
    #[inline(always)]
    pub fn solve(&mut self, vectors: &mut Vectors<'_>, tolerance: f32, limit: u32) -> Result<u32> {
        let Vectors { inverses, step, direction, product } = vectors;
        inverses.iter_mut().zip(&*self.diagonal).for_each(|(to, block)| *to = invert(block));
        step.fill(ZERO);
        direction.fill(ZERO);
        let (mut goal, mut previous) = (0.0, f32::INFINITY);
        for iteration in 0..limit {
            let mut size = ZERO;
            for ((scaled, inverse), residual) in
                product.iter_mut().zip(&**inverses).zip(&*self.right)
            {
                *scaled = add_combination(ZERO, inverse, residual);
                size = add_product(size, scaled, residual);
            }
            let size = total(&size);
            if iteration == 0 {
                goal = tolerance * tolerance * size;
            }
            if size <= goal {
                return Ok(iteration);
            }
            for (direction, scaled) in direction.iter_mut().zip(&**product) {
                *direction = add_scaled(*scaled, size / previous, direction);
            }
            previous = size;
            self.multiply(direction, product)?;
            let pairs = direction.iter().zip(&**product);
            let curvature = total(&pairs.clone().fold(ZERO, |sum, (a, b)| add_product(sum, a, b)));
            // Without damping, rounding can leave a direction that costs nothing.
            if curvature <= 0.0 {
                return Ok(iteration);
            }
            let length = size / curvature;
            for ((step, residual), (direction, product)) in
                step.iter_mut().zip(&mut *self.right).zip(pairs)
            {
                *step = add_scaled(*step, length, direction);
                *residual = add_scaled(*residual, -length, product);
            }
        }
        Ok(limit)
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
