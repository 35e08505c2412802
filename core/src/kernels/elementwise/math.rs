//! Elementary functions with no branches, calls or tables.
//!
//! A loop over them vectorises inside [`Cpu::vectorize`](crate::Cpu::vectorize). They use no fused
//! multiply-add, so every target gives the same bits. The relative error is below 4e-7.
//!
//! ```
//! use graflow_core::{Cpu, kernels::elementwise::math};
//!
//! let mut values = [0.0, f32::NEG_INFINITY];
//! Cpu::detect().vectorize(#[inline(always)] || values.iter_mut().for_each(|v| *v = math::exp(*v)));
//! assert_eq!(values, [1.0, 0.0]);
//! ```

use core::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LOG2_E};

/// ln 2 in two parts. The first is short, so its product with an exponent is exact.
const LN_2_HIGH: f32 = 2839.0 / 4096.0;
const LN_2_LOW: f32 = (core::f64::consts::LN_2 - 2839.0 / 4096.0) as f32;

/// Adding this leaves the nearest integer in the low bits.
const ROUNDER: f32 = (3 << 22) as f32;

/// `x` held between the bounds. NaN stays NaN, and `high` wins if they cross.
#[inline(always)]
pub fn clip(x: f32, low: f32, high: f32) -> f32 {
    let x = if x < low { low } else { x };
    if x > high { high } else { x }
}

/// The greater value, or NaN if either is.
#[inline(always)]
pub fn max(a: f32, b: f32) -> f32 {
    or_nan(if a > b { a } else { b }, a)
}

/// The lesser value, or NaN if either is.
#[inline(always)]
pub fn min(a: f32, b: f32) -> f32 {
    or_nan(if a < b { a } else { b }, a)
}

/// `value`, or NaN if `other` is. Choosing `other` itself would turn a loop that works in place
/// into masked stores, which are slow on AMD processors.
#[inline(always)]
fn or_nan(value: f32, other: f32) -> f32 {
    f32::from_bits(value.to_bits() | u32::from(other.is_nan()).wrapping_neg())
}

/// The polynomial with these coefficients, lowest power first.
#[inline(always)]
fn polynomial<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    // Pairs of terms halve the chain of operations that wait for each other.
    let (pairs, odd) = coefficients.as_chunks();
    let mut terms = pairs.iter().map(|[a, b]| a + b * x).chain(odd.iter().copied()).rev();
    let last = terms.next().unwrap_or(0.0);
    terms.fold(last, |sum, term| sum * (x * x) + term)
}

/// `n` and `q` such that `exp(x) = 2^n * (1 + q)`.
#[cfg_attr(target_os = "none", inline(never))]
#[cfg_attr(not(target_os = "none"), inline(always))]
fn split_exp(x: f32) -> (i32, f32) {
    let shifted = x * LOG2_E + ROUNDER;
    let n = shifted - ROUNDER;
    let r = x - n * LN_2_HIGH - n * LN_2_LOW;
    let series = [1.0 / 2.0, 1.0 / 6.0, 1.0 / 24.0, 1.0 / 120.0, 1.0 / 720.0, 1.0 / 5040.0];
    (shifted.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32, r + r * r * polynomial(r, series))
}

#[inline(always)]
fn two_to(n: i32) -> f32 {
    f32::from_bits((n.wrapping_add(127) as u32) << 23)
}

/// e to the power `x`.
#[cfg_attr(target_os = "none", inline(never))]
#[cfg_attr(not(target_os = "none"), inline(always))]
pub fn exp(x: f32) -> f32 {
    let (n, q) = split_exp(clip(x, -105.0, 89.0));
    // Two factors reach both infinity and the subnormals.
    (1.0 + q) * two_to(n >> 1) * two_to(n.wrapping_sub(n >> 1))
}

/// `exp(x) - 1` for `x` up to 88, accurate near 0.
#[inline(always)]
pub(super) fn exp_m1(x: f32) -> f32 {
    let (n, q) = split_exp(clip(x, -30.0, 88.0));
    two_to(n) * q + (two_to(n) - 1.0)
}

/// The logistic function.
#[cfg_attr(target_os = "none", inline(never))]
#[cfg_attr(not(target_os = "none"), inline(always))]
pub fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + exp(-x))
}

/// The hyperbolic tangent.
#[inline(always)]
pub fn tanh(x: f32) -> f32 {
    let grown = exp_m1(2.0 * x.abs());
    (grown / (grown + 2.0)).copysign(x)
}

/// `ln(1 + u)` for `u` from -0.5 to 1, by the series of `2 atanh(u / (2 + u))`.
#[inline(always)]
fn ln_1p(u: f32) -> f32 {
    let s = u / (2.0 + u);
    let series = [2.0 / 3.0, 2.0 / 5.0, 2.0 / 7.0, 2.0 / 9.0, 2.0 / 11.0, 2.0 / 13.0];
    u - s * (u - s * s * polynomial(s * s, series))
}

/// The natural logarithm.
#[inline(always)]
pub fn ln(x: f32) -> f32 {
    let (normal, shift) = if x < f32::MIN_POSITIVE { (x * two_to(24), 24) } else { (x, 0) };
    // The mantissa is taken between the square roots of 1/2 and 2.
    let n = normal.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i32 >> 23;
    let mantissa = f32::from_bits(normal.to_bits().wrapping_sub((n as u32) << 23));
    let n = (n - shift) as f32;
    let finite = n * LN_2_HIGH + (n * LN_2_LOW + ln_1p(mantissa - 1.0));
    let special = if x < 0.0 { f32::NAN } else { x };
    let special = if x == 0.0 { f32::NEG_INFINITY } else { special };
    if (x > 0.0) & (x < f32::INFINITY) { finite } else { special }
}

/// `ln(1 + exp(x))`, without overflow.
#[inline(always)]
pub fn softplus(x: f32) -> f32 {
    clip(x, 0.0, f32::INFINITY) + ln_1p(exp(-x.abs()))
}

/// `1 - erf(z)` for `z` from 0 on.
#[inline(always)]
fn erfc(z: f32) -> f32 {
    // A least-squares fit to the relative error of `erfc(z) exp(z²) / t` for `z` up to 10.
    const FIT: [f32; 10] = [
        0.421_612_74,
        0.643_721_4,
        0.726_262_9,
        0.548_013_03,
        0.181_494_12,
        -0.107_748_39,
        -0.122_787_86,
        0.026_446_452,
        0.063_621_61,
        -0.027_433_455,
    ];
    let t = 2.5 / (2.5 + z);
    exp(-z * z) * t * polynomial(t - 0.5, FIT)
}

/// The error function.
#[inline(always)]
pub fn erf(x: f32) -> f32 {
    let series =
        [1.0, -1.0 / 3.0, 1.0 / 10.0, -1.0 / 42.0, 1.0 / 216.0, -1.0 / 1320.0, 1.0 / 9360.0];
    let near = FRAC_2_SQRT_PI * x * polynomial(x * x, series);
    let far = (1.0 - erfc(x.abs())).copysign(x);
    if x.abs() < 0.65 { near } else { far }
}

/// The share of a standard normal distribution that lies below `x`.
#[inline(always)]
pub(super) fn normal_below(x: f32) -> f32 {
    let tail = 0.5 * erfc(x.abs() * FRAC_1_SQRT_2);
    if x < 0.0 { tail } else { 1.0 - tail }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(name: &str, ours: fn(f32) -> f32, exact: fn(f64) -> f64) {
        let special = [0.0, -0.0, 1.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN, f32::MAX];
        for x in (0..=u32::MAX).step_by(9973).map(f32::from_bits).chain(special) {
            let (ours, exact) = (ours(x), exact(x.into()));
            let close = (f64::from(ours) - exact).abs() <= 4e-7 * exact.abs() + 1e-38;
            let same = ours == exact as f32 || (ours.is_nan() && exact.is_nan());
            assert!(
                same || (close && exact.is_finite()),
                "{name}({x:e}) = {ours:e}, not {exact:e}"
            );
        }
    }

    #[test]
    fn every_function_is_accurate_over_all_floats() {
        check("exp", exp, f64::exp);
        check("ln", ln, f64::ln);
        check("tanh", tanh, f64::tanh);
        check("erf", erf, libm::erf);
        check("sigmoid", sigmoid, |x| 1.0 / (1.0 + (-x).exp()));
        check("softplus", softplus, |x| if x > 40.0 { x } else { x.exp().ln_1p() });
    }
}
