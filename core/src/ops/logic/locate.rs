//! Turning coordinates into row-major positions.

use crate::error::{Error, Place, Result, ensure, ensure_len, narrow};
use crate::memory::{Access, DType, MAX_RANK, Shape};
use crate::model::Step;
use crate::program::{Attribute, AttributeKind, Infer, Operator, Port};

kernel! {
    /// The `u32` row-major positions that i64 `indices` name in a tensor of `shape`. With `gather` or
    /// `scatter` on that tensor laid flat, this is every kind of indexing.
    ///
    /// The last axis of `indices` holds coordinates for the axes from `axis` on, and negative ones
    /// count from the end. On every other axis of `shape`, the coordinate is that of the entry itself
    /// among the `indices`, as in torch's `gather`. The result lacks the last axis.
    Locate = "locate", |step| forward(step)
}

const NO_AXIS: Error = Error::invalid("the indices need an axis of coordinates");

impl Operator for Locate {
    signature!(
        [Port::data("indices")],
        ["positions"],
        [Attribute::required("shape", AttributeKind::Axes), Attribute::int("axis", 0)]
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let indices = node.shape(0, DType::I64)?;
        let (&given, entries) = indices.split_last().ok_or(NO_AXIS)?;
        let given = node.fixed("the number of coordinates must be a constant", given)?;
        let (rank, axis) = (node.attributes().axes(0)?.len(), node.attributes().count(1)?);
        ensure(
            given > 0 && axis.saturating_add(given) <= rank,
            "the coordinates do not fit the shape",
        )?;
        node.output(DType::U32, entries)
    }
}

fn forward(step: &mut Step<'_>) -> Result {
    let (indices, mut shape) = (step.tensor(0)?, Shape::default());
    step.attributes().axes(0)?.iter().try_for_each(|&axis| shape.push(step.length(axis)?))?;
    narrow::<u32, _>("elements of an indexed tensor", shape.elements()?)?;
    let (&count, entries) = indices.shape().split_last().ok_or(NO_AXIS)?;
    let (first, out) = (step.attributes().count(1)?, step.output::<u32>(0)?);
    let given = first..first.saturating_add(count);
    ensure_len("indices", out.len().saturating_mul(count), indices.len())?;
    for (axis, &length) in shape.iter().enumerate().filter(|(axis, _)| !given.contains(axis)) {
        let fits = entries.get(axis).is_some_and(|&own| own <= length);
        ensure(fits, "the indices are longer than the tensor on an axis that they keep")?;
    }

    let (mut values, mut own) = (indices.values::<i64>()?.iter(), [0; MAX_RANK]);
    for (entry, out) in out.iter_mut().enumerate() {
        let mut position = 0usize;
        for (axis, (&length, &own)) in shape.iter().zip(&own).enumerate() {
            let index = if given.contains(&axis) { values.next() } else { None };
            let index = index.unwrap_or(own as i64);
            let wrapped = if index < 0 { index + length as i64 } else { index };
            if !(0..length as i64).contains(&wrapped) {
                return Err(Error::out_of_range("index", index, length).at(Place::Index(entry)));
            }
            position = position.wrapping_mul(length).wrapping_add(wrapped as usize);
        }
        *out = position as u32;
        for (own, &length) in own.at_mut(..entries.len())?.iter_mut().zip(entries).rev() {
            *own = if *own + 1 < length { *own + 1 } else { 0 };
            if *own > 0 {
                break;
            }
        }
    }
    Ok(())
}
