//! New numbers for nodes, in the order in which they are first seen.

use crate::cpu::{Cpu, SMALL};
use crate::error::{Error, Result};
use crate::index::{Table, hash_words, heap_sort, mask_of, set_bits};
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
    /// The slots that the lookup does not use.
    spare: &'a mut [u32],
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
        let dense = limit <= slots.len() && limit / DENSE_SHARE <= rows;
        let rows = rows.min(keys.capacity());
        let used = if dense { limit } else { Table::slots(rows).min(slots.len()) };
        let (slots, spare) = slots.split_at_mut_checked(used).unwrap_or_default();
        let mut lookup = if dense {
            slots.fill(ABSENT);
            Lookup::Dense(slots)
        } else {
            Lookup::Hashed(Table::new(slots, rows)?)
        };
        for (&key, number) in keys.iter().zip(0..) {
            lookup.find_or_insert(keys, key, number)?;
        }
        Ok(Self { keys, lookup, spare })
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

    /// Replaces ids, whose keys begin at `base`, by their numbers counted from `first`.
    pub fn find_all(&self, cpu: Cpu<'_>, ids: &mut [u32], base: u32, first: u32) -> Result {
        cpu.split_ids(ids, |_, ids| {
            ids.iter_mut()
                .for_each(|id| *id = self.find(id.wrapping_add(base)).wrapping_sub(first));
            Ok(())
        })
    }

    /// As [`find_all`](Self::find_all), giving numbers to the keys that are new.
    pub fn renumber(&mut self, cpu: Cpu<'_>, ids: &mut [u32], base: u32, first: u32) -> Result {
        if self.is_quick() {
            return self.add_all(ids, base).and_then(|()| self.find_all(cpu, ids, base, first));
        }
        for id in ids {
            *id = self.add(id.wrapping_add(base))?.wrapping_sub(first);
        }
        Ok(())
    }

    /// Adds ids whose keys begin at `base`.
    #[inline]
    pub fn add_all(&mut self, ids: &[u32], base: u32) -> Result {
        for ids in ids.chunks(64) {
            // No branch predicts which are new, and reads overlap only if nothing waits for them.
            let is_new = |id: &u32| !self.is_quick() || self.find(id.wrapping_add(base)) == ABSENT;
            for at in set_bits(mask_of(ids, is_new)) {
                self.add(ids.at(at)?.wrapping_add(base))?;
            }
        }
        Ok(())
    }

    /// Whether finding a key twice costs less than waiting for it once.
    const fn is_quick(&self) -> bool {
        !SMALL && matches!(self.lookup, Lookup::Dense(_))
    }

    /// Ends the numbering, for asking about many keys of which most have no number.
    pub fn into_sieve(mut self, limit: usize) -> Sieve<'a, 'k> {
        let spare = core::mem::take(&mut self.spare);
        let wanted = limit.div_ceil(32).min(self.keys.len()).saturating_mul(2);
        let Some(power) = wanted.min(spare.len()).checked_ilog2().filter(|_| !SMALL) else {
            return Sieve { numbering: self, words: &[u32::MAX], exact: false };
        };
        let words = spare.get_mut(..1 << power).unwrap_or_default();
        words.fill(0);
        for &key in self.keys.iter() {
            if let Some(word) = words.get_mut((key as usize / 32) & ((1 << power) - 1)) {
                *word |= 1 << (key % 32);
            }
        }
        Sieve { numbering: self, exact: words.len() >= limit.div_ceil(32), words }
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

/// A finished numbering behind a bit for each key, which unlike the numbers stays in the cache.
pub(crate) struct Sieve<'a, 'k> {
    pub numbering: Numbering<'a, 'k>,
    /// A power of two of them.
    words: &'a [u32],
    /// Whether there are so many that no keys share a bit.
    exact: bool,
}

impl Sieve<'_, '_> {
    /// Calls `visit(position, id)` for each of the `ids` whose key has a number.
    #[inline(always)]
    pub fn each_numbered(&self, ids: &[u32], base: u32, mut visit: impl FnMut(usize, u32)) {
        let Some(last) = self.words.len().checked_sub(1) else { return };
        let push = |mask: u64, id: &u32| {
            let key = id.wrapping_add(base);
            Some(
                2 * mask + u64::from(self.words.get((key as usize / 32) & last)? >> (key % 32) & 1),
            )
        };
        // No branch predicts which have one, so they are first gathered in a mask.
        for (chunk, ids) in ids.chunks(64).enumerate() {
            let Some(mask) = ids.iter().rev().try_fold(0, push) else { return };
            for at in set_bits(mask) {
                let Some(&id) = ids.get(at) else { return };
                if self.exact || self.numbering.find(id.wrapping_add(base)) != ABSENT {
                    visit(64 * chunk + at, id);
                }
            }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::seeded;
    use proptest::{
        collection::{btree_set, vec},
        prelude::*,
    };

    proptest! {
        #![proptest_config(seeded(128))]

        #[test]
        fn a_sieve_of_any_size_matches_a_filter(
            chosen in btree_set(0..900u32, 0..80),
            ids in vec(0..800u32, 0..200),
            spare in prop_oneof![0..70usize, 700..1000usize],
        ) {
            let (mut buffer, mut slots) = (vec![0; chosen.len()], vec![7; Table::slots(chosen.len()) + spare]);
            let mut keys = Padded::new("nodes", &mut buffer);
            let mut numbering = Numbering::new(&mut keys, &mut slots, 900, chosen.len()).unwrap();
            chosen.iter().for_each(|&key| numbering.add_distinct(key).unwrap());
            let mut found = Vec::new();
            numbering.into_sieve(900).each_numbered(&ids, 100, |at, id| found.push((at, id)));
            let expected = ids.into_iter().enumerate().filter(|(_, id)| chosen.contains(&(id + 100)));
            prop_assert_eq!(found, expected.collect::<Vec<_>>());
        }
    }
}
