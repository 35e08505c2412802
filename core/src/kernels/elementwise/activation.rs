//! The functions that follow a layer, and their slopes.

use super::math::{clip, exp, exp_m1, normal_below, sigmoid, softplus, tanh};
use crate::cpu::{Cpu, SMALL};
use core::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

/// The square root of 2 / pi.
const ROOT_2_BY_PI: f32 = FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
/// The weight of the cube in the tanh form of GELU.
const CUBIC: f32 = 0.044_715;

/// An activation, defined as in torch.
///
/// ```
/// use graflow_core::{Cpu, kernels::elementwise::Activation};
///
/// let mut values = [-2.0, 3.0];
/// Activation::LeakyRelu(0.5).apply(Cpu::detect(), &mut values);
/// assert_eq!(values, [-1.0, 3.0]);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Activation {
    /// `x`.
    #[default]
    Identity,
    /// `max(x, 0)`.
    Relu,
    /// `x`, times this slope if it is negative.
    LeakyRelu(f32),
    /// `x`, or this factor times `exp(x) - 1` if it is negative.
    Elu(f32),
    /// `x` held between a low and a high bound.
    Clip(f32, f32),
    /// `1 / (1 + exp(-x))`.
    Sigmoid,
    /// The hyperbolic tangent.
    Tanh,
    /// `x` times the normal distribution function of `x`.
    Gelu,
    /// GELU in its tanh approximation.
    GeluTanh,
    /// `x * sigmoid(x)`.
    Silu,
    /// `ln(1 + exp(x))`.
    Softplus,
    /// `slope * x + offset`, held between 0 and 1. Torch uses 1/6 and 1/2.
    HardSigmoid(f32, f32),
    /// `x * clip(x / 6 + 1 / 2, 0, 1)`.
    HardSwish,
}

/// Expands to a `match` that hands each activation's formula in `$x` to `$with!`.
macro_rules! formulas {
    ($activation:expr, $x:ident, $with:ident) => {
        match $activation {
            Activation::Identity => $with!($x),
            Activation::Relu => $with!(if $x < 0.0 { 0.0 } else { $x }),
            Activation::LeakyRelu(slope) => $with!(if $x < 0.0 { slope * $x } else { $x }),
            Activation::Elu(factor) => $with!({
                let below = factor * exp_m1($x);
                if $x < 0.0 { below } else { $x }
            }),
            Activation::Clip(low, high) => $with!(clip($x, low, high)),
            Activation::Sigmoid => $with!(sigmoid($x)),
            Activation::Tanh => $with!(tanh($x)),
            Activation::Gelu => $with!($x * normal_below($x)),
            Activation::GeluTanh => $with!($x * gelu_gate($x)),
            Activation::Silu => $with!($x * sigmoid($x)),
            Activation::Softplus => $with!(softplus($x)),
            Activation::HardSigmoid(slope, offset) => $with!(clip(slope * $x + offset, 0.0, 1.0)),
            Activation::HardSwish => $with!($x * clip($x * (1.0 / 6.0) + 0.5, 0.0, 1.0)),
        }
    };
}

impl Activation {
    /// The activation of one value.
    #[inline(never)]
    pub fn of(self, x: f32) -> f32 {
        macro_rules! value {
            ($formula:expr) => {
                $formula + 0.0
            };
        }
        formulas!(self, x, value)
    }

    /// Replaces every value by its activation.
    #[inline(never)]
    pub fn apply(self, cpu: Cpu<'_>, values: &mut [f32]) {
        match self {
            Self::Identity => {}
            // Comparing the bits is quicker there, and those of a NaN are above all of these.
            Self::Relu if SMALL => {
                let order = |x: f32| x.to_bits().cast_signed();
                let clamp = |values: &mut [f32]| {
                    let negative = |x: &&mut f32| order(**x) <= order(f32::NEG_INFINITY);
                    values.iter_mut().filter(negative).for_each(|x| *x = 0.0);
                };
                let (runs, rest) = values.as_chunks_mut::<4>();
                runs.iter_mut().for_each(|run| clamp(run));
                clamp(rest);
            }
            _ if SMALL => values.iter_mut().for_each(|x| *x = self.of(*x)),
            _ => cpu.vectorize(
                #[inline(always)]
                || {
                    let mut x;
                    macro_rules! each {
                        ($formula:expr) => {
                            for value in values {
                                x = *value;
                                // Adding 0 keeps the optimiser from storing only the values that change,
                                // which is slow on AMD processors.
                                *value = $formula + 0.0;
                            }
                        };
                    }
                    formulas!(self, x, each)
                },
            ),
        }
    }

    /// The derivative at `x`. At a corner it is the one that torch uses.
    pub fn slope(self, x: f32) -> f32 {
        let step = |inside: bool, slope: f32| if inside { slope } else { 0.0 };
        match self {
            Self::Identity => 1.0,
            Self::Relu => step(x > 0.0, 1.0),
            Self::LeakyRelu(_) | Self::Elu(_) if x > 0.0 => 1.0,
            Self::LeakyRelu(slope) => slope,
            Self::Elu(factor) => factor * exp(x),
            Self::Clip(low, high) => step(low <= x && x <= high, 1.0),
            Self::Sigmoid => self.of(x) * self.of(-x),
            Self::Tanh => 4.0 * Self::Sigmoid.slope(2.0 * x),
            Self::Gelu => normal_below(x) + x * exp(-0.5 * x * x) * (0.5 * ROOT_2_BY_PI),
            Self::GeluTanh => {
                let (gate, rise) = (gelu_gate(x), 2.0 * ROOT_2_BY_PI * (1.0 + 3.0 * CUBIC * x * x));
                gate + x * gate * (1.0 - gate) * rise
            }
            Self::Silu => Self::Sigmoid.of(x) * (1.0 + x * Self::Sigmoid.of(-x)),
            Self::Softplus => Self::Sigmoid.of(x),
            Self::HardSigmoid(slope, _) => step(0.0 < self.of(x) && self.of(x) < 1.0, slope),
            Self::HardSwish if x >= 3.0 => 1.0,
            Self::HardSwish => step(x > -3.0, x / 3.0 + 0.5),
        }
    }
}

/// `(1 + tanh(u)) / 2`, written as the sigmoid of `2 u`.
#[inline(always)]
fn gelu_gate(x: f32) -> f32 {
    sigmoid(2.0 * ROOT_2_BY_PI * (x + CUBIC * x * x * x))
}

#[cfg(test)]
mod tests {
    use super::{Activation::*, *};

    type Exact = fn(f64) -> f64;

    const EXACT: [(Activation, Exact); 13] = [
        (Identity, |x| x),
        (Relu, |x| x.max(0.0)),
        (LeakyRelu(0.25), |x| x.max(x / 4.0)),
        (Elu(1.5), |x| if x > 0.0 { x } else { 1.5 * x.exp_m1() }),
        (Clip(-1.0, 6.0), |x| x.clamp(-1.0, 6.0)),
        (Sigmoid, |x| 1.0 / (1.0 + (-x).exp())),
        (Tanh, f64::tanh),
        (Gelu, |x| x * (1.0 + libm::erf(x / 2f64.sqrt())) / 2.0),
        (GeluTanh, |x| x * (1.0 + (0.797_884_560_8 * (x + 0.044_715 * x.powi(3))).tanh()) / 2.0),
        (Silu, |x| x / (1.0 + (-x).exp())),
        (Softplus, |x| x.exp().ln_1p()),
        (HardSigmoid(0.25, 0.5), |x| (x / 4.0 + 0.5).clamp(0.0, 1.0)),
        (HardSwish, |x| x * (x + 3.0).clamp(0.0, 6.0) / 6.0),
    ];

    #[test]
    fn values_and_slopes_follow_the_definitions() {
        let inputs: Vec<f32> = (-400..400).map(|i| i as f32 * 0.05 + 0.013).collect();
        for (activation, exact) in EXACT {
            for &x in &inputs {
                let wide = f64::from(x);
                let slope = (exact(wide + 1e-6) - exact(wide - 1e-6)) / 2e-6;
                let error = (f64::from(activation.of(x)) - exact(wide)).abs();
                assert!(error < 3e-7 * (1.0 + exact(wide).abs()), "{activation:?} of {x}");
                assert!(
                    (f64::from(activation.slope(x)) - slope).abs() < 1e-5,
                    "{activation:?} {x}"
                );
            }
            for cpu in Cpu::levels() {
                let mut values = [&[f32::NAN], &inputs[..]].concat();
                activation.apply(cpu, &mut values);
                assert!(values[0].is_nan(), "{activation:?}");
                assert!(inputs.iter().map(|&x| activation.of(x)).eq(values.drain(1..)));
            }
        }
    }
}
