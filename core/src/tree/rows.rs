//! A tree from a table of nodes in any order, which is what the file formats hold.

use super::draft::node_count;
use super::image::{Draft, Header, column};
use super::links::Order;
use super::{Links, Tree};
use crate::error::{Result, ensure_len, narrow};
use crate::index::Groups;
use crate::memory::{Access, Padded, copy};

/// A table with one row for each node. Columns other than `ids` and `links` may be empty.
///
/// See [`Tree`] for an example.
#[derive(Clone, Copy, Debug)]
pub struct Rows<'a> {
    /// The ids. Those of leaves must differ from each other.
    pub ids: &'a [u64],
    /// The shape of the tree.
    pub links: Links<'a>,
    /// `width` floats for each row.
    pub embeddings: &'a [f32],
    /// The floats in one embedding.
    pub width: usize,
    /// For [`Tree::probabilities`].
    pub probabilities: &'a [f32],
    /// For [`Tree::categories`].
    pub categories: &'a [i32],
    /// For [`Tree::names`].
    pub names: Groups<'a, u8>,
    /// For [`Tree::heights`].
    pub heights: &'a [i16],
    /// For [`Tree::stated_height`].
    pub stated_height: i16,
}

impl<'a> Rows<'a> {
    /// A table with no other columns.
    pub const fn new(ids: &'a [u64], links: Links<'a>) -> Self {
        Self {
            ids,
            links,
            embeddings: &[],
            width: 0,
            probabilities: &[],
            categories: &[],
            names: Groups { starts: &[], items: &[] },
            heights: &[],
            stated_height: 0,
        }
    }

    /// The memory that [`build`](Self::build) needs for the tree, whatever its shape.
    pub const fn tree_bytes(&self) -> usize {
        self.bytes_for(self.ids.len())
    }

    /// The scratch that [`build`](Self::build) needs.
    pub const fn scratch_bytes(nodes: usize) -> usize {
        Order::bytes(nodes)
    }

    const fn bytes_for(&self, nodes: usize) -> usize {
        if nodes > super::MAX_NODES || self.width > u32::MAX as usize {
            return usize::MAX;
        }
        self.header(nodes as u32, nodes as u32, nodes as u32).memory_bytes()
    }

    const fn header(&self, nodes: u32, leaves: u32, layers: u32) -> Header {
        const fn bit(column: u32, absent: bool) -> u32 {
            if absent { 0 } else { column }
        }
        let mut header = Header::new(nodes, leaves, layers);
        header.width = self.width as u32;
        header.name_bytes = self.names.items.len() as u32;
        header.stated_height = self.stated_height as i32;
        header.columns = bit(column::PROBABILITIES, self.probabilities.is_empty())
            | bit(column::CATEGORIES, self.categories.is_empty())
            | bit(column::NAMES, self.names.is_empty())
            | bit(column::HEIGHTS, self.heights.is_empty());
        match self.links {
            Links::Codes { branch, .. } => header.branch = branch,
            _ => header.columns |= column::ROWS,
        }
        header
    }

    /// Checks that the rows form one tree, and copies them into `memory`. An error names the row.
    pub fn build<'m>(&self, memory: &'m mut [u8], scratch: &mut [u8]) -> Result<Tree<'m>> {
        let nodes = node_count(self.ids.len())?;
        let values = self.ids.len().saturating_mul(self.width);
        ensure_len("embedding values", values, self.embeddings.len())?;
        narrow::<u32, _>("bytes of names", self.names.items.len())?;
        let mut order = Order::carve(scratch, self.ids.len())?;
        order.arrange(self.links)?;
        let (leaves, layers) = order.leaves_and_layers();
        let mut draft = Draft::new(self.header(nodes, leaves, layers), memory, self.tree_bytes())?;

        let rows = &*order.rows;
        copy(draft.parents, order.parents)?;
        gather("ids", self.ids, rows, draft.ids)?;
        gather("probabilities", self.probabilities, rows, draft.probabilities)?;
        gather("categories", self.categories, rows, draft.categories)?;
        gather("heights", self.heights, rows, draft.heights)?;
        self.gather_names(rows, &mut draft)?;
        if self.width > 0 {
            for (embedding, &row) in draft.embeddings.chunks_exact_mut(self.width).zip(rows) {
                copy(embedding, self.embeddings.row(row as usize, self.width)?)?;
            }
        }
        if let Links::Codes { codes, .. } = self.links {
            gather("codes", codes, rows, draft.codes)?;
        } else {
            copy(draft.rows, rows)?;
            for (node, &row) in (0..nodes).zip(rows) {
                *draft.row_nodes.at_mut(row as usize)? = node;
            }
        }
        draft.finish(|node| rows.get(node as usize).map_or(0, |&row| row as usize), order.spare)
    }

    fn gather_names(&self, rows: &[u32], draft: &mut Draft<'_>) -> Result {
        let mut names = Padded::new("bytes of names", draft.names);
        if let Some((first, ends)) = draft.name_starts.split_first_mut() {
            ensure_len("names", rows.len(), self.names.len())?;
            *first = 0;
            for (end, &row) in ends.iter_mut().zip(rows) {
                names.extend_from_slice(self.names.get(row as usize)?)?;
                *end = names.len() as u32;
            }
        }
        ensure_len("bytes of names", names.len(), names.capacity())
    }
}

fn gather<T: Copy>(what: &'static str, column: &[T], rows: &[u32], out: &mut [T]) -> Result {
    ensure_len(what, out.len(), column.len())?;
    for (value, &row) in out.iter_mut().zip(rows) {
        *value = *column.at(row as usize)?;
    }
    Ok(())
}
