//! Comparing, choosing and indexing, and the arithmetic that the dense operators leave out.

mod compare;
mod integer;
mod locate;
mod nonzero;
mod scatter;
mod select;
mod sequence;
mod trigonometry;

pub use compare::Compare;
pub use integer::Integer;
pub use locate::Locate;
pub use nonzero::Nonzero;
pub use scatter::Scatter;
pub use select::Select;
pub use sequence::{Lengths, Range};
pub use trigonometry::Trigonometry;

operators!($ logic_operators in logic {
    "compare" => Compare,
    "select" => Select,
    "integer" => Integer,
    "trigonometry" => Trigonometry,
    "nonzero" => Nonzero,
    "range" => Range,
    "lengths" => Lengths,
    "locate" => Locate,
    "scatter" => Scatter,
});

use super::dense::broadcast_axes;
use crate::error::{Error, Result};
use crate::kernels::strided::{View, Walk};
use crate::memory::{Access, DType, Element, Shape};
use crate::model::Step;
use crate::program::{Infer, Port};

const PAIR: [Port; 2] = [Port::data("a"), Port::data("b")];

/// Declares an output to which all inputs broadcast.
fn output_broadcast(node: &mut Infer<'_, '_>, dtype: DType) -> Result {
    let mut shape = Shape::default();
    for port in 0..node.input_count() {
        shape = broadcast_axes(node, &shape, &node.input(port)?.shape)?;
    }
    node.output(dtype, &shape)
}

/// An input broadcast to the output's shape.
#[inline(never)]
fn spread(step: &Step<'_>, port: usize) -> Result<View> {
    View::dense(step.input_shape(port)?)?.expand(step.output_shape(0)?)
}

/// Fills the output with `f` of the two inputs, which broadcast and may have any address.
#[inline(always)]
fn pairwise<T: Element, U: Element>(step: &mut Step<'_>, f: impl Fn(T, T) -> U) -> Result {
    let walk = Walk::new([&spread(step, 0)?, &spread(step, 1)?])?;
    let (a, b) = (T::chunks(step.tensor(0)?.bytes()), T::chunks(step.tensor(1)?.bytes()));
    let (mut out, (len, steps)) = (step.output::<U>(0)?, walk.run());
    let f = |a: &T::Bytes, b: &T::Bytes| f(T::from_le(*a), T::from_le(*b));
    step.cpu().vectorize(
        #[inline(always)]
        || {
            for [i, j] in walk {
                let run = out.split_off_mut(..len).ok_or(Error::internal("run"))?.iter_mut();
                let (a, b) = (a.at(i..)?, b.at(j..)?);
                match (steps, b) {
                    ([1, 1], _) => run.zip(a.iter().zip(b)).for_each(|(y, (a, b))| *y = f(a, b)),
                    ([1, 0], [b, ..]) => run.zip(a).for_each(|(y, a)| *y = f(a, b)),
                    ([a_step, b_step], _) => {
                        for (k, y) in run.enumerate() {
                            *y = f(a.at(k * a_step)?, b.at(k * b_step)?);
                        }
                    }
                }
            }
            Ok(())
        },
    )
}
