//! Functions of one value that are not activations.

use super::activation::{SLOPE_PORTS, infer_map, infer_times_slope, map, times_slope};
use super::axes::X;
use crate::error::Result;
use crate::kernels::elementwise::Function;
use crate::program::{Attribute, Backward, Infer, Operator, Program, Value};

macro_rules! functions {
    ($($(#[$doc:meta])* $type:ident = $name:literal;)*) => {
        const NAMES: &[&str] = &[$($name),*];
        const FUNCTIONS: &[Function] = &[$(Function::$type),*];

        $(
            kernel!($(#[$doc])* $type = $name, |step| {
                map(step, &|cpu, values| Function::$type.apply(cpu, values))
            });

            impl Operator for $type {
                signature!(X, ["y"], []);

                fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
                    infer_map(node)
                }

                fn gradient<'a>(&self, program: &mut Program<'a>, backward: &Backward<'a>, _: usize) -> Result<Value> {
                    gradient(program, backward, $name)
                }
            }
        )*
    };
}

functions! {
    /// `-x`.
    Neg = "neg";
    /// The magnitude.
    Abs = "abs";
    /// -1, 0 or 1.
    Sign = "sign";
    /// The square root.
    Sqrt = "sqrt";
    /// `1 / sqrt(x)`.
    Rsqrt = "rsqrt";
    /// `1 / x`.
    Reciprocal = "reciprocal";
    /// e to the power `x`.
    Exp = "exp";
    /// The natural logarithm.
    Log = "log";
    /// The error function.
    Erf = "erf";
    /// The next whole number down.
    Floor = "floor";
    /// The next whole number up.
    Ceil = "ceil";
    /// The nearest whole number, and the even one at a tie.
    Round = "round";
}

fn gradient<'a>(program: &mut Program<'a>, backward: &Backward<'a>, name: &str) -> Result<Value> {
    let inputs = [backward.call.input(0)?, backward.gradient(0)?];
    program.emit(&FunctionGradient, &inputs, &[("function", name.into())])
}

kernel! {
    /// The gradient at a function's input.
    FunctionGradient = "function_gradient", |step| {
        let function = step.attributes().choice(0, FUNCTIONS)?;
        times_slope(step, |x| function.slope(x))
    }
}

impl Operator for FunctionGradient {
    signature!(SLOPE_PORTS, ["y"], [Attribute::choice("function", NAMES)]);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        infer_times_slope(node)
    }
}
