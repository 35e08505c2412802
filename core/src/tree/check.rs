//! What must hold of an image before it is trusted. Linear time, no scratch.

use super::lookup::{bucket, key};
use super::{NONE, Tree};
use crate::error::{Error, Place, Result, ensure};

/// Fails at the first node for which `holds` does not.
fn each(count: usize, rule: &'static str, holds: impl Fn(usize) -> Option<bool>) -> Result {
    let broken = (0..count).find(|&at| holds(at) != Some(true));
    broken.map_or(Ok(()), |at| Err(Error::invalid(rule).at(Place::Node(at))))
}

impl Tree<'_> {
    pub(super) fn check(&self) -> Result {
        self.check_shape()?;
        self.check_lookup()?;
        self.check_columns()
    }

    fn check_shape(&self) -> Result {
        let (parts, nodes) = (&self.sections, self.header.nodes);
        ensure(
            parts.parents.first() == Some(&NONE)
                && parts.child_starts.first() == Some(&1)
                && parts.child_starts.last() == Some(&nodes),
            "a tree must have one root, with every other node below it",
        )?;
        each(self.nodes(), "parents and children disagree", |node| {
            let children = self.children(node as u32);
            let parents = parts.parents.get(children.start as usize..children.end as usize)?;
            Some(children.start as usize > node && parents.iter().all(|&up| up as usize == node))
        })?;

        let counts = (0..nodes).map(|node| self.children(node).len());
        ensure(
            counts.clone().max() == Some(self.fanout())
                && counts.filter(|&count| count == 0).count() == self.leaves(),
            "the header's leaf or child count is wrong",
        )?;
        let follows =
            |&[start, next]: &[u32; 2]| start < next && self.children(start).start == next;
        ensure(
            parts.layer_starts.first() == Some(&0)
                && parts.layer_starts.last() == Some(&nodes)
                && parts.layer_starts.array_windows().all(follows),
            "the layers do not follow from the children",
        )
    }

    /// As many distinct keys as leaves, each a leaf's own, means that every leaf is found.
    fn check_lookup(&self) -> Result {
        let parts = &self.sections;
        let owns = |(&stored, &node): (&u64, &u32)| {
            self.is_leaf(node) && self.id(node).map(key) == Some(stored)
        };
        let holds_its_keys = |(number, &[start, end]): (usize, &[u32; 2])| {
            let keys = parts.keys.get(start as usize..end as usize);
            keys.is_some_and(|keys| keys.iter().all(|&key| bucket(key, self.leaves()) == number))
        };
        ensure(
            parts.keys.is_sorted_by(|a, b| a < b)
                && parts.keys.iter().zip(parts.leaves).all(owns)
                && parts.buckets.first() == Some(&0)
                && parts.buckets.last() == Some(&self.header.leaves)
                && parts.buckets.array_windows().enumerate().all(holds_its_keys),
            "the index of leaf ids is wrong",
        )
    }

    fn check_columns(&self) -> Result {
        let (parts, branch) = (&self.sections, u64::from(self.header.branch));
        ensure(parts.codes.is_sorted_by(|a, b| a < b), "codes must ascend")?;
        each(parts.codes.len(), "a code is not below its parent's", |node| {
            let code = *parts.codes.get(node)?;
            let Some(parent) = self.parent(node as u32) else { return Some(code == 0) };
            let before = parts.codes.get(parent as usize)?.checked_mul(branch)?;
            Some((1..=branch).contains(&code.checked_sub(before)?))
        })?;
        each(parts.rows.len(), "rows and nodes disagree", |node| {
            Some(*parts.row_nodes.get(*parts.rows.get(node)? as usize)? as usize == node)
        })?;
        ensure(
            parts.name_starts.is_sorted_by(|a, b| a <= b)
                && parts.name_starts.first().is_none_or(|&start| start == 0)
                && parts.name_starts.last().map_or(0, |&end| end as usize) == parts.names.len(),
            "name offsets must ascend and cover the names",
        )
    }
}
