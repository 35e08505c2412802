//! New numbers for nodes, in the order in which they are first seen.

use crate::error::{Error, Result};
use crate::index::{Table, hash_words, heap_sort};
use crate::memory::{Access, Padded};

/// The number of a node that was not seen.
pub(crate) const ABSENT: u32 = u32::MAX;

/// A slot for every node of the graph is fastest, but only worth clearing for this share of them.
const DENSE_SHARE: usize = 64;

enum Lookup<'a> {
    Dense(&'a mut [u32]),
    Hashed(Table<'a>),
}

/// Numbers the keys of a list by position, and appends those that are new. Its cost follows the
/// list, not the graph.
pub(crate) struct Numbering<'a, 'k> {
    keys: &'a mut Padded<'k, u32>,
    lookup: Lookup<'a>,
}

impl<'a, 'k> Numbering<'a, 'k> {
    /// Prepares for about `uses` calls, of which no more add a key. Keys are below `limit`, and
    /// those already listed must be distinct.
    pub fn new(
        keys: &'a mut Padded<'k, u32>,
        slots: &'a mut [u32],
        limit: usize,
        uses: usize,
    ) -> Result<Self> {
        let rows = keys.len().saturating_add(uses);
        let mut lookup = if limit <= slots.len() && limit / DENSE_SHARE <= rows {
            let numbers = slots.at_mut(..limit)?;
            numbers.fill(ABSENT);
            Lookup::Dense(numbers)
        } else {
            Lookup::Hashed(Table::new(slots, rows.min(keys.capacity()))?)
        };
        for (&key, number) in keys.iter().zip(0..) {
            lookup.find_or_insert(keys, key, number)?;
        }
        Ok(Self { keys, lookup })
    }

    /// The keys, in the order of their numbers.
    pub fn keys(&self) -> &[u32] {
        self.keys
    }

    /// The number of `key`, or [`ABSENT`].
    #[inline(always)]
    pub fn find(&self, key: u32) -> u32 {
        match &self.lookup {
            Lookup::Dense(numbers) => numbers.get(key as usize).copied(),
            Lookup::Hashed(table) => {
                table.find(hash_words([key]), |row| self.keys.get(row as usize) == Some(&key))
            }
        }
        .unwrap_or(ABSENT)
    }

    /// Appends to the `len` entries of `kept` the positions, counted from `first`, of the `ids` whose
    /// keys have a number. Returns the new length, which goes on past the end of `kept`.
    #[inline]
    pub fn keep(
        &self,
        ids: &[u32],
        base: u32,
        first: u32,
        kept: &mut [u32],
        mut len: usize,
    ) -> usize {
        // Every position is written and only some are kept, since no branch predicts which.
        let mut offer = |at: usize, number: u32| {
            if let Some(slot) = kept.get_mut(len) {
                *slot = first.wrapping_add(at as u32);
            }
            len += usize::from(number != ABSENT);
        };
        let keys = ids.iter().map(|id| id.wrapping_add(base)).enumerate();
        match &self.lookup {
            Lookup::Dense(numbers) => {
                keys.for_each(|(at, key)| offer(at, *numbers.get(key as usize).unwrap_or(&ABSENT)))
            }
            Lookup::Hashed(_) => keys.for_each(|(at, key)| offer(at, self.find(key))),
        }
        len
    }

    /// The number of `key`, which is the next one if the key is new.
    #[inline(always)]
    pub fn add(&mut self, key: u32) -> Result<u32> {
        let next = self.keys.len() as u32;
        let number = self.lookup.find_or_insert(self.keys, key, next)?;
        if number == next {
            self.keys.push(key)?;
        }
        Ok(number)
    }

    /// As [`add`](Self::add), for a key that must be new.
    #[inline]
    pub fn add_distinct(&mut self, key: u32) -> Result {
        let next = self.keys.len() as u32;
        if self.add(key)? == next { Ok(()) } else { Err(Error::invalid("a node is listed twice")) }
    }

    /// Puts the keys in ascending order.
    pub fn sort(self) {
        match self.lookup {
            Lookup::Dense(numbers) => {
                let mut len = 0;
                for (&number, key) in numbers.iter().zip(0..) {
                    if let Some(slot) = self.keys.get_mut(len) {
                        *slot = key;
                    }
                    len += usize::from(number != ABSENT);
                }
            }
            Lookup::Hashed(_) => heap_sort(self.keys, u32::lt),
        }
    }
}

impl Lookup<'_> {
    #[inline(always)]
    fn find_or_insert(&mut self, keys: &[u32], key: u32, next: u32) -> Result<u32> {
        match self {
            Self::Dense(numbers) => {
                let number = numbers.at_mut(key as usize)?;
                *number = (*number).min(next);
                Ok(*number)
            }
            Self::Hashed(table) => {
                let matches = |row: u32| keys.get(row as usize) == Some(&key);
                table.find_or_insert(hash_words([key]), next, matches)
            }
        }
    }
}
