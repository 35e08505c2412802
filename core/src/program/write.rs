//! Writing the image: only the steps that run, and the values and constants that those use.

use super::plan::Plan;
use super::storage::Node;
use super::{MAX_OPERATORS, Program};
use crate::error::{Error, Result, narrow};
use crate::memory::{ALIGN, Access, Padded};
use crate::model::format::{self, Header, NONE, Port, Span, State, block_bytes, storage};
use crate::model::{MAGIC, VERSION, seal};
use bytemuck::{Pod, Zeroable};

/// A planned program, ready to be written as an image. Equal programs give equal bytes.
pub struct Compiled<'p, 'a> {
    program: &'p Program<'a>,
    header: Header,
    /// A bit for each of the program's operators that some step calls.
    called: u128,
}

const _: () = assert!(MAX_OPERATORS <= u128::BITS as usize);

impl<'a> Program<'a> {
    /// Optimises the program and plans its arena. No call can be added afterwards.
    pub fn compile(&mut self) -> Result<Compiled<'_, 'a>> {
        self.optimize()?;
        self.measure()
    }

    /// Out of line, so that its locals are not on the stack while weights are packed.
    #[inline(never)]
    fn measure(&mut self) -> Result<Compiled<'_, 'a>> {
        let Plan { size, live } = self.place()?;
        let values = self.number_values()?;
        let mut header = Header {
            magic: MAGIC,
            version: VERSION,
            blocks: size,
            live_blocks: live,
            dims: self.dims.len() as u32,
            values,
            inputs: self.inputs.len() as u32,
            outputs: self.outputs.len() as u32,
            states: self.states.len() as u32,
            ..Header::zeroed()
        };
        let mut called = 0u128;
        for Node { step, .. } in self.steps() {
            called |= 1u128.wrapping_shl(step.operator);
            header.steps += 1;
            header.words += step.inputs.len + step.attributes.len;
            header.worker_blocks = header.worker_blocks.max(step.worker_blocks);
        }
        header.operators = called.count_ones();
        let mut compiled = Compiled { program: self, header, called };
        let names = compiled.operator_names().map(str::len).sum::<usize>();
        compiled.header.text = narrow("names of the model", self.text.len() + names)?;
        let mut sink = Sink { bytes: 0, image: None };
        compiled.write_to(&mut sink)?;
        compiled.header.bytes = narrow("size of the model image", sink.bytes)?;
        Ok(compiled)
    }

    fn steps(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().filter(|node| node.runs != 0)
    }

    /// Numbers the values that the image holds. A constant's root gets, as its `buffer`, the
    /// block at which the image holds its bytes.
    fn number_values(&mut self) -> Result<u32> {
        self.notes.iter_mut().for_each(|notes| notes.number = NONE);
        let mut keep = |value: u32| {
            self.notes.get_mut(value as usize).into_iter().for_each(|notes| notes.number = 0);
        };
        for Node { step, .. } in self.nodes.iter().filter(|node| node.runs != 0) {
            step.inputs.of(&self.words)?.iter().copied().for_each(&mut keep);
            step.outputs.range().for_each(|output| keep(output as u32));
        }
        self.inputs.iter().chain(&*self.outputs).for_each(|port| keep(port.value));
        self.states.iter().flat_map(|s| [s.port.value, s.first, s.next]).for_each(&mut keep);

        let (mut count, mut block) = (0, 0u32);
        for (index, value) in self.values.iter().enumerate() {
            let notes = self.notes.at_mut(index)?;
            if notes.number == NONE {
                continue;
            }
            (notes.number, count) = (count, count + 1);
            let root = notes.root.index();
            let root = self.notes.at_mut(root)?;
            if value.storage == storage::CONSTANT && root.buffer == NONE {
                (root.buffer, root.last) = (block, index as u32);
                block = block.saturating_add(value.slot.len);
            }
        }
        Ok(count)
    }
}

/// Counts the bytes of an image, and stores them if it has somewhere to.
struct Sink<'i> {
    bytes: usize,
    image: Option<Padded<'i, u8>>,
}

impl Sink<'_> {
    fn bytes(&mut self, bytes: &[u8]) -> Result {
        self.bytes = self.bytes.saturating_add(bytes.len());
        self.image.as_mut().map_or(Ok(()), |image| image.extend_from_slice(bytes))
    }

    fn put<T: Pod>(&mut self, record: T) -> Result {
        self.bytes(bytemuck::bytes_of(&record))
    }
}

impl Compiled<'_, '_> {
    /// The size of the image.
    pub fn image_bytes(&self) -> usize {
        self.header.bytes as usize
    }

    /// Writes the image at the front of `memory` and returns it. To run it there, `memory` must
    /// be aligned.
    pub fn write<'i>(&self, memory: &'i mut [u8]) -> Result<&'i [u8]> {
        let short = Error::memory("model image", self.image_bytes(), memory.len());
        let image = memory.get_mut(..self.image_bytes()).ok_or(short)?;
        self.write_to(&mut Sink { bytes: 0, image: Some(Padded::new("model image", image)) })?;
        seal(image);
        Ok(image)
    }

    fn operator_names(&self) -> impl Iterator<Item = &str> {
        let operators = self.program.operators.iter().zip(0..);
        operators.filter(|&(_, i)| self.called.wrapping_shr(i) & 1 == 1).map(|(op, _)| op.name())
    }

    fn write_to(&self, sink: &mut Sink<'_>) -> Result {
        let program = self.program;
        let number = |value: u32| program.notes.get(value as usize).map_or(NONE, |n| n.number);
        let renumber = |port: &Port| Port { value: number(port.value), ..*port };
        let kept = || {
            let values = program.values.iter().zip(&*program.notes).zip(0u32..);
            values.filter(|((_, notes), _)| notes.number != NONE)
        };

        sink.put(self.header)?;
        let mut start = program.text.len();
        for name in self.operator_names() {
            sink.put(Span::new(start..start + name.len()))?;
            start += name.len();
        }
        sink.bytes(bytemuck::must_cast_slice(&program.dims))?;
        for ((&value, notes), _) in kept() {
            let mut value = value;
            if value.storage == storage::CONSTANT {
                value.slot.start = program.notes.at(notes.root.index())?.buffer;
            }
            sink.put(value)?;
        }
        let mut word = 0;
        for Node { step, .. } in program.steps() {
            let earlier = self.called & 1u128.wrapping_shl(step.operator).wrapping_sub(1);
            sink.put(format::Step {
                operator: earlier.count_ones(),
                inputs: Span { start: word, ..step.inputs },
                attributes: Span { start: word + step.inputs.len, ..step.attributes },
                outputs: Span { start: number(step.outputs.start), ..step.outputs },
                ..*step
            })?;
            word += step.inputs.len + step.attributes.len;
        }
        program.inputs.iter().chain(&*program.outputs).try_for_each(|p| sink.put(renumber(p)))?;
        for State { port, first, next } in &*program.states {
            sink.put(State { port: renumber(port), first: number(*first), next: number(*next) })?;
        }
        for Node { step, .. } in program.steps() {
            step.inputs
                .of(&program.words)?
                .iter()
                .try_for_each(|&input| sink.put(number(input)))?;
            sink.bytes(bytemuck::must_cast_slice(step.attributes.of(&program.words)?))?;
        }
        sink.bytes(&program.text)?;
        self.operator_names().try_for_each(|name| sink.bytes(name.as_bytes()))?;

        sink.bytes([0; ALIGN].at(..sink.bytes.wrapping_neg() % ALIGN)?)?;
        for ((value, notes), index) in kept() {
            let is_first_view = program.notes.at(notes.root.index())?.last == index;
            if value.storage == storage::CONSTANT && is_first_view {
                let bytes = program.constants.at(block_bytes(value.slot.start)..)?;
                sink.bytes(bytes.at(..block_bytes(value.slot.len))?)?;
            }
        }
        Ok(())
    }
}
