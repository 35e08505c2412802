//! Solving the normal equations by preconditioned conjugate gradients.
//!
//! A factorisation would fill in by an amount that depends on the graph. Conjugate gradients need
//! only the blocks themselves, so the memory is known in advance.

use super::shares::{in_shares, shares, take};
use super::system::{Block, Rows, Six, System, ZERO, add_combination, add_scaled, sum};
use crate::cpu::{Cpu, SMALL};
use crate::error::Result;
use crate::index::Groups;
use crate::memory::Access;
use core::array::from_fn;
use core::ops::Range;

/// One entry for each node in each.
pub(super) struct Vectors<'a> {
    pub step: &'a mut [Six],
    pub direction: &'a mut [Six],
    pub product: &'a mut [Six],
}

#[inline(always)]
fn add_product(sum: Six, a: &Six, b: &Six) -> Six {
    from_fn(|lane| sum[lane] + a[lane] * b[lane])
}

#[inline(always)]
fn total(v: &Six) -> f32 {
    ((v[0] + v[4]) + v[2]) + ((v[1] + v[5]) + v[3])
}

#[inline(always)]
fn dot(a: &Six, b: &Six) -> f32 {
    total(&from_fn(|lane| a[lane] * b[lane]))
}

impl System<'_> {
    /// Solves for `vectors.step` until the residual has shrunk to `tolerance` of its size, or for
    /// `limit` iterations. Returns how many it took. The right-hand side is used up.
    pub fn solve(
        &mut self,
        cpu: Cpu<'_>,
        vectors: &mut Vectors<'_>,
        tolerance: f32,
        limit: u32,
    ) -> Result<u32> {
        let (count, reach) = (vectors.step.len(), self.reach());
        let shares = self.shares.min(shares(cpu, self.rows.blocks.len().saturating_mul(100)));
        for vector in [&mut vectors.step, &mut vectors.direction, &mut vectors.product] {
            vector.fill(ZERO);
        }
        let (mut goal, mut previous, mut length) = (0.0, f32::INFINITY, 0.0);
        for iteration in 0..=limit {
            let size = self.advance(cpu, shares, vectors, length)?;
            if iteration == 0 {
                goal = tolerance * tolerance * size;
            }
            if size <= goal || iteration == limit {
                return Ok(iteration);
            }
            let (mut rest, kept) = (&mut *vectors.direction, size / previous);
            in_shares(
                cpu,
                count,
                shares,
                |range| take(&mut rest, range.len()),
                #[inline(always)]
                |range, direction| {
                    for (direction, scaled) in direction.iter_mut().zip(vectors.product.at(range)?)
                    {
                        *direction = add_scaled(*scaled, kept, direction);
                    }
                    Ok(())
                },
            )?;
            let curvature =
                self.multiply(cpu, shares, reach, vectors.direction, vectors.product)?;
            // Without damping, rounding can leave a direction that costs nothing.
            if curvature <= 0.0 {
                return Ok(iteration);
            }
            (previous, length) = (size, size / curvature);
        }
        Ok(limit)
    }

    /// How far from the diagonal the blocks lie, at most. Only shares of rows need to know.
    fn reach(&self) -> usize {
        let rows = (0..self.columns.len()).filter(|_| !SMALL);
        let lowest = |row| self.columns.get(row).ok()?.iter().min();
        rows.filter_map(|row| row.checked_sub(*lowest(row)? as usize)).max().unwrap_or(0)
    }

    /// Goes `length` along the direction, whose product with the matrix is in `vectors`. Replaces
    /// that with the preconditioned residual, and returns the residual's size.
    #[inline(always)]
    fn advance(
        &mut self,
        cpu: Cpu<'_>,
        shares: usize,
        vectors: &mut Vectors<'_>,
        length: f32,
    ) -> Result<f32> {
        let (Rows { inverses, right, sums, .. }, Vectors { step, direction, product }) =
            (&mut self.rows, vectors);
        let (mut lists, mut rest) = ([&mut **step, &mut **right, &mut **product], &mut **sums);
        in_shares(
            cpu,
            direction.len(),
            shares,
            |range| {
                (lists.each_mut().map(|list| take(list, range.len())), take(&mut rest, range.len()))
            },
            #[inline(always)]
            |range, ([step, right, product], sums)| {
                let given = direction.at(range.clone())?.iter().zip(inverses.at(range)?);
                let changed = step.iter_mut().zip(right).zip(product.iter_mut().zip(sums));
                for ((direction, inverse), ((step, residual), (product, sum))) in given.zip(changed)
                {
                    *step = add_scaled(*step, length, direction);
                    *residual = add_scaled(*residual, -length, product);
                    *product = add_combination(ZERO, inverse, residual);
                    *sum = dot(product, residual);
                }
                Ok(())
            },
        )?;
        Ok(sum(sums))
    }

    /// `out = matrix * x`. Returns `x . out`.
    #[inline(always)]
    fn multiply(
        &mut self,
        cpu: Cpu<'_>,
        shares: usize,
        reach: usize,
        x: &[Six],
        mut out: &mut [Six],
    ) -> Result<f32> {
        let (Groups { starts, items }, Rows { diagonal, blocks, sums, .. }) =
            (self.columns, &mut self.rows);
        let mut rest = &mut **sums;
        in_shares(
            cpu,
            x.len(),
            shares,
            |range| (take(&mut out, range.len()), take(&mut rest, range.len())),
            #[inline(always)]
            |Range { start: first, end }, (out, sums)| {
                // Rows after the share's last have blocks whose mirror images lie in it.
                let rows = starts.array_windows().zip(diagonal.iter().zip(x)).enumerate();
                for (row, (&[start, end], (diagonal, own))) in rows.take(end + reach).skip(first) {
                    let range = start as usize..end as usize;
                    let mut sums: Block = from_fn(|i| add_product(ZERO, &diagonal[i], own));
                    for (block, &column) in blocks.at(range.clone())?.iter().zip(items.at(range)?) {
                        let other = x.at(column as usize)?;
                        sums = from_fn(|i| add_product(sums[i], &block[i], other));
                        if let Some(mirrored) = out.get_mut((column as usize).wrapping_sub(first)) {
                            *mirrored = add_combination(*mirrored, block, own);
                        }
                    }
                    // If the compiler saw what becomes of the sums, it would transpose every block.
                    let sums = if SMALL { sums } else { core::hint::black_box(sums) };
                    if let Some(out) = out.get_mut(row - first) {
                        *out = from_fn(|i| sums.get(i).map_or(0.0, total));
                    }
                }
                for ((sum, x), out) in sums.iter_mut().zip(x.at(first..)?).zip(out) {
                    *sum = dot(x, out);
                }
                Ok(())
            },
        )?;
        Ok(sum(sums))
    }
}
