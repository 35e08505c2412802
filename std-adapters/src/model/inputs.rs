//! Matching named arrays to a model's inputs.

use super::{Arrays, unknown};
use crate::{Array, Context, Error, ErrorKind, Result};
use graflow_core::memory::DType;
use graflow_core::model::{Axis, Model};
use std::fmt;

/// One axis of an input.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Length {
    Fixed(usize),
    Dim(String),
}

impl Length {
    pub fn of(model: &Model<'_>, axis: Axis) -> Self {
        match axis.as_dim().and_then(|dim| model.dims().nth(dim)) {
            Some(dim) => Self::Dim(dim.name.into()),
            None => Self::Fixed(axis.as_fixed().unwrap_or_default()),
        }
    }
}

impl fmt::Display for Length {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(length) => length.fmt(f),
            Self::Dim(name) => name.fmt(f),
        }
    }
}

/// An input as a model file declares it.
#[derive(Clone, Debug)]
pub(crate) struct Declared {
    pub name: String,
    pub dtype: DType,
    pub shape: Vec<Length>,
}

impl Declared {
    /// The position of its array, which has its rank and its fixed lengths.
    pub fn find(&self, arrays: &Arrays) -> Result<usize> {
        let names = || arrays.iter().map(|(name, _)| name);
        let found = names().rposition(|name| *name == self.name);
        let at = found.ok_or_else(|| unknown("array for the input", &self.name, names()))?;
        let shape = arrays[at].1.shape();
        let agrees = |(ours, &theirs): (&Length, &usize)| {
            matches!(ours, Length::Dim(_)) || *ours == Length::Fixed(theirs)
        };
        if shape.len() == self.shape.len() && self.shape.iter().zip(&**shape).all(agrees) {
            return Ok(at);
        }
        let expected: Vec<_> = self.shape.iter().map(Length::to_string).collect();
        let message = format_args!("expected shape [{}], found {shape:?}", expected.join(", "));
        Err(Error::new(ErrorKind::Mismatch, message)).within(self)
    }
}

impl fmt::Display for Declared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "input \"{}\"", self.name)
    }
}

/// The model's inputs, in its order and its dtypes, taken by name from `arrays`.
///
/// Floats round to the nearest `f32`; an integer that would change is an error. Of two arrays with
/// one name the last counts, and arrays that the model does not name are dropped.
pub fn arrange_inputs(model: &Model<'_>, mut arrays: Arrays) -> Result<Vec<Array>> {
    let arrange = |port: graflow_core::model::PortInfo<'_>| {
        let shape = port.ty.shape.iter().map(|&axis| Length::of(model, axis)).collect();
        let input = Declared { name: port.name.into(), dtype: port.ty.dtype, shape };
        let at = input.find(&arrays)?;
        let array = std::mem::replace(&mut arrays[at].1, Array::zeroed(DType::U8, &[0])?);
        array.convert(input.dtype).within(input)
    };
    model.inputs().map(arrange).collect()
}
