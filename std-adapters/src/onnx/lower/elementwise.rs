//! Operators that work on each element alone.

use super::*;

pub fn arithmetic(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let inputs = node.all_inputs()?;
    let operation = match node.operator() {
        "Pow" => return power(to, inputs[0], node.input(1)?),
        "Div" => return to.divide(inputs[0], node.input(1)?),
        "Sub" => "sub",
        "Mul" => "mul",
        "Min" => "min",
        "Max" => "max",
        _ => "add",
    };
    let all = inputs[1..].iter().try_fold(inputs[0], |a, &b| to.pair(operation, a, b))?;
    if node.operator() == "Mean" {
        to.with_number("div", all, inputs.len() as f32)
    } else {
        Ok(all)
    }
}

fn power(to: &mut Lowering<'_, '_>, base: Term, exponent: Term) -> Result<Term> {
    let exponent = to.cast(exponent, base.dtype)?;
    let root = match to.filling(exponent) {
        Some(0.5) => to.map(&dense::Sqrt, base, &[])?,
        Some(-0.5) => to.map(&dense::Rsqrt, base, &[])?,
        _ => return to.pair("pow", base, exponent),
    };
    to.expand(root, &exponent.shape)
}

pub fn modulo(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    to.pair(if node.flag("fmod", false)? { "rem" } else { "mod" }, node.input(0)?, node.input(1)?)
}

pub fn compare(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let test = match node.operator() {
        "Equal" => "equal",
        "Less" => "less",
        "LessOrEqual" => "less_equal",
        "Greater" => "greater",
        "GreaterOrEqual" => "greater_equal",
        _ => "not_equal",
    };
    to.compare(test, node.input(0)?, node.input(1)?)
}

pub fn logic(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let first = node.input(0)?;
    match node.operator() {
        "Not" => to.compare_with("equal", first, 0.0),
        "And" => to.select(first, node.input(1)?, first),
        "Or" => to.select(first, first, node.input(1)?),
        _ => to.select(first, node.input(1)?, node.input(2)?),
    }
}

pub fn classify(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let x = node.input(0)?;
    if node.operator() == "IsNaN" {
        return to.compare("not_equal", x, x);
    }
    let (x, wanted) =
        match (node.flag("detect_negative", true)?, node.flag("detect_positive", true)?) {
            (true, true) => (to.map(&dense::Abs, x, &[])?, f32::INFINITY),
            (true, false) => (x, f32::NEG_INFINITY),
            (false, true) => (x, f32::INFINITY),
            (false, false) => (x, f32::NAN),
        };
    to.compare_with("equal", x, wanted)
}

/// The functions that integers have too.
pub fn signed(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let x = node.input(0)?;
    if x.dtype == DType::F32 {
        return function(to, node);
    }
    let wide = to.cast(x, DType::I64)?;
    let (negated, below) = (to.with_number("mul", wide, -1.0)?, to.with_number("min", wide, 1.0)?);
    let y = match node.operator() {
        "Neg" => negated,
        "Abs" => to.pair("max", wide, negated)?,
        "Sign" => to.with_number("max", below, -1.0)?,
        _ => to.with_number("max", wide, 0.0)?,
    };
    to.cast(y, x.dtype)
}

/// The functions whose operators in core have ONNX's names, but for case and underscores.
pub fn function(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let name = node.operator().to_lowercase();
    let same = |own: &&&dyn Operator| own.name().chars().filter(|&c| c != '_').eq(name.chars());
    let operator = dense::OPERATORS.iter().find(same).ok_or(refuse("this function"))?;
    to.map(*operator, node.input(0)?, &[])
}

pub fn trigonometry(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let name = node.operator().to_lowercase();
    to.map(&logic::Trigonometry, node.input(0)?, &[("function", name.as_str().into())])
}

pub fn activation(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let (x, alpha) = (node.input(0)?, |default| node.float("alpha", default));
    match node.operator() {
        "LeakyRelu" => to.map(&dense::LeakyRelu, x, &[("slope", alpha(0.01)?.into())]),
        "Elu" => to.map(&dense::Elu, x, &[("alpha", alpha(1.0)?.into())]),
        "Gelu" if node.text("approximate", "none")? == "tanh" => to.map(&dense::GeluTanh, x, &[]),
        "Gelu" => to.map(&dense::Gelu, x, &[]),
        "HardSigmoid" => {
            let settings =
                [("alpha", alpha(0.2)?.into()), ("beta", node.float("beta", 0.5)?.into())];
            to.map(&dense::HardSigmoid, x, &settings)
        }
        "Selu" => {
            let elu = to.map(&dense::Elu, x, &[("alpha", alpha(1.673_263_2)?.into())])?;
            to.with_number("mul", elu, node.float("gamma", 1.050_701)?)
        }
        "Celu" => {
            let scaled = to.with_number("div", x, alpha(1.0)?)?;
            let elu = to.map(&dense::Elu, scaled, &[])?;
            ensure(alpha(1.0)? > 0.0, "alpha must be positive")?;
            to.with_number("mul", elu, alpha(1.0)?)
        }
        "Swish" => {
            let scaled = to.with_number("mul", x, alpha(1.0)?)?;
            let gate = to.map(&dense::Sigmoid, scaled, &[])?;
            to.pair("mul", x, gate)
        }
        "Mish" => {
            let soft = to.map(&dense::Softplus, x, &[])?;
            let gate = to.map(&dense::Tanh, soft, &[])?;
            to.pair("mul", x, gate)
        }
        "Softsign" => {
            let magnitude = to.map(&dense::Abs, x, &[])?;
            let divisor = to.with_number("add", magnitude, 1.0)?;
            to.pair("div", x, divisor)
        }
        "ThresholdedRelu" => {
            let (above, zero) = (to.compare_with("greater", x, alpha(1.0)?)?, to.scalar(0f32)?);
            to.select(above, x, zero)
        }
        _ => {
            let below = to.with_number("min", x, 0.0)?;
            let (sloped, above) =
                (to.pair("mul", below, node.input(1)?)?, to.map(&dense::Relu, x, &[])?);
            to.pair("add", above, sloped)
        }
    }
}

pub fn clip(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let (mut x, bounds) = (node.input(0)?, [node.optional(1), node.optional(2)]);
    let known = |at: usize, name, default| match bounds[at] {
        Some(bound) => Ok(to.filling(bound)),
        None => node.float(name, default).map(Some),
    };
    let known = (known(0, "min", f32::NEG_INFINITY)?, known(1, "max", f32::INFINITY)?);
    if let (DType::F32, (Some(low), Some(high))) = (x.dtype, known) {
        // As an activation it is taken in by the layer before.
        let y = to.map(&dense::Clip, x, &[("min", low.min(high).into()), ("max", high.into())])?;
        let low = to.scalar(low)?;
        return Ok(if high == f32::INFINITY { to.made(y, Origin::Pair("max", x, low)) } else { y });
    }
    for (operation, bound) in ["max", "min"].into_iter().zip(bounds) {
        x = bound.map_or(Ok(x), |bound| to.pair(operation, x, bound))?;
    }
    Ok(x)
}

pub fn cast(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let dtype = match node.operator() {
        "CastLike" => node.input(1)?.dtype,
        _ => crate::onnx::tensor::dtype(node.int("to", 0)?)?,
    };
    convert(to, node.input(0)?, dtype)
}

/// ONNX's conversion, in which a float loses its fraction to become an integer.
pub(super) fn convert(to: &mut Lowering<'_, '_>, mut x: Term, dtype: DType) -> Result<Term> {
    if x.dtype == DType::F32 && !matches!(dtype, DType::F32 | DType::Bool) {
        let (sign, magnitude) = (to.map(&dense::Sign, x, &[])?, to.map(&dense::Abs, x, &[])?);
        let whole = to.map(&dense::Floor, magnitude, &[])?;
        x = to.pair("mul", whole, sign)?;
    }
    to.cast(x, dtype)
}
