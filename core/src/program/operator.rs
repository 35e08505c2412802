//! The compile-time half of an operator.

use super::{Backward, Call, Infer, Outputs, Program, Signature, Value};
use crate::error::{Error, Result};
use crate::model::Kernel;

/// One definition of an operator, for the builder, the compiler and, as a [`Kernel`], the executor.
///
/// An ordinary operator implements [`infer`](Self::infer) and [`Kernel::forward`]. A layer made of
/// other operators implements [`expand`](Self::expand) instead. The rest is optional.
///
/// On bare metal, emitting a call stops `expand`, `gradient`, `absorb` or `prepare` with an error,
/// and it is run again once that call is added. So these pass errors on, depend only on their
/// arguments, and declare no input, output or dim. [`Program::replay_hooks`] does so on a host.
///
/// ```
/// use graflow_core::memory::DType;
/// use graflow_core::model::{Kernel, Step};
/// use graflow_core::program::{Attribute, Infer, Operator, Port, Signature};
/// use graflow_core::Result;
///
/// /// Keeps the values above a threshold.
/// struct Above;
///
/// impl Operator for Above {
///     fn signature(&self) -> Signature<'_> {
///         const {
///             Signature {
///                 inputs: &[Port::data("x")],
///                 outputs: &["y"],
///                 attributes: &[Attribute::float("threshold", 0.0)],
///             }
///         }
///     }
///
///     fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
///         let [count] = node.typed(0, DType::F32)?;
///         let kept = node.new_dim("kept", node.capacity(count))?;
///         node.output(DType::F32, &[kept])
///     }
/// }
///
/// impl Kernel for Above {
///     fn name(&self) -> &str {
///         "above"
///     }
///
///     fn forward(&self, step: &mut Step<'_>) -> Result {
///         let threshold = step.attributes().float(0)?;
///         let kept = step.input::<f32>(0)?.iter().filter(|&&x| x > threshold);
///         step.set_dim(0, kept.clone().count())?;
///         step.output::<f32>(0)?.iter_mut().zip(kept).for_each(|(y, &x)| *y = x);
///         Ok(())
///     }
/// }
/// ```
pub trait Operator: Kernel {
    /// Its ports and attributes.
    fn signature(&self) -> Signature<'_>;

    /// Checks a call's input types and attributes, and declares its outputs, dims and scratch.
    fn infer(&self, _node: &mut Infer<'_, '_>) -> Result {
        Err(Error::invalid("this operator neither infers its outputs nor expands into others"))
    }

    /// Emits other operators in place of a call, and returns the results, or `None` to keep it.
    fn expand<'a>(&self, _program: &mut Program<'a>, _call: &Call<'a>) -> Result<Option<Outputs>> {
        Ok(None)
    }

    /// Emits the gradient of one input, given those of the outputs. It has the type of that input,
    /// or is [`Value::NONE`] where the outputs do not vary with the input.
    fn gradient<'a>(
        &self,
        _program: &mut Program<'a>,
        _backward: &Backward<'a>,
        _port: usize,
    ) -> Result<Value> {
        Err(Error::invalid("has no gradient"))
    }

    /// Changes `call` so that it also does the work of `next`, which alone reads its one output,
    /// at `port`. Returns whether it did. The new inputs must be constants or already exist.
    fn absorb<'a>(
        &self,
        _program: &mut Program<'a>,
        _call: &mut Call<'a>,
        _next: &Call<'a>,
        _port: usize,
    ) -> Result<bool> {
        Ok(false)
    }

    /// Changes `call` into a faster one with the same outputs, after all fusing: the place to pack
    /// weights. Returns whether it did. The new inputs must be constants or already exist.
    fn prepare<'a>(&self, _program: &mut Program<'a>, _call: &mut Call<'a>) -> Result<bool> {
        Ok(false)
    }

    /// Whether equal inputs always give equal outputs, so that calls may be shared or computed
    /// while compiling.
    fn is_pure(&self) -> bool {
        true
    }
}
