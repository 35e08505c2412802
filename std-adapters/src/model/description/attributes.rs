//! A node's attributes, from JSON.

use super::json::{expected, items};
use super::{Json, Length, length, unknown};
use crate::{Error, ErrorKind, Result};
use graflow_core::model::Axis;
use graflow_core::program::{Attr, AttributeKind, Program};

/// An attribute's value, which owns its list if it has one.
pub enum Setting {
    One(Attr<'static>),
    Ints(Vec<i32>),
    Floats(Vec<f32>),
    Axes(Vec<Axis>),
}

impl Setting {
    pub fn read(program: &Program<'_>, kind: AttributeKind, json: &Json) -> Result<Self> {
        let list = items(json).iter();
        Ok(match kind {
            AttributeKind::Int => Self::One(int(json)?.into()),
            AttributeKind::Float => Self::One(float(json)?.into()),
            AttributeKind::Flag => {
                Self::One(json.as_bool().ok_or_else(|| expected("true or false", json))?.into())
            }
            AttributeKind::Choice(names) => {
                let text = json.as_str().map_or_else(|| json.to_string(), String::from);
                let found = names.iter().find(|&&name| name == text);
                Self::One(Attr::Text(found.ok_or_else(|| unknown("choice", &text, names))?))
            }
            AttributeKind::Ints => Self::Ints(list.map(int).collect::<Result<_>>()?),
            AttributeKind::Floats => Self::Floats(list.map(float).collect::<Result<_>>()?),
            AttributeKind::Axes => {
                Self::Axes(list.map(|j| axis(program, j)).collect::<Result<_>>()?)
            }
        })
    }

    pub fn attr(&self) -> Attr<'_> {
        match self {
            Self::One(attr) => *attr,
            Self::Ints(ints) => Attr::Ints(ints),
            Self::Floats(floats) => Attr::Floats(floats),
            Self::Axes(axes) => Attr::Axes(axes),
        }
    }
}

fn int(json: &Json) -> Result<i32> {
    let int = json.as_i64().and_then(|int| int.try_into().ok());
    int.ok_or_else(|| expected("a 32-bit integer", json))
}

fn float(json: &Json) -> Result<f32> {
    json.as_f64().map(|float| float as f32).ok_or_else(|| expected("a number", json))
}

fn axis(program: &Program<'_>, json: &Json) -> Result<Axis> {
    match length(json)? {
        Length::Fixed(length) => Ok(length.into()),
        Length::Dim(dim) => program.find_dim(&dim).ok_or_else(|| {
            Error::new(
                ErrorKind::NotFound,
                format_args!("no input or earlier node has a dim \"{dim}\""),
            )
        }),
    }
}
