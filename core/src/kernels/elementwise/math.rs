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

use crate::cpu::SMALL;
use core::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LOG2_E};
use core::f64::consts as wide;
use core::ops::{Add, Mul};

/// ln 2 in two parts. The first is short, so its product with an exponent is exact.
const LN_2_HIGH: f32 = 2839.0 / 4096.0;
const LN_2_LOW: f32 = (wide::LN_2 - 2839.0 / 4096.0) as f32;

/// Adding this leaves the nearest integer in the low bits.
const ROUNDER: f32 = (3 << 22) as f32;

/// `x` held between the bounds. NaN stays NaN, and `high` wins if they cross.
#[cfg_attr(target_os = "none", inline(never))]
#[cfg_attr(not(target_os = "none"), inline(always))]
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

/// The nearest whole number, and the even one at a tie.
#[inline(always)]
pub(super) fn round(x: f32) -> f32 {
    // From here on every float is whole.
    const WHOLE: f32 = (1 << 23) as f32;
    if x.abs() < WHOLE { (x.abs() + WHOLE - WHOLE).copysign(x) } else { x }
}

/// The polynomial with these coefficients, lowest power first.
#[inline(always)]
fn polynomial<T, const N: usize>(x: T, coefficients: [T; N]) -> T
where
    T: Copy + Default + Add<Output = T> + Mul<Output = T>,
{
    // Pairs of terms halve the chain of operations that wait for each other.
    let (pairs, odd) = coefficients.as_chunks();
    let mut terms = pairs.iter().map(|&[a, b]| a + b * x).chain(odd.iter().copied()).rev();
    let last = terms.next().unwrap_or_default();
    terms.fold(last, |sum, term| sum * (x * x) + term)
}

/// `n + 254`, in the low bits, and `q` such that `exp(x) = 2^n * (1 + q)`.
#[cfg_attr(target_os = "none", inline(never))]
#[cfg_attr(not(target_os = "none"), inline(always))]
fn split_exp(x: f32) -> (u32, f32) {
    // A fit to the relative error of `q`.
    const FIT: [f32; 5] = [0.499_999_97, 0.166_665_43, 0.041_667_2, 0.008_366_538, 0.001_388_251_8];
    let shifted = x * LOG2_E + (ROUNDER + 254.0);
    let n = shifted - (ROUNDER + 254.0);
    let r = x - n * LN_2_HIGH - n * LN_2_LOW;
    (shifted.to_bits(), r + r * r * polynomial(r, FIT))
}

/// The power of two that has the low bits of `biased` as its exponent field.
#[inline(always)]
fn two_to(biased: u32) -> f32 {
    f32::from_bits(biased << 23)
}

/// e to the power `x`.
#[cfg_attr(target_os = "none", inline(never))]
#[cfg_attr(not(target_os = "none"), inline(always))]
pub fn exp(x: f32) -> f32 {
    let (n, q) = split_exp(clip(x, -105.0, 89.0));
    // Two factors reach both infinity and the subnormals.
    (1.0 + q) * two_to(n >> 1) * two_to(n - (n >> 1))
}

/// `exp(x) - 1` for `x` up to 88, accurate near 0.
#[inline(always)]
pub(super) fn exp_m1(x: f32) -> f32 {
    let (n, q) = split_exp(clip(x, -30.0, 88.0));
    let scale = two_to(n.wrapping_sub(127));
    scale * q + (scale - 1.0)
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
    // A fit to the relative error of `tanh(x) / x`, as a ratio in `x²`. It passes 1 before 10.
    const ABOVE: [f32; 5] = [1.0, 0.133_826_8, 3.497_449_2e-3, 2.063_568_2e-5, 1.338_409_3e-8];
    const BELOW: [f32; 5] = [1.0, 0.467_160_02, 2.588_432_8e-2, 3.288_503_5e-4, 7.790_169e-7];
    let x = clip(x, -10.0, 10.0);
    clip(x * polynomial(x * x, ABOVE) / polynomial(x * x, BELOW), -1.0, 1.0)
}

/// `ln(1 + u)` for `u` from -0.5 to 1, by the series of `2 atanh(u / (2 + u))`.
#[inline(always)]
fn ln_1p(u: f32) -> f32 {
    let s = u / (2.0 + u);
    let series = [2.0 / 3.0, 2.0 / 5.0, 2.0 / 7.0, 2.0 / 9.0, 2.0 / 11.0, 2.0 / 13.0];
    u - s * (u - s * s * polynomial(s * s, series))
}

/// `n` and `m` such that a positive `x` is `2^n * m`, with `m` between the roots of 1/2 and 2.
#[inline(always)]
fn split_ln(x: f32) -> (f32, f32) {
    let (normal, shift) = if x < f32::MIN_POSITIVE { (x * (1 << 24) as f32, 24) } else { (x, 0) };
    let n = normal.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i32 >> 23;
    ((n - shift) as f32, f32::from_bits(normal.to_bits().wrapping_sub((n as u32) << 23)))
}

/// The natural logarithm.
#[inline(always)]
pub fn ln(x: f32) -> f32 {
    let (n, mantissa) = split_ln(x);
    let finite = n * LN_2_HIGH + (n * LN_2_LOW + ln_1p(mantissa - 1.0));
    let special = if x < 0.0 { f32::NAN } else { x };
    let special = if x == 0.0 { f32::NEG_INFINITY } else { special };
    if (x > 0.0) & (x < f32::INFINITY) { finite } else { special }
}

/// `a` to the power `b`, with C's special cases. A microcontroller has no quick `f64` and calls
/// libm, whose last bit can differ.
#[inline(always)]
pub fn pow(a: f32, b: f32) -> f32 {
    if SMALL {
        return libm::powf(a, b);
    }
    // An error in the logarithm grows a hundredfold in the power, so both are taken in f64.
    const ROUNDER: f64 = (3u64 << 51) as f64 + 1023.0;
    let (size, finite) = (a.abs(), (a != 0.0) & (a.abs() < f32::INFINITY));
    let (n, mantissa) = split_ln(size);
    // Outside the finite numbers this is NaN or the infinity that their logarithm is.
    let n = if finite { n } else { (size - 1.0) * f32::INFINITY };
    let s = (f64::from(mantissa) - 1.0) / (f64::from(mantissa) + 1.0);
    let series = [1.0, 3.0, 5.0, 7.0, 9.0, 11.0].map(|odd| 2.0 * wide::LOG2_E / odd);
    let power = f64::from(b) * (f64::from(n) + s * polynomial(s * s, series));
    let power = if power < -200.0 { -200.0 } else { power };
    let power = if power > 200.0 { 200.0 } else { power };
    let shifted = power + ROUNDER;
    let series = [1.0, 1.0, 2.0, 6.0, 24.0, 120.0, 720.0, 5040.0, 40_320.0].map(f64::recip);
    let near_one = polynomial((power - (shifted - ROUNDER)) * wide::LN_2, series);
    let magnitude = (near_one * f64::from_bits(shifted.to_bits() << 52)) as f32;

    let magnitude = if (b == 0.0) | (size == 1.0) { 1.0 } else { magnitude };
    let whole = round(b) == b;
    let signed =
        if whole & (round(0.5 * b) != 0.5 * b) { magnitude.copysign(a) } else { magnitude };
    if finite & (a < 0.0) & !whole { f32::NAN } else { signed }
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
    fn powers_are_those_of_std() {
        let special =
            [0.0, 0.5, 1.0, 1.0001, 2.0, 3.0, 10.0, 1e-40, 8_388_609.0, f32::INFINITY, f32::NAN];
        let spread = (0..=u32::MAX).step_by(9_999_991).map(f32::from_bits);
        // C leaves the power of a signalling NaN open.
        let spread = spread.filter(|x| !x.is_nan());
        let near = (0..200).map(|i| i as f32 * 0.173);
        let all: Vec<f32> =
            special.into_iter().chain(near).flat_map(|x| [x, -x]).chain(spread).collect();
        for (&a, &b) in all.iter().flat_map(|a| all.iter().map(move |b| (a, b))) {
            let (ours, exact) = (pow(a, b), f64::from(a).powf(b.into()) as f32);
            let allowed = u32::from(exact.fract() != 0.0 || exact.abs() > 1e6);
            let same = ours.to_bits().abs_diff(exact.to_bits()) <= allowed;
            assert!(same || (ours.is_nan() && exact.is_nan()), "{a:e} ^ {b:e} = {ours:e}");
        }
    }

    #[test]
    fn every_function_is_accurate_over_all_floats() {
        check("exp", exp, f64::exp);
        check("ln", ln, f64::ln);
        check("tanh", tanh, f64::tanh);
        assert_eq!([-20.0, 9.5, f32::INFINITY].map(tanh), [-1.0, 1.0, 1.0]);
        check("erf", erf, libm::erf);
        check("sigmoid", sigmoid, |x| 1.0 / (1.0 + (-x).exp()));
        check("softplus", softplus, |x| if x > 40.0 { x } else { x.exp().ln_1p() });
    }
}
