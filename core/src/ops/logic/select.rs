//! Choosing each element from one of two tensors.

use super::{output_broadcast, spread};
use crate::error::{Error, Result};
use crate::kernels::strided::Walk;
use crate::memory::{Access, DType};
use crate::model::Step;
use crate::program::{Infer, Operator, Port};

kernel! {
    /// numpy's `where`: `a` where `condition` holds and `b` elsewhere. All three broadcast.
    Select = "select", |step| forward(step)
}

impl Operator for Select {
    signature!([Port::data("condition"), Port::data("a"), Port::data("b")], ["y"], []);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let dtype = node.input(1)?.dtype;
        node.shape(0, DType::Bool)?;
        node.shape(2, dtype)?;
        output_broadcast(node, dtype)
    }
}

fn forward(step: &mut Step<'_>) -> Result {
    let walk = Walk::new([&spread(step, 0)?, &spread(step, 1)?, &spread(step, 2)?])?;
    let inputs = [step.input::<u8>(0)?, step.tensor(1)?.bytes(), step.tensor(2)?.bytes()];
    let select = match step.output_dtype(0)?.size() {
        1 => select::<1>,
        2 => select::<2>,
        4 => select::<4>,
        _ => select::<8>,
    };
    select(walk, inputs, step.output_bytes(0)?)
}

fn select<const SIZE: usize>(walk: Walk<3>, [holds, a, b]: [&[u8]; 3], out: &mut [u8]) -> Result {
    let (a, b) = (a.as_chunks::<SIZE>().0, b.as_chunks::<SIZE>().0);
    let (mut out, (len, [step, a_step, b_step])) = (out.as_chunks_mut::<SIZE>().0, walk.run());
    for [at, i, j] in walk {
        let run = out.split_off_mut(..len).ok_or(Error::internal("run"))?;
        for (k, out) in run.iter_mut().enumerate() {
            let (a, b) = (a.at(i + k * a_step)?, b.at(j + k * b_step)?);
            // A mask is often as good as random, which a branch would not survive.
            *out = *core::hint::select_unpredictable(*holds.at(at + k * step)? != 0, a, b);
        }
    }
    Ok(())
}
