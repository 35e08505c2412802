//! A tree that owns its memory.

use crate::{Buffer, Cpu, Error, Result, zeros};
use graflow_core::Place;
use graflow_core::tree::{Grouping, Items, Rows, Tree};

/// A [`Tree`] and the memory that it lies in.
///
/// ```
/// use graflow::tree::{Links, NONE, OwnedTree, Rows};
///
/// let mut tree = OwnedTree::from_rows(&Rows::new(&[7, 9], Links::Parents(&[1, NONE])))?;
/// tree.replace_embeddings(&[7, 9], &[0.5, 1.5], 1)?;
/// assert_eq!(tree.view().embeddings(), [1.5, 0.5]);
/// # Ok::<(), graflow::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct OwnedTree {
    memory: Buffer,
    /// Embeddings in place of those in `memory`, and their width.
    embeddings: Option<(Vec<f32>, usize)>,
}

impl OwnedTree {
    /// Checks an image and uses it where it lies.
    pub fn from_image(image: Buffer) -> Result<Self> {
        Tree::load(&image)?;
        Ok(Self { memory: image, embeddings: None })
    }

    /// The tree that a table of nodes describes.
    pub fn from_rows(rows: &Rows<'_>) -> Result<Self> {
        let mut scratch = Buffer::zeroed(Rows::scratch_bytes(rows.ids.len()))?;
        Self::made_by(rows.tree_bytes(), |memory| rows.build(memory, &mut scratch))
    }

    /// A balanced binary tree over `items`.
    pub fn build(cpu: Cpu<'_>, items: &Items<'_>, grouping: Grouping<'_>) -> Result<Self> {
        let (count, width) = (items.ids.len(), items.width);
        let mut scratch = Buffer::zeroed(Items::scratch_bytes(count, width))?;
        let bytes = Items::tree_bytes(count, width);
        Self::made_by(bytes, |memory| items.build(cpu, grouping, memory, &mut scratch))
    }

    fn made_by(
        bytes: usize,
        make: impl FnOnce(&mut [u8]) -> graflow_core::Result<Tree<'_>>,
    ) -> Result<Self> {
        let mut memory = Buffer::zeroed(bytes)?;
        let used = make(&mut memory)?.image_bytes();
        memory.truncate(used);
        Ok(Self { memory, embeddings: None })
    }

    /// The borrowed form, which has the queries.
    pub fn view(&self) -> Tree<'_> {
        let tree = Tree::reopen(&self.memory).and_then(|tree| match &self.embeddings {
            Some((values, width)) => tree.with_embeddings(values, *width),
            None => Ok(tree),
        });
        tree.expect("checked when the tree was made")
    }

    /// The bytes that the tree lies in, apart from replaced embeddings.
    pub fn memory(&self) -> &[u8] {
        &self.memory
    }

    /// Gives every node, inner nodes too, the row of `values` that belongs to its id.
    /// After an error the tree is as it was.
    pub fn replace_embeddings(&mut self, ids: &[u64], values: &[f32], width: usize) -> Result {
        graflow_core::error::ensure_len(
            "table values",
            ids.len().saturating_mul(width),
            values.len(),
        )?;
        let tree = self.view();
        let count = tree.nodes().saturating_mul(width);
        let mut embeddings = zeros("embedding values", count)?;
        let mut scratch = Buffer::zeroed(Tree::gather_embeddings_bytes(ids.len()))?;
        let gathered = tree.gather_embeddings(ids, values, width, &mut embeddings, &mut scratch);
        gathered.map_err(|error| match error.place {
            Place::Node(node) => {
                let id = tree.ids()[node];
                Error::new(error.kind, format_args!("the table has no row for the id {id}"))
            }
            _ => error.into(),
        })?;
        self.embeddings = Some((embeddings, width));
        Ok(())
    }
}

/// Rewords an error about a row of a table, with the name that the file has for that row.
pub(super) fn name_row(error: Error, name: impl FnOnce(usize) -> String) -> Error {
    match error.core() {
        Some(cause @ graflow_core::Error { place: Place::Row(row), .. }) => {
            let nameless = Err::<(), _>(cause.at(Place::Nowhere));
            crate::Context::within(nameless, name(row)).unwrap_err()
        }
        _ => error,
    }
}
