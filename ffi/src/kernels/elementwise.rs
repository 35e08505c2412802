//! Activations, functions and arithmetic, one element at a time.

use crate::args::Args;
use crate::cpu::graflow_pool;
use crate::status::{graflow_error, graflow_status, report};
use crate::tensor::graflow_tensor;
use crate::values::choice;
use graflow_core::Result;
use graflow_core::error::ensure_len;
use graflow_core::kernels::elementwise::{Activation, Function, Operand, combine, math};
use graflow_core::kernels::strided::broadcast;

/// One of the `GRAFLOW_ACTIVATION_*` codes. Each is defined as in torch.
pub type graflow_activation_kind = u32;
/// x.
pub const GRAFLOW_ACTIVATION_NONE: graflow_activation_kind = 0;
/// max(x, 0).
pub const GRAFLOW_ACTIVATION_RELU: graflow_activation_kind = 1;
/// x, times `alpha` if it is negative.
pub const GRAFLOW_ACTIVATION_LEAKY_RELU: graflow_activation_kind = 2;
/// x, or `alpha` times exp(x) - 1 if it is negative.
pub const GRAFLOW_ACTIVATION_ELU: graflow_activation_kind = 3;
/// x, held between `alpha` and `beta`.
pub const GRAFLOW_ACTIVATION_CLIP: graflow_activation_kind = 4;
/// 1 / (1 + exp(-x)).
pub const GRAFLOW_ACTIVATION_SIGMOID: graflow_activation_kind = 5;
/// The hyperbolic tangent.
pub const GRAFLOW_ACTIVATION_TANH: graflow_activation_kind = 6;
/// x times the normal distribution function of x.
pub const GRAFLOW_ACTIVATION_GELU: graflow_activation_kind = 7;
/// GELU in its tanh approximation.
pub const GRAFLOW_ACTIVATION_GELU_TANH: graflow_activation_kind = 8;
/// x times its sigmoid.
pub const GRAFLOW_ACTIVATION_SILU: graflow_activation_kind = 9;
/// ln(1 + exp(x)).
pub const GRAFLOW_ACTIVATION_SOFTPLUS: graflow_activation_kind = 10;
/// `alpha` times x plus `beta`, held between 0 and 1. Torch uses 1/6 and 1/2.
pub const GRAFLOW_ACTIVATION_HARD_SIGMOID: graflow_activation_kind = 11;
/// x times x / 6 + 1/2, the latter held between 0 and 1.
pub const GRAFLOW_ACTIVATION_HARD_SWISH: graflow_activation_kind = 12;

/// The function that follows a layer. All zeros is none.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct graflow_activation {
    /// Which one.
    pub kind: graflow_activation_kind,
    /// Its first setting, if it has one.
    pub alpha: f32,
    /// Its second.
    pub beta: f32,
}

impl graflow_activation {
    #[inline(never)]
    pub(crate) fn get(self) -> Result<Activation> {
        use Activation::*;
        let Self { kind, alpha, beta } = self;
        let all = [
            Identity,
            Relu,
            LeakyRelu(alpha),
            Elu(alpha),
            Clip(alpha, beta),
            Sigmoid,
            Tanh,
            Gelu,
            GeluTanh,
            Silu,
            Softplus,
            HardSigmoid(alpha, beta),
            HardSwish,
        ];
        choice("activation", kind, &all)
    }
}

/// Replaces each of `count` values by its activation or, with `slope`, by the derivative there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_floats_activate(
    values: *mut f32,
    count: usize,
    activation: graflow_activation,
    slope: bool,
    pool: *const graflow_pool,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let args = &mut Args::default();
            let (values, cpu) = (args.slice_mut("values", values, count)?, args.cpu(pool)?);
            match (activation.get()?, slope) {
                (activation, true) => values.iter_mut().for_each(|x| *x = activation.slope(*x)),
                (activation, false) => activation.apply(cpu, values),
            }
            Ok(())
        })
    }
}

/// One of the `GRAFLOW_FUNCTION_*` codes. Each is defined as in torch.
pub type graflow_function = u32;
/// -x.
pub const GRAFLOW_FUNCTION_NEG: graflow_function = 0;
/// The magnitude.
pub const GRAFLOW_FUNCTION_ABS: graflow_function = 1;
/// -1, 0 or 1.
pub const GRAFLOW_FUNCTION_SIGN: graflow_function = 2;
/// The square root.
pub const GRAFLOW_FUNCTION_SQRT: graflow_function = 3;
/// 1 / sqrt(x).
pub const GRAFLOW_FUNCTION_RSQRT: graflow_function = 4;
/// 1 / x.
pub const GRAFLOW_FUNCTION_RECIPROCAL: graflow_function = 5;
/// e to the power x.
pub const GRAFLOW_FUNCTION_EXP: graflow_function = 6;
/// The natural logarithm.
pub const GRAFLOW_FUNCTION_LOG: graflow_function = 7;
/// The error function.
pub const GRAFLOW_FUNCTION_ERF: graflow_function = 8;
/// The next whole number down.
pub const GRAFLOW_FUNCTION_FLOOR: graflow_function = 9;
/// The next whole number up.
pub const GRAFLOW_FUNCTION_CEIL: graflow_function = 10;
/// The nearest whole number, and the even one at a tie.
pub const GRAFLOW_FUNCTION_ROUND: graflow_function = 11;

/// Replaces each of `count` values by a function of it or, with `slope`, by the derivative there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_floats_map(
    values: *mut f32,
    count: usize,
    function: graflow_function,
    slope: bool,
    pool: *const graflow_pool,
    error: *mut graflow_error,
) -> graflow_status {
    use Function::*;
    let all = &[Neg, Abs, Sign, Sqrt, Rsqrt, Reciprocal, Exp, Log, Erf, Floor, Ceil, Round];
    unsafe {
        report(error, || -> Result {
            let args = &mut Args::default();
            let (values, cpu) = (args.slice_mut("values", values, count)?, args.cpu(pool)?);
            match (choice("function", function, all)?, slope) {
                (function, true) => values.iter_mut().for_each(|x| *x = function.slope(*x)),
                (function, false) => function.apply(cpu, values),
            }
            Ok(())
        })
    }
}

/// One of the `GRAFLOW_ARITHMETIC_*` codes. A NaN on either side gives NaN.
pub type graflow_arithmetic = u32;
/// a + b.
pub const GRAFLOW_ARITHMETIC_ADD: graflow_arithmetic = 0;
/// a - b.
pub const GRAFLOW_ARITHMETIC_SUB: graflow_arithmetic = 1;
/// a times b.
pub const GRAFLOW_ARITHMETIC_MUL: graflow_arithmetic = 2;
/// a divided by b.
pub const GRAFLOW_ARITHMETIC_DIV: graflow_arithmetic = 3;
/// The greater.
pub const GRAFLOW_ARITHMETIC_MAX: graflow_arithmetic = 4;
/// The lesser.
pub const GRAFLOW_ARITHMETIC_MIN: graflow_arithmetic = 5;

/// Combines two tensors of floats, which broadcast as in numpy, into the `count` values of `out`.
/// `out` may be the data of `a`, if that has all `count` values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_floats_combine(
    a: *const graflow_tensor,
    b: *const graflow_tensor,
    how: graflow_arithmetic,
    pool: *const graflow_pool,
    out: *mut f32,
    count: usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let args = &mut Args::default();
            let (a, b) = (args.get("a", a)?, args.get("b", b)?);
            let (a_shape, b_shape) = (&a.float_shape()?, &b.float_shape()?);
            let (shape, cpu) = (&broadcast(a_shape, b_shape)?, args.cpu(pool)?);
            ensure_len("count", shape.elements()?, count)?;
            let in_place = a.data == out.cast_const().cast() && a_shape.elements()? == count;
            let mut operand = |what, tensor: &graflow_tensor, shape| {
                args.floats(what, tensor).map(|values| Operand { values, shape })
            };
            let a = (!in_place).then(|| operand("a", a, a_shape)).transpose()?;
            let (b, out) = (operand("b", b, b_shape)?, args.slice_mut("out", out, count)?);
            match choice("how", how, &[0, 1, 2, 3, 4, 5])? {
                GRAFLOW_ARITHMETIC_ADD => combine(cpu, a, b, shape, out, |a, b| a + b),
                GRAFLOW_ARITHMETIC_SUB => combine(cpu, a, b, shape, out, |a, b| a - b),
                GRAFLOW_ARITHMETIC_MUL => combine(cpu, a, b, shape, out, |a, b| a * b),
                GRAFLOW_ARITHMETIC_DIV => combine(cpu, a, b, shape, out, |a, b| a / b),
                GRAFLOW_ARITHMETIC_MAX => combine(cpu, a, b, shape, out, math::max),
                _ => combine(cpu, a, b, shape, out, math::min),
            }
        })
    }
}
