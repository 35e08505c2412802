//! An ONNX value during import, and the order in which its axes are stored.
//!
//! Convolutions work with channels last, so a value carries a pending permutation. Most operators
//! work on the stored axes as they are, and elements move only when something needs another order.

use super::sizes::Symbols;
use crate::Result;
use graflow_core::memory::{DType, Element, MAX_RANK, Shape, Tensor};
use graflow_core::model::Axis;
use graflow_core::ops::dense;
use graflow_core::program::{Attr, Operator, Program, Value};
use std::collections::HashMap;

pub(super) const ONE: Axis = Axis::fixed(1);

/// For each stored axis, which of ONNX's axes it is. Past the rank it counts on.
pub(super) type Order = [usize; MAX_RANK];

pub(super) const PLAIN: Order = [0, 1, 2, 3, 4, 5];

/// The order that starts with `axes`.
pub(super) fn order(axes: impl IntoIterator<Item = usize>) -> Order {
    let mut order = PLAIN;
    order.iter_mut().zip(axes).for_each(|(slot, axis)| *slot = axis);
    order
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Term {
    pub value: Value,
    pub dtype: DType,
    /// The axes as ONNX sees them.
    pub shape: Shape<Axis>,
    pub order: Order,
}

impl Term {
    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// Where one of ONNX's axes is stored.
    pub fn stored(&self, axis: usize) -> usize {
        self.order.iter().position(|&own| own == axis).unwrap_or(axis)
    }

    /// The axes that are not the constant 1.
    pub fn long_axes(&self) -> Vec<usize> {
        long_axes(&self.shape)
    }
}

pub(super) fn long_axes(shape: &[Axis]) -> Vec<usize> {
    (0..shape.len()).filter(|&axis| shape[axis] != ONE).collect()
}

/// Axes as the integers of an attribute.
pub(super) fn ints(axes: impl IntoIterator<Item = usize>) -> Vec<i32> {
    axes.into_iter().map(|axis| axis as i32).collect()
}

/// How a term was made, where a later node can make use of that.
#[derive(Clone, Debug)]
pub(super) enum Origin {
    Reshape(Term),
    Expand(Term),
    /// Positions that were `u32` before they became ONNX's i64.
    Widened(Term),
    /// One row of a matrix.
    Row(Term, i32),
    /// The rows of a table at some `u32` ids.
    Rows(Term, Value),
    Concat(usize, Vec<Term>),
    /// Element-wise arithmetic, by the name of its operation.
    Pair(&'static str, Term, Term),
    /// The least of all elements.
    Least(Term),
    /// Zeros before and after each axis.
    Padded(Term, Vec<[usize; 2]>),
    /// How often each row occurs among some `u32` ids.
    Degree(Value),
    Scatter(super::lower::Scatter),
    Messages(super::lower::Messages),
}

/// The program being built, and what is known about its values.
pub(super) struct Lowering<'p, 'a> {
    pub program: &'p mut Program<'a>,
    pub symbols: Symbols,
    /// Whether some input holds integers, as that of a graph model with its edges does.
    pub takes_ids: bool,
    origins: HashMap<(Value, Order), Origin>,
}

impl<'p, 'a> Lowering<'p, 'a> {
    pub fn new(program: &'p mut Program<'a>, takes_ids: bool) -> Self {
        Self { program, takes_ids, symbols: Symbols::default(), origins: HashMap::new() }
    }

    pub fn origin(&self, term: Term) -> Option<Origin> {
        self.origins.get(&(term.value, term.order)).cloned()
    }

    /// Notes how `term` was made, and returns it.
    pub fn made(&mut self, term: Term, origin: Origin) -> Term {
        self.origins.insert((term.value, term.order), origin);
        term
    }

    /// A value whose axes are ONNX's.
    pub fn term(&self, value: Value) -> Result<Term> {
        self.term_in(value, PLAIN)
    }

    /// A value whose axes are stored in `order`.
    pub fn term_in(&self, value: Value, order: Order) -> Result<Term> {
        let ty = self.program.ty(value)?;
        let mut term = Term { value, dtype: ty.dtype, shape: ty.shape, order };
        term.shape = Shape::collect((0..term.rank()).map(|axis| ty.shape[term.stored(axis)]))?;
        Ok(term)
    }

    pub fn constant(&mut self, tensor: Tensor<'_>) -> Result<Term> {
        let value = self.program.constant(tensor)?;
        self.term(value)
    }

    pub fn scalar<T: Element>(&mut self, value: T) -> Result<Term> {
        self.constant(Tensor::from_slice(&[], &[value])?)
    }

    pub fn is_constant(&self, term: Term) -> bool {
        self.program.constant_tensor(term.value).is_some()
    }

    /// The one float that fills `term`, if it is known.
    pub fn filling(&self, term: Term) -> Option<f32> {
        let tensor = self.program.constant_tensor(self.unexpanded(term).value)?;
        let mut values = tensor.values::<f32>().ok()?.iter();
        values.next().filter(|&first| values.all(|value| value.to_bits() == first.to_bits()))
    }

    /// What `term` was broadcast from, or else itself.
    pub fn unexpanded(&self, term: Term) -> Term {
        if let Some(Origin::Expand(of)) = self.origin(term) { of } else { term }
    }

    /// Calls an operator on inputs in ONNX's order.
    pub fn call(
        &mut self,
        operator: &'a dyn Operator,
        inputs: &[Term],
        attributes: &[(&str, Attr<'_>)],
    ) -> Result<Term> {
        let values = inputs.iter().map(|&input| self.plain(input)).collect::<Result<Vec<_>>>()?;
        self.emit(operator, &values, attributes, PLAIN)
    }

    /// Calls an operator on the stored axes of `x`, which its result keeps.
    pub fn map(
        &mut self,
        operator: &'a dyn Operator,
        x: Term,
        attributes: &[(&str, Attr<'_>)],
    ) -> Result<Term> {
        self.emit(operator, &[x.value], attributes, x.order)
    }

    /// Calls an operator whose result is stored in `order`.
    pub fn emit(
        &mut self,
        operator: &'a dyn Operator,
        inputs: &[Value],
        attributes: &[(&str, Attr<'_>)],
        order: Order,
    ) -> Result<Term> {
        let value = self.program.emit(operator, inputs, attributes)?;
        self.term_in(value, order)
    }

    /// The elements in ONNX's order.
    pub fn plain(&mut self, term: Term) -> Result<Value> {
        self.arranged(term, PLAIN)
    }

    /// The elements stored in `order`.
    pub fn arranged(&mut self, term: Term, order: Order) -> Result<Value> {
        if term.order == order {
            return Ok(term.value);
        }
        let moves = ints(order[..term.rank()].iter().map(|&axis| term.stored(axis)));
        Ok(self.program.emit(&dense::Transpose, &[term.value], &[("order", moves[..].into())])?)
    }

    /// The order that costs least to bring all of `terms` into: that of the one with the most axes.
    pub fn common_order(&self, terms: &[Term]) -> Order {
        let rank = terms.iter().map(Term::rank).max();
        let weight =
            |term: &&Term| (!self.is_constant(**term), term.long_axes().len(), term.order != PLAIN);
        let leader = terms.iter().rev().max_by_key(weight);
        leader.filter(|term| Some(term.rank()) == rank).map_or(PLAIN, |term| term.order)
    }

    /// Axis `i` of the result is axis `axes[i]` of `x`, which name each once. Nothing moves.
    pub fn transpose(&mut self, x: Term, axes: &[usize]) -> Result<Term> {
        let shape = Shape::collect(axes.iter().map(|&axis| x.shape[axis]))?;
        if x.order == PLAIN && axes.iter().filter(|&&axis| x.shape[axis] != ONE).is_sorted() {
            return self.reshape(x, &shape);
        }
        let new = |old: &usize| axes.iter().position(|axis| axis == old).unwrap_or(*old);
        Ok(Term { shape, order: order(x.order.iter().map(new)), ..x })
    }

    /// Reshaping there and back gives the very term that it started from.
    pub fn reshape(&mut self, x: Term, shape: &[Axis]) -> Result<Term> {
        let x = match self.origin(x) {
            Some(Origin::Reshape(of)) if *x.shape != *shape => of,
            _ => x,
        };
        if *x.shape == *shape {
            return Ok(x);
        }
        let shape = Shape::new(shape)?;
        let (old, new) = (x.long_axes(), long_axes(&shape));
        let only_ones = old.iter().map(|&at| x.shape[at]).eq(new.iter().map(|&at| shape[at]));
        let moved = x.order.iter().filter_map(|axis| old.iter().position(|old| old == axis));
        let (value, order) = if only_ones && !moved.clone().is_sorted() {
            let ones = (0..shape.len()).filter(|axis| !new.contains(axis));
            (x.value, order(ones.chain(moved.map(|at| new[at]))))
        } else {
            (self.plain(x)?, PLAIN)
        };
        let stored: Vec<_> = order[..shape.len()].iter().map(|&axis| shape[axis]).collect();
        let reshaped = dense::reshape(self.program, value, &stored)?;
        let term = self.term_in(reshaped, order)?;
        // With no call of its own, the value keeps the origin that it has.
        Ok(if reshaped == value { term } else { self.made(term, Origin::Reshape(x)) })
    }

    /// `x` with ones in front of its axes, up to `rank`.
    pub fn with_rank(&mut self, x: Term, rank: usize) -> Result<Term> {
        let ones = std::iter::repeat_n(ONE, rank.saturating_sub(x.rank()));
        self.reshape(x, &Shape::collect(ones.chain(x.shape.iter().copied()))?)
    }
}
