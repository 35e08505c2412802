//! The executor.

use super::format::{self, DAMAGED, NONE, Span, block_bytes, rule};
use super::lengths::{derive_lengths, live_tensor, set_length};
use super::{Frame, Kernel, Model};
use crate::Cpu;
use crate::error::{Error, Named, Place, Result, ensure, ensure_len};
use crate::memory::{Access, Tensor, copy};
use core::ops::Range;

/// The length of a caller's dim before an input has set it.
const UNSET: u32 = u32::MAX;

crate::layout! {
    struct Parts(dims, operators, blocks, worker_blocks, workers) {
        // Whether the outputs are valid; each dim's length, then its peak; each operator's kernel.
        words: [u32; 1 + 2 * dims + operators],
        tensors: [[u8; 64]; blocks],
        workers: [[u8; 64]; worker_blocks, workers],
    }
}

impl Model<'_> {
    #[cfg_attr(target_os = "none", inline(never))]
    pub(super) fn arena_with(&self, blocks: u32, workers: usize) -> usize {
        let (dims, each) = (self.dims.len(), self.header.worker_blocks as usize);
        // A lone worker's scratch is planned among the tensors, where it costs least.
        let workers = if workers > 1 { workers } else { 0 };
        Parts::bytes(dims, self.operators.len(), blocks as usize, each, workers)
    }
}

/// A model with an arena to run in. Everything that changes is in the arena.
///
/// ```
/// use graflow_core::memory::{Aligned, DType, Tensor};
/// use graflow_core::model::{Model, Session};
/// use graflow_core::program::{Capacity, Identity, Program};
/// use graflow_core::Cpu;
///
/// // The image usually comes from `graflow compile`; firmware can also make its own.
/// const CAPACITY: Capacity = Capacity::new(8, 0);
/// let mut memory = [0; Program::bytes(CAPACITY)];
/// let mut program = Program::new(&mut memory, CAPACITY)?;
/// let points = program.dim("points", 100)?;
/// let x = program.input("x", DType::F32, &[points])?;
/// program.output("y", x)?;
/// let mut image = Aligned([0; 512]);
/// let image = program.compile()?.write(&mut image.0)?;
///
/// let model = Model::new(image)?;
/// let mut arena = vec![0; model.arena_bytes(1)];
/// let mut session = Session::new(model, &[Identity], &mut arena).unwrap();
/// session.run(Cpu::detect(), &[Tensor::from_slice(&[2], &[1.0f32, 2.0])?]).unwrap();
/// assert_eq!(session.output(0)?.as_slice::<f32>()?, [1.0, 2.0]);
///
/// let error = session.run(Cpu::detect(), &[Tensor::from_slice(&[101], &[0f32; 101])?]);
/// let message = r#"dim "points": length: needs 101, but the capacity is 100"#;
/// assert_eq!(error.unwrap_err().to_string(), message);
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Session<'a, K> {
    model: Model<'a>,
    kernels: &'a [K],
    has_outputs: &'a mut u32,
    lengths: &'a mut [u32],
    peaks: &'a mut [u32],
    chosen: &'a mut [u32],
    tensors: &'a mut [u8],
    workers: &'a mut [u8],
}

impl<'a, K: Kernel> Session<'a, K> {
    /// Starts a session in `arena`, which needs [`Model::arena_bytes`]. `kernels` holds at least
    /// the model's [`operators`](Model::operators); of two with one name, the first is used.
    pub fn new(model: Model<'a>, kernels: &'a [K], arena: &'a mut [u8]) -> Result<Self, Named<'a>> {
        let mut session = Self::resume(model, kernels, arena)?;
        session.start().map(|()| session)
    }

    #[inline(never)]
    fn start(&mut self) -> Result<(), Named<'a>> {
        let model = self.model;
        for (index, (name, chosen)) in model.operators().zip(&mut *self.chosen).enumerate() {
            let absent =
                Error::invalid("is not in the table of kernels").at(Place::Operator(index));
            let found = self.kernels.iter().position(|kernel| kernel.name() == name);
            *chosen = found.ok_or(absent.named(name))? as u32;
        }
        *self.has_outputs = 0;
        self.lengths.fill(0);
        self.peaks.fill(0);
        for state in model.states {
            let first = model.values.get(state.first as usize).and_then(|v| byte_range(v, &[]));
            let first = first.and_then(|range| model.constants.get(range)).ok_or(DAMAGED)?;
            let own = self.place(state.port.value).and_then(|own| self.tensors.get_mut(own));
            own.and_then(|own| copy(own, first).ok()).ok_or(DAMAGED)?;
        }
        Ok(())
    }

    /// Takes up the session that [`new`](Self::new) started with the same three arguments, in
    /// constant time. With any others the results are meaningless, though never unsafe.
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn resume(model: Model<'a>, kernels: &'a [K], arena: &'a mut [u8]) -> Result<Self> {
        let (dims, each) = (model.dims.len(), model.header.worker_blocks);
        let spare = arena.len().saturating_sub(model.arena_bytes(1));
        let workers = spare.checked_div(block_bytes(each)).unwrap_or(0);
        let (operators, blocks) = (model.operators.len(), model.header.blocks as usize);
        let parts = Parts::carve(arena, dims, operators, blocks, each as usize, workers)?;
        let (has_outputs, words) = parts.words.split_first_mut().ok_or(DAMAGED)?;
        let (lengths, words) = words.split_at_mut_checked(dims).ok_or(DAMAGED)?;
        let (peaks, chosen) = words.split_at_mut_checked(dims).ok_or(DAMAGED)?;
        let (tensors, workers) =
            (parts.tensors.as_flattened_mut(), parts.workers.as_flattened_mut());
        Ok(Self { model, kernels, has_outputs, lengths, peaks, chosen, tensors, workers })
    }

    /// The model that it runs.
    pub fn model(&self) -> &Model<'a> {
        &self.model
    }

    /// Runs one frame. The inputs are read where they are, and their shapes set the dims.
    ///
    /// After a failure there are no outputs, and the states are as they were.
    pub fn run(&mut self, cpu: Cpu<'_>, inputs: &[Tensor<'_>]) -> Result<(), Named<'a>> {
        self.run_with(cpu, inputs.len(), &|index| inputs.at(index).copied(), &mut |_| {})
    }

    /// As [`run`](Self::run), asking `input` for each of `count` inputs whenever it is needed, and
    /// calling `after_step` with the number of each step as it ends.
    pub fn run_with<'i>(
        &mut self,
        cpu: Cpu<'_>,
        count: usize,
        input: &dyn Fn(usize) -> Result<Tensor<'i>>,
        after_step: &mut dyn FnMut(usize),
    ) -> Result<(), Named<'a>> {
        let mut node = Span::default();
        let result = self.steps(cpu, count, input, after_step, &mut node);
        result.map_err(|error| explain(&self.model, error, node))
    }

    /// Leaves in `node` the name of the step that failed.
    fn steps<'i>(
        &mut self,
        cpu: Cpu<'_>,
        count: usize,
        input: &dyn Fn(usize) -> Result<Tensor<'i>>,
        after_step: &mut dyn FnMut(usize),
        node: &mut Span,
    ) -> Result {
        *self.has_outputs = 0;
        ensure_len("inputs of the model", self.model.inputs.len(), count)?;
        bind(&self.model, self.lengths, input)?;

        let Model { dims, values, words, constants, steps, states, .. } = self.model;
        let frame = Frame { cpu, dims, values, words, constants, inputs: &input };
        for (index, step) in steps.iter().enumerate() {
            *node = step.name;
            let chosen = self.chosen.get(step.operator as usize);
            let kernel = chosen.and_then(|&at| self.kernels.get(at as usize)).ok_or(DAMAGED)?;
            frame.run(kernel, step, self.lengths, self.tensors, self.workers)?;
            after_step(index);
        }

        for state in states.iter().filter(|state| state.next != NONE) {
            self.advance(state).ok_or(DAMAGED)?;
        }
        for (peak, &length) in self.peaks.iter_mut().zip(&*self.lengths) {
            *peak = length.max(*peak);
        }
        *self.has_outputs = 1;
        Ok(())
    }
}

impl<'a, K> Session<'a, K> {
    /// An output of the last run, by its position among [`Model::outputs`].
    pub fn output(&self, index: usize) -> Result<Tensor<'_>> {
        ensure(*self.has_outputs == 1, "there are no outputs until a run has succeeded")?;
        let unknown = Error::out_of_range("output", index, self.model.outputs.len());
        self.read(self.model.outputs.get(index).ok_or(unknown)?)
    }

    /// The current value of a state, by its position among [`Model::states`].
    pub fn state(&self, index: usize) -> Result<Tensor<'_>> {
        self.read(&self.state_record(index)?.port)
    }

    /// Overwrites a state, for example with weights saved from an earlier session.
    pub fn set_state(&mut self, index: usize, tensor: Tensor<'_>) -> Result {
        let old = self.state(index)?;
        let alike = (old.dtype(), old.shape()) == (tensor.dtype(), tensor.shape());
        ensure(alike, "a state must keep its dtype and shape")?;
        let own = self.place(self.state_record(index)?.port.value).ok_or(DAMAGED)?;
        copy(self.tensors.at_mut(own)?, tensor.bytes())
    }

    /// Each dim's length in the last run.
    pub fn lengths(&self) -> &[u32] {
        self.lengths
    }

    /// Each dim's greatest length in any run that succeeded: the capacities that those needed.
    pub fn peaks(&self) -> &[u32] {
        self.peaks
    }

    fn state_record(&self, index: usize) -> Result<&'a format::State> {
        let states = self.model.states;
        states.get(index).ok_or(Error::out_of_range("state", index, states.len()))
    }

    #[cfg_attr(target_os = "none", inline(never))]
    fn read(&self, port: &format::Port) -> Result<Tensor<'_>> {
        let value = self.model.values.get(port.value as usize).ok_or(DAMAGED)?;
        let bytes = self.place(port.value).and_then(|range| self.tensors.get(range));
        live_tensor(value, self.lengths, bytes.ok_or(DAMAGED)?)
    }

    /// Gives a state the value that this run computed for it.
    fn advance(&mut self, state: &format::State) -> Option<()> {
        let ranges = [self.place(state.port.value)?, self.place(state.next)?];
        if ranges[0].is_empty() {
            return Some(());
        }
        let [own, next] = self.tensors.get_disjoint_mut(ranges).ok()?;
        copy(own, next).ok()
    }

    /// Where a value is in the arena.
    #[cfg_attr(target_os = "none", inline(never))]
    fn place(&self, value: u32) -> Option<Range<usize>> {
        byte_range(self.model.values.get(value as usize)?, self.lengths)
    }
}

/// Where a value's live data is within its storage.
#[cfg_attr(target_os = "none", inline(never))]
fn byte_range(value: &format::Value, lengths: &[u32]) -> Option<Range<usize>> {
    let start = block_bytes(value.slot.start);
    Some(start..start.saturating_add(value.live_bytes(lengths)?))
}

/// Sets the dims from the shapes of the inputs, and checks that those all agree with them.
#[cfg_attr(target_os = "none", inline(never))]
fn bind<'i>(
    model: &Model<'_>,
    lengths: &mut [u32],
    input: &dyn Fn(usize) -> Result<Tensor<'i>>,
) -> Result {
    for (length, dim) in lengths.iter_mut().zip(model.dims) {
        *length = if dim.rule == rule::CALLER { UNSET } else { 0 };
    }
    // The first pass sets the dims, and the second compares every axis with them.
    for first in [true, false] {
        for (index, port) in model.inputs.iter().enumerate() {
            let (value, tensor) =
                (model.values.get(port.value as usize).ok_or(DAMAGED)?, input(index)?);
            let place = |error: Error| error.at(Place::Input(index));
            ensure(tensor.dtype() == value.dtype()?, "has the wrong dtype").map_err(place)?;
            ensure_len("number of axes", value.axes().len(), tensor.shape().len())
                .map_err(place)?;
            for (axis, &length) in value.axes().iter().zip(&**tensor.shape()) {
                let expected = axis.resolve(|dim| lengths.get(dim).copied())?;
                if !first {
                    ensure_len("length of an axis", expected as usize, length).map_err(place)?;
                } else if let (Some(dim), UNSET) = (axis.as_dim(), expected) {
                    set_length(model.dims, lengths, dim, length)?;
                }
            }
        }
        if first {
            lengths.iter_mut().filter(|length| **length == UNSET).for_each(|length| *length = 0);
            derive_lengths(model.dims, lengths, 0)?;
        }
    }
    Ok(())
}

#[cold]
fn explain<'a>(model: &Model<'a>, error: Error, node: Span) -> Named<'a> {
    let name = match error.place {
        Place::Dim(index) => model.dims.get(index).map(|dim| dim.name),
        Place::Input(index) => model.inputs.get(index).map(|port| port.name),
        _ => None,
    };
    Named { error, name: name.unwrap_or_default().name(model.text), node: node.name(model.text) }
}
