//! The nodes' embeddings, and replacing them from a table.

use super::Tree;
use crate::error::{Error, Place, Result, ensure_len, narrow};
use crate::index::{Table, hash_words};
use crate::layout;
use crate::memory::{Access, copy};

layout! {
    struct Scratch(rows) {
        slots: [u32; Table::slots(rows)],
    }
}

impl<'a> Tree<'a> {
    /// The floats in one embedding, or 0 if the tree has none.
    pub const fn width(&self) -> usize {
        self.header.width as usize
    }

    /// Every node's embedding, row after row.
    pub const fn embeddings(&self) -> &'a [f32] {
        self.sections.embeddings
    }

    /// The embedding of a node.
    #[inline]
    pub fn embedding(&self, node: u32) -> Option<&'a [f32]> {
        self.embeddings().row(node as usize, self.width()).ok()
    }

    /// The same tree with other embeddings, one row of `width` for each node. The tree's own
    /// memory, which may be flash, is not touched.
    pub fn with_embeddings(mut self, embeddings: &'a [f32], width: usize) -> Result<Self> {
        ensure_len("embedding values", self.nodes().saturating_mul(width), embeddings.len())?;
        self.header.width = narrow("embedding width", width)?;
        self.sections.embeddings = embeddings;
        Ok(self)
    }

    /// The scratch that [`gather_embeddings`](Self::gather_embeddings) needs for a table.
    pub const fn gather_embeddings_bytes(table_rows: usize) -> usize {
        Scratch::bytes(table_rows)
    }

    /// Fills `embeddings`, for [`with_embeddings`](Self::with_embeddings), from a table that has a
    /// row of `width` values for each of `ids`. It must have every node's id, inner nodes' too, and
    /// may repeat an id only with the same values. After an error `embeddings` is void.
    pub fn gather_embeddings(
        &self,
        ids: &[u64],
        values: &[f32],
        width: usize,
        embeddings: &mut [f32],
        scratch: &mut [u8],
    ) -> Result {
        ensure_len("table values", ids.len().saturating_mul(width), values.len())?;
        ensure_len("embedding values", self.nodes().saturating_mul(width), embeddings.len())?;
        let mut table = Table::new(Scratch::carve(scratch, ids.len())?.slots, ids.len())?;
        let hash = |id: u64| hash_words([id as u32, (id >> 32) as u32]);
        let has = |id: u64| move |row: u32| ids.get(row as usize) == Some(&id);
        let bits =
            |row: u32| values.row(row as usize, width).map(bytemuck::must_cast_slice::<_, u32>);
        for (row, &id) in (0..narrow("table rows", ids.len())?).zip(ids) {
            let first = table.find_or_insert(hash(id), row, has(id))?;
            if first != row && bits(first)? != bits(row)? {
                let twice = Error::invalid("the table gives this id two different embeddings");
                return Err(twice.at(Place::Row(row as usize)));
            }
        }
        for (node, &id) in self.ids().iter().enumerate() {
            let absent = Error::not_found("its id in the table").at(Place::Node(node));
            let row = table.find(hash(id), has(id)).ok_or(absent)?;
            copy(embeddings.row_mut(node, width)?, values.row(row as usize, width)?)?;
        }
        Ok(())
    }
}
