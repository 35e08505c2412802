//! Small operators on vectors, one for each thing that the compiler treats specially.

use graflow_core::memory::{DType, copy};
use graflow_core::model::{Kernel, Step};
use graflow_core::program::{
    Attribute, Backward, Call, Infer, Operator, Port, Program, Signature, Value,
};
use graflow_core::{Result, error::ensure_len};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Toy {
    /// `x * by`, in place. It absorbs another.
    Scale,
    /// `a + b`, in place on either.
    Plus,
    /// The same bytes.
    View,
    /// `x` reversed and `-x`, through scratch.
    Fork,
    /// The positive values, under a dim of its own.
    Positive,
    /// `a` followed by `b`.
    Join,
    /// Half the sum of the squares.
    Energy,
}

use Toy::*;

pub const KERNELS: &[&dyn Kernel] = &[&Scale, &Plus, &Fork, &Positive, &Join, &Energy];

impl Operator for Toy {
    fn signature(&self) -> Signature<'_> {
        const INPUTS: &[Port] = &[Port::data("a"), Port::data("b")];
        const BY: &[Attribute] = &[Attribute::float("by", 2.0)];
        Signature {
            inputs: &INPUTS[..if matches!(self, Plus | Join) { 2 } else { 1 }],
            outputs: &["y", "z"],
            attributes: if *self == Scale { BY } else { &[] },
        }
    }

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let [mut length] = node.typed(0, DType::F32)?;
        match self {
            Scale => node.in_place(0),
            Plus => (0..2).for_each(|port| node.in_place(port)),
            View => node.view(0),
            Fork => {
                node.scratch(4 * node.capacity(length))?;
                node.output(DType::F32, &[length])?;
            }
            Positive => length = node.new_dim("kept", node.capacity(length))?,
            Join => {
                let [other] = node.typed(1, DType::F32)?;
                length = node.dims().sum(length, other)?;
            }
            Energy => length = 1.into(),
        }
        node.output(DType::F32, &[length])
    }

    fn gradient<'a>(
        &self,
        program: &mut Program<'a>,
        backward: &Backward<'a>,
        _: usize,
    ) -> Result<Value> {
        match self {
            Scale => {
                program.emit(&Scale, &[backward.gradient(0)?], &[("by", backward.call.get("by")?)])
            }
            Plus | View => backward.gradient(0),
            // Right only as the loss itself, whose own gradient is 1.
            Energy => backward.call.input(0),
            _ => Err(graflow_core::Error::invalid("has no gradient")),
        }
    }

    fn absorb<'a>(
        &self,
        _: &mut Program<'a>,
        call: &mut Call<'a>,
        next: &Call<'a>,
        _: usize,
    ) -> Result<bool> {
        let both = *self == Scale && next.is(&Scale);
        if both {
            call.set("by", (call.attributes().float(0)? * next.attributes().float(0)?).into())?;
        }
        Ok(both)
    }
}

impl Kernel for Toy {
    fn name(&self) -> &str {
        ["scale", "plus", "view", "fork", "positive", "join", "energy"][*self as usize]
    }

    fn forward(&self, step: &mut Step<'_>) -> Result {
        let mut old = None;
        if step.is_in_place(0) || step.is_in_place(1) {
            old = Some(step.output::<f32>(0)?);
        }
        let read = |port| Ok(step.source(port)?.or(old.as_deref()).unwrap().to_vec());
        let inputs = (0..step.input_count()).map(read).collect::<Result<Vec<_>>>()?;
        ensure_len("inputs", self.signature().inputs.len(), inputs.len())?;
        let by = if *self == Scale { step.attributes().float(0)? } else { 0.0 };
        let results = self.naive(&inputs, by);
        match self {
            Fork => step.scratch()?.fill(0xAB),
            Positive => step.set_dim(0, results[0].len())?,
            _ => {}
        }
        for (port, result) in results.iter().enumerate() {
            copy(old.take().map_or_else(|| step.output(port), Ok)?, result)?;
        }
        Ok(())
    }
}

impl Toy {
    pub fn naive(self, inputs: &[Vec<f32>], by: f32) -> Vec<Vec<f32>> {
        let a = inputs[0].iter().copied();
        match self {
            Scale => vec![a.map(|a| a * by).collect()],
            Plus => vec![a.zip(&inputs[1]).map(|(a, b)| a + b).collect()],
            View => vec![a.collect()],
            Fork => vec![a.clone().rev().collect(), a.map(|a| -a).collect()],
            Positive => vec![a.filter(|&a| a > 0.0).collect()],
            Join => vec![inputs.concat()],
            Energy => vec![vec![a.map(|a| a * a / 2.0).sum()]],
        }
    }
}
