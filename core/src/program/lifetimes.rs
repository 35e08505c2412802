//! Turning values and scratch into the planner's buffers, and its offsets back into slots.

use super::plan::{Buffer, Plan, plan};
use super::{Program, Value};
use crate::error::Result;
use crate::memory::{Access, Padded};
use crate::model::format::{self, NONE, Slot, blocks, storage};

impl Program<'_> {
    /// Gives every value and scratch of the steps that run its slot in the arena.
    pub(super) fn place(&mut self) -> Result<Plan> {
        let end = self.nodes.len() as u32;
        self.find_last_readers(end)?;
        let buffers = core::mem::take(&mut self.buffers);
        let mut list = Padded::new("buffers", &mut *buffers);
        let result = self.list_buffers(&mut list, end).and_then(|()| {
            let plan = plan(&mut list, self.order)?;
            self.assign_slots(&list)?;
            Ok(plan)
        });
        self.buffers = buffers;
        result
    }

    fn root(&self, value: u32) -> Option<Value> {
        Some(self.notes.get(value as usize)?.root)
    }

    fn find_last_readers(&mut self, end: u32) -> Result {
        self.notes.iter_mut().for_each(|notes| (notes.last, notes.buffer) = (0, NONE));
        let mut read = |value: u32, step: u32| {
            let root = self.notes.get(value as usize).map(|notes| notes.root.index());
            root.and_then(|root| self.notes.get_mut(root)).into_iter().for_each(|n| n.last = step);
        };
        for (node, index) in self.nodes.iter().zip(0..).filter(|(node, _)| node.runs != 0) {
            node.step.inputs.of(&self.words)?.iter().for_each(|&input| read(input, index));
            node.step.outputs.range().for_each(|output| read(output as u32, index));
        }
        self.outputs.iter().for_each(|port| read(port.value, end));
        for state in &*self.states {
            read(state.port.value, end);
            read(state.next, end);
        }
        Ok(())
    }

    fn list_buffers(&mut self, buffers: &mut Padded<'_, Buffer>, end: u32) -> Result {
        let add = |buffers: &mut Padded<'_, Buffer>, size: u32, first: u32, last: u32| {
            buffers.push(Buffer::new(size, first, last)).map(|()| buffers.len() as u32 - 1)
        };
        for state in &*self.states {
            let value = state.port.value as usize;
            let size = blocks(self.values.at(value)?.capacity_bytes(&self.dims)?)?;
            self.notes.at_mut(value)?.buffer = add(buffers, size, 0, end)?;
        }
        for index in 0..end {
            let mut node = *self.nodes.at(index as usize)?;
            if node.runs == 0 {
                continue;
            }
            let overwritten = self.overwritable(&node.step, node.may_overwrite, index)?;
            node.step.in_place = overwritten.map_or(NONE, |(port, _)| port);
            for (position, value) in node.step.outputs.range().enumerate() {
                let size = blocks(self.values.at(value)?.capacity_bytes(&self.dims)?)?;
                let notes = self.notes.at_mut(value)?;
                notes.buffer = match overwritten.filter(|_| position == 0) {
                    Some((_, buffer)) => {
                        buffers.at_mut(buffer as usize)?.last = notes.last;
                        buffer
                    }
                    None => add(buffers, size, index, notes.last)?,
                };
            }
            let scratch = node.step.scratch.len;
            node.buffer = if scratch == 0 { NONE } else { add(buffers, scratch, index, index)? };
            *self.nodes.at_mut(index as usize)? = node;
        }
        Ok(())
    }

    /// The first input that the step may overwrite, and its buffer.
    fn overwritable(
        &self,
        step: &format::Step,
        allowed: u32,
        index: u32,
    ) -> Result<Option<(u32, u32)>> {
        let inputs = step.inputs.of(&self.words)?;
        let output = self.values.at(step.outputs.start as usize)?;
        for (&input, port) in inputs.iter().zip(0..u32::BITS) {
            let Some(root) = self.root(input).filter(|_| allowed >> port & 1 == 1) else {
                continue;
            };
            let (notes, record) = (self.notes.at(root.index())?, self.values.at(input as usize)?);
            let readers = inputs.iter().filter(|&&other| self.root(other) == Some(root)).count();
            let alike =
                record.axes() == output.axes() && record.dtype()?.size() == output.dtype()?.size();
            if alike && readers == 1 && notes.last == index && notes.buffer != NONE {
                return Ok(Some((port, notes.buffer)));
            }
        }
        Ok(None)
    }

    fn assign_slots(&mut self, buffers: &[Buffer]) -> Result {
        let slot = |buffer: u32| {
            buffers
                .get(buffer as usize)
                .map(|buffer| Slot { start: buffer.offset, len: buffer.size })
        };
        for (value, notes) in self.values.iter_mut().zip(&*self.notes) {
            if value.storage == storage::ARENA {
                value.slot = slot(self.notes.at(notes.root.index())?.buffer).unwrap_or_default();
            }
        }
        for node in self.nodes.iter_mut().filter(|node| node.runs != 0) {
            node.step.scratch = slot(node.buffer).unwrap_or_default();
        }
        Ok(())
    }
}
