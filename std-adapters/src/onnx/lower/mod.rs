//! The lowering of each family of operators.

mod arithmetic;
pub mod einsum;
pub mod elementwise;
pub mod image;
pub mod index;
pub mod linear;
mod messages;
pub mod moves;
pub mod norm;
pub mod reduce;
pub mod shapes;
pub mod window;

pub(super) use messages::{Messages, Scatter};

use super::node::{Node, count, ensure, missing, position, positions};
use super::refuse;
use super::sizes::Size;
use super::term::{Lowering, ONE, Order, Origin, PLAIN, Term, ints, order};
use crate::{Error, Result};
use graflow_core::memory::{DType, Shape};
use graflow_core::model::Axis;
use graflow_core::ops::{dense, logic, segment};
use graflow_core::program::{Attr, Operator, Value};

/// The length of an axis that `what` needs to be a constant.
fn fixed(axis: Axis, what: &str) -> Result<usize> {
    axis.as_fixed().ok_or_else(|| {
        refuse(format_args!("{what} on an axis that varies (fix its dim with --fix DIM=N)"))
    })
}

/// `shape` with `axes` in place of those in `range`.
fn spliced(shape: &[Axis], range: std::ops::Range<usize>, axes: &[Axis]) -> Vec<Axis> {
    [&shape[..range.start], axes, &shape[range.end..]].concat()
}

/// The order with axis 1, the channels, last.
fn channels_last(x: Term) -> Result<Order> {
    ensure(x.rank() >= 3, "the input needs a batch, channels and a spatial axis")?;
    Ok(order([0].into_iter().chain(2..x.rank()).chain([1])))
}
