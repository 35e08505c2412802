//! Functions of one value that are not activations, and their slopes.

use super::math::{erf, exp, ln, round};
use crate::cpu::Cpu;
use core::f32::consts::FRAC_2_SQRT_PI;
use pulp::{Simd, WithSimd};

/// A function of one value, defined as in torch.
///
/// ```
/// use graflow_core::{Cpu, kernels::elementwise::Function};
///
/// let mut values = [4.0, 0.0];
/// Function::Rsqrt.apply(Cpu::detect(), &mut values);
/// assert_eq!(values, [0.5, f32::INFINITY]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    /// `-x`.
    Neg,
    /// The magnitude.
    Abs,
    /// -1, 0 or 1.
    Sign,
    /// The square root.
    Sqrt,
    /// `1 / sqrt(x)`.
    Rsqrt,
    /// `1 / x`.
    Reciprocal,
    /// e to the power `x`.
    Exp,
    /// The natural logarithm.
    Log,
    /// The error function.
    Erf,
    /// The next whole number down.
    Floor,
    /// The next whole number up.
    Ceil,
    /// The nearest whole number, and the even one at a tie.
    Round,
}

impl Function {
    /// Replaces every value by the function of it.
    // Inlined so that a caller that names one function links only that one.
    #[inline(always)]
    pub fn apply(self, cpu: Cpu<'_>, values: &mut [f32]) {
        match self {
            Self::Neg => map(cpu, values, |x| -x),
            Self::Abs => map(cpu, values, f32::abs),
            Self::Sign => map(cpu, values, sign),
            Self::Sqrt => roots(cpu, values),
            Self::Rsqrt => {
                roots(cpu, values);
                map(cpu, values, f32::recip);
            }
            Self::Reciprocal => map(cpu, values, f32::recip),
            Self::Exp => exp_all(cpu, values),
            Self::Log => map(cpu, values, ln),
            Self::Erf => map(cpu, values, erf),
            Self::Floor => map(cpu, values, floor),
            Self::Ceil => map(cpu, values, ceil),
            Self::Round => map(cpu, values, round),
        }
    }

    /// The derivative at `x`.
    pub fn slope(self, x: f32) -> f32 {
        match self {
            Self::Neg => -1.0,
            Self::Abs => sign(x),
            Self::Sqrt => 0.5 / libm::sqrtf(x),
            Self::Rsqrt => -0.5 / (x * libm::sqrtf(x)),
            Self::Reciprocal => -1.0 / (x * x),
            Self::Exp => exp(x),
            Self::Log => 1.0 / x,
            Self::Erf => FRAC_2_SQRT_PI * exp(-x * x),
            Self::Sign | Self::Floor | Self::Ceil | Self::Round => 0.0,
        }
    }
}

/// The one copy of the loop that softmax shares.
#[inline(never)]
pub(crate) fn exp_all(cpu: Cpu<'_>, values: &mut [f32]) {
    map(cpu, values, exp);
}

#[inline(never)]
fn map(cpu: Cpu<'_>, values: &mut [f32], f: impl Fn(f32) -> f32) {
    cpu.vectorize(
        #[inline(always)]
        || {
            for value in values {
                *value = f(*value);
            }
        },
    );
}

#[inline(never)]
fn roots(cpu: Cpu<'_>, values: &mut [f32]) {
    struct Roots<'a>(&'a mut [f32]);

    impl WithSimd for Roots<'_> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let (vectors, rest) = S::as_mut_simd_f32s(self.0);
            for vector in vectors {
                *vector = simd.sqrt_f32s(*vector);
            }
            rest.iter_mut().for_each(|x| *x = libm::sqrtf(*x));
        }
    }

    cpu.dispatch(Roots(values));
}

#[inline(always)]
fn sign(x: f32) -> f32 {
    if x.abs() > 0.0 { 1f32.copysign(x) } else { x }
}

#[inline(always)]
fn floor(x: f32) -> f32 {
    if round(x) > x { round(x) - 1.0 } else { round(x) }
}

#[inline(always)]
fn ceil(x: f32) -> f32 {
    -floor(-x)
}

#[cfg(test)]
mod tests {
    use super::{Function::*, *};

    #[test]
    fn exact_functions_equal_those_of_std() {
        type Exact = fn(f32) -> f32;
        let cases: [(Function, Exact); 9] = [
            (Neg, |x| -x),
            (Abs, f32::abs),
            (Sign, |x| if x == 0.0 { x } else { x.signum() }),
            (Sqrt, f32::sqrt),
            (Rsqrt, |x| 1.0 / x.sqrt()),
            (Reciprocal, f32::recip),
            (Floor, f32::floor),
            (Ceil, f32::ceil),
            (Round, f32::round_ties_even),
        ];
        let special = [-0.0, 0.5, -0.5, 1.5, 2.5, 8_388_607.5, f32::INFINITY, f32::NEG_INFINITY];
        let all = (0..=u32::MAX).step_by(1_000_003).map(f32::from_bits);
        let inputs: Vec<f32> = all.chain(special).collect();
        for ((function, exact), cpu) in
            cases.iter().flat_map(|c| Cpu::levels().map(move |l| (c, l)))
        {
            let mut values = inputs.clone();
            function.apply(cpu, &mut values);
            for (&x, y) in inputs.iter().zip(values) {
                let same = y.to_bits() == exact(x).to_bits() || (y.is_nan() && exact(x).is_nan());
                assert!(same, "{function:?} of {x}");
            }
        }
    }
}
