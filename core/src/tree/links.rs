//! Puts a table of nodes into breadth-first order, checking that it is a tree.

use super::NONE;
use crate::error::{Error, Place, Result, ensure, ensure_len};
use crate::index::{Groups, RADIX_COUNTS, radix_sort, scatter_by};
use crate::layout;
use crate::memory::{Access, Padded};

/// How the rows of a table say where they belong.
#[derive(Clone, Copy, Debug)]
pub enum Links<'a> {
    /// The row of each row's parent, or [`NONE`] for the root. Siblings keep the order of the rows.
    Parents(&'a [u32]),
    /// Parents, and also each row's children in order. The two must agree.
    Both {
        /// As for [`Links::Parents`].
        parents: &'a [u32],
        /// The rows of each row's children.
        children: Groups<'a>,
    },
    /// Positions in a complete tree, as [`Tree::codes`](super::Tree::codes) explains.
    Codes {
        /// The children of each node of the complete tree.
        branch: u32,
        /// The code of each row.
        codes: &'a [u64],
        /// Whether each row is meant to be a leaf, which is checked. It may be empty.
        is_leaf: &'a [bool],
    },
}

layout! {
    /// The nodes in breadth-first order.
    pub(super) struct Order(nodes) {
        /// The row of each node.
        pub rows: [u32; nodes],
        /// The parent of each node.
        pub parents: [u32; nodes],
        pub spare: [u32; nodes],
        /// For grouping the rows by parent, or for sorting them by code.
        counts: [u32; 2 * nodes + RADIX_COUNTS],
    }
}

fn broken(rule: &'static str, row: u32) -> Error {
    Error::invalid(rule).at(Place::Row(row as usize))
}

impl Order<'_> {
    pub fn arrange(&mut self, links: Links<'_>) -> Result {
        match links {
            Links::Parents(parents) => {
                let (nodes, root) = (parents.len(), root(parents, self.rows.len())?);
                let starts = self.counts.at_mut(..nodes + 2)?;
                let keys = parents.iter().map(|&parent| parent.min(nodes as u32));
                scatter_by("parent", keys, starts, |row, slot| {
                    *self.spare.at_mut(slot)? = row as u32;
                    Ok(())
                })?;
                let children = Groups { starts, items: self.spare };
                descend(root, parents, children, self.rows, self.parents)
            }
            Links::Both { parents, children } => {
                let root = root(parents, self.rows.len())?;
                agree(parents, children, self.spare)?;
                descend(root, parents, children, self.rows, self.parents)
            }
            Links::Codes { branch, codes, is_leaf } => {
                self.by_code(branch.into(), codes)?;
                self.check_leaves(is_leaf)
            }
        }
    }

    fn by_code(&mut self, branch: u64, codes: &[u64]) -> Result {
        ensure_len("codes", self.rows.len(), codes.len())?;
        ensure(branch > 0, "the branching must be at least 1")?;
        self.sort(codes)?;
        let code = |&row: &u32| codes.get(row as usize).copied().unwrap_or(0);
        let first = self.rows.at(0)?;
        if code(first) != 0 {
            return Err(broken("its parent is missing", *first));
        }
        *self.parents.at_mut(0)? = NONE;
        // Parents' codes ascend with their children's, so one cursor finds them all.
        let mut at = 0;
        for ([before, row], parent) in self.rows.array_windows().zip(self.parents.at_mut(1..)?) {
            if code(before) == code(row) {
                return Err(broken("the code appears twice", *row));
            }
            let wanted = code(row).wrapping_sub(1).checked_div(branch).unwrap_or(0);
            while code(self.rows.at(at)?) < wanted {
                at += 1;
            }
            if code(self.rows.at(at)?) != wanted {
                return Err(broken("its parent is missing", *row));
            }
            *parent = at as u32;
        }
        Ok(())
    }

    /// Puts the rows in the order of their codes.
    fn sort(&mut self, codes: &[u64]) -> Result {
        // The codes of a balanced tree are dense, so each row can go straight to its place.
        let greatest = usize::try_from(codes.iter().copied().max().unwrap_or(0));
        if let Some(places) = greatest.ok().and_then(|last| self.counts.get_mut(..=last)) {
            places.fill(NONE);
            for (row, &code) in (0..u32::MAX).zip(codes) {
                *places.at_mut(code as usize)? = row;
            }
            let placed = places.iter().filter(|&&row| row != NONE);
            if self.rows.iter_mut().zip(placed).map(|(slot, &row)| *slot = row).count()
                == codes.len()
            {
                return Ok(());
            }
        }
        self.rows.iter_mut().zip(0..u32::MAX).for_each(|(slot, row)| *slot = row);
        let code = |&row: &u32| codes.get(row as usize).copied().unwrap_or(0);
        radix_sort(self.rows, self.spare, self.counts, code)
    }

    fn check_leaves(&self, is_leaf: &[bool]) -> Result {
        if is_leaf.is_empty() {
            return Ok(());
        }
        ensure_len("leaf flags", self.rows.len(), is_leaf.len())?;
        let mut parents = self.parents.iter().skip(1).peekable();
        for (node, &row) in self.rows.iter().enumerate() {
            let mut childless = true;
            while parents.next_if(|&&parent| parent as usize == node).is_some() {
                childless = false;
            }
            match (*is_leaf.at(row as usize)?, childless) {
                (true, false) => {
                    return Err(broken("it is marked as a leaf but has children", row));
                }
                (false, true) => return Err(broken("it has no children but is not a leaf", row)),
                _ => {}
            }
        }
        Ok(())
    }

    /// The numbers of leaves and of layers.
    pub fn leaves_and_layers(&self) -> (u32, u32) {
        let inner = self.parents.array_windows().filter(|[a, b]| a != b).count();
        let last = self.parents.len().saturating_sub(1);
        let up = |&node: &usize| self.parents.get(node).filter(|_| node > 0).map(|&up| up as usize);
        let layers = core::iter::successors(Some(last), up).count();
        ((self.parents.len() - inner) as u32, layers as u32)
    }
}

/// The one row without a parent.
fn root(parents: &[u32], nodes: usize) -> Result<u32> {
    ensure_len("parents", nodes, parents.len())?;
    let mut root = None;
    for (row, &parent) in parents.iter().enumerate() {
        if parent != NONE && parent as usize >= nodes {
            return Err(Error::out_of_range("parent", parent, nodes).at(Place::Row(row)));
        }
        if parent == NONE && root.replace(row as u32).is_some() {
            return Err(broken("a second root: an earlier row has no parent either", row as u32));
        }
    }
    root.ok_or_else(|| cycle_above(0, parents))
}

/// The error for a row whose parents never reach a root. It names a row on the cycle.
#[cold]
fn cycle_above(row: u32, parents: &[u32]) -> Error {
    let up = |row: u32, _| parents.get(row as usize).copied().unwrap_or(row);
    Error::cycle("parent").at(Place::Row(parents.iter().fold(row, up) as usize))
}

/// Fails unless every row but the root is listed once, by its own parent.
fn agree(parents: &[u32], children: Groups<'_>, listed: &mut [u32]) -> Result {
    ensure_len("lists of children", parents.len(), children.len())?;
    listed.fill(0);
    for row in 0..parents.len() as u32 {
        for &child in children.get(row as usize)? {
            let outside = Error::out_of_range("child", child, parents.len());
            if *parents.get(child as usize).ok_or(outside.at(Place::Row(row as usize)))? != row {
                return Err(broken("it lists a child whose parent is another row", row));
            }
            if core::mem::replace(listed.at_mut(child as usize)?, 1) == 1 {
                return Err(broken("it lists a child twice", row));
            }
        }
    }
    match parents.iter().zip(&*listed).position(|(&parent, &times)| parent != NONE && times == 0) {
        Some(row) => Err(broken("its parent does not list it as a child", row as u32)),
        None => Ok(()),
    }
}

/// Visits the rows breadth first, using `rows` as the queue.
fn descend(
    root: u32,
    row_parents: &[u32],
    children: Groups<'_>,
    rows: &mut [u32],
    parents: &mut [u32],
) -> Result {
    let (mut queue, mut reached) = (Padded::new("nodes", rows), Padded::new("nodes", parents));
    queue.push(root)?;
    reached.push(NONE)?;
    let mut node = 0;
    while let Some(&row) = queue.get(node) {
        for &child in children.get(row as usize)? {
            queue.push(child)?;
            reached.push(node as u32)?;
        }
        node += 1;
    }
    if node == row_parents.len() {
        return Ok(());
    }
    parents.fill(0);
    for &row in queue.iter() {
        *parents.at_mut(row as usize)? = 1;
    }
    Err(cycle_above(parents.iter().position(|&seen| seen == 0).unwrap_or(0) as u32, row_parents))
}
