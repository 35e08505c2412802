//! Opening, building, changing and saving trees in the caller's memory.

use super::{GRAFLOW_TREE_BYTES, graflow_tree};
use crate::args::Args;
use crate::cpu::graflow_pool;
use crate::status::{graflow_error, graflow_status, report};
use core::ffi::{c_char, c_void};
use graflow_core::index::Groups;
use graflow_core::tree::{Grouping, Items, Links, Rows, Tree};
use graflow_core::{Error, Result};

impl Args {
    /// Makes a handle in `memory` for the tree that `make` gives from the next `bytes`. That tree
    /// lies in `image`, or else in those bytes.
    unsafe fn new_tree(
        &mut self,
        memory: (*mut c_void, usize),
        bytes: usize,
        image: Option<&[u8]>,
        out: *mut *mut graflow_tree,
        make: impl FnOnce(&'static mut [u8]) -> Result<Tree<'static>>,
    ) -> Result {
        let (slot, memory) =
            unsafe { self.slot::<_, GRAFLOW_TREE_BYTES>(memory, bytes, "tree", out) }?;
        let lies_in = image.unwrap_or(memory).as_ptr_range();
        slot.fill(graflow_tree::new(make(memory)?, lies_in));
        Ok(())
    }
}

/// Checks a tree image in full and uses it where it lies, which may be flash.
///
/// `image` must be aligned to 8 bytes. `memory` needs GRAFLOW_TREE_BYTES. The tree borrows both.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tree_open(
    memory: *mut c_void,
    memory_bytes: usize,
    image: *const c_void,
    image_bytes: usize,
    tree: *mut *mut graflow_tree,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let image = args.bytes("image", image, image_bytes)?;
            args.new_tree((memory, memory_bytes), 0, Some(image), tree, |_| Tree::load(image))
        })
    }
}

/// A table with a row for each node, in any order. Columns that are NULL are left out, apart from
/// `ids` and one of `parents` and `codes`.
#[repr(C)]
pub struct graflow_tree_rows {
    /// The number of rows.
    pub count: usize,
    /// The ids. Those of leaves must differ from each other.
    pub ids: *const u64,
    /// The row of each row's parent, or GRAFLOW_TREE_NONE. Siblings keep the order of the rows.
    pub parents: *const u32,
    /// `width` floats for each row.
    pub embeddings: *const f32,
    /// The floats in one embedding, which may be 0.
    pub width: usize,
    /// Paddle's codes, which give the shape if `parents` is NULL.
    pub codes: *const u64,
    /// The children of each node in the complete tree that `codes` number.
    pub branch: u32,
    /// Probabilities or counts.
    pub probabilities: *const f32,
    /// XDL's categories.
    pub categories: *const i32,
    /// The heights of a text file.
    pub heights: *const i16,
    /// count + 1 running totals of the bytes of `names`, from 0.
    pub name_starts: *const u32,
    /// The names, one after another.
    pub names: *const c_char,
}

impl Args {
    unsafe fn table<'a>(&mut self, at: *const graflow_tree_rows) -> Result<Rows<'a>> {
        unsafe {
            let rows @ &graflow_tree_rows { count, width, branch, .. } = self.get("rows", at)?;
            let links = match self.optional("codes", rows.codes, count)? {
                Some(codes) if rows.parents.is_null() => {
                    Links::Codes { branch, codes, is_leaf: &[] }
                }
                _ => Links::Parents(self.slice("parents", rows.parents, count)?),
            };
            let starts = self
                .optional("name_starts", rows.name_starts, count.saturating_add(1))?
                .unwrap_or_default();
            let items =
                self.bytes("names", rows.names.cast(), starts.last().map_or(0, |&n| n as usize))?;
            Ok(Rows {
                embeddings: self.rows("embeddings", rows.embeddings, count, width)?,
                width,
                probabilities: self
                    .optional("probabilities", rows.probabilities, count)?
                    .unwrap_or_default(),
                categories: self
                    .optional("categories", rows.categories, count)?
                    .unwrap_or_default(),
                heights: self.optional("heights", rows.heights, count)?.unwrap_or_default(),
                names: Groups { starts, items },
                ..Rows::new(self.slice("ids", rows.ids, count)?, links)
            })
        }
    }
}

/// The memory that graflow_tree_from_rows needs for these rows, whatever tree they form.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tree_from_rows_bytes(rows: *const graflow_tree_rows) -> usize {
    let rows = unsafe { Args::default().table(rows) };
    rows.map_or(usize::MAX, |rows| rows.tree_bytes().saturating_add(GRAFLOW_TREE_BYTES))
}

/// The scratch that graflow_tree_from_rows needs for `count` rows.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_tree_from_rows_scratch_bytes(count: usize) -> usize {
    Rows::scratch_bytes(count)
}

/// Makes a tree of any shape. It copies the rows and borrows only `memory`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tree_from_rows(
    memory: *mut c_void,
    memory_bytes: usize,
    rows: *const graflow_tree_rows,
    scratch: *mut c_void,
    scratch_bytes: usize,
    tree: *mut *mut graflow_tree,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (rows, scratch) =
                (args.table(rows)?, args.bytes_mut("scratch", scratch, scratch_bytes)?);
            args.new_tree((memory, memory_bytes), rows.tree_bytes(), None, tree, |memory| {
                rows.build(memory, scratch)
            })
        })
    }
}

/// The memory that graflow_tree_build needs.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_tree_build_bytes(items: usize, width: usize) -> usize {
    Items::tree_bytes(items, width).saturating_add(GRAFLOW_TREE_BYTES)
}

/// The scratch that graflow_tree_build needs.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_tree_build_scratch_bytes(items: usize, width: usize) -> usize {
    Items::scratch_bytes(items, width)
}

/// Builds a balanced binary tree over `items` items, each with an id and `width` floats.
///
/// With `categories`, one for each item, items are grouped by those and `width` may be 0. With NULL
/// they are clustered by 2-means from `seed`. The tree borrows only `memory`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tree_build(
    memory: *mut c_void,
    memory_bytes: usize,
    ids: *const u64,
    items: usize,
    embeddings: *const f32,
    width: usize,
    categories: *const i64,
    seed: u64,
    pool: *const graflow_pool,
    scratch: *mut c_void,
    scratch_bytes: usize,
    tree: *mut *mut graflow_tree,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let categories = args.optional("categories", categories, items)?;
            let grouping = categories.map_or(Grouping::Clusters { seed }, Grouping::Categories);
            let embeddings = args.rows("embeddings", embeddings, items, width)?;
            let cpu = args.cpu(pool)?;
            let given = Items { ids: args.slice("ids", ids, items)?, embeddings, width };
            let scratch = args.bytes_mut("scratch", scratch, scratch_bytes)?;
            args.new_tree(
                (memory, memory_bytes),
                Items::tree_bytes(items, width),
                None,
                tree,
                |memory| given.build(cpu, grouping, memory, scratch),
            )
        })
    }
}

/// The scratch that graflow_tree_replace_embeddings needs for a table of `rows` rows.
#[unsafe(no_mangle)]
pub extern "C" fn graflow_tree_replace_embeddings_bytes(rows: usize) -> usize {
    Tree::gather_embeddings_bytes(rows)
}

/// Gives every node, inner nodes too, the embedding that a table has for its id.
///
/// The table has `rows` ids, and `width` floats of `values` for each. The new embeddings go into
/// `storage`, which has room for `capacity` floats, needs `width` for each node, and is borrowed by
/// the tree from then on. It cannot be the storage in use. After an error the tree is as it was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tree_replace_embeddings(
    tree: *mut graflow_tree,
    ids: *const u64,
    rows: usize,
    values: *const f32,
    width: usize,
    storage: *mut f32,
    capacity: usize,
    scratch: *mut c_void,
    scratch_bytes: usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let handle = args.handle_mut("tree", tree)?;
            let old = handle.tree;
            let ids = args.slice("ids", ids, rows)?;
            let values = args.rows("values", values, rows, width)?;
            let needed = old.nodes().saturating_mul(width);
            let storage = args.slice_mut("storage", storage, capacity)?.get_mut(..needed);
            let storage = storage.ok_or(Error::capacity("storage", needed, capacity))?;
            let scratch = args.bytes_mut("scratch", scratch, scratch_bytes)?;
            old.gather_embeddings(ids, values, width, storage, scratch)?;
            handle.tree = old.with_embeddings(storage, width)?;
            Ok::<_, Error>(())
        })
    }
}

/// Writes the tree's image at the front of `memory`, and gives its size: the `image_bytes` of
/// graflow_tree_describe.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tree_write_image(
    tree: *const graflow_tree,
    memory: *mut c_void,
    memory_bytes: usize,
    written: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (tree, written) = (args.tree(tree)?, args.out("written", written)?);
            let (memory, bytes) =
                (args.bytes_mut("memory", memory, memory_bytes)?, tree.image_bytes());
            let mut image =
                memory.get_mut(..bytes).ok_or(Error::memory("memory", bytes, memory_bytes))?;
            tree.write_image(&mut image).map(|()| _ = written.write(bytes))
        })
    }
}
