//! Ordering items so that the two halves of every inner node are clusters.

use super::build::each_inner_node;
use super::select::{Cut, into_ranks};
use crate::cpu::{Cpu, MAX_WORKERS, SMALL};
use crate::error::{Error, Result};
use crate::kernels::multiply::dot_rows;
use crate::memory::{Access, copy};
use crate::random::Random;
use core::ops::Range;

/// The most rounds of 2-means for one node.
const ROUNDS: usize = 8;
/// The most subtrees that are made side by side.
const PARTS: usize = if SMALL { 1 } else { MAX_WORKERS };

/// The items of one subtree.
pub(super) struct Part<'a> {
    /// Their embeddings and their numbers, which are reordered alike.
    pub rows: &'a mut [f32],
    pub order: &'a mut [u32],
    /// Scratch: a value for each item, and a row for each but one.
    pub scores: &'a mut [f32],
    pub room: &'a mut [f32],
    /// As it is when one thread, going depth first, reaches the subtree.
    pub random: Random,
}

/// Orders all the items. `numbers` counts up from 0, with one for each.
pub(super) fn cluster(cpu: Cpu<'_>, all: Part<'_>, width: usize, numbers: &[u32]) -> Result {
    let (items, cost, serial) =
        (all.order.len(), all.rows.len().saturating_mul(ROUNDS), cpu.serial());
    let mut parts = heapless::Vec::<_, PARTS>::new();
    let _ = parts.push(all);
    // The top is made a layer at a time, until every worker has a subtree.
    while parts.len() < cpu.workers().min(PARTS) && items > 1024 * parts.len() {
        cpu.split_rows(&mut parts, 1, cost, |_, parts| {
            parts
                .iter_mut()
                .try_for_each(|part| part.halve(serial, 0..part.order.len(), width, numbers))
        })?;
        for at in 0..parts.len() {
            let second = parts.at_mut(at)?.split(width)?;
            parts.push(second).map_err(|_| Error::internal("subtrees"))?;
        }
    }
    cpu.split_rows(&mut parts, 1, cost, |_, parts| {
        parts.iter_mut().try_for_each(|part| {
            each_inner_node(part.order.len(), &mut |_, leaves| {
                part.halve(serial, leaves, width, numbers)
            })
        })
    })
}

/// Two different items among `count`, unless there are too few to need clustering.
fn centres(random: &mut Random, count: usize) -> Option<[usize; 2]> {
    let count = u32::try_from(count).ok().filter(|&count| count > 2)?;
    let (first, second) = (random.below(count), random.below(count - 1));
    Some([first as usize, second as usize + usize::from(second >= first)])
}

impl Part<'_> {
    /// Keeps the first half, and returns the second.
    fn split(&mut self, width: usize) -> Result<Self> {
        let (half, mut random) = (self.order.len().div_ceil(2), self.random.clone());
        each_inner_node(half, &mut |_, leaves| {
            centres(&mut random, leaves.len());
            Ok(())
        })?;
        let mut second = || {
            Some(Self {
                rows: self.rows.split_off_mut(half * width..)?,
                order: self.order.split_off_mut(half..)?,
                scores: self.scores.split_off_mut(half..)?,
                room: self.room.split_off_mut(half * width..)?,
                random: random.clone(),
            })
        };
        second().ok_or(Error::internal("subtrees"))
    }

    /// 2-means with equal halves: the items most inclined to the first centre form the first half.
    fn halve(
        &mut self,
        cpu: Cpu<'_>,
        leaves: Range<usize>,
        width: usize,
        numbers: &[u32],
    ) -> Result {
        let Some([first, second]) = centres(&mut self.random, leaves.len()) else { return Ok(()) };
        let rows = self.rows.at_mut(leaves.start * width..leaves.end * width)?;
        let (count, direction) = (leaves.len(), self.room.at_mut(..width)?);
        let (half, order) = (count.div_ceil(2), self.order.at_mut(leaves)?);
        copy(direction, rows.row(first, width)?)?;
        add(direction, -1.0, rows.row(second, width)?);
        cpu.vectorize(
            #[inline(always)]
            || {
                for round in 0..ROUNDS {
                    let scores = self.scores.at_mut(..count)?;
                    dot_rows(cpu, rows, width, numbers, direction, scores)?;
                    let ranks = into_ranks(scores);
                    let mut cut = Cut::new(ranks, half);
                    ranks.iter_mut().for_each(|rank| *rank = cut.passes(*rank).into());

                    let leaving =
                        ranks.iter().enumerate().take(half).filter(|&(_, &first)| first == 0);
                    let joining =
                        ranks.iter().enumerate().skip(half).filter(|&(_, &first)| first == 1);
                    let mut settled = round > 0;
                    for ((a, _), (b, _)) in leaving.zip(joining) {
                        swap_rows(order, 1, a, b)?;
                        swap_rows(rows, width, a, b)?;
                        settled = false;
                    }
                    if settled || round + 1 == ROUNDS {
                        break;
                    }
                    direction.fill(0.0);
                    let weights = [1.0 / half as f32, -1.0 / (count - half) as f32];
                    for (at, row) in rows.chunks_exact(width.max(1)).enumerate() {
                        add(direction, weights[usize::from(at >= half)], row);
                    }
                }
                Ok(())
            },
        )
    }
}

#[inline(always)]
pub(super) fn add(sum: &mut [f32], weight: f32, row: &[f32]) {
    sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += weight * value);
}

/// Swaps row `a` with the later row `b`.
#[inline(always)]
fn swap_rows<T>(rows: &mut [T], width: usize, a: usize, b: usize) -> Result {
    let (front, back) = rows.split_at_mut_checked(b * width).ok_or(Error::internal("row"))?;
    front.row_mut(a, width)?.iter_mut().zip(back).for_each(|(a, b)| core::mem::swap(a, b));
    Ok(())
}
