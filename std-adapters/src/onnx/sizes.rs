//! Shape arithmetic: small integer tensors whose elements are known as formulas of dims.

use super::node::{Node, count, ensure};
use super::term::{Lowering, ONE, Term};
use super::{refuse, table::One};
use crate::{Array, Error, Result};
use graflow_core::memory::{DType, Shape, Tensor};
use graflow_core::model::Axis;
use graflow_core::ops::logic::Lengths;
use graflow_core::program::Value;
use std::collections::HashMap;

/// The most elements of a tensor of sizes.
const LONGEST: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Size {
    Number(i64),
    /// A dim less a number, which unlike an axis can be negative.
    Dim(Axis, i64),
}

impl From<Axis> for Size {
    fn from(axis: Axis) -> Self {
        axis.as_fixed().map_or(Self::Dim(axis, 0), |length| Self::Number(length as i64))
    }
}

#[derive(Default)]
pub(super) struct Symbols {
    sizes: HashMap<Value, Vec<Size>>,
    /// What each dim that is a product was made from.
    factors: HashMap<Axis, [Axis; 2]>,
}

fn varies(what: &str) -> Error {
    refuse(format_args!(
        "{what} must be known at import (--bind the input, or --fix the dim, that it comes from)"
    ))
}

impl Lowering<'_, '_> {
    /// The values of a constant, in ONNX's order.
    fn known(&self, term: Term, what: &str) -> Result<Tensor<'_>> {
        let long =
            term.order.iter().filter(|&&axis| term.shape.get(axis).is_some_and(|&n| n != ONE));
        self.program
            .constant_tensor(term.value)
            .filter(|_| long.is_sorted())
            .ok_or_else(|| varies(what))
    }

    pub fn integers(&self, term: Term, what: &str) -> Result<Vec<i64>> {
        Ok(Array::from(self.known(term, what)?).convert(DType::I64)?.as_slice()?.to_vec())
    }

    pub fn floats(&self, term: Term, what: &str) -> Result<Vec<f32>> {
        Ok(Array::from(self.known(term, what)?).convert(DType::F32)?.as_slice()?.to_vec())
    }

    pub fn sizes(&self, term: Term, what: &str) -> Result<Vec<Size>> {
        match self.symbols.sizes.get(&term.value) {
            Some(sizes) => Ok(sizes.clone()),
            None => Ok(self.integers(term, what)?.into_iter().map(Size::Number).collect()),
        }
    }

    /// The lengths in a tensor of sizes.
    pub fn axes(&mut self, term: Term, what: &str) -> Result<Vec<Axis>> {
        self.sizes(term, what)?.into_iter().map(|size| self.axis(size)).collect()
    }

    pub fn axis(&mut self, size: Size) -> Result<Axis> {
        match size {
            Size::Number(length) => count(length).map(Axis::fixed),
            Size::Dim(dim, less) => Ok(self.program.difference(dim, count(less)?)?),
        }
    }

    /// A list that is the attribute `name` in older opsets, and input `at` in newer ones.
    pub fn list(&self, node: &Node<'_>, name: &str, at: usize) -> Result<Option<Vec<i64>>> {
        match node.optional(at) {
            Some(term) => self.integers(term, name).map(Some),
            None => Ok(node.ints(name)?.map(<[i64]>::to_vec)),
        }
    }

    /// A scalar or a vector that holds `sizes`. Its steps run only if something reads it as data.
    pub fn sizes_term(&mut self, sizes: &[Size], is_scalar: bool, dtype: DType) -> Result<Term> {
        let part = |size: &Size| match *size {
            Size::Number(number) => (Axis::fixed(0), number),
            Size::Dim(dim, less) => (dim, -less),
        };
        let (dims, numbers): (Vec<_>, Vec<_>) = sizes.iter().map(part).unzip();
        let mut term = self.constant(Tensor::from_slice(&[sizes.len()], &numbers)?)?;
        let varies = dims.iter().any(|dim| dim.as_dim().is_some());
        if varies {
            let lengths = self.call(&Lengths, &[], &[("axes", dims[..].into())])?;
            term = self.pair("add", lengths, term)?;
        }
        term = self.cast(term, dtype)?;
        if is_scalar {
            term = self.reshape(term, &[])?;
        }
        if varies {
            self.symbols.sizes.insert(term.value, sizes.to_vec());
        }
        Ok(term)
    }

    /// Lowers a node, and where it works on sizes, finds the sizes that it gives.
    pub fn on_sizes(&mut self, node: &Node<'_>, lower: One) -> Result<Term> {
        let is_symbolic = |term: &Term| self.symbols.sizes.contains_key(&term.value);
        let data = match node.operator() {
            _ if !node.inputs.iter().flatten().any(is_symbolic) => return lower(self, node),
            "Gather" | "Slice" | "Reshape" | "Squeeze" | "Unsqueeze" | "Identity" | "Cast"
            | "Expand" => 0..1,
            "Concat" => 0..node.inputs.len(),
            "Where" => 1..3,
            _ => 0..0,
        };
        let term = lower(self, node)?;
        let sizes =
            if data.is_empty() { self.calculate(node) } else { self.follow(node, lower, data) };
        let length = term.shape.first().map_or(Some(1), |axis| axis.as_fixed());
        let is_integer =
            matches!(term.dtype, DType::I64 | DType::I32) || node.operator() == "Equal";
        match sizes? {
            Some(sizes) if is_integer && term.rank() <= 1 && Some(sizes.len()) == length => {
                self.sizes_term(&sizes, term.rank() == 0, term.dtype)
            }
            _ => Ok(term),
        }
    }

    fn small_sizes(&self, term: Option<Term>) -> Option<Vec<Size>> {
        let length = match *term?.shape {
            [] => 1,
            [length] => length.as_fixed()?,
            _ => return None,
        };
        let fits = length <= LONGEST && matches!(term?.dtype, DType::I64 | DType::I32);
        fits.then(|| self.sizes(term?, "").ok())?
    }

    /// Runs an operator that only moves elements on their numbers, to see where the sizes go.
    fn follow(
        &mut self,
        node: &Node<'_>,
        lower: One,
        data: std::ops::Range<usize>,
    ) -> Result<Option<Vec<Size>>> {
        let (mut coded, mut table) = (node.clone(), Vec::new());
        if node.operator() == "Cast" {
            return Ok(self.small_sizes(node.optional(0)));
        }
        for at in data {
            let Some(sizes) = self.small_sizes(node.optional(at)) else { return Ok(None) };
            let codes: Vec<_> = (table.len() as i64..).take(sizes.len()).collect();
            let shape = [codes.len()];
            coded.inputs[at] =
                Some(self.constant(Tensor::from_slice(&shape[..node.input(at)?.rank()], &codes)?)?);
            table.extend(sizes);
        }
        let moved = lower(self, &coded)?;
        let size = |code| match code {
            Size::Number(code) => table.get(code as usize).copied(),
            Size::Dim(..) => None,
        };
        Ok(self.small_sizes(Some(moved)).and_then(|codes| codes.into_iter().map(size).collect()))
    }

    fn calculate(&mut self, node: &Node<'_>) -> Result<Option<Vec<Size>>> {
        let Some(a) = self.small_sizes(node.optional(0)) else { return Ok(None) };
        if node.operator() == "ReduceProd" && !node.flag("noop_with_empty_axes", false)? {
            let mut product = Some(Size::Number(1));
            for size in a {
                product = product
                    .map(|product| self.combine("Mul", product, size))
                    .transpose()?
                    .flatten();
            }
            return Ok(product.map(|product| vec![product]));
        }
        let (Some(b), 2) = (self.small_sizes(node.optional(1)), node.inputs.len()) else {
            return Ok(None);
        };
        let pairs = a.iter().cycle().zip(b.iter().cycle()).take(a.len().max(b.len()));
        pairs.map(|(&a, &b)| self.combine(node.operator(), a, b)).collect()
    }

    /// The result of an operator on two sizes, if a formula gives it for every length of the dims.
    fn combine(&mut self, operator: &str, a: Size, b: Size) -> Result<Option<Size>> {
        use Size::{Dim, Number};
        let small = |number: i64| i32::try_from(number).is_ok();
        Ok(Some(match (operator, a, b) {
            (_, Number(n) | Dim(_, n), Number(m) | Dim(_, m)) if !small(n) || !small(m) => {
                return Ok(None);
            }
            ("Add", Number(a), Number(b)) => Number(a + b),
            ("Sub", Number(a), Number(b)) => Number(a - b),
            ("Mul", Number(a), Number(b)) => Number(a * b),
            ("Div", Number(a), Number(b)) if b != 0 => Number(a / b),
            ("Min", Number(a), Number(b)) => Number(a.min(b)),
            ("Equal", Number(a), Number(b)) => Number((a == b).into()),
            ("Add" | "Mul" | "Min" | "Equal", Number(_), Dim(..)) => {
                return self.combine(operator, b, a);
            }
            ("Add", Dim(dim, less), Number(n)) if n <= less => Dim(dim, less - n),
            ("Add", Dim(dim, less), Number(n)) => {
                self.program.sum(dim, count(n - less)?.into())?.into()
            }
            ("Add", Dim(a, j), Dim(b, k)) => Dim(self.program.sum(a, b)?, j + k),
            ("Sub", Dim(..), Number(n)) => return self.combine("Add", a, Number(-n)),
            ("Sub", Dim(a, j), Dim(b, k)) if a == b => Number(k - j),
            ("Mul", Dim(..), Number(0)) => Number(0),
            ("Mul", Dim(dim, less), Number(n @ 1..)) => {
                Dim(self.product(&[dim, count(n)?.into()])?, less * n)
            }
            ("Mul", Dim(a, 0), Dim(b, 0)) => self.product(&[a, b])?.into(),
            // Division rounds towards zero, so it hides a dividend that is just below zero.
            ("Div", Dim(_, less), Number(n)) if less < n => {
                let dividend = self.axis(a)?;
                self.program.quotient(dividend, count(n)?)?.into()
            }
            ("Min", Dim(a, 0), Dim(b, 0)) => self.program.minimum(a, b)?.into(),
            ("Min", Dim(a, 0), Number(n @ 0..)) => {
                self.program.minimum(a, count(n)?.into())?.into()
            }
            ("Equal", Dim(a, j), Dim(b, k)) if a == b => Number((j == k).into()),
            ("Equal", Dim(_, less), Number(n)) if n < -less => Number(0),
            _ => return Ok(None),
        }))
    }

    /// The product of `axes`, with the constants last so that equal products are one dim.
    pub fn product(&mut self, axes: &[Axis]) -> Result<Axis> {
        let mut sorted = axes.to_vec();
        sorted.sort_by(|a, b| b.cmp(a));
        sorted.into_iter().try_fold(ONE, |so_far, axis| {
            let product = self.program.product(so_far, axis)?;
            // A dim is always later than its factors, which keeps `factors` free of cycles.
            if product.as_dim().is_some() && product > so_far.max(axis) {
                self.symbols.factors.insert(product, [so_far, axis]);
            }
            Ok(product)
        })
    }

    /// The length that the other axes, `given`, leave of the elements of `shape`.
    pub fn remainder(&mut self, shape: &Shape<Axis>, given: &[Axis]) -> Result<Axis> {
        let (mut left, mut given) = (shape.to_vec(), given.to_vec());
        // Products are taken apart, the latest first, until every given dim has cancelled.
        while let Some(&dim) = given.iter().max().filter(|axis| axis.as_dim().is_some()) {
            if let Some(at) = left.iter().position(|&axis| axis == dim) {
                left.swap_remove(at);
                given.swap_remove(given.iter().position(|&axis| axis == dim).unwrap_or(0));
                continue;
            }
            let is_short = left.len() + given.len() < LONGEST;
            let products = [&mut left, &mut given].into_iter().flat_map(|axes| {
                let latest =
                    axes.iter().filter(|axis| self.symbols.factors.contains_key(axis)).max();
                latest.copied().map(|product| (product, axes))
            });
            let latest = products.max_by_key(|(product, _)| *product).filter(|_| is_short);
            let (product, axes) = latest.ok_or_else(|| varies("the length for -1"))?;
            axes.swap_remove(axes.iter().position(|&axis| axis == product).unwrap_or(0));
            axes.extend(self.symbols.factors[&product]);
        }
        let (all, given) = (self.product(&left)?, self.product(&given)?.as_fixed().unwrap_or(0));
        ensure(given > 0, "-1 cannot stand beside a length of 0")?;
        Ok(self.program.quotient(all, given)?)
    }
}
