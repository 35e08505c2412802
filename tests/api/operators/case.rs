//! How a case describes a small model and makes its inputs.

use graflow::{Array, Result};
use graflow_core::memory::DType;
use graflow_core::model::Axis;
use graflow_core::program::{Attr, Operator, Outputs, Program, Value};
use graflow_core::random::Random;

/// The size of a frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Size {
    Full,
    Small,
    Empty,
}

/// What a maker of inputs knows of the frame.
pub struct Frame<'a> {
    /// The shape that the input must have.
    pub shape: Vec<usize>,
    pub random: &'a mut Random,
    lengths: &'a [(Axis, usize)],
}

impl Frame<'_> {
    /// The length of a constant or of a dim from [`Case::dim`].
    pub fn length(&self, axis: Axis) -> usize {
        let dim = || self.lengths.iter().find(|dim| dim.0 == axis).expect("a dim of the case").1;
        axis.as_fixed().unwrap_or_else(dim)
    }

    /// An array of the right shape, filled by `draw`.
    pub fn fill<T: graflow_core::memory::Element>(
        &mut self,
        mut draw: impl FnMut(&mut Random) -> T,
    ) -> Array {
        let values: Vec<T> = (0..self.shape.iter().product()).map(|_| draw(self.random)).collect();
        Array::from_slice(&self.shape, &values).unwrap()
    }
}

type Maker = Box<dyn Fn(&mut Frame<'_>) -> Array>;
type Check = Box<dyn Fn(&[Array], &[Array])>;

/// Everything about a case but its program.
#[derive(Default)]
pub struct Recipe {
    dims: Vec<(Axis, usize)>,
    makers: Vec<(Vec<Axis>, Maker)>,
    pub checks: Vec<Check>,
    /// The inputs from [`Case::floats`], with their positions.
    pub floats: Vec<(usize, Value)>,
    pub outputs: Vec<Value>,
    pub differentiable: bool,
}

impl Recipe {
    pub fn inputs(&self, size: Size) -> Vec<Array> {
        let length = |full: usize| match size {
            Size::Full => full,
            Size::Small => full.div_ceil(3),
            Size::Empty => 0,
        };
        let lengths: Vec<_> = self.dims.iter().map(|&(dim, full)| (dim, length(full))).collect();
        let (random, mut inputs) = (&mut Random::new(size as u64), Vec::new());
        for (axes, make) in &self.makers {
            let mut frame = Frame { shape: vec![], random, lengths: &lengths };
            frame.shape = axes.iter().map(|&axis| frame.length(axis)).collect();
            let input = make(&mut frame);
            inputs.push(input);
        }
        inputs
    }
}

/// A case being described. Its closure runs once for each capacity that is tried.
pub struct Case<'p, 'a> {
    /// For constants, and for calls whose results are not outputs.
    pub program: &'p mut Program<'a>,
    pub(super) recipe: Recipe,
    pub(super) room: usize,
}

impl<'a> Case<'_, 'a> {
    /// A dim whose length is `full`, then a third of that, then 0.
    pub fn dim(&mut self, name: &str, full: usize) -> Result<Axis> {
        let dim = self.program.dim(name, full * self.room)?;
        self.recipe.dims.push((dim, full));
        Ok(dim)
    }

    /// An input that `make` provides for each frame.
    pub fn input(
        &mut self,
        dtype: DType,
        axes: &[Axis],
        make: impl Fn(&mut Frame<'_>) -> Array + 'static,
    ) -> Result<Value> {
        let value = self.program.input(&format!("in{}", self.recipe.makers.len()), dtype, axes)?;
        self.recipe.makers.push((axes.to_vec(), Box::new(make)));
        Ok(value)
    }

    /// An input of random floats between -1 and 1. Gradients are checked for these.
    pub fn floats(&mut self, axes: &[Axis]) -> Result<Value> {
        self.floats_in(axes, -1.0..1.0)
    }

    /// As [`floats`](Self::floats), in another range.
    pub fn floats_in(&mut self, axes: &[Axis], range: std::ops::Range<f32>) -> Result<Value> {
        let draw =
            move |random: &mut Random| range.start + (range.end - range.start) * random.unit();
        let value = self.input(DType::F32, axes, move |frame| frame.fill(draw))?;
        self.recipe.floats.push((self.recipe.makers.len() - 1, value));
        Ok(value)
    }

    /// An input of random `u32` ids below the length of `below`.
    pub fn ids(&mut self, axes: &[Axis], below: Axis) -> Result<Value> {
        self.input(DType::U32, axes, move |frame| {
            let limit = frame.length(below) as u32;
            frame.fill(|random| random.below(limit))
        })
    }

    /// A constant of random floats between -1 and 1.
    pub fn weights(&mut self, shape: &[usize]) -> Result<Value> {
        let random = &mut Random::new(shape.iter().sum::<usize>() as u64);
        let mut frame = Frame { shape: shape.to_vec(), random, lengths: &[] };
        Ok(self.program.constant(frame.fill(|random| 2.0 * random.unit() - 1.0).view())?)
    }

    /// Adds a call and makes all its results outputs of the model.
    pub fn add(
        &mut self,
        operator: &'a dyn Operator,
        inputs: &[Value],
        attributes: &[(&str, Attr<'_>)],
    ) -> Result<Outputs> {
        let outputs = self.program.emit_all(operator, inputs, attributes)?;
        outputs.iter().try_for_each(|&value| self.output(value))?;
        Ok(outputs)
    }

    /// Makes a value the next output of the model.
    pub fn output(&mut self, value: Value) -> Result {
        self.program.output(&format!("out{}", self.recipe.outputs.len()), value)?;
        self.recipe.outputs.push(value);
        Ok(())
    }

    /// Has `check(inputs, outputs)` assert the right values, in every frame and at every SIMD level.
    pub fn expect(&mut self, check: impl Fn(&[Array], &[Array]) + 'static) {
        self.recipe.checks.push(Box::new(check));
    }

    /// Has the gradients of the float outputs checked against finite differences.
    pub fn differentiable(&mut self) -> Result {
        self.recipe.differentiable = true;
        Ok(())
    }
}
