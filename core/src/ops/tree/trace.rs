//! Paths to the root.

use super::{TREE, checked_tree, tree};
use crate::error::{Result, ensure_len};
use crate::memory::{Access, DType};
use crate::model::Step;
use crate::program::{Infer, Operator, Port};

kernel! {
    /// [`Tree::trace_back`](crate::tree::Tree::trace_back) for each of `ids` (`u64 [n]`).
    ///
    /// `ids` (`u64`) and `levels` (`u32`) are `[n, layers]`, leaf first. Both are 0 past the root, and
    /// throughout for an id that is no leaf's, so a level of 0 marks padding.
    TreeTraceBack = "tree_trace_back", |step| forward(step)
}

impl Operator for TreeTraceBack {
    signature!([Port::data("ids"), TREE], ["ids", "levels"], []);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let ([count], layers) = (node.typed(0, DType::U64)?, checked_tree(node)?.layers());
        node.output(DType::U64, &[count, layers.into()])?;
        node.output(DType::U32, &[count, layers.into()])
    }
}

fn forward(step: &mut Step<'_>) -> Result {
    let (leaves, tree) = (step.tensor(0)?.values::<u64>()?, tree(step)?);
    let (ids, levels) = (step.output::<u64>(0)?, step.output::<u32>(1)?);
    ensure_len("path entries", leaves.len().saturating_mul(tree.layers()), ids.len())?;
    ids.fill(0);
    levels.fill(0);
    for (at, leaf) in leaves.iter().enumerate() {
        let (ids, levels) = (ids.row_mut(at, tree.layers())?, levels.row_mut(at, tree.layers())?);
        let Ok(path) = tree.trace_back(leaf) else { continue };
        ids.iter_mut().zip(levels).zip(path).for_each(|((id, level), step)| (*id, *level) = step);
    }
    Ok(())
}
