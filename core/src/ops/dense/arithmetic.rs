//! Arithmetic on two tensors, which broadcast as in numpy. Integers wrap around.

use super::axes::broadcast_axes;
use super::{Neg, Reciprocal, Rsqrt, Sqrt, sum_to};
use crate::error::{Error, Place, Result, ensure};
use crate::kernels::elementwise::{Operand, combine, math};
use crate::memory::{DType, Shape, cast, cast_mut};
use crate::model::Step;
use crate::program::{Attribute, Backward, Call, Infer, Operator, Outputs, Port, Program, Value};

const PORTS: [Port; 2] = [Port::data("a"), Port::data("b")];

/// What an operator does to the bits of two `u32` and of two `i32`, if it takes integers.
type Integers = Option<[fn(u32, u32) -> u32; 2]>;

macro_rules! arithmetic {
    ($($(#[$doc:meta])* $type:ident = $name:literal, $floats:expr, $integers:expr, $swaps:literal,
        |$program:ident, $partial:ident| $gradient:expr;)*) => {$(
        kernel!($(#[$doc])* $type = $name, |step| match step.output_dtype(0)? {
            DType::F32 => forward(step, $floats),
            dtype => forward_integers(step, dtype, $integers),
        });

        impl Operator for $type {
            signature!(PORTS, ["y"], []);

            fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
                infer(node, $integers, $swaps)
            }

            fn expand<'a>(&self, program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
                if call.is(&Pow) { plain_power(program, call) } else { Ok(None) }
            }

            fn gradient<'a>(&self, $program: &mut Program<'a>, backward: &Backward<'a>, port: usize) -> Result<Value> {
                let $partial = Partial::new(backward, port)?;
                let spread = $gradient?;
                sum_to($program, spread, &$program.ty($partial.own)?.shape)
            }
        }
    )*};
}

arithmetic! {
    /// `a + b`.
    Add = "add", |a: f32, b| a + b, Some([u32::wrapping_add; 2]), true,
        |program, p| Ok::<_, Error>(p.gradient);
    /// `a - b`.
    Sub = "sub", |a: f32, b| a - b, Some([u32::wrapping_sub; 2]), false,
        |program, p| if p.port == 0 { Ok(p.gradient) } else { program.emit(&Neg, &[p.gradient], &[]) };
    /// `a * b`.
    Mul = "mul", |a: f32, b| a * b, Some([u32::wrapping_mul; 2]), true,
        |program, p| program.emit(&Mul, &[p.gradient, p.other], &[]);
    /// `a / b`.
    Div = "div", |a: f32, b| a / b, None, false,
        |program, p| match p.port {
            0 => program.emit(&Div, &[p.gradient, p.other], &[]),
            _ => p.times(program, "divisor"),
        };
    /// `a` to the power `b`.
    Pow = "pow", #[allow(clippy::redundant_closure)] #[inline(always)] |a, b| math::pow(a, b), None, false,
        |program, p| p.times(program, if p.port == 0 { "base" } else { "exponent" });
    /// The lesser of `a` and `b`.
    Minimum = "minimum", math::min, Some([u32::min, |a, b| (a as i32).min(b as i32) as u32]), true,
        |program, p| p.times(program, "less");
    /// The greater of `a` and `b`.
    Maximum = "maximum", math::max, Some([u32::max, |a, b| (a as i32).max(b as i32) as u32]), true,
        |program, p| p.times(program, "greater");
}

/// The common constant powers, in the cheap forms that torch uses for them.
fn plain_power<'a>(program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
    let (x, ty) = (call.input(0)?, program.ty(call.input(0)?)?);
    let exponent = program.constant_tensor(call.input(1)?);
    let exponent = exponent.filter(|b| b.len() == 1 && b.shape().len() <= ty.shape.len());
    let exponent = exponent.and_then(|b| b.values::<f32>().ok()?.get(0));
    let y = match exponent.filter(|_| ty.dtype == DType::F32) {
        Some(1.0) => x,
        Some(2.0) => program.emit(&Mul, &[x, x], &[])?,
        Some(3.0) => {
            let square = program.emit(&Mul, &[x, x], &[])?;
            program.emit(&Mul, &[square, x], &[])?
        }
        Some(0.5) => program.emit(&Sqrt, &[x], &[])?,
        Some(-0.5) => program.emit(&Rsqrt, &[x], &[])?,
        Some(-1.0) => program.emit(&Reciprocal, &[x], &[])?,
        _ => return Ok(None),
    };
    Ok(Some(y.into()))
}

/// If the operator `swaps`, its operands commute and either can be overwritten.
fn infer(node: &mut Infer<'_, '_>, integers: Integers, swaps: bool) -> Result {
    let a = node.input(0)?;
    let allowed = match integers {
        Some(_) => ensure(
            matches!(a.dtype, DType::F32 | DType::I32 | DType::U32),
            "must be f32, i32 or u32",
        ),
        None => ensure(a.dtype == DType::F32, "must be f32"),
    };
    allowed.map_err(|error| error.at(Place::Input(0)))?;
    let shape = broadcast_axes(node, &a.shape, &node.shape(1, a.dtype)?)?;
    node.in_place(0);
    if swaps {
        node.in_place(1);
    }
    node.output(a.dtype, &shape)
}

#[inline(always)]
fn forward<T: bytemuck::Pod>(step: &mut Step<'_>, f: impl Fn(T, T) -> T + Copy) -> Result {
    let cpu = step.cpu();
    with_operands(step, &|a, b, shape, out| combine(cpu, a, b, shape, out, f))
}

type Combine<'f, T> =
    &'f dyn Fn(Option<Operand<'_, T>>, Operand<'_, T>, &Shape, &mut [T]) -> Result;

/// Hands `combine` the operands, with none for the one that the output already holds.
#[inline(never)]
fn with_operands<T: bytemuck::Pod>(step: &mut Step<'_>, combine: Combine<'_, T>) -> Result {
    let b = step.tensor(usize::from(!step.is_in_place(1)))?;
    let b = Operand { values: cast("an input", b.bytes())?, shape: b.shape() };
    let (shape, out) = (step.output_shape(0)?, cast_mut("an output", step.output_bytes(0)?)?);
    if step.is_in_place(0) || step.is_in_place(1) {
        return combine(None, b, &shape, out);
    }
    let a = step.tensor(0)?;
    combine(
        Some(Operand { values: cast("an input", a.bytes())?, shape: a.shape() }),
        b,
        &shape,
        out,
    )
}

#[inline(never)]
fn forward_integers(step: &mut Step<'_>, dtype: DType, integers: Integers) -> Result {
    let [unsigned, signed] = integers.ok_or(Error::unsupported("dtype"))?;
    forward(step, if dtype == DType::I32 { signed } else { unsigned })
}

/// A call seen from the input whose gradient is wanted.
struct Partial {
    port: usize,
    own: Value,
    other: Value,
    gradient: Value,
}

impl Partial {
    fn new(backward: &Backward<'_>, port: usize) -> Result<Self> {
        let (own, other) = (backward.call.input(port)?, backward.call.input(port ^ 1)?);
        Ok(Self { port, own, other, gradient: backward.gradient(0)? })
    }

    fn times(&self, program: &mut Program<'_>, role: &str) -> Result<Value> {
        let slope = slope(program, role, self.own, self.other)?;
        program.emit(&Mul, &[slope, self.gradient], &[])
    }
}

const ROLES: &[&str] = &["divisor", "base", "exponent", "less", "greater", "equal"];
/// The derivative by `a` for each role. As in torch, a tie is shared and `0^0` is flat.
const SLOPES: &[fn(f32, f32) -> f32] = &[
    |a, b| -(b / a) / a,
    |a, b| if b == 0.0 { 0.0 } else { b * math::pow(a, b - 1.0) },
    |a, b| if b == 0.0 && a >= 0.0 { 0.0 } else { math::pow(b, a) * math::ln(b) },
    |a, b| if a == b { 0.5 } else { f32::from(a < b) },
    |a, b| if a == b { 0.5 } else { f32::from(a > b) },
    |a, b| f32::from(a == b),
];

pub(super) fn slope(program: &mut Program<'_>, role: &str, a: Value, b: Value) -> Result<Value> {
    program.emit(&ArithmeticSlope, &[a, b], &[("role", role.into())])
}

kernel! {
    /// The derivative of an operation by its operand `a`, which has the given role.
    ArithmeticSlope = "arithmetic_slope", |step| {
        let slope = step.attributes().choice(0, SLOPES)?;
        forward(step, slope)
    }
}

impl Operator for ArithmeticSlope {
    signature!(PORTS, ["y"], [Attribute::choice("role", ROLES)]);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        infer(node, None, false)
    }
}
