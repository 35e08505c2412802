//! Gathering rows, and reducing them by segment or over the edges of a relation.
//!
//! A relation is three `u32` values, as in an [`Adjacency`](crate::hetero::Adjacency): `starts`,
//! `neighbours` and `edge_ids`. Equal calls are computed once, so layers on one graph share it.

mod aggregate;
mod gather;
mod ids;
mod relation;
mod softmax;

pub use aggregate::{Aggregate, AggregateGradient, ReadOut, SegmentReduce};
pub use gather::{Gather, ScatterAdd};
pub use ids::Ids;
pub use relation::{Count, Group, Relation, Runs};
pub use softmax::{EdgeSoftmax, EdgeSoftmaxGradient};

operators!($ segment_operators in segment {
    "ids" => Ids,
    "gather" => Gather,
    "scatter_add" => ScatterAdd,
    "count" => Count,
    "group" => Group,
    "runs" => Runs,
    "relation" => Relation,
    "aggregate" => Aggregate,
    "aggregate_gradient" => AggregateGradient,
    "segment_reduce" => SegmentReduce,
    "read_out" => ReadOut,
    "edge_softmax" => EdgeSoftmax,
    "edge_softmax_gradient" => EdgeSoftmaxGradient,
});

use crate::error::{Error, Result};
use crate::program::{Attribute, AttributeKind};

/// An attribute that holds one length or dim.
pub(super) const fn length_attribute(name: &'static str) -> Attribute {
    Attribute::required(name, AttributeKind::Axes)
}

/// The first axis, and the others.
pub(super) fn split_rows<T: Copy>(shape: &[T]) -> Result<(T, &[T])> {
    let (&rows, rest) =
        shape.split_first().ok_or(Error::invalid("a tensor of rows needs an axis"))?;
    Ok((rows, rest))
}

/// The product of some lengths, saturated.
pub(super) fn product(lengths: &[usize]) -> usize {
    lengths.iter().fold(1, |product, &length| product.saturating_mul(length))
}
