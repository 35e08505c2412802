//! Softmax and the normalisations.

use super::*;

pub fn softmax(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let (x, is_log) = (node.input(0)?, node.operator() == "LogSoftmax");
    let operator: &dyn Operator = if is_log { &dense::LogSoftmax } else { &dense::Softmax };
    // Before opset 13 it works on all the axes from `axis` on, as one.
    let axis = node.axis(x, if node.opset < 13 { 1 } else { -1 })?;
    if node.opset < 13 && axis + 1 < x.rank() {
        let rows = to.matrix(x, axis)?;
        let y = to.call(operator, &[rows], &[])?;
        return to.reshape(y, &x.shape);
    }
    to.map(operator, x, &[("axis", (x.stored(axis) as i32).into())])
}

pub fn batch(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    if node.proto.output.iter().skip(1).any(|name| !name.is_empty()) {
        return Err(refuse("the outputs of training"));
    }
    let x = node.input(0)?;
    let mut inputs = vec![x.value];
    for at in 1..5 {
        inputs.push(to.plain(node.input(at)?)?);
    }
    let axis = x.stored(position(1, x.rank())?) as i32;
    to.emit(
        &dense::BatchNorm,
        &inputs,
        &[("axis", axis.into()), ("eps", epsilon(node)?.into())],
        x.order,
    )
}

pub fn layer(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Vec<Term>> {
    let x = node.input(0)?;
    let axis = node.axis(x, -1)?;
    let attributes = [("axis", (axis as i32).into()), ("eps", epsilon(node)?.into())];
    let inputs: Vec<_> = [x, node.input(1)?].into_iter().chain(node.optional(2)).collect();
    let y = if inputs[1..].iter().all(|weights| *weights.shape == x.shape[axis..]) {
        to.call(&dense::LayerNorm, &inputs, &attributes)?
    } else {
        let y = to.call(&dense::LayerNorm, &[x], &attributes)?;
        scale_and_shift(to, y, inputs[1], node.optional(2))?
    };
    let axes: Vec<_> = (axis..x.rank()).collect();
    let mean = to.reduce(&dense::ReduceMean, x, &axes, true)?;
    let centred = to.pair("sub", x, mean)?;
    Ok(vec![y, mean, gain(to, node, centred, &axes)?])
}

pub fn root_mean_square(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let x = node.input(0)?;
    let gain = gain(to, node, x, &(node.axis(x, -1)?..x.rank()).collect::<Vec<_>>())?;
    let y = to.pair("mul", x, gain)?;
    to.pair("mul", y, node.input(1)?)
}

/// GroupNormalization, and InstanceNormalization, which has a group for each channel.
pub fn group(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let x = node.input(0)?;
    let channels = fixed(x.shape[position(1, x.rank())?], "normalising channels")?;
    let groups = count(node.int("num_groups", channels as i64)?)?;
    ensure(channels.checked_rem(groups) == Some(0), "the groups must divide the channels")?;
    // With channels last, a group's channels can be split off without moving anything.
    let last =
        to.transpose(x, &[0].into_iter().chain(2..x.rank()).chain([1]).collect::<Vec<_>>())?;
    let (places, parts) = (to.product(&x.shape[2..])?, [groups.into(), (channels / groups).into()]);
    let grouped = to.reshape(last, &[x.shape[0], places, parts[0], parts[1]])?;
    let mean = to.reduce(&dense::ReduceMean, grouped, &[1, 3], true)?;
    let centred = to.pair("sub", grouped, mean)?;
    let gain = gain(to, node, centred, &[1, 3])?;
    // In opset 18 there is a scale and a bias for each group, not each channel.
    let each = if node.has("num_groups") && node.opset < 21 { ONE } else { parts[1] };
    let [scale, bias] = [1, 2].map(|at| to.reshape(node.input(at)?, &[parts[0], each]));
    let scale = to.pair("mul", gain, scale?)?;
    let y = scale_and_shift(to, centred, scale, Some(bias?))?;
    let y = to.reshape(y, &last.shape)?;
    to.transpose(y, &[0, x.rank() - 1].into_iter().chain(1..x.rank() - 1).collect::<Vec<_>>())
}

/// LRN, whose window over the channels is an average pooling.
pub fn local_response(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let (x, size) = (node.input(0)?, count(node.int("size", 0)?)? as i32);
    ensure(size > 0, "size must be positive")?;
    let (order, squares) = (channels_last(x)?, to.pair("mul", x, x)?);
    let squares = to.arranged(squares, order)?;
    let stored = to.program.ty(squares)?.shape;
    let pixels = to.product(&stored[..x.rank() - 1])?;
    let rows = dense::reshape(to.program, squares, &[pixels, x.shape[1], ONE])?;
    let pads = [(size - 1) / 2, size / 2];
    let window = [
        ("kernel", size.into()),
        ("pads", pads[..].into()),
        ("mode", "average".into()),
        ("count_include_pad", true.into()),
    ];
    let mean = to.program.emit(&graflow_core::ops::conv::Pool, &[rows], &window)?;
    let mean = dense::reshape(to.program, mean, &stored)?;
    let scaled = to.with_number("mul", to.term_in(mean, order)?, node.float("alpha", 1e-4)?)?;
    let base = to.with_number("add", scaled, node.float("bias", 1.0)?)?;
    let divisor = to.with_number("pow", base, node.float("beta", 0.75)?)?;
    to.pair("div", x, divisor)
}

fn epsilon(node: &Node<'_>) -> Result<f32> {
    node.float("epsilon", 1e-5)
}

/// One over the root of the mean square of `x` along `axes`.
fn gain(to: &mut Lowering<'_, '_>, node: &Node<'_>, x: Term, axes: &[usize]) -> Result<Term> {
    let squares = to.pair("mul", x, x)?;
    let mean = to.reduce(&dense::ReduceMean, squares, axes, true)?;
    let padded = to.with_number("add", mean, epsilon(node)?)?;
    to.map(&dense::Rsqrt, padded, &[])
}

fn scale_and_shift(
    to: &mut Lowering<'_, '_>,
    x: Term,
    scale: Term,
    bias: Option<Term>,
) -> Result<Term> {
    let scaled = to.pair("mul", x, scale)?;
    bias.map_or(Ok(scaled), |bias| to.pair("add", scaled, bias))
}
