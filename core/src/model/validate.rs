//! The checks of an image's tables, in the order in which they depend on each other.
//!
//! They make a bad image fail when it loads. Memory safety does not rest on them: the executor
//! reaches every byte through a checked slice.

use super::format::{self, DAMAGED, NONE, Port, Slot, Span, block_bytes, rule, storage};
use super::{Axis, MAX_OUTPUTS, Model};
use crate::error::{Error, Place, Result};
use crate::memory::MAX_RANK;

fn check(holds: bool) -> Option<()> {
    holds.then_some(())
}

#[inline(never)]
fn overlap(a: Slot, b: Slot) -> bool {
    a.range().start.max(b.range().start) < a.range().end.min(b.range().end)
}

impl Model<'_> {
    pub(super) fn validate(&self) -> Result {
        if self.arena_bytes(1) == usize::MAX {
            return Err(Error::overflow("the model's arena on this target"));
        }
        let mut place = Place::Nowhere;
        self.check_tables(&mut place).ok_or_else(|| DAMAGED.at(place))
    }

    /// Leaves in `place` what it was checking.
    fn check_tables(&self, place: &mut Place) -> Option<()> {
        check(self.header.live_blocks <= self.header.blocks)?;
        self.operators.iter().try_for_each(|&name| self.check_name(name))?;
        for (index, dim) in self.dims.iter().enumerate() {
            *place = Place::Dim(index);
            self.check_dim(index, dim)?;
        }
        *place = Place::Nowhere;
        self.values.iter().try_for_each(|value| self.check_value(value))?;
        for (index, step) in self.steps.iter().enumerate() {
            *place = Place::Step(index);
            self.check_step(step)?;
        }
        *place = Place::Nowhere;
        for (index, port) in self.inputs.iter().enumerate() {
            check(self.check_port(port, storage::INPUT)?.slot.start as usize == index)?;
        }
        for port in self.outputs {
            self.check_port(port, storage::ARENA)?;
        }
        for state in self.states {
            let own = self.check_port(&state.port, storage::ARENA)?;
            let alike =
                |other: &format::Value| (other.dtype, other.axes()) == (own.dtype, own.axes());
            check(own.axes().iter().all(|axis| axis.as_dim().is_none()))?;
            check(alike(self.stored(state.first, storage::CONSTANT)?))?;
            check(state.next == NONE || alike(self.stored(state.next, storage::ARENA)?))?;
        }
        Some(())
    }

    #[inline(never)]
    fn check_name(&self, name: Span) -> Option<()> {
        check(self.text.get(name.range()).is_some())
    }

    fn check_dim(&self, index: usize, dim: &format::Dim) -> Option<()> {
        self.check_name(dim.name)?;
        check(dim.capacity as usize <= Axis::LIMIT)?;
        let earlier = |axis: &Axis| axis.as_dim().is_none_or(|other| other < index);
        check(dim.rule <= rule::MINIMUM && dim.operands.iter().all(earlier))
    }

    fn check_value(&self, value: &format::Value) -> Option<()> {
        check(usize::from(value.rank) <= MAX_RANK)?;
        let bytes = value.capacity_bytes(self.dims).ok()?;
        let fits = |room: usize| {
            let end = block_bytes(value.slot.start).saturating_add(block_bytes(value.slot.len));
            bytes <= block_bytes(value.slot.len) && end <= room
        };
        check(match value.storage {
            storage::ARENA => fits(block_bytes(self.header.blocks)),
            storage::CONSTANT => fits(self.constants.len()),
            storage::INPUT => (value.slot.start as usize) < self.inputs.len(),
            _ => false,
        })
    }

    fn check_step(&self, step: &format::Step) -> Option<()> {
        self.check_name(step.name)?;
        check((step.operator as usize) < self.operators.len())?;
        check(step.scratch.range().end <= self.header.blocks as usize)?;
        check(step.worker_blocks <= step.scratch.len.min(self.header.worker_blocks))?;
        step.attributes.of(self.words).ok()?;
        step.dims.of(self.dims).ok()?;
        let (inputs, outputs) =
            (step.inputs.of(self.words).ok()?, step.outputs.of(self.values).ok()?);
        check(outputs.len() <= MAX_OUTPUTS)?;
        check(step.in_place == NONE || (step.in_place as usize) < inputs.len())?;

        // The outputs' slots, then the scratch.
        let written = |index: usize| outputs.get(index).map_or(step.scratch, |output| output.slot);
        let clashes = |slot, count| (0..count).any(|index| overlap(slot, written(index)));
        check(outputs.iter().all(|output| output.storage == storage::ARENA))?;
        check(!(0..outputs.len() + 1).any(|index| clashes(written(index), index)))?;
        for (port, &input) in inputs.iter().enumerate().filter(|&(_, &input)| input != NONE) {
            let input = self.values.get(input as usize)?;
            let in_arena = input.storage == storage::ARENA;
            if port == step.in_place as usize {
                check(in_arena && input.slot == written(0))?;
            } else {
                check(!in_arena || !clashes(input.slot, outputs.len() + 1))?;
            }
        }
        Some(())
    }

    fn check_port(&self, port: &Port, storage: u16) -> Option<&format::Value> {
        self.check_name(port.name)?;
        self.stored(port.value, storage)
    }

    #[inline(never)]
    fn stored(&self, value: u32, storage: u16) -> Option<&format::Value> {
        self.values.get(value as usize).filter(|value| value.storage == storage)
    }
}
