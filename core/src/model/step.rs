//! What a kernel sees while it runs.

use super::format::{self, DAMAGED, Dim, NONE, block_bytes, rule, storage};
use super::lengths::{derive_lengths, live_shape, live_tensor, set_length};
use super::{Attributes, Axis, Frame, MAX_OUTPUTS};
use crate::Cpu;
use crate::error::{Error, Result, ensure};
use crate::memory::{DType, Element, Shape, Tensor, copy};
use bytemuck::{try_cast_slice, try_cast_slice_mut};

/// The inputs, outputs and scratch of one step, at this frame's lengths.
///
/// Slices outlive the borrow of the step, so a kernel can hold all of them at once. Outputs and
/// scratch hold whatever the arena held, and each can be taken once.
pub struct Step<'s> {
    pub(super) frame: &'s Frame<'s>,
    pub(super) record: &'s format::Step,
    pub(super) inputs: &'s [u32],
    pub(super) outputs: &'s [format::Value],
    pub(super) lengths: &'s mut [u32],
    pub(super) workers: &'s mut [u8],
    /// The outputs' slots, then the scratch.
    pub(super) written: heapless::Vec<Option<&'s mut [u8]>, { MAX_OUTPUTS + 1 }>,
    /// The rest of the arena, each part with its first block.
    pub(super) gaps: heapless::Vec<(u32, &'s [u8]), { MAX_OUTPUTS + 2 }>,
}

impl<'s> Step<'s> {
    /// The SIMD level and the threads to use.
    #[inline]
    pub fn cpu(&self) -> Cpu<'s> {
        self.frame.cpu
    }

    /// The step's settings.
    #[inline]
    pub fn attributes(&self) -> Attributes<'s> {
        Attributes(self.record.attributes.of(self.frame.words).unwrap_or_default())
    }

    /// The number of input ports, absent ones included.
    #[inline]
    pub fn input_count(&self) -> usize {
        self.inputs.len()
    }

    /// The number of outputs.
    #[inline]
    pub fn output_count(&self) -> usize {
        self.outputs.len()
    }

    /// Whether an optional input is connected.
    #[inline]
    pub fn has_input(&self, port: usize) -> bool {
        self.inputs.get(port).is_some_and(|&value| value != NONE)
    }

    /// Whether the first output already holds this input, which then cannot be read apart from it.
    #[inline]
    pub fn is_in_place(&self, port: usize) -> bool {
        self.record.in_place as usize == port
    }

    /// An input, of any dtype and at any address.
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn tensor(&self, port: usize) -> Result<Tensor<'s>> {
        let value = self.input_value(port)?;
        live_tensor(value, self.lengths, self.read(value).ok_or(UNREADABLE)?)
    }

    /// An input's elements.
    #[inline]
    pub fn input<T: Element>(&self, port: usize) -> Result<&'s [T]> {
        // The bytes were checked to be whole and aligned.
        Ok(try_cast_slice(self.elements(port, T::DTYPE)?).unwrap_or_default())
    }

    /// An optional input's elements.
    #[inline]
    pub fn optional<T: Element>(&self, port: usize) -> Result<Option<&'s [T]>> {
        if self.has_input(port) { self.input(port).map(Some) } else { Ok(None) }
    }

    /// The elements of an input that was offered for [`Infer::in_place`](crate::program::Infer::in_place),
    /// or `None` if they are already in the first output.
    #[inline]
    pub fn source<T: Element>(&self, port: usize) -> Result<Option<&'s [T]>> {
        if self.is_in_place(port) { Ok(None) } else { self.input(port).map(Some) }
    }

    /// An input's dtype.
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn input_dtype(&self, port: usize) -> Result<DType> {
        self.input_value(port)?.dtype()
    }

    /// An input's lengths in this frame.
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn input_shape(&self, port: usize) -> Result<Shape> {
        live_shape(self.input_value(port)?, self.lengths)
    }

    /// An output's dtype.
    pub fn output_dtype(&self, port: usize) -> Result<DType> {
        self.output_value(port)?.dtype()
    }

    /// An output's lengths in this frame. The step's own dims are 0 until it sets them.
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn output_shape(&self, port: usize) -> Result<Shape> {
        live_shape(self.output_value(port)?, self.lengths)
    }

    /// Takes an output, at its length in this frame.
    #[inline]
    pub fn output<T: Element>(&mut self, port: usize) -> Result<&'s mut [T]> {
        let bytes = self.take_output(port, Some(T::DTYPE), false)?;
        Ok(try_cast_slice_mut(bytes).unwrap_or_default())
    }

    /// Takes the first output, holding the input at `port`, for a kernel that works in place.
    pub fn overwritten(&mut self, port: usize) -> Result<&'s mut [f32]> {
        let out = self.output(0)?;
        self.source(port)?.map_or(Ok(()), |input| copy(out, input))?;
        Ok(out)
    }

    /// Takes an output of any dtype, at its length in this frame.
    pub fn output_bytes(&mut self, port: usize) -> Result<&'s mut [u8]> {
        self.take_output(port, None, false)
    }

    /// Takes an output at its full capacity, for a step that learns the length while it writes.
    /// The live data goes densely at the front.
    #[inline]
    pub fn output_room<T: Element>(&mut self, port: usize) -> Result<&'s mut [T]> {
        let bytes = self.take_output(port, Some(T::DTYPE), true)?;
        Ok(try_cast_slice_mut(bytes).unwrap_or_default())
    }

    /// Takes the scratch: at least what [`Infer::scratch`](crate::program::Infer::scratch) asked for.
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn scratch(&mut self) -> Result<&'s mut [u8]> {
        self.take(self.outputs.len())
    }

    /// Takes the workers' scratch, to pass to [`Cpu::split_rows_with`].
    pub fn worker_scratch(&mut self) -> &'s mut [u8] {
        core::mem::take(&mut self.workers)
    }

    /// The length of an axis in this frame.
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn length(&self, axis: Axis) -> Result<usize> {
        Ok(axis.resolve(|dim| self.lengths.get(dim).copied())? as usize)
    }

    /// The capacity of the step's `own`-th dim, in the order in which it created them.
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn dim_capacity(&self, own: usize) -> Result<usize> {
        Ok(self.own_dim(own)?.1.capacity as usize)
    }

    /// Sets the length of the step's `own`-th dim. Past its capacity, the error names the dim and
    /// the need, so a kernel that ran out of room reports that by passing what it needs.
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn set_dim(&mut self, own: usize, length: usize) -> Result {
        let (index, _) = self.own_dim(own)?;
        set_length(self.frame.dims, self.lengths, index, length)?;
        derive_lengths(self.frame.dims, self.lengths, index)
    }

    fn own_dim(&self, own: usize) -> Result<(usize, &'s Dim)> {
        let dims = self.record.dims.range().zip(self.record.dims.of(self.frame.dims)?);
        let found = dims.filter(|(_, dim)| dim.rule == rule::STEP).nth(own);
        found.ok_or(Error::not_found("dim of the step"))
    }

    #[inline]
    fn input_value(&self, port: usize) -> Result<&'s format::Value> {
        let value = self.inputs.get(port).and_then(|&value| self.frame.values.get(value as usize));
        value.ok_or(Error::not_found("input of the step"))
    }

    #[inline]
    fn output_value(&self, port: usize) -> Result<&'s format::Value> {
        self.outputs.get(port).ok_or(Error::not_found("output of the step"))
    }

    #[inline]
    fn take(&mut self, index: usize) -> Result<&'s mut [u8]> {
        let twice = Error::invalid("a kernel took an output or its scratch twice");
        self.written.get_mut(index).and_then(Option::take).ok_or(twice)
    }

    /// An output's bytes at its length, or with `room` at its capacity. The arena aligns them.
    #[cfg_attr(target_os = "none", inline(never))]
    fn take_output(
        &mut self,
        port: usize,
        wanted: Option<DType>,
        room: bool,
    ) -> Result<&'s mut [u8]> {
        let value = self.output_value(port)?;
        let dtype = value.dtype()?;
        ensure(wanted.is_none_or(|wanted| wanted.stores(dtype)), "an output has the wrong dtype")?;
        let bytes = match room {
            true => value.capacity_bytes(self.frame.dims).ok(),
            false => value.live_bytes(self.lengths),
        };
        self.take(port)?.get_mut(..bytes.ok_or(DAMAGED)?).ok_or(DAMAGED)
    }

    #[cfg_attr(target_os = "none", inline(never))]
    fn elements(&self, port: usize, wanted: DType) -> Result<&'s [u8]> {
        let value = self.input_value(port)?;
        ensure(wanted.stores(value.dtype()?), "an input has the wrong dtype")?;
        let bytes = self.read(value).ok_or(UNREADABLE)?;
        if bytes.as_ptr().addr() & (wanted.size() - 1) != 0 && !bytes.is_empty() {
            return Err(Error::misaligned("an input", wanted.size()));
        }
        Ok(bytes)
    }

    #[cfg_attr(target_os = "none", inline(never))]
    fn read(&self, value: &format::Value) -> Option<&'s [u8]> {
        let (bytes, start) = (value.live_bytes(self.lengths)?, value.slot.start);
        let from = match value.storage {
            _ if bytes == 0 => &[],
            storage::CONSTANT => self.frame.constants.get(block_bytes(start)..)?,
            storage::INPUT => self.frame.inputs.bytes(start as usize)?,
            _ => {
                let &(at, gap) = self.gaps.iter().rfind(|&&(at, _)| at <= start)?;
                gap.get(block_bytes(start - at)..)?
            }
        };
        from.get(..bytes)
    }
}

const UNREADABLE: Error = Error::invalid("an input cannot be read: it is in place, or too short");
