//! Computing a call on constants while compiling.

use super::storage::Node;
use super::{Call, Identity, Program};
use crate::Cpu;
use crate::error::{Error, Result};
use crate::memory::{Access, Tensor};
use crate::model::Frame;
use crate::model::format::{Slot, block_bytes, blocks, storage};

/// A call on constants is left to run time if its results would take this many times the room of
/// its inputs, and more than [`ALWAYS_FOLDED_BLOCKS`]: flash is dear too.
const FOLDED_GROWTH: u64 = 8;
const ALWAYS_FOLDED_BLOCKS: u64 = 1024;

const NO_NODE: Error = Error::internal("node to fold");

impl<'a> Program<'a> {
    /// Whether a node's inputs are constants, it involves no dim, and its results are worth keeping.
    #[inline(never)]
    pub(super) fn is_foldable(&self, Node { step, .. }: &Node, call: &Call<'a>) -> Result<bool> {
        let (mut read, mut written) = (0u64, 0u64);
        for input in call.inputs.iter().filter_map(|value| value.some()) {
            let Some(tensor) = self.constant_tensor(input) else { return Ok(false) };
            read += u64::from(blocks(tensor.bytes().len())?);
        }
        for output in step.outputs.of(&self.values)? {
            if output.ty()?.fixed_shape().is_none() {
                return Ok(false);
            }
            written += u64::from(blocks(output.capacity_bytes(&[])?)?);
        }
        let mut named = call.operator.signature().axis_lists(call.attributes()).flatten();
        let has_dims = step.dims.len > 0 || named.any(|axis| axis.as_dim().is_some());
        let worthwhile = written <= ALWAYS_FOLDED_BLOCKS.max(read * FOLDED_GROWTH);
        Ok(!has_dims && (worthwhile || self.rewriting) && !call.is(&Identity))
    }

    /// Computes the last node and shares it under `hash`, or drops it if that fails.
    // Inlined, and its parts not, since a kernel needs most of a device's stack.
    #[inline(always)]
    pub(super) fn fold(&mut self, hash: u32) -> Result {
        let used = self.constants.len();
        let mut result = self.make_room();
        if result.is_ok() {
            result = self.run_last(used);
        }
        if result.is_ok() {
            return self.keep_results(used, hash);
        }
        self.constants.truncate(used);
        self.nodes.pop();
        result
    }

    /// The free end of the constants serves as the arena, with the results at its front.
    #[inline(never)]
    fn make_room(&mut self) -> Result {
        let (step, mut end) = (&mut self.nodes.last_mut().ok_or(NO_NODE)?.step, 0u32);
        let mut next_slot = |len: u32| {
            let slot = Slot { start: end, len };
            end = end.checked_add(len).ok_or(Error::overflow("constants"))?;
            Ok::<_, Error>(slot)
        };
        for output in self.values.at_mut(step.outputs.range())? {
            output.slot = next_slot(blocks(output.capacity_bytes(&[])?)?)?;
        }
        step.scratch = next_slot(step.scratch.len)?;
        self.constants.grow(block_bytes(end)).map(|arena| arena.fill(0))
    }

    #[inline(never)]
    fn run_last(&mut self, used: usize) -> Result {
        let step = &self.nodes.last().ok_or(NO_NODE)?.step;
        let operator = *self.operators.at(step.operator as usize)?;
        let (constants, arena) = self.constants.split_at_mut_checked(used).ok_or(NO_NODE)?;
        // Without SIMD every host computes the same bits, so images are reproducible.
        let (cpu, values, words) = (Cpu::scalar(), &*self.values, &*self.words);
        let none: &dyn Fn(usize) -> Result<Tensor<'static>> = &|_| Err(NO_NODE);
        let frame = Frame { cpu, dims: &[], values, words, constants, inputs: &none };
        frame.run(operator, step, &mut [], arena, &mut [])
    }

    #[inline(never)]
    fn keep_results(&mut self, used: usize, hash: u32) -> Result {
        let step = &self.nodes.last().ok_or(NO_NODE)?.step;
        self.constants.truncate(used + block_bytes(step.scratch.start));
        for output in self.values.at_mut(step.outputs.range())? {
            output.storage = storage::CONSTANT;
            output.slot.start = output.slot.start.saturating_add(blocks(used)?);
        }
        self.shared.find_or_insert(hash, self.nodes.len() as u32 - 1, |_| false).map(drop)
    }
}
