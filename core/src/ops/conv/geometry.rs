//! The attributes that every window has, and the lengths that they give.

use crate::error::{Error, Place, Result, ensure, ensure_len};
use crate::kernels::window::{Slide, Window};
use crate::model::{Attributes, Axis};
use crate::program::{Attribute, Program};

/// The first attributes of every operator here.
pub const STRIDES: Attribute = Attribute::ints("strides", &[1]);
pub const DILATIONS: Attribute = Attribute::ints("dilations", &[1]);
pub const PADS: Attribute = Attribute::ints("pads", &[0]);

/// Item `at` of a list attribute that should have `len` items, or one for all.
pub fn item(attributes: Attributes<'_>, index: usize, at: usize, len: usize) -> Result<usize> {
    let read = |items: &[i32]| {
        if items.len() != 1 {
            ensure_len("number of items", len, items.len())?;
        }
        let item = items.get(at).or(items.first()).and_then(|&item| usize::try_from(item).ok());
        item.ok_or(Error::invalid("must not be negative"))
    };
    read(attributes.ints(index)?).map_err(|error| error.at(Place::Attribute(index)))
}

/// The batch, the spatial axes and the channels of a shape.
pub fn parts<T: Copy>(shape: &[T]) -> Result<(T, &[T], T)> {
    match shape {
        [batch, spatial @ .., channels] if (1..=3).contains(&spatial.len()) => {
            Ok((*batch, spatial, *channels))
        }
        _ => Err(Error::invalid("must have a batch, 1 to 3 spatial axes and channels")
            .at(Place::Input(0))),
    }
}

/// A window with the given taps, which take the last of its three axes. Its lengths are all 1.
pub fn settings(attributes: Attributes<'_>, taps: &[usize]) -> Result<Window> {
    let (mut axes, rank) = ([Slide::UNIT; 3], taps.len());
    ensure(rank <= axes.len(), "a window has at most 3 axes")?;
    for (axis, (at, &taps)) in axes.iter_mut().rev().zip(taps.iter().enumerate().rev()) {
        let pad = |side| item(attributes, 2, side * rank + at, 2 * rank);
        let (stride, dilation) = (item(attributes, 0, at, rank)?, item(attributes, 1, at, rank)?);
        *axis = Slide { taps, stride, dilation, pads: [pad(0)?, pad(1)?], ..Slide::UNIT };
        axis.check()?;
    }
    Ok(Window { batch: 1, axes })
}

/// The axes of `window` that a tensor with `rank` spatial axes has.
pub fn slides(window: &Window, rank: usize) -> impl Iterator<Item = &Slide> {
    window.axes.iter().skip(3usize.saturating_sub(rank))
}

/// `window`, sliding over a tensor of shape `under` to make one of shape `made`.
pub fn over(mut window: Window, under: &[usize], made: &[usize]) -> Result<Window> {
    let ((batch, inputs, _), (_, outputs, _)) = (parts(under)?, parts(made)?);
    for (axis, (&input, &output)) in
        window.axes.iter_mut().rev().zip(inputs.iter().zip(outputs).rev())
    {
        (axis.input, axis.output) = (input, output);
    }
    Ok(Window { batch, ..window })
}

/// `length + more - less`, or 0 if that is negative.
pub fn shift(dims: &mut Program<'_>, length: Axis, more: usize, less: usize) -> Result<Axis> {
    match more.checked_sub(less) {
        Some(more) => dims.sum(length, more.into()),
        None => dims.difference(length, less - more),
    }
}

/// How many positions the window has along an axis. With `partial`, a last one counts that reaches
/// past the padding, unless it also starts past the input.
pub fn positions(
    dims: &mut Program<'_>,
    length: Axis,
    slide: &Slide,
    partial: bool,
) -> Result<Axis> {
    let Slide { stride, pads: [before, after], .. } = *slide;
    let rounding = if partial { stride - 1 } else { 0 };
    let room = shift(dims, length, before + after + stride + rounding, slide.span())?;
    let count = dims.quotient(room, stride)?;
    if !partial {
        return Ok(count);
    }
    let room = shift(dims, length, before + rounding, 0)?;
    let starts = dims.quotient(room, stride)?;
    dims.minimum(count, starts)
}
