//! Convolution and pooling.

use super::*;
use graflow_core::ops::conv::{Conv, ConvTranspose, Pool};

/// How a window slides along one spatial axis.
#[derive(Clone, Copy)]
struct Slide {
    length: Axis,
    stride: usize,
    dilation: usize,
    /// The distance from the first tap to just past the last.
    span: usize,
    pads: [usize; 2],
}

/// A list of `len` counts, which are all `default` if the node has none.
fn counts(node: &Node<'_>, name: &str, len: usize, default: usize) -> Result<Vec<usize>> {
    match node.ints(name)? {
        None | Some([]) => Ok(vec![default; len]),
        Some(items) if items.len() == len => items.iter().map(|&item| count(item)).collect(),
        Some(_) => Err(Error::invalid(format_args!("{name} must have {len} items"))),
    }
}

fn slides(node: &Node<'_>, x: Term, taps: &[usize]) -> Result<Vec<Slide>> {
    let rank = taps.len();
    ensure(x.rank() == rank + 2, "the kernel must have an axis for each spatial axis")?;
    if !(1..=3).contains(&rank) {
        return Err(refuse(format_args!("{rank} spatial axes")));
    }
    let (strides, dilations) =
        (counts(node, "strides", rank, 1)?, counts(node, "dilations", rank, 1)?);
    let positive = taps.iter().chain(&strides).chain(&dilations).all(|&item| item > 0);
    ensure(positive, "kernel_shape, strides and dilations must be positive")?;
    let is_explicit = node.text("auto_pad", "NOTSET")? == "NOTSET";
    let pads = if is_explicit { counts(node, "pads", 2 * rank, 0)? } else { vec![0; 2 * rank] };
    let slide = |at: usize| {
        let span = count((taps[at] as i64 - 1) * dilations[at] as i64 + 1)?;
        let pads = [pads[at], pads[rank + at]];
        Ok(Slide {
            length: x.shape[at + 2],
            stride: strides[at],
            dilation: dilations[at],
            span,
            pads,
        })
    };
    (0..rank).map(slide).collect()
}

/// Splits `total` between the two ends. The odd one goes to the end only for `SAME_UPPER`.
fn halves(node: &Node<'_>, total: usize) -> Result<[usize; 2]> {
    let halves = [total / 2, total - total / 2];
    Ok(if node.text("auto_pad", "")? == "SAME_UPPER" { halves } else { [halves[1], halves[0]] })
}

fn is_same(node: &Node<'_>) -> Result<bool> {
    Ok(node.text("auto_pad", "")?.starts_with("SAME"))
}

/// The slides of a convolution or a pooling, with `SAME` padding worked out.
fn padded_slides(node: &Node<'_>, x: Term, taps: &[usize]) -> Result<Vec<Slide>> {
    let mut slides = slides(node, x, taps)?;
    for slide in slides.iter_mut().filter(|slide| slide.span > 1) {
        if is_same(node)? {
            let length = if slide.stride == 1 {
                1
            } else {
                fixed(slide.length, "SAME padding with a stride")?
            };
            let last_start = length.saturating_sub(1) / slide.stride * slide.stride;
            slide.pads = halves(node, (last_start + slide.span).saturating_sub(length))?;
        }
    }
    Ok(slides)
}

/// Calls a channels-last operator with the attributes of `slides` and `more`.
fn slide<'a>(
    to: &mut Lowering<'_, 'a>,
    operator: &'a dyn Operator,
    inputs: &[Term],
    slides: &[Slide],
    more: &[(&str, Attr<'_>)],
) -> Result<Term> {
    let order = channels_last(inputs[0])?;
    let mut values = vec![to.arranged(inputs[0], order)?];
    for &parameter in &inputs[1..] {
        values.push(to.plain(parameter)?);
    }
    let each = |item: fn(&Slide) -> usize| ints(slides.iter().map(item));
    let (strides, dilations) = (each(|slide| slide.stride), each(|slide| slide.dilation));
    let pads = [each(|slide| slide.pads[0]), each(|slide| slide.pads[1])].concat();
    let own = [
        ("strides", strides[..].into()),
        ("dilations", dilations[..].into()),
        ("pads", pads[..].into()),
    ];
    to.emit(operator, &values, &[&own, more].concat(), order)
}

/// A convolution's inputs, the taps of its kernel, and its groups.
fn parts(node: &Node<'_>) -> Result<(Vec<Term>, Vec<usize>, Attr<'static>)> {
    let inputs: Vec<_> =
        [node.input(0)?, node.input(1)?].into_iter().chain(node.optional(2)).collect();
    let taps = inputs[1].shape.iter().skip(2).map(|&axis| fixed(axis, "a kernel"));
    let taps = taps.collect::<Result<Vec<_>>>()?;
    let agrees = !node.has("kernel_shape") || counts(node, "kernel_shape", taps.len(), 0)? == taps;
    ensure(agrees, "kernel_shape must be that of the weights")?;
    Ok((inputs, taps, (count(node.int("group", 1)?)? as i32).into()))
}

pub fn conv(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let (mut inputs, taps, groups) = parts(node)?;
    let mut slides = padded_slides(node, inputs[0], &taps)?;
    if let Some(Origin::Padded(x, pads)) = to.origin(inputs[0])
        && pads[..2] == [[0; 2]; 2]
    {
        inputs[0] = x;
        for (slide, [before, after]) in slides.iter_mut().zip(&pads[2..]) {
            slide.pads = [slide.pads[0] + before, slide.pads[1] + after];
        }
    }
    slide(to, &Conv, &inputs, &slides, &[("groups", groups)])
}

pub fn conv_transpose(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let (inputs, taps, groups) = parts(node)?;
    let (mut slides, mut extra) =
        (slides(node, inputs[0], &taps)?, counts(node, "output_padding", taps.len(), 0)?);
    let wanted = node.ints("output_shape")?.filter(|shape| !shape.is_empty());
    let wanted = wanted
        .map(|shape| {
            shape
                .get(shape.len().wrapping_sub(taps.len())..)
                .ok_or(missing("a length for each spatial axis"))
        })
        .transpose()?;
    for (at, (slide, extra)) in slides.iter_mut().zip(&mut extra).enumerate() {
        // How much longer the output is, before it is cut, than the input times the stride.
        let mut surplus = (slide.span + *extra) as i64 - slide.stride as i64;
        match wanted {
            Some(wanted) => {
                let spread = fixed(slide.length, "output_shape")? as i64 * slide.stride as i64;
                surplus += spread - count(wanted[at])? as i64;
            }
            None if !is_same(node)? => continue,
            None if surplus < 0 => {
                return Err(refuse("SAME padding with a stride past the kernel"));
            }
            None => {}
        }
        *extra += count(-surplus.min(0))?;
        slide.pads = halves(node, count(surplus.max(0))?)?;
    }
    let extra = ints(extra);
    slide(
        to,
        &ConvTranspose,
        &inputs,
        &slides,
        &[("groups", groups), ("output_padding", extra[..].into())],
    )
}

pub fn pool(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let x = node.input(0)?;
    let taps = counts(node, "kernel_shape", x.rank().saturating_sub(2), 0)?;
    let (slides, taps) = (padded_slides(node, x, &taps)?, ints(taps));
    let rounds_up = node.flag("ceil_mode", false)?;
    if rounds_up && node.text("auto_pad", "NOTSET")? == "VALID" {
        return Err(refuse("ceil_mode with auto_pad=VALID"));
    }
    let attributes = [
        ("kernel", taps[..].into()),
        ("mode", if node.operator() == "MaxPool" { "max" } else { "average" }.into()),
        ("ceil_mode", (rounds_up && !is_same(node)?).into()),
        ("count_include_pad", node.flag("count_include_pad", false)?.into()),
    ];
    slide(to, &Pool, &[x], &slides, &attributes)
}
