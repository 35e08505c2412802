//! Lengths that change per frame: declaring them, and arithmetic on them.

use super::Program;
use crate::error::{Error, Result, ensure};
use crate::memory::Access;
use crate::model::Axis;
use crate::model::format::{Dim, Span, rule};

/// A derived dim is named by its formula unless that is longer than this.
const LONGEST_FORMULA: usize = 64;

impl<'a> Program<'a> {
    /// Sets the capacities of dims by name, for those declared from now on. A caller's dim takes
    /// the given capacity. An operator's dim, named `node.label`, takes it if it is below the
    /// operator's own safe bound.
    pub fn set_capacities(&mut self, capacities: &'a [(&'a str, usize)]) {
        self.limits = capacities;
    }

    /// Declares a length that each run takes from the shapes of its inputs.
    pub fn dim(&mut self, name: &str, capacity: usize) -> Result<Axis> {
        (self.scope, self.blamed) = (Span::default(), None);
        ensure(self.find_dim(name).is_none(), "two dims have the same name")?;
        let capacity = self.limit(name).unwrap_or(capacity);
        if capacity >= Axis::LIMIT {
            return Err(Error::out_of_range("capacity of a dim", capacity, Axis::LIMIT));
        }
        let name = self.push_text(name)?;
        self.push_dim(name, capacity, rule::CALLER, [Axis::default(); 2])
    }

    /// The dim with this name, whoever declared it.
    pub fn find_dim(&self, name: &str) -> Option<Axis> {
        let named = |dim: &Dim| dim.name.of(&self.text) == Ok(name.as_bytes());
        self.dims.iter().position(named).map(Axis::dim)
    }

    /// The name of a dim, or `None` for a constant.
    pub fn dim_name(&self, axis: Axis) -> Option<&str> {
        Some(self.name(self.dims.get(axis.as_dim()?)?.name))
    }

    /// The most that an axis can be. A dim of another program counts as unbounded.
    pub fn capacity(&self, axis: Axis) -> usize {
        let capacity = axis.resolve(|dim| Some(self.dims.get(dim)?.capacity));
        capacity.map_or(Axis::LIMIT, |capacity| capacity as usize)
    }

    /// `a + b`. Equal formulas give the same dim.
    pub fn sum(&mut self, a: Axis, b: Axis) -> Result<Axis> {
        let (a, b) = (a.max(b), a.min(b));
        match (self.constant_step(a, rule::SUM), b.as_fixed()) {
            (_, Some(0)) => Ok(a),
            (Some((a, j)), Some(k)) => self.derive(rule::SUM, a, Axis::fixed(j + k)),
            _ => self.derive(rule::SUM, a, b),
        }
    }

    /// `a * b`.
    pub fn product(&mut self, a: Axis, b: Axis) -> Result<Axis> {
        let (a, b) = (a.max(b), a.min(b));
        match (self.constant_step(a, rule::PRODUCT), b.as_fixed()) {
            (_, Some(0)) => Ok(b),
            (_, Some(1)) => Ok(a),
            (Some((a, j)), Some(k)) => self.derive(rule::PRODUCT, a, j.saturating_mul(k).into()),
            _ => self.derive(rule::PRODUCT, a, b),
        }
    }

    /// `a / k`, rounded down.
    pub fn quotient(&mut self, a: Axis, k: usize) -> Result<Axis> {
        let k = core::num::NonZero::new(k).ok_or(Error::invalid("a length is divided by zero"))?;
        match self.constant_step(a, rule::PRODUCT) {
            Some((a, j)) if j % k == 0 => self.product(a, (j / k).into()),
            _ if k.get() == 1 => Ok(a),
            _ => self.derive(rule::QUOTIENT, a, k.get().into()),
        }
    }

    /// `a - k`, or 0 if that is negative.
    pub fn difference(&mut self, a: Axis, k: usize) -> Result<Axis> {
        match self.constant_step(a, rule::SUM) {
            Some((a, j)) if j >= k => self.sum(a, (j - k).into()),
            Some((a, j)) => self.derive(rule::DIFFERENCE, a, (k - j).into()),
            None if k == 0 => Ok(a),
            None => self.derive(rule::DIFFERENCE, a, k.into()),
        }
    }

    /// The smaller of `a` and `b`.
    pub fn minimum(&mut self, a: Axis, b: Axis) -> Result<Axis> {
        if a == b { Ok(a) } else { self.derive(rule::MINIMUM, a.max(b), a.min(b)) }
    }

    /// Declares a dim that the node being added writes.
    pub(super) fn step_dim(&mut self, label: &str, bound: usize) -> Result<Axis> {
        let start = self.text.len();
        self.repeat_text(self.scope)?;
        self.push_text(".")?;
        self.push_text(label)?;
        // One layer may make several dims with one label. The second is `label#2`.
        let plain = self.text.len();
        let mut count = 1;
        while self.find_dim(self.name(Span::new(start..self.text.len()))).is_some() {
            count += 1;
            self.text.truncate(plain);
            self.push_text("#")?;
            self.push_number(count)?;
        }
        let name = Span::new(start..self.text.len());
        let capacity = self.limit(self.name(name)).map_or(bound, |limit| limit.min(bound));
        self.push_dim(name, capacity, rule::STEP, [Axis::default(); 2])
    }

    /// Appends a name that the text already holds.
    pub(super) fn repeat_text(&mut self, span: Span) -> Result {
        span.range().try_for_each(|at| self.text.push(*self.text.at(at)?))
    }

    pub(super) fn push_number(&mut self, number: usize) -> Result {
        let start = self.text.len();
        let mut digits = core::iter::successors(Some(number), |&n| (n >= 10).then_some(n / 10));
        digits.try_for_each(|n| self.text.push(b'0' + (n % 10) as u8))?;
        crate::memory::reverse(self.text.at_mut(start..)?);
        Ok(())
    }

    fn limit(&self, name: &str) -> Option<usize> {
        self.limits.iter().rfind(|limit| limit.0 == name).map(|limit| limit.1)
    }

    /// The operands of `axis`, if it is another dim combined with a constant by `rule`.
    fn constant_step(&self, axis: Axis, rule: u32) -> Option<(Axis, usize)> {
        let [a, b] = self.dims.get(axis.as_dim()?).filter(|dim| dim.rule == rule)?.operands;
        Some((a, b.as_fixed()?))
    }

    fn derive(&mut self, rule: u32, a: Axis, b: Axis) -> Result<Axis> {
        // Every rule grows with its dims, so the capacities give the capacity.
        let most = rule::apply(rule, self.capacity(a) as u32, self.capacity(b) as u32);
        let most = most.ok_or(Error::internal("derived dim"))? as usize;
        if a.as_fixed().and(b.as_fixed()).is_some() {
            return Ok(Axis::fixed(most));
        }
        let same = |dim: &Dim| (dim.rule, dim.operands) == (rule, [a, b]);
        if let Some(index) = self.dims.iter().position(same) {
            return Ok(Axis::dim(index));
        }
        let start = self.text.len();
        let (open, sign) = match rule {
            rule::SUM => ("(", "+"),
            rule::PRODUCT => ("(", "*"),
            rule::QUOTIENT => ("(", "/"),
            rule::DIFFERENCE => ("(", "-"),
            _ => ("min(", ","),
        };
        for (before, operand) in [(open, a), (sign, b)] {
            self.push_text(before)?;
            match operand.as_dim() {
                Some(dim) => self.repeat_text(self.dims.at(dim)?.name)?,
                None => self.push_number(self.capacity(operand))?,
            }
        }
        self.push_text(")")?;
        if self.text.len() - start > LONGEST_FORMULA {
            self.text.truncate(start);
            self.push_text("#")?;
            self.push_number(self.dims.len())?;
        }
        self.push_dim(Span::new(start..self.text.len()), most, rule, [a, b])
    }

    fn push_dim(
        &mut self,
        name: Span,
        most: usize,
        rule: u32,
        operands: [Axis; 2],
    ) -> Result<Axis> {
        let axis = Axis::dim(self.dims.len());
        self.dims.push(Dim { name, capacity: most.min(Axis::LIMIT) as u32, rule, operands })?;
        Ok(axis)
    }
}
