//! Folding a bias, a scale and an activation into the layer before them.

use super::activation::{NAMES, as_fused, chosen};
use super::{Add, Div, Expand, Mul, Neg, Reshape, Sub, reshape};
use crate::error::{Error, Place, Result};
use crate::kernels::elementwise::Activation;
use crate::memory::{DType, Shape};
use crate::model::{Attributes, Axis};
use crate::program::{Attribute, Call, Program, Value};

/// Where a layer that computes `activation(x * weight + bias)` keeps its parts.
///
/// Such a layer lists [`ATTRIBUTES`](Self::ATTRIBUTES) in its signature, applies
/// [`activation`](Self::activation) in its kernel, and passes
/// [`Operator::absorb`](crate::program::Operator::absorb) on to [`absorb`](Self::absorb). A batch
/// norm and an activation after it then cost no step.
///
/// ```
/// use graflow_core::ops::dense::Fusion;
///
/// // A convolution with ports x, weight and bias, `[O, I, H, W]` weights and an NCHW output.
/// const FUSION: Fusion = Fusion { weight: 1, bias: 2, weight_axis: 0, output_axis: 1 };
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Fusion {
    /// The port of the weights.
    pub weight: usize,
    /// The optional port of the bias, which has one value for each output channel.
    pub bias: usize,
    /// The axis of the weights that runs over the output channels; negative counts from the back.
    pub weight_axis: i32,
    /// The axis of the output that does.
    pub output_axis: i32,
}

impl Fusion {
    /// The activation's name and its settings, in the order of its own operator's attributes.
    pub const ATTRIBUTES: [Attribute; 3] = [
        Attribute::choice("activation", NAMES),
        Attribute::float("alpha", 0.0),
        Attribute::float("beta", 0.0),
    ];

    /// Reads [`ATTRIBUTES`](Self::ATTRIBUTES), which start at position `first`.
    #[inline(never)]
    pub fn activation(attributes: Attributes<'_>, first: usize) -> Result<Activation> {
        let choice = attributes.int(first)?.cast_unsigned();
        let settings = [attributes.float(first + 1)?, attributes.float(first + 2)?];
        let unknown = Error::out_of_range("choice", choice, NAMES.len());
        chosen(choice, settings).ok_or(unknown.at(Place::Attribute(first)))
    }

    /// Makes `call` do the work of `next` too, if that is an activation, or adds, subtracts,
    /// multiplies or divides by one number for each channel.
    pub fn absorb<'a>(
        self,
        program: &mut Program<'a>,
        call: &mut Call<'a>,
        next: &Call<'a>,
        port: usize,
    ) -> Result<bool> {
        if call.get("activation")? != "identity".into() {
            return Ok(false);
        }
        if let Some(attributes) = as_fused(next) {
            attributes.into_iter().try_for_each(|(name, value)| call.set(name, value))?;
            return Ok(true);
        }
        let shifts = next.is(&Add) || (next.is(&Sub) && port == 0);
        let scales = next.is(&Mul) || (next.is(&Div) && port == 0);
        if !shifts && !scales {
            return Ok(false);
        }
        let (output, other) = (program.ty(next.input(port)?)?.shape, next.input(port ^ 1)?);
        let Some(channels) = self.channels(&output, &program.ty(other)?.shape)? else {
            return Ok(false);
        };
        let (weight, bias) = (call.input(self.weight)?, call.optional(self.bias));
        let is_vector = *program.ty(other)?.shape == [channels];
        if next.is(&Add) && bias.is_none() && is_vector {
            call.set_input(self.bias, other)?;
            return Ok(true);
        }
        let known = |value: Value| program.constant_tensor(value).is_some();
        // Zero times infinity must not appear where the separate steps would not have made it.
        let usable = |value: f32| value.is_finite() && (value.is_normal() || !next.is(&Div));
        let numbers = program.constant_tensor(other).and_then(|other| other.values().ok());
        if !numbers.is_some_and(|numbers| numbers.iter().all(usable))
            || !bias.is_none_or(known)
            || (scales && !known(weight))
        {
            return Ok(false);
        }

        let flat = program.emit(&Reshape, &[other], &[("shape", (-1).into())])?;
        let flat = program.emit(&Expand, &[flat], &[("shape", [channels][..].into())])?;
        if scales {
            let ty = program.ty(weight)?;
            let axis = ty.shape.position(self.weight_axis)?;
            if ty.dtype != DType::F32 || ty.shape.get(axis) != Some(&channels) {
                return Ok(false);
            }
            let lens =
                (axis..ty.shape.len()).map(|at| if at == axis { channels } else { 1.into() });
            let factors = reshape(program, flat, &Shape::collect(lens)?)?;
            call.set_input(self.weight, program.emit(next.operator(), &[weight, factors], &[])?)?;
        }
        let bias = match bias {
            Some(bias) => {
                let shape = program.ty(bias)?.shape;
                let flat = reshape(program, flat, &shape)?;
                program.emit(next.operator(), &[bias, flat], &[])?
            }
            None if scales => Value::NONE,
            None if next.is(&Sub) => program.emit(&Neg, &[flat], &[])?,
            None => flat,
        };
        call.set_input(self.bias, bias)?;
        Ok(true)
    }

    /// The output's channels, if they are a constant and `other` varies along nothing else.
    fn channels(self, output: &Shape<Axis>, other: &[Axis]) -> Result<Option<Axis>> {
        let axis = output.position(self.output_axis)?;
        let channels = output.get(axis).copied().filter(|channels| channels.as_fixed().is_some());
        let Some(first) = output.len().checked_sub(other.len()) else { return Ok(None) };
        let fits =
            |(at, &len): (usize, &Axis)| len == 1.into() || (at == axis && Some(len) == channels);
        Ok(channels.filter(|_| (first..).zip(other).all(fits)))
    }
}
