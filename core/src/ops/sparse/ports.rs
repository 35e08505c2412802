//! Reading coordinates, kernel maps and geometry from ports and attributes.

use crate::error::{Error, ErrorKind, Place, Result, ensure};
use crate::memory::DType;
use crate::model::{Attributes, Axis, Step, Type};
use crate::program::{Attr, Attribute, AttributeKind, Infer};
use crate::sparse::{Coords, Kernel, KernelMap, MAX_AXES};
use bytemuck::Pod;

/// The dim of a step's output rows.
pub const ROWS: Attribute = Attribute::required("rows", AttributeKind::Axes);

/// The settings of a [`Kernel`], each one number or one for each axis.
pub const GEOMETRY: [Attribute; 4] = [
    Attribute::required("kernel_size", AttributeKind::Ints),
    Attribute::ints("stride", &[1]),
    Attribute::ints("dilation", &[1]),
    Attribute::ints("padding", &[0]),
];

/// Reads all of [`GEOMETRY`] but the padding.
pub fn geometry(attributes: Attributes<'_>, axes: usize) -> Result<Kernel> {
    let each = |index| per_axis(unsigned(attributes, index, 1)?, axes, index);
    Ok(Kernel { size: each(0)?, stride: each(1)?, dilation: each(2)?, padding: [0; _] })
}

/// A list of integers that are at least `least`, which is 0 or 1.
pub fn unsigned<'a>(attributes: Attributes<'a>, index: usize, least: i32) -> Result<&'a [u32]> {
    let list = attributes.ints(index)?;
    let rule = if least == 0 { "must not be negative" } else { "must be at least 1" };
    ensure(list.iter().all(|&v| v >= least), rule).map_err(|e| e.at(Place::Attribute(index)))?;
    Ok(bytemuck::must_cast_slice(list))
}

/// The entry for each axis of attribute `index`, whose `list` has one or `axes` entries.
pub fn per_axis<T: Copy>(list: &[T], axes: usize, index: usize) -> Result<[T; MAX_AXES]> {
    match list.first() {
        Some(first) if list.len() == 1 || list.len() == axes => {
            Ok(core::array::from_fn(|axis| *list.get(axis).unwrap_or(first)))
        }
        _ => {
            Err(Error::mismatch("number of entries", axes, list.len()).at(Place::Attribute(index)))
        }
    }
}

pub fn rows_attribute(attributes: Attributes<'_>, index: usize) -> Result<Axis> {
    match attributes.axes(index)? {
        &[rows] => Ok(rows),
        _ => Err(Error::invalid("must be one length").at(Place::Attribute(index))),
    }
}

/// A window or a spread as an attribute.
pub fn words<T: Pod>(value: &T) -> Attr<'_> {
    Attr::Ints(bytemuck::try_cast_slice(core::slice::from_ref(value)).unwrap_or_default())
}

pub fn from_words<T: Pod>(attributes: Attributes<'_>, index: usize) -> Result<T> {
    let malformed = |_| Error::invalid("is malformed").at(Place::Attribute(index));
    bytemuck::try_pod_read_unaligned(bytemuck::must_cast_slice(attributes.ints(index)?))
        .map_err(malformed)
}

/// The number of values in a row of coordinates of this type.
pub fn width_of(ty: Type) -> Result<usize> {
    let width = ty.shape.get(1).and_then(|width| width.as_fixed()).unwrap_or(0);
    let sound =
        (ty.dtype, ty.shape.len()) == (DType::I32, 2) && (2..=MAX_AXES + 1).contains(&width);
    ensure(sound, "must be i32 rows of a batch and 1 to 4 coordinates").map(|()| width)
}

/// The rows and the width of the coordinates at a port.
pub fn coords_type(node: &Infer<'_, '_>, port: usize) -> Result<(Axis, usize)> {
    let width = width_of(node.input(port)?).map_err(|error| error.at(Place::Input(port)))?;
    Ok((node.typed::<2>(port, DType::I32)?[0], width))
}

pub fn coords<'s>(step: &Step<'s>, port: usize) -> Result<Coords<'s>> {
    let [_, width] = step.input_shape(port)?.fixed("axes of coordinates")?;
    Coords::new(step.input(port)?, width.saturating_sub(1))
}

/// The values at a port, and how many are in a row.
pub fn features<'s>(step: &Step<'s>, port: usize) -> Result<(&'s [f32], usize)> {
    let [_, channels] = step.input_shape(port)?.fixed("axes of features")?;
    Ok((step.input(port)?, channels))
}

/// The kernel map at the three ports from `first` on.
pub fn kernel_map<'s>(step: &Step<'s>, first: usize) -> Result<KernelMap<'s>> {
    let (inputs, outputs) = (step.input(first + 1)?, step.input(first + 2)?);
    Ok(KernelMap { starts: step.input(first)?, inputs, outputs })
}

/// How many of `what` were made or, if they had no room, are needed. Setting a dim to the latter
/// fails with an error that names the dim.
pub fn counted(result: Result<usize>, what: &str) -> Result<usize> {
    match result {
        Err(error) if error.kind == ErrorKind::Capacity && error.what == what => {
            Ok(error.needed.try_into().unwrap_or(usize::MAX))
        }
        result => result,
    }
}
