//! The steps of [`deform`](crate::deform) as operators.
//!
//! Intrinsics are `f32 [4]`: fx, fy, cx, cy. A skin is three inputs: `points` `f32 [P, 3]`,
//! `anchors` `u32 [P, K]` and `weights` `f32 [P, K]`. Motions are `f32 [nodes, 12]`: a rotation row
//! by row, then a translation.

mod build;
mod fit;

pub use build::{DeformGraph, FlowMatches};
pub use fit::{DeformSolve, DeformWarp, SkinWeights};

use crate::error::{Error, Place, Result};
use crate::flow::Intrinsics;
use crate::memory::DType;
use crate::model::{Axis, Step};
use crate::program::Infer;

operators!($ deform_operators in deform {
    "deform_graph" => DeformGraph,
    "flow_matches" => FlowMatches,
    "skin_weights" => SkinWeights,
    "deform_solve" => DeformSolve,
    "deform_warp" => DeformWarp,
});

/// The rows of an input that must be a table of `width` columns.
fn rows(node: &Infer<'_, '_>, port: usize, dtype: DType, width: usize) -> Result<Axis> {
    let [rows, columns] = node.typed(port, dtype)?;
    let same = node.same("columns", width.into(), columns);
    same.map(|_| rows).map_err(|error| error.at(Place::Input(port)))
}

fn infer_camera(node: &Infer<'_, '_>, port: usize) -> Result {
    let [count] = node.typed(port, DType::F32)?;
    node.same("intrinsics", 4.into(), count).map(drop).map_err(|error| error.at(Place::Input(port)))
}

fn camera(step: &Step<'_>, port: usize) -> Result<Intrinsics> {
    let values = step.input::<f32>(port)?;
    let wrong = Error::mismatch("intrinsics", 4, values.len());
    values.try_into().map(Intrinsics::from_array).map_err(|_| wrong)
}

/// An input's rows.
fn table<'s, T: crate::memory::Element, const N: usize>(
    step: &Step<'s>,
    port: usize,
) -> Result<&'s [[T; N]]> {
    let [_, columns] = step.input_shape(port)?.fixed("axes")?;
    crate::error::ensure_len("columns", N, columns)?;
    Ok(step.input(port)?.as_chunks().0)
}
