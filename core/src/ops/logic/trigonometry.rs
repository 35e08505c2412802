//! The circular functions and their inverses.

use crate::error::Result;
use crate::memory::DType;
use crate::model::Step;
use crate::program::{Attribute, Infer, Operator, Port};

kernel! {
    /// Applies `function` to each value: `sin`, `cos`, `tan`, `asin`, `acos` or `atan`, in radians.
    Trigonometry = "trigonometry", |step| forward(step)
}

const NAMES: &[&str] = &["sin", "cos", "tan", "asin", "acos", "atan"];
const FUNCTIONS: &[fn(f32) -> f32] =
    &[libm::sinf, libm::cosf, libm::tanf, libm::asinf, libm::acosf, libm::atanf];

impl Operator for Trigonometry {
    signature!([Port::data("x")], ["y"], [Attribute::choice("function", NAMES)]);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        node.in_place(0);
        node.output(DType::F32, &node.shape(0, DType::F32)?)
    }
}

fn forward(step: &mut Step<'_>) -> Result {
    let (function, y) = (step.attributes().choice(0, FUNCTIONS)?, step.overwritten(0)?);
    y.iter_mut().for_each(|y| *y = function(*y));
    Ok(())
}
