//! A binary heap in a borrowed buffer: priority queue, bounded top-k and in-place sort.

use crate::error::Result;
use crate::memory::Padded;

/// A heap whose top is its greatest item.
///
/// ```
/// use graflow_core::index::Heap;
///
/// let mut buffer = [0; 2];
/// let mut least = Heap::new("best", &mut buffer);
/// [5, 1, 9, 3].into_iter().for_each(|item| least.keep_least(item));
/// assert_eq!(least.into_sorted(), [1, 3]);
/// ```
#[derive(Debug)]
pub struct Heap<'a, T> {
    items: Padded<'a, T>,
}

impl<'a, T: Copy + Ord> Heap<'a, T> {
    /// An empty heap. `what` names it in the error for a full one.
    pub const fn new(what: &'static str, buffer: &'a mut [T]) -> Self {
        Self { items: Padded::new(what, buffer) }
    }

    /// The items, greatest first and otherwise in no order.
    #[inline]
    pub fn items(&self) -> &[T] {
        &self.items
    }

    /// Removes every item.
    #[inline]
    pub fn clear(&mut self) {
        self.items.truncate(0);
    }

    /// Adds an item.
    #[inline]
    pub fn push(&mut self, item: T) -> Result {
        self.items.push(item)?;
        let items = &mut *self.items;
        let mut at = items.len().saturating_sub(1);
        while at > 0 {
            let up = (at - 1) / 2;
            match items.get_disjoint_mut([up, at]) {
                Ok([parent, child]) if *parent < *child => core::mem::swap(parent, child),
                _ => break,
            }
            at = up;
        }
        Ok(())
    }

    /// Removes the greatest item.
    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        let last = self.items.pop()?;
        let top = self.items.first().copied().unwrap_or(last);
        sift_down(&mut self.items, 0, last, &T::lt);
        Some(top)
    }

    /// Adds an item, dropping the greatest once the buffer is full.
    #[inline]
    pub fn keep_least(&mut self, item: T) {
        if self.push(item).is_err() && self.items.first().is_some_and(|top| item < *top) {
            sift_down(&mut self.items, 0, item, &T::lt);
        }
    }

    /// The items in ascending order.
    pub fn into_sorted(self) -> &'a mut [T] {
        let items = self.items.into_slice();
        drain(items, &T::lt);
        items
    }
}

/// Sorts ascending by `less`, with no scratch and, unlike `core`'s sorts, no panic. Not stable.
pub fn heap_sort<T: Copy>(items: &mut [T], less: impl Fn(&T, &T) -> bool) {
    for at in (0..items.len() / 2).rev() {
        if let Some(&item) = items.get(at) {
            sift_down(items, at, item, &less);
        }
    }
    drain(items, &less);
}

/// Turns a heap into an ascending list.
fn drain<T: Copy>(mut heap: &mut [T], less: &impl Fn(&T, &T) -> bool) {
    while let Some((last, rest)) = heap.split_last_mut() {
        if let Some(&top) = rest.first() {
            sift_down(rest, 0, core::mem::replace(last, top), less);
        }
        heap = rest;
    }
}

/// Puts `item` at position `at` or below it, raising greater children.
#[inline]
fn sift_down<T: Copy>(heap: &mut [T], mut at: usize, item: T, less: &impl Fn(&T, &T) -> bool) {
    loop {
        let left = 2 * at + 1;
        let greater = match heap.get(left..) {
            Some([a, b, ..]) => Some(if less(a, b) { (left + 1, *b) } else { (left, *a) }),
            Some([a]) => Some((left, *a)),
            _ => None,
        };
        let Some(slot) = heap.get_mut(at) else { return };
        match greater {
            Some((below, child)) if less(&item, &child) => (*slot, at) = (child, below),
            _ => return *slot = item,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::seeded;
    use proptest::{collection::vec, prelude::*};

    proptest! {
        #![proptest_config(seeded(64))]

        #[test]
        fn every_use_agrees_with_a_sort(items in vec(0..50u8, 0..60), k in 0..20usize) {
            let mut sorted = items.clone();
            sorted.sort();

            let mut ours = items.clone();
            heap_sort(&mut ours, u8::lt);
            prop_assert_eq!(&ours, &sorted);

            let mut queue = Heap::new("queue", &mut ours);
            items.iter().for_each(|&item| queue.push(item).unwrap());
            prop_assert!(std::iter::from_fn(|| queue.pop()).eq(sorted.iter().rev().copied()));

            let mut buffer = vec![0; k];
            let mut least = Heap::new("least", &mut buffer);
            items.iter().for_each(|&item| least.keep_least(item));
            prop_assert_eq!(&*least.into_sorted(), &sorted[..k.min(sorted.len())]);
        }
    }
}
