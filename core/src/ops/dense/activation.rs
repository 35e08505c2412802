//! Activations, as steps of their own or fused into the layer before.

use super::axes::X;
use super::fusion::Fusion;
use crate::Cpu;
use crate::error::{Result, ensure_len};
use crate::kernels::elementwise::Activation;
use crate::memory::{Access, DType, copy};
use crate::model::{Attributes, Step};
use crate::program::{Attr, Attribute, Backward, Call, Infer, Operator, Port, Program, Value};

/// Values that are copied and then changed while they are in the cache.
const BLOCK: usize = 2048;

macro_rules! activations {
    ($($(#[$doc:meta])* $type:ident $(($($setting:ident = $default:expr),*))? = $name:literal;)*) => {
        /// The choices of a fused activation.
        pub(super) const NAMES: &[&str] = &["identity", $($name),*];

        /// The activation at `choice` in [`NAMES`], with its settings.
        #[inline(always)]
        pub(super) fn chosen(choice: u32, settings: [f32; 2]) -> Option<Activation> {
            let mut number = 0;
            $(
                number += 1;
                if choice == number {
                    $(let [$($setting,)* ..] = settings;)?
                    return Some(Activation::$type $(($($setting),*))?);
                }
            )*
            (choice == 0).then_some(Activation::Identity)
        }

        $(
            kernel!($(#[$doc])* $type = $name, |step| {
                $(let [$($setting,)* ..] = settings(step.attributes());)?
                let activation = Activation::$type $(($($setting),*))?;
                map(step, &|cpu, values| activation.apply(cpu, values))
            });

            impl Operator for $type {
                signature!(X, ["y"], [$($(Attribute::float(stringify!($setting), $default)),*)?]);

                fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
                    infer_map(node)
                }

                fn gradient<'a>(&self, program: &mut Program<'a>, backward: &Backward<'a>, _: usize) -> Result<Value> {
                    gradient(program, backward)
                }
            }
        )*
    };
}

activations! {
    /// `max(x, 0)`.
    Relu = "relu";
    /// `x`, times `slope` where it is negative.
    LeakyRelu(slope = 0.01) = "leaky_relu";
    /// `x`, or `alpha * (exp(x) - 1)` where it is negative.
    Elu(alpha = 1.0) = "elu";
    /// `x` held between `min` and `max`.
    Clip(min = f32::NEG_INFINITY, max = f32::INFINITY) = "clip";
    /// `1 / (1 + exp(-x))`.
    Sigmoid = "sigmoid";
    /// The hyperbolic tangent.
    Tanh = "tanh";
    /// `x` times the normal distribution function of `x`.
    Gelu = "gelu";
    /// GELU in its tanh approximation.
    GeluTanh = "gelu_tanh";
    /// `x * sigmoid(x)`.
    Silu = "silu";
    /// `ln(1 + exp(x))`.
    Softplus = "softplus";
    /// `alpha * x + beta`, held between 0 and 1.
    HardSigmoid(alpha = 1.0 / 6.0, beta = 0.5) = "hard_sigmoid";
    /// `x * hard_sigmoid(x)`.
    HardSwish = "hard_swish";
}

/// An activation's attributes, with 0 for those that it lacks.
fn settings(attributes: Attributes<'_>) -> [f32; 2] {
    [0, 1].map(|index| attributes.float(index).unwrap_or(0.0))
}

/// The values of [`Fusion::ATTRIBUTES`] that stand for `call`, if it is an activation.
pub(super) fn as_fused(call: &Call<'_>) -> Option<[(&'static str, Attr<'static>); 3]> {
    let name = NAMES.iter().skip(1).find(|&&name| name == call.operator().name())?;
    let [alpha, beta] = settings(call.attributes());
    Some([("activation", Attr::Text(name)), ("alpha", alpha.into()), ("beta", beta.into())])
}

fn gradient<'a>(program: &mut Program<'a>, backward: &Backward<'a>) -> Result<Value> {
    let call = &backward.call;
    // ReLU's result has the same slope as its input, which then need not be kept.
    let x = if call.is(&Relu) { backward.output(0)? } else { call.input(0)? };
    let attributes = as_fused(call).ok_or(crate::Error::internal("activation"))?;
    program.emit(&ActivationGradient, &[x, backward.gradient(0)?], &attributes)
}

/// Declares a float output like the input, which it may overwrite.
pub(super) fn infer_map(node: &mut Infer<'_, '_>) -> Result {
    node.in_place(0);
    node.output(DType::F32, &node.shape(0, DType::F32)?)
}

/// Fills the output by letting `apply` change a copy of the input.
#[inline(never)]
pub(super) fn map(step: &mut Step<'_>, apply: &(dyn Fn(Cpu<'_>, &mut [f32]) + Sync)) -> Result {
    let (cpu, x, y) = (step.cpu(), step.source::<f32>(0)?, step.output::<f32>(0)?);
    ensure_len("elements", y.len(), x.map_or(y.len(), <[f32]>::len))?;
    let cost = y.len().saturating_mul(4);
    cpu.split_rows(y, 1, cost, |first, y| {
        let Some(x) = x else {
            apply(cpu.serial(), y);
            return Ok(());
        };
        for (block, y) in y.chunks_mut(BLOCK).enumerate() {
            copy(y, x.at(first + block * BLOCK..)?.at(..y.len())?)?;
            apply(cpu.serial(), y);
        }
        Ok(())
    })
}

/// The ports of an operator that multiplies a gradient by the slope at `x`.
pub(super) const SLOPE_PORTS: [Port; 2] = [Port::data("x"), Port::data("gradient")];

pub(super) fn infer_times_slope(node: &mut Infer<'_, '_>) -> Result {
    node.shape(1, DType::F32)?;
    node.in_place(1);
    node.output(DType::F32, &node.shape(0, DType::F32)?)
}

pub(super) fn times_slope(step: &mut Step<'_>, slope: impl Fn(f32) -> f32) -> Result {
    let (x, out) = (step.input::<f32>(0)?, step.overwritten(1)?);
    ensure_len("elements", out.len(), x.len())?;
    out.iter_mut().zip(x).for_each(|(out, &x)| *out *= slope(x));
    Ok(())
}

kernel! {
    /// The gradient at an activation's input.
    ActivationGradient = "activation_gradient", |step| {
        match Fusion::activation(step.attributes(), 0)? {
            Activation::Relu => times_slope(step, |x| f32::from(x > 0.0)),
            activation => times_slope(step, |x| activation.slope(x)),
        }
    }
}

impl Operator for ActivationGradient {
    signature!(SLOPE_PORTS, ["y"], Fusion::ATTRIBUTES);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        infer_times_slope(node)
    }
}
