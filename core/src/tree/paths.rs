//! Path sampling over several trees, as in Paddle's `TreeWrapper`.

use super::Tree;
use crate::error::{Error, Place, Result, ensure};
use crate::memory::{Access, Padded, copy};

/// One entry of a training record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Feature {
    /// The value.
    pub value: u64,
    /// Which field of the record it belongs to.
    pub slot: u32,
}

/// Trees with names, in the order in which ids are looked for.
#[derive(Clone, Copy, Debug)]
pub struct Forest<'a> {
    trees: &'a [(&'a str, Tree<'a>)],
}

impl<'a> Forest<'a> {
    /// The names must all differ.
    pub fn new(trees: &'a [(&'a str, Tree<'a>)]) -> Result<Self> {
        for (at, (name, _)) in trees.iter().enumerate() {
            if trees.iter().take(at).any(|(earlier, _)| earlier == name) {
                return Err(Error::invalid("an earlier tree has this name").at(Place::Index(at)));
            }
        }
        Ok(Self { trees })
    }

    /// The tree with this name.
    pub fn get(&self, name: &str) -> Result<&'a Tree<'a>> {
        let found = self.trees.iter().find(|(other, _)| *other == name);
        found.map(|(_, tree)| tree).ok_or(Error::not_found("tree name"))
    }

    /// Every tree, for [`PathSampler::sample`].
    pub fn trees(&self) -> impl Iterator<Item = &'a Tree<'a>> + Clone + use<'a> {
        self.trees.iter().map(|(_, tree)| tree)
    }
}

/// Turns a record about an item into one record for each node on the item's path.
///
/// ```
/// use graflow_core::{memory::Padded, tree::*};
///
/// let rows = Rows::new(&[7, 8, 9], Links::Parents(&[2, 2, NONE]));
/// let mut memory = vec![0; rows.tree_bytes()];
/// let trees = [("shop", rows.build(&mut memory, &mut [0; Rows::scratch_bytes(3)])?)];
///
/// let sampler = PathSampler { sample_slot: 1, type_slot: 2, above_level: 0 };
/// let record = [Feature { slot: 1, value: 8 }, Feature { slot: 2, value: 0 }];
/// let mut buffer = [Feature::default(); 4];
/// let mut out = Padded::new("features", &mut buffer);
/// assert_eq!(sampler.sample(Forest::new(&trees)?.trees(), &record, &mut out)?, 2);
/// assert_eq!(buffer.map(|feature| feature.value), [8, 102, 9, 101]);
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct PathSampler {
    /// The slot that holds the leaf's id. In a copy it holds the node's.
    pub sample_slot: u32,
    /// The slot that holds the record's type. In a copy it holds `(type + 1) * 100 + level`.
    pub type_slot: u32,
    /// Only nodes whose level is greater than this are emitted. The root's level is 1.
    pub above_level: u32,
}

impl PathSampler {
    /// Appends the copies of `record` to `out`, leaf first, and returns how many there are.
    ///
    /// The first of `trees` that has the leaf is used, and the first entry of each slot. A record
    /// without the sample slot, or whose id is in no tree, has no copies. After an error `out` is
    /// as it was.
    pub fn sample<'t>(
        &self,
        trees: impl IntoIterator<Item = &'t Tree<'t>>,
        record: &[Feature],
        out: &mut Padded<'_, Feature>,
    ) -> Result<usize> {
        ensure(
            self.sample_slot != self.type_slot,
            "the sample slot and the type slot must differ",
        )?;
        let find = |slot: u32| record.iter().position(|feature| feature.slot == slot);
        let Some(sample_at) = find(self.sample_slot) else { return Ok(0) };
        let id = record.at(sample_at)?.value;
        let Some(path) = trees.into_iter().find_map(|tree| tree.trace_back(id).ok()) else {
            return Ok(0);
        };
        let type_at = find(self.type_slot).ok_or(Error::not_found("type slot of a record"))?;
        let base = record.at(type_at)?.value.checked_add(1).and_then(|kind| kind.checked_mul(100));
        let base = base.filter(|base| base.checked_add(path.len() as u64).is_some());
        let base = base.ok_or(Error::invalid("(type + 1) * 100 + level does not fit uint64"))?;

        let count = path.len().saturating_sub(self.above_level as usize);
        let copies = out.grow(count.saturating_mul(record.len()))?;
        for (features, (id, level)) in copies.chunks_exact_mut(record.len().max(1)).zip(path) {
            copy(features, record)?;
            features.at_mut(sample_at)?.value = id;
            features.at_mut(type_at)?.value = base + u64::from(level);
        }
        Ok(count)
    }
}
