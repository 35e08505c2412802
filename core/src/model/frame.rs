//! Splits the arena for one step, and runs its kernel.

use super::format::{self, DAMAGED, Dim, Slot, block_bytes};
use super::{Kernel, Step};
use crate::Cpu;
use crate::error::Result;
use crate::memory::Tensor;

/// The caller's tensors.
pub(crate) trait Inputs {
    fn bytes(&self, index: usize) -> Option<&[u8]>;
}

impl<'i> Inputs for &dyn Fn(usize) -> Result<Tensor<'i>> {
    fn bytes(&self, index: usize) -> Option<&[u8]> {
        Some(self(index).ok()?.bytes())
    }
}

/// What every step of one run shares.
pub(crate) struct Frame<'s> {
    pub cpu: Cpu<'s>,
    pub dims: &'s [Dim],
    pub values: &'s [format::Value],
    pub words: &'s [u32],
    pub constants: &'s [u8],
    pub inputs: &'s dyn Inputs,
}

impl Frame<'_> {
    /// Lends `kernel` the parts of the arena that `record` may write, and the rest to read.
    #[inline]
    pub fn run(
        &self,
        kernel: &dyn Kernel,
        record: &format::Step,
        lengths: &mut [u32],
        mut arena: &mut [u8],
        workers: &mut [u8],
    ) -> Result {
        let outputs = record.outputs.of(self.values)?;
        let mut step = Step {
            frame: self,
            record,
            inputs: record.inputs.of(self.words)?,
            outputs,
            lengths,
            workers,
            written: heapless::Vec::new(),
            gaps: heapless::Vec::new(),
        };
        let slot = |index: usize| outputs.get(index).map_or(record.scratch, |output| output.slot);
        // Bit i is set while output i, or after those the scratch, is still to be split off.
        let mut waiting = 0u32;
        for index in 0..=outputs.len() {
            step.written.push(Some(&mut [])).map_err(|_| DAMAGED)?;
            waiting |= u32::from(slot(index).len > 0) << index;
        }
        let mut at = 0;
        while waiting != 0 {
            let candidates = (0..=outputs.len()).filter(|index| waiting >> index & 1 == 1);
            let index = candidates.min_by_key(|&index| slot(index).start).ok_or(DAMAGED)?;
            let Slot { start, len } = slot(index);
            let gap = start.checked_sub(at).and_then(|gap| arena.split_off_mut(..block_bytes(gap)));
            step.gaps.push((at, gap.ok_or(DAMAGED)?)).map_err(|_| DAMAGED)?;
            let own = arena.split_off_mut(..block_bytes(len)).ok_or(DAMAGED)?;
            *step.written.get_mut(index).ok_or(DAMAGED)? = Some(own);
            (at, waiting) = (start.saturating_add(len), waiting & !(1 << index));
        }
        step.gaps.push((at, arena)).map_err(|_| DAMAGED)?;
        if record.worker_blocks > 0 && step.workers.is_empty() {
            let own = block_bytes(record.scratch.len.saturating_sub(record.worker_blocks));
            let scratch = step.written.last_mut().and_then(Option::as_mut);
            step.workers = scratch.and_then(|s| s.split_off_mut(own..)).ok_or(DAMAGED)?;
        }
        kernel.forward(&mut step)
    }
}
