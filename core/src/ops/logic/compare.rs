//! Comparing two tensors.

use super::{PAIR, output_broadcast, pairwise};
use crate::error::{Error, Place, Result};
use crate::memory::{DType, Element};
use crate::model::Step;
use crate::program::{Attribute, Infer, Operator};

kernel! {
    /// Whether `a` is `equal`, `not_equal`, `less`, `less_equal`, `greater` or `greater_equal` to `b`,
    /// as `test` says. Both are f32, i64, i32, u32, u8 or bool, and broadcast. NaN is only `not_equal`.
    Compare = "compare", |step| forward(step)
}

const TESTS: &[&str] = &["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"];
/// For each test, whether less, equal and greater count, and whether the answer is then negated.
const OUTCOMES: &[[bool; 4]] = &[
    [false, true, false, false],
    [false, true, false, true],
    [true, false, false, false],
    [true, true, false, false],
    [false, false, true, false],
    [false, true, true, false],
];

fn kernel(dtype: DType) -> Result<fn(&mut Step<'_>) -> Result> {
    Ok(match dtype {
        DType::F32 => compare::<f32>,
        DType::I64 => compare::<i64>,
        DType::I32 => compare::<i32>,
        DType::U32 => compare::<u32>,
        DType::U8 | DType::Bool => compare::<u8>,
        _ => return Err(Error::unsupported("dtype").at(Place::Input(0))),
    })
}

fn compare<T: Element>(step: &mut Step<'_>) -> Result {
    let [less, equal, greater, negated] = step.attributes().choice(0, OUTCOMES)?;
    pairwise(step, move |a: T, b: T| {
        u8::from((((a < b) & less) | ((a == b) & equal) | ((a > b) & greater)) ^ negated)
    })
}

impl Operator for Compare {
    signature!(PAIR, ["y"], [Attribute::choice("test", TESTS)]);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let dtype = node.input(0)?.dtype;
        kernel(dtype)?;
        node.shape(1, dtype)?;
        output_broadcast(node, DType::Bool)
    }
}

fn forward(step: &mut Step<'_>) -> Result {
    kernel(step.input_dtype(0)?)?(step)
}
