//! Arithmetic on 64-bit integers.

use super::{PAIR, output_broadcast, pairwise};
use crate::error::{Result, ensure};
use crate::memory::DType;
use crate::model::Step;
use crate::program::{Attribute, Infer, Operator};
use core::cell::Cell;

kernel! {
    /// Applies `operation` to two i64 tensors, which broadcast: `add`, `sub`, `mul`, `div`, `rem`,
    /// `mod`, `pow`, `min` or `max`.
    ///
    /// `div` and `rem` round towards zero as in C, and `mod` takes the divisor's sign as in Python.
    /// Overflow, division by zero and a negative exponent are errors.
    Integer = "integer", |step| forward(step)
}

const NAMES: &[&str] = &["add", "sub", "mul", "div", "rem", "mod", "pow", "min", "max"];
const OPERATIONS: &[fn(i64, i64) -> Option<i64>] = &[
    i64::checked_add,
    i64::checked_sub,
    i64::checked_mul,
    i64::checked_div,
    i64::checked_rem,
    |a, b| a.checked_rem(b).map(|rest| if rest != 0 && (rest ^ b) < 0 { rest + b } else { rest }),
    |a, b| a.checked_pow(b.try_into().ok()?),
    |a, b| Some(a.min(b)),
    |a, b| Some(a.max(b)),
];

impl Operator for Integer {
    signature!(PAIR, ["y"], [Attribute::choice("operation", NAMES)]);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        node.shape(0, DType::I64)?;
        node.shape(1, DType::I64)?;
        output_broadcast(node, DType::I64)
    }
}

fn forward(step: &mut Step<'_>) -> Result {
    let (operation, defined) = (step.attributes().choice(0, OPERATIONS)?, Cell::new(true));
    pairwise(step, |a, b| {
        let result = operation(a, b);
        defined.set(defined.get() & result.is_some());
        result.unwrap_or(0)
    })?;
    ensure(defined.get(), "an integer overflows, is divided by zero or has a negative exponent")
}
