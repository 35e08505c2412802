//! The checked view of a model image.

use super::format::{self, Dim, Header, Port, Span, State, block_bytes, rule, storage};
use super::{Attributes, IMAGE_ALIGN, MAGIC, Type, VERSION};
use crate::error::{Error, Result, ensure};
use crate::io::check_length;
use crate::memory::ALIGN;
use bytemuck::Pod;

/// A compiled model, read in place. See [`Session`](super::Session) for an example.
#[derive(Clone, Copy, Debug)]
pub struct Model<'a> {
    pub(super) header: &'a Header,
    pub(super) operators: &'a [Span],
    pub(super) dims: &'a [Dim],
    pub(super) values: &'a [format::Value],
    pub(super) steps: &'a [format::Step],
    pub(super) inputs: &'a [Port],
    pub(super) outputs: &'a [Port],
    pub(super) states: &'a [State],
    pub(super) words: &'a [u32],
    pub(super) text: &'a str,
    pub(super) constants: &'a [u8],
}

/// Who gives a dim its length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DimWriter {
    /// The shape of an input.
    Caller,
    /// A step, from its data.
    Step,
    /// Arithmetic on other dims.
    Derived,
}

/// A length that changes from frame to frame.
#[derive(Clone, Copy, Debug)]
pub struct DimInfo<'a> {
    /// Its name. A derived dim's is its formula.
    pub name: &'a str,
    /// The most that it can be.
    pub capacity: usize,
    /// Who sets it.
    pub writer: DimWriter,
}

/// An input, an output or a state of a model.
#[derive(Clone, Copy, Debug)]
pub struct PortInfo<'a> {
    /// Its name.
    pub name: &'a str,
    /// Its type.
    pub ty: Type,
    /// Its number among [`Model::value`]s.
    pub value: usize,
}

/// Where a value's bytes are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueStorage {
    /// In the arena, at this offset among the tensors.
    Arena(usize),
    /// In the image.
    Constant,
    /// With the caller, as this input.
    Input(usize),
}

/// A tensor that steps read or write.
#[derive(Clone, Copy, Debug)]
pub struct ValueInfo {
    /// Its type.
    pub ty: Type,
    /// Its size with every dim at capacity.
    pub bytes: usize,
    /// Where it is. A reshaped value has the storage of the one that it views.
    pub storage: ValueStorage,
}

/// One call of a kernel.
#[derive(Clone, Debug)]
pub struct StepInfo<'a> {
    /// The node that it came from.
    pub name: &'a str,
    /// The kernel that it calls.
    pub operator: &'a str,
    /// Its settings.
    pub attributes: Attributes<'a>,
    /// The numbers of the values that it writes.
    pub outputs: core::ops::Range<usize>,
    /// Its share of the arena for scratch.
    pub scratch_bytes: usize,
    /// Whether its first output overwrites an input.
    pub in_place: bool,
    inputs: &'a [u32],
}

impl StepInfo<'_> {
    /// The number of the value at each input port, or `None` where an optional one is absent.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = Option<usize>> {
        self.inputs.iter().map(|&value| (value != format::NONE).then_some(value as usize))
    }
}

fn table<'a, T: Pod>(rest: &mut &'a [u8], count: u32) -> Option<&'a [T]> {
    #[inline(never)]
    fn take<'a>(rest: &mut &'a [u8], count: u32, each: usize) -> Option<&'a [u8]> {
        rest.split_off(..(count as usize).checked_mul(each)?)
    }
    bytemuck::try_cast_slice(take(rest, count, size_of::<T>())?).ok()
}

impl<'a> Model<'a> {
    /// Checks `image` and views it. Its address must be a multiple of [`IMAGE_ALIGN`].
    pub fn new(image: &'a [u8]) -> Result<Self> {
        if cfg!(target_endian = "big") {
            return Err(Error::unsupported("big-endian target for a model image"));
        }
        ensure(image.iter().zip(MAGIC).all(|(a, b)| *a == b), "this is not a model image")?;
        if !image.is_empty() && !image.as_ptr().addr().is_multiple_of(IMAGE_ALIGN) {
            return Err(Error::misaligned("model image", IMAGE_ALIGN));
        }
        let short = Error::truncated("model image", size_of::<Header>(), image.len());
        let Some([header]) = table::<Header>(&mut &*image, 1) else { return Err(short) };
        if header.version != VERSION {
            return Err(Error::mismatch("format version of the image", VERSION, header.version));
        }
        check_length("model image", header.bytes.into(), image.len() as u64)?;
        let intact = header.checksum == format::checksum(image);
        ensure(intact, "the model image is damaged: its checksum is wrong")?;

        let model = Self::split(header, image).ok_or(format::DAMAGED)?;
        model.validate().map(|()| model)
    }

    fn split(header: &'a Header, image: &'a [u8]) -> Option<Self> {
        let rest = &mut image.get(size_of::<Header>()..)?;
        Some(Self {
            header,
            operators: table(rest, header.operators)?,
            dims: table(rest, header.dims)?,
            values: table(rest, header.values)?,
            steps: table(rest, header.steps)?,
            inputs: table(rest, header.inputs)?,
            outputs: table(rest, header.outputs)?,
            states: table(rest, header.states)?,
            words: table(rest, header.words)?,
            text: str::from_utf8(table(rest, header.text)?).ok()?,
            constants: image
                .get((image.len() - rest.len()).next_multiple_of(ALIGN)..)
                .unwrap_or_default(),
        })
    }

    /// The exact size of the arena for `workers` workers, at any address and on any target.
    pub fn arena_bytes(&self, workers: usize) -> usize {
        self.arena_with(self.header.blocks, workers)
    }

    /// What the arena for one worker would be if tensors left no gaps between them.
    pub fn lower_bound_bytes(&self) -> usize {
        self.arena_with(self.header.live_blocks, 1)
    }

    /// The size of the image.
    pub fn image_bytes(&self) -> usize {
        self.header.bytes as usize
    }

    /// The size of the weights and other constants within the image.
    pub fn constant_bytes(&self) -> usize {
        self.constants.len()
    }

    /// The names of the kernels that a session must be given.
    pub fn operators(&self) -> impl ExactSizeIterator<Item = &'a str> + use<'a> {
        let text = self.text;
        self.operators.iter().map(|name| name.name(text))
    }

    /// The dims, in the order that [`Axis::as_dim`](super::Axis::as_dim) numbers them.
    pub fn dims(&self) -> impl ExactSizeIterator<Item = DimInfo<'a>> + use<'a> {
        let text = self.text;
        self.dims.iter().map(|dim| DimInfo {
            name: dim.name.name(text),
            capacity: dim.capacity as usize,
            writer: match dim.rule {
                rule::CALLER => DimWriter::Caller,
                rule::STEP => DimWriter::Step,
                _ => DimWriter::Derived,
            },
        })
    }

    /// The inputs, in the order that a run takes them.
    pub fn inputs(&self) -> impl Iterator<Item = PortInfo<'a>> + use<'a> {
        self.ports(self.inputs.iter())
    }

    /// The outputs.
    pub fn outputs(&self) -> impl Iterator<Item = PortInfo<'a>> + use<'a> {
        self.ports(self.outputs.iter())
    }

    /// The values that last from run to run, such as weights being trained.
    pub fn states(&self) -> impl Iterator<Item = PortInfo<'a>> + use<'a> {
        self.ports(self.states.iter().map(|state| &state.port))
    }

    /// The steps, in the order that they run.
    pub fn steps(&self) -> impl ExactSizeIterator<Item = StepInfo<'a>> + use<'a> {
        let Self { operators, words, text, .. } = *self;
        self.steps.iter().map(move |step| StepInfo {
            name: step.name.name(text),
            operator: operators.get(step.operator as usize).map_or("", |name| name.name(text)),
            attributes: Attributes(step.attributes.of(words).unwrap_or_default()),
            outputs: step.outputs.range(),
            scratch_bytes: block_bytes(step.scratch.len),
            in_place: step.in_place != format::NONE,
            inputs: step.inputs.of(words).unwrap_or_default(),
        })
    }

    /// The value with a number from a [`PortInfo`] or a [`StepInfo`].
    pub fn value(&self, number: usize) -> Result<ValueInfo> {
        let unknown = Error::out_of_range("value", number, self.values.len());
        let value = self.values.get(number).ok_or(unknown)?;
        let storage = match value.storage {
            storage::ARENA => ValueStorage::Arena(block_bytes(value.slot.start)),
            storage::CONSTANT => ValueStorage::Constant,
            _ => ValueStorage::Input(value.slot.start as usize),
        };
        Ok(ValueInfo { ty: value.ty()?, bytes: value.capacity_bytes(self.dims)?, storage })
    }

    fn ports<I: Iterator<Item = &'a Port>>(
        &self,
        ports: I,
    ) -> impl Iterator<Item = PortInfo<'a>> + use<'a, I> {
        let Self { values, text, .. } = *self;
        ports.map_while(move |port| {
            let value = port.value as usize;
            Some(PortInfo { name: port.name.name(text), ty: values.get(value)?.ty().ok()?, value })
        })
    }
}
