//! The planner. It sees only sizes and lifetimes, and gives each buffer an offset.

use crate::error::{Error, Result};
use crate::index::heap_sort;
use crate::memory::{Access, Padded};
use bytemuck::{Pod, Zeroable};

const UNPLACED: u32 = u32::MAX;
const TOO_LARGE: Error = Error::overflow("the arena at full capacity");

/// A buffer that lives beside more others than this goes on top of all, which keeps planning
/// linear in the number of buffers.
const MOST_NEIGHBOURS: usize = 2048;

/// Memory that is needed from step `first` to step `last`, both included.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Buffer {
    pub size: u32,
    pub first: u32,
    pub last: u32,
    pub offset: u32,
    /// One past the nearest earlier buffer that ends later, or 0. None in between outlives this.
    outlived_by: u32,
}

impl Buffer {
    pub const fn new(size: u32, first: u32, last: u32) -> Self {
        Self { size, first, last, offset: UNPLACED, outlived_by: 0 }
    }
}

/// The outcome of planning, in the unit of the buffers' sizes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Plan {
    pub size: u32,
    /// The most that is alive at once, which no plan can beat.
    pub live: u32,
}

/// Orders in which to place buffers, highest first. No one order is best for every model.
const PRIORITIES: [fn(&Buffer) -> u64; 4] = [
    |buffer| buffer.size.into(),
    |buffer| u64::from(buffer.size) * u64::from(buffer.last.wrapping_sub(buffer.first) + 1),
    |buffer| (!buffer.first).into(),
    |buffer| buffer.last.into(),
];

/// Places `buffers`, which are in order of `first`. `scratch` has two words for each.
pub(super) fn plan(buffers: &mut [Buffer], scratch: &mut [u32]) -> Result<Plan> {
    let (order, near) = scratch.split_at_mut_checked(buffers.len()).ok_or(TOO_LARGE)?;
    for index in 0..buffers.len() {
        let (last, mut earlier) = (buffers.at(index)?.last, index);
        while let Some(other) = buffers.get(earlier.wrapping_sub(1)).filter(|b| b.last <= last) {
            earlier = other.outlived_by as usize;
        }
        buffers.at_mut(index)?.outlived_by = earlier as u32;
    }
    let live = most_alive(buffers, order)?;
    let mut best = (u32::MAX, PRIORITIES[0]);
    for priority in PRIORITIES {
        let size = place_all(buffers, order, near, priority)?;
        if size == live {
            return Ok(Plan { size, live });
        }
        if size < best.0 {
            best = (size, priority);
        }
    }
    Ok(Plan { size: place_all(buffers, order, near, best.1)?, live })
}

/// Fills `order` with the buffers' positions, by descending priority and then by position.
fn sort(buffers: &[Buffer], order: &mut [u32], priority: &dyn Fn(&Buffer) -> u64) {
    order.iter_mut().zip(0..).for_each(|(slot, index)| *slot = index);
    resort(buffers, order, priority);
}

fn resort(buffers: &[Buffer], order: &mut [u32], priority: &dyn Fn(&Buffer) -> u64) {
    let key = |index: u32| (!buffers.get(index as usize).map_or(0, priority), index);
    heap_sort(order, |&a, &b| key(a) < key(b));
}

fn most_alive(buffers: &[Buffer], order: &mut [u32]) -> Result<u32> {
    sort(buffers, order, &|buffer| (!buffer.last).into());
    let mut ending = order.iter().filter_map(|&index| buffers.get(index as usize)).peekable();
    let (mut alive, mut most) = (0u32, 0);
    for buffer in buffers {
        while let Some(ended) = ending.next_if(|other| other.last < buffer.first) {
            alive -= ended.size;
        }
        alive = alive.checked_add(buffer.size).ok_or(TOO_LARGE)?;
        most = most.max(alive);
    }
    Ok(most)
}

/// Puts each buffer in turn into the lowest gap that is free for its whole life.
fn place_all(
    buffers: &mut [Buffer],
    order: &mut [u32],
    near: &mut [u32],
    priority: fn(&Buffer) -> u64,
) -> Result<u32> {
    buffers.iter_mut().for_each(|buffer| buffer.offset = UNPLACED);
    sort(buffers, order, &priority);
    let mut top = 0u32;
    for &index in &*order {
        let size = buffers.at(index as usize)?.size;
        let mut offset = top;
        if let Some(near) = placed_neighbours(buffers, index as usize, near) {
            resort(buffers, near, &|buffer| (!buffer.offset).into());
            offset = 0;
            for other in near.iter().filter_map(|&other| buffers.get(other as usize)) {
                if offset.saturating_add(size) <= other.offset {
                    break;
                }
                offset = offset.max(other.offset + other.size);
            }
        }
        top = top.max(offset.checked_add(size).filter(|&end| end != UNPLACED).ok_or(TOO_LARGE)?);
        buffers.at_mut(index as usize)?.offset = offset;
    }
    Ok(top)
}

/// The placed buffers that live at the same time as one, or `None` if there are too many to seek.
fn placed_neighbours<'n>(
    buffers: &[Buffer],
    index: usize,
    near: &'n mut [u32],
) -> Option<&'n mut [u32]> {
    let (own, mut near, mut visits) = (buffers.get(index)?, Padded::new("", near), 0);
    let mut visit = |index: usize, alive: bool| {
        visits += 1;
        if alive && buffers.get(index)?.offset != UNPLACED {
            near.push(index as u32).ok()?;
        }
        (visits <= MOST_NEIGHBOURS).then_some(())
    };
    let later = buffers.iter().enumerate().skip(index + 1);
    for (index, _) in later.take_while(|(_, other)| other.first <= own.last) {
        visit(index, true)?;
    }
    let mut end = index;
    while let Some(other) = buffers.get(end.wrapping_sub(1)) {
        let alive = other.last >= own.first;
        visit(end - 1, alive)?;
        end = if alive { end - 1 } else { other.outlived_by as usize };
    }
    Some(near.into_slice())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::seeded;
    use proptest::{collection::vec, prelude::*};

    fn planned(buffers: &mut [Buffer]) -> Plan {
        plan(buffers, &mut vec![0; 2 * buffers.len()]).unwrap()
    }

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn buffers_alive_together_never_overlap(mut spans in vec((0..30u32, 0..12u32, 0..50u32), 0..40)) {
            spans.sort();
            let mut buffers: Vec<_> =
                spans.iter().map(|&(first, life, size)| Buffer::new(size, first, first + life)).collect();
            let plan = planned(&mut buffers);
            for (i, a) in buffers.iter().enumerate() {
                prop_assert!(a.offset + a.size <= plan.size);
                for b in buffers[..i].iter().filter(|b| b.last >= a.first) {
                    prop_assert!(a.offset.max(b.offset) >= (a.offset + a.size).min(b.offset + b.size));
                }
            }
            let alive = |step| buffers.iter().filter(|b| (b.first..=b.last).contains(&step)).map(|b| b.size).sum();
            prop_assert_eq!(Some(plan.live), (0..50).map(alive).max());
        }
    }

    #[test]
    fn a_long_chain_beside_a_lasting_buffer_needs_three_slots() {
        let chain = (0..10_000).map(|step| Buffer::new(5, step, step + 1));
        let mut buffers: Vec<_> = [Buffer::new(2, 0, 10_000)].into_iter().chain(chain).collect();
        assert_eq!(planned(&mut buffers).size, 12);
    }
}
