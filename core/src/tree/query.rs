//! The tree, and what can be asked of it.

use super::NONE;
use super::image::{Header, Sections};
use crate::error::{Error, Place, Result, ensure_len};
use crate::index::Groups;
use crate::memory::{Access, copy};
use core::ops::Range;

/// A tree of any branching, with leaves at any depth, in borrowed memory.
///
/// ```
/// use graflow_core::tree::{Links, NONE, Rows};
///
/// let rows = Rows::new(&[7, 8, 9], Links::Parents(&[2, 2, NONE]));
/// let mut memory = vec![0; rows.tree_bytes()];
/// let tree = rows.build(&mut memory, &mut [0; Rows::scratch_bytes(3)])?;
/// assert!(tree.trace_back(8)?.eq([(8, 2), (9, 1)]));
/// assert_eq!((tree.layer(1), tree.ids()), (1..3, &[9, 7, 8][..]));
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Tree<'a> {
    pub(super) header: Header,
    pub(super) sections: Sections<'a>,
}

/// Entries `at` and `at + 1` of `starts`, or an empty range.
#[inline(always)]
fn span(starts: &[u32], at: usize) -> Range<u32> {
    match starts.get(at..) {
        Some(&[start, end, ..]) => start..end,
        _ => 0..0,
    }
}

impl<'a> Tree<'a> {
    /// The number of nodes, leaves included.
    pub const fn nodes(&self) -> usize {
        self.header.nodes as usize
    }

    /// The number of leaves.
    pub const fn leaves(&self) -> usize {
        self.header.leaves as usize
    }

    /// The number of layers, which is the length of the longest path.
    pub const fn layers(&self) -> usize {
        self.header.layers as usize
    }

    /// The most children of one node.
    pub const fn fanout(&self) -> usize {
        self.header.fanout as usize
    }

    /// The id of every node.
    pub const fn ids(&self) -> &'a [u64] {
        self.sections.ids
    }

    /// The id of a node.
    #[inline]
    pub fn id(&self, node: u32) -> Option<u64> {
        self.sections.ids.get(node as usize).copied()
    }

    /// The parent of a node other than the root.
    #[inline]
    pub fn parent(&self, node: u32) -> Option<u32> {
        self.sections.parents.get(node as usize).copied().filter(|&parent| parent != NONE)
    }

    /// The children of a node, in their given order.
    #[inline]
    pub fn children(&self, node: u32) -> Range<u32> {
        span(self.sections.child_starts, node as usize)
    }

    /// Whether a node has no children.
    #[inline]
    pub fn is_leaf(&self, node: u32) -> bool {
        self.children(node).is_empty()
    }

    /// The nodes of a layer. Past the last layer there are none.
    #[inline]
    pub fn layer(&self, layer: usize) -> Range<u32> {
        span(self.sections.layer_starts, layer)
    }

    /// The layer of a node.
    pub fn layer_of(&self, node: u32) -> Option<usize> {
        let layers = self.sections.layer_starts.partition_point(|&start| start <= node);
        layers.checked_sub(1).filter(|&layer| layer < self.layers())
    }

    /// The descendants of a node in `layer`. In its own layer that is the node itself.
    pub fn descendants(&self, node: u32, layer: usize) -> Range<u32> {
        let own = self.layer_of(node).filter(|&own| own <= layer && layer < self.layers());
        let Some(own) = own else { return 0..0 };
        let down = |at: u32| self.sections.child_starts.get(at as usize).copied().unwrap_or(0);
        (own..layer).fold(node..node + 1, |nodes, _| down(nodes.start)..down(nodes.end))
    }

    /// A node and its ancestors, up to the root.
    pub fn path(&self, mut node: u32) -> impl ExactSizeIterator<Item = u32> + Clone + use<'a> {
        let parents = self.sections.parents;
        (0..self.layer_of(node).map_or(0, |layer| layer + 1)).map(move |_| {
            let parent = parents.get(node as usize).copied().unwrap_or(NONE);
            core::mem::replace(&mut node, parent)
        })
    }

    /// The id and level of each node from the leaf `id` up to the root, whose level is 1.
    pub fn trace_back(
        &self,
        id: u64,
    ) -> Result<impl ExactSizeIterator<Item = (u64, u32)> + Clone + use<'a>> {
        let path = self.path(self.leaf(id).ok_or(Error::not_found("leaf id"))?);
        let (ids, levels) = (self.ids(), (1..path.len() as u32 + 1).rev());
        Ok(path.map(move |node| ids.get(node as usize).copied().unwrap_or(0)).zip(levels))
    }

    /// Each node's code, ascending, or nothing if the tree came without. The root's code is 0, and
    /// the children of `c` have codes from `c * branch + 1` to `c * branch + branch`.
    pub const fn codes(&self) -> &'a [u64] {
        self.sections.codes
    }

    /// The branching that codes assume: the stored one, or else the least that fits.
    pub fn branch(&self) -> u32 {
        if self.header.branch == 0 { self.header.fanout.max(2) } else { self.header.branch }
    }

    /// The node with this stored code.
    pub fn node_with_code(&self, code: u64) -> Option<u32> {
        self.codes().binary_search(&code).ok().map(|node| node as u32)
    }

    /// Writes each node's code. Where none are stored, children take the lowest codes in order.
    pub fn fill_codes(&self, codes: &mut [u64]) -> Result {
        ensure_len("codes", self.nodes(), codes.len())?;
        if !self.codes().is_empty() {
            return copy(codes, self.codes());
        }
        *codes.at_mut(0)? = 0;
        for node in 0..self.header.nodes {
            let before = codes.at(node as usize)?.checked_mul(self.branch().into());
            for (child, place) in self.children(node).zip(1..u64::MAX) {
                let deep = Error::invalid("the tree is too deep for 64-bit codes");
                let code = before.and_then(|before| before.checked_add(place));
                *codes.at_mut(child as usize)? =
                    code.ok_or(deep.at(Place::Node(child as usize)))?;
            }
        }
        Ok(())
    }

    /// Each node's probability or count, or nothing.
    pub const fn probabilities(&self) -> &'a [f32] {
        self.sections.probabilities
    }

    /// Each node's category, or nothing.
    pub const fn categories(&self) -> &'a [i32] {
        self.sections.categories
    }

    /// Each node's name, or no groups at all.
    pub const fn names(&self) -> Groups<'a, u8> {
        Groups { starts: self.sections.name_starts, items: self.sections.names }
    }

    /// The height that the text format stated for each node, or nothing. Nothing depends on it.
    pub const fn heights(&self) -> &'a [i16] {
        self.sections.heights
    }

    /// The height that the text format stated for the tree, if there are [`heights`](Self::heights).
    pub const fn stated_height(&self) -> i16 {
        self.header.stated_height as i16
    }

    /// Each node's row in the table of parents that the tree came from, or nothing.
    pub const fn rows(&self) -> &'a [u32] {
        self.sections.rows
    }

    /// The inverse of [`rows`](Self::rows).
    pub const fn row_nodes(&self) -> &'a [u32] {
        self.sections.row_nodes
    }
}
