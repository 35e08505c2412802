//! A node's inputs and attributes, as its lowering reads them.

use super::proto::{self, kind};
use super::term::Term;
use crate::{Array, Error, Result};
use std::path::Path;

#[derive(Clone)]
pub(super) struct Node<'g> {
    pub proto: &'g proto::Node,
    /// `None` where an optional input is left out.
    pub inputs: Vec<Option<Term>>,
    pub opset: i64,
    pub folder: Option<&'g Path>,
}

impl<'g> Node<'g> {
    pub fn operator(&self) -> &'g str {
        &self.proto.op_type
    }

    pub fn input(&self, at: usize) -> Result<Term> {
        self.optional(at).ok_or_else(|| Error::invalid(format_args!("input {at} is missing")))
    }

    pub fn optional(&self, at: usize) -> Option<Term> {
        *self.inputs.get(at)?
    }

    /// Every input, of which there must be one.
    pub fn all_inputs(&self) -> Result<Vec<Term>> {
        (0..self.inputs.len().max(1)).map(|at| self.input(at)).collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.proto.attribute.iter().any(|attribute| attribute.name == name)
    }

    pub fn int(&self, name: &str, default: i64) -> Result<i64> {
        Ok(self.attribute(name, kind::INT)?.map_or(default, |found| found.i.unwrap_or(0)))
    }

    pub fn flag(&self, name: &str, default: bool) -> Result<bool> {
        Ok(self.int(name, default.into())? != 0)
    }

    pub fn float(&self, name: &str, default: f32) -> Result<f32> {
        Ok(self.attribute(name, kind::FLOAT)?.map_or(default, |found| found.f.unwrap_or(0.0)))
    }

    pub fn text(&self, name: &str, default: &'g str) -> Result<&'g str> {
        let Some(found) = self.attribute(name, kind::STRING)? else { return Ok(default) };
        str::from_utf8(found.s.as_deref().unwrap_or_default()).map_err(Error::invalid)
    }

    pub fn ints(&self, name: &str) -> Result<Option<&'g [i64]>> {
        Ok(self.attribute(name, kind::INTS)?.map(|found| &*found.ints))
    }

    pub fn floats(&self, name: &str) -> Result<Option<&'g [f32]>> {
        Ok(self.attribute(name, kind::FLOATS)?.map(|found| &*found.floats))
    }

    pub fn tensor(&self, name: &str) -> Result<Option<Array>> {
        let tensor = self.attribute(name, kind::TENSOR)?.and_then(|found| found.t.as_deref());
        tensor.map(|tensor| super::tensor::read(tensor, self.folder)).transpose()
    }

    pub fn graph(&self, name: &str) -> Result<&'g proto::Graph> {
        let graph = self.attribute(name, kind::GRAPH)?.and_then(|found| found.g.as_deref());
        graph.ok_or_else(|| missing(name))
    }

    /// The axis of `x` that the attribute `axis` names.
    pub fn axis(&self, x: Term, default: i64) -> Result<usize> {
        position(self.int("axis", default)?, x.rank())
    }

    fn attribute(&self, name: &str, kind: i32) -> Result<Option<&'g proto::Attribute>> {
        match self.proto.attribute.iter().find(|attribute| attribute.name == name) {
            Some(found) if found.kind != kind => {
                Err(Error::invalid(format_args!("the attribute {name} has the wrong type")))
            }
            found => Ok(found),
        }
    }
}

pub(super) fn missing(name: &str) -> Error {
    Error::invalid(format_args!("{name} must be given"))
}

/// An axis out of `rank`, which counts from the back if it is negative.
pub(super) fn position(axis: i64, rank: usize) -> Result<usize> {
    let from_front = if axis < 0 { axis + rank as i64 } else { axis };
    let found = usize::try_from(from_front).ok().filter(|&axis| axis < rank);
    found.ok_or_else(|| Error::invalid(format_args!("there is no axis {axis} among {rank}")))
}

/// Different axes out of `rank`.
pub(super) fn positions(axes: &[i64], rank: usize) -> Result<Vec<usize>> {
    let mut found = Vec::new();
    for &axis in axes {
        let axis = position(axis, rank)?;
        ensure(!found.contains(&axis), "an axis is named twice")?;
        found.push(axis);
    }
    Ok(found)
}

/// A number of things, which fits an axis.
pub(super) fn count(value: i64) -> Result<usize> {
    let found = i32::try_from(value).ok().and_then(|value| usize::try_from(value).ok());
    found.ok_or_else(|| Error::invalid(format_args!("{value} cannot be a length")))
}

pub(super) fn ensure(holds: bool, broken_rule: &'static str) -> Result {
    if holds { Ok(()) } else { Err(Error::invalid(broken_rule)) }
}
