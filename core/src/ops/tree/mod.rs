//! The tree operators, and a model as the scorer of a search.
//!
//! An operator takes its tree as a constant: the bytes of a tree image, as a `u8` vector.

mod scorer;
mod search;
mod trace;

pub use scorer::ModelScorer;
pub use search::TreeBeamSearch;
pub use trace::TreeTraceBack;

use crate::error::{Error, Place, Result};
use crate::memory::DType;
use crate::model::Step;
use crate::program::{Infer, Port};
use crate::tree::Tree;

operators!($ tree_operators in tree {
    "tree_trace_back" => TreeTraceBack,
    "tree_beam_search" => TreeBeamSearch,
});

/// The second port of each operator.
const TREE: Port = Port::parameter("tree");

/// The tree of a call, checked in full.
fn checked_tree<'n>(node: &'n Infer<'_, '_>) -> Result<Tree<'n>> {
    let [_] = node.typed(1, DType::U8)?;
    let image = node.constant(1).ok_or(Error::invalid("must be a constant"));
    image.and_then(|image| Tree::load(image.bytes())).map_err(|error| error.at(Place::Input(1)))
}

/// The tree of a step. The compiler checked it, and the model's checksum covers it.
fn tree<'s>(step: &Step<'s>) -> Result<Tree<'s>> {
    Tree::reopen(step.input(1)?)
}
