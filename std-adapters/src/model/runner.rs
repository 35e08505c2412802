//! Running a model without sizing its arena.

use crate::{Array, Buffer, Cpu, Result};
use graflow_core::memory::Tensor;
use graflow_core::model::{Kernel, Model, Session};

/// Every built-in kernel.
pub fn kernels() -> Vec<&'static dyn Kernel> {
    graflow_core::ops::all().map(|operator| operator as &dyn Kernel).collect()
}

/// A model with an arena of its own.
///
/// ```
/// use graflow::core::{memory::{DType, Tensor}, model::Model};
/// use graflow::{Cpu, model::Runner};
///
/// let image = graflow::model::build(&[], |program| {
///     let x = program.input("x", DType::U8, &[2.into()])?;
///     Ok(program.output("y", x)?)
/// })?;
/// let mut runner = Runner::new(Model::new(&image)?, 1)?;
/// let outputs = runner.run(Cpu::detect(), &[Tensor::from_slice(&[2], &[4u8, 5])?])?;
/// assert_eq!(outputs[0].as_slice::<u8>()?, [4, 5]);
/// # Ok::<(), graflow::Error>(())
/// ```
pub struct Runner<'a> {
    model: Model<'a>,
    kernels: Vec<&'a dyn Kernel>,
    arena: Buffer,
}

impl<'a> Runner<'a> {
    /// A runner with the built-in kernels, and scratch for `workers` workers.
    pub fn new(model: Model<'a>, workers: usize) -> Result<Self> {
        Self::with_kernels(model, workers, &[])
    }

    /// As [`new`](Self::new), with the caller's own kernels too, which win over built-in ones.
    pub fn with_kernels(model: Model<'a>, workers: usize, own: &[&'a dyn Kernel]) -> Result<Self> {
        let kernels: Vec<&'a dyn Kernel> = own.iter().copied().chain(kernels()).collect();
        let mut arena = Buffer::zeroed(model.arena_bytes(workers))?;
        Session::new(model, &kernels, &mut arena)?;
        Ok(Self { model, kernels, arena })
    }

    /// The model that it runs.
    pub fn model(&self) -> &Model<'a> {
        &self.model
    }

    /// The session, which runs frames and lends out their results with no allocation.
    pub fn session(&mut self) -> Session<'_, &'a dyn Kernel> {
        Session::resume(self.model, &self.kernels, &mut self.arena).expect("it started before")
    }

    /// Runs one frame and copies out its outputs.
    pub fn run(&mut self, cpu: Cpu<'_>, inputs: &[Tensor<'_>]) -> Result<Vec<Array>> {
        let mut session = self.session();
        session.run(cpu, inputs)?;
        let outputs = 0..session.model().outputs().count();
        outputs.map(|index| Ok(session.output(index)?.into())).collect()
    }
}
