//! What the dense operators share when they read shapes and attributes.

use crate::error::{Place, Result, ensure};
use crate::memory::{Access, Shape};
use crate::model::{Attributes, Axis};
use crate::program::{Attribute, AttributeKind, Infer, Port};

/// The ports of an operator with one input.
pub(super) const X: [Port; 1] = [Port::data("x")];
/// The lengths of the output, as an attribute.
pub(super) const SHAPE: Attribute = Attribute::required("shape", AttributeKind::Axes);

/// The axis of `shape` that attribute `index` names.
pub(super) fn axis_of<T: Copy + Default>(
    shape: &Shape<T>,
    attributes: Attributes<'_>,
    index: usize,
) -> Result<usize> {
    shape.position(attributes.int(index)?).map_err(|error| error.at(Place::Attribute(index)))
}

/// The different axes, out of `rank`, that the list in attribute `index` names.
pub(super) fn axes_of(rank: usize, attributes: Attributes<'_>, index: usize) -> Result<Shape> {
    let (all, mut axes) = (Shape::collect(0..rank)?, Shape::default());
    let mut add = |&axis: &i32| {
        let axis = all.position(axis)?;
        ensure(!axes.contains(&axis), "names an axis twice")?;
        axes.push(axis)
    };
    let added = attributes.ints(index)?.iter().try_for_each(&mut add);
    added.map(|()| axes).map_err(|error| error.at(Place::Attribute(index)))
}

/// `shape` with another length for one axis.
pub(super) fn with_axis<T: Copy>(mut shape: Shape<T>, axis: usize, len: T) -> Result<Shape<T>> {
    *shape.at_mut(axis)? = len;
    Ok(shape)
}

/// The axes to which two shapes broadcast. A dim is taken to be as long as what it meets, which
/// the kernel checks.
pub fn broadcast_axes(node: &Infer<'_, '_>, a: &[Axis], b: &[Axis]) -> Result<Shape<Axis>> {
    let (long, short) = if a.len() < b.len() { (b, a) } else { (a, b) };
    let mut shape = Shape::new(long)?;
    for (axis, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        *axis = match (axis.as_fixed(), other.as_fixed()) {
            (Some(1), _) => other,
            (_, Some(1)) => *axis,
            _ => node.same("length of a broadcast axis", *axis, other)?,
        };
    }
    Ok(shape)
}
