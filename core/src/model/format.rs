//! The records of a model image, which the compiler fills and the executor reads in place.
//!
//! An image is the [`Header`], then the tables in the order of its counts, then zeros up to a
//! multiple of 64 bytes, then the constants. Every field is little-endian.

use super::{Axis, Type};
use crate::error::{Error, Result};
use crate::memory::{ALIGN, DType, MAX_RANK};
use bytemuck::{Pod, Zeroable};
use core::ops::Range;

/// The first bytes of a model image.
pub const MAGIC: [u8; 4] = *b"GFM\x1a";
/// The version of the image format that this library writes.
pub const VERSION: u32 = 1;
/// What an image's address must be a multiple of. At 64 the weights load fastest.
pub const IMAGE_ALIGN: usize = 8;
/// The most outputs that one step has.
pub const MAX_OUTPUTS: usize = 8;

/// Stands for an absent value or port.
pub const NONE: u32 = u32::MAX;

/// The checksum covers everything after itself.
const CHECKSUM: Range<usize> = 8..12;

/// The checksum that `image` should hold.
pub fn checksum(image: &[u8]) -> u32 {
    crate::checksum::of(image.get(CHECKSUM.end..).unwrap_or_default())
}

/// Stores the checksum of an image whose bytes were changed on purpose.
pub fn seal(image: &mut [u8]) {
    let sum = checksum(image).to_le_bytes();
    image.iter_mut().skip(CHECKSUM.start).zip(sum).for_each(|(byte, sum)| *byte = sum);
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    pub magic: [u8; 4],
    pub version: u32,
    pub checksum: u32,
    pub bytes: u32,
    /// The blocks of the arena that hold tensors and scratch.
    pub blocks: u32,
    /// The most of those that are in use at once.
    pub live_blocks: u32,
    /// The most scratch that any step needs for each worker.
    pub worker_blocks: u32,
    pub operators: u32,
    pub dims: u32,
    pub values: u32,
    pub steps: u32,
    pub inputs: u32,
    pub outputs: u32,
    pub states: u32,
    pub words: u32,
    pub text: u32,
}

/// A run of items in a table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Span {
    pub start: u32,
    pub len: u32,
}

impl Span {
    pub const fn new(range: Range<usize>) -> Self {
        Self { start: range.start as u32, len: (range.end - range.start) as u32 }
    }

    #[inline]
    pub const fn range(self) -> Range<usize> {
        self.start as usize..self.start.saturating_add(self.len) as usize
    }

    #[inline]
    pub fn of<T>(self, table: &[T]) -> Result<&[T]> {
        table.get(self.range()).ok_or(DAMAGED)
    }

    /// The name in `text`, or nothing if it is not there.
    #[inline(never)]
    pub fn name(self, text: &str) -> &str {
        text.get(self.range()).unwrap_or_default()
    }
}

pub const DAMAGED: Error = Error::invalid("the model image's tables contradict each other");

/// A run of 64-byte blocks, so that 32 bits reach 256 GiB.
pub type Slot = Span;

/// The blocks that hold `bytes`.
pub fn blocks(bytes: usize) -> Result<u32> {
    let fits = u32::try_from(bytes.div_ceil(ALIGN)).ok().filter(|_| bytes != usize::MAX);
    fits.ok_or(Error::overflow("a tensor or scratch at full capacity"))
}

/// The bytes in `blocks`. Saturates where `usize` is narrow.
#[inline]
pub const fn block_bytes(blocks: u32) -> usize {
    (blocks as usize).saturating_mul(ALIGN)
}

/// How a dim gets its length.
pub mod rule {
    pub const CALLER: u32 = 0;
    pub const STEP: u32 = 1;
    pub const SUM: u32 = 2;
    pub const PRODUCT: u32 = 3;
    /// Rounds down.
    pub const QUOTIENT: u32 = 4;
    /// Stops at zero.
    pub const DIFFERENCE: u32 = 5;
    pub const MINIMUM: u32 = 6;

    /// The length of a dim that is derived from two others, or `None` for any other rule.
    pub fn apply(rule: u32, a: u32, b: u32) -> Option<u32> {
        match rule {
            SUM => Some(a.saturating_add(b)),
            PRODUCT => Some(a.saturating_mul(b)),
            QUOTIENT => a.checked_div(b),
            DIFFERENCE => Some(a.saturating_sub(b)),
            MINIMUM => Some(a.min(b)),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Dim {
    pub name: Span,
    pub capacity: u32,
    pub rule: u32,
    /// For a derived dim, constants or earlier dims.
    pub operands: [Axis; 2],
}

/// Where a value's bytes are.
pub mod storage {
    /// In its slot of the arena.
    pub const ARENA: u16 = 0;
    /// In its slot of the image's constants.
    pub const CONSTANT: u16 = 1;
    /// With the caller, as the input whose number is the slot's start.
    pub const INPUT: u16 = 2;
}

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Value {
    pub dtype: u8,
    pub rank: u8,
    pub storage: u16,
    pub slot: Slot,
    pub axes: [Axis; MAX_RANK],
}

impl Value {
    #[inline]
    pub fn axes(&self) -> &[Axis] {
        self.axes.get(..usize::from(self.rank)).unwrap_or(&self.axes)
    }

    #[inline]
    pub fn dtype(&self) -> Result<DType> {
        DType::from_code(self.dtype.into()).map_err(|_| DAMAGED)
    }

    pub fn ty(&self) -> Result<Type> {
        Type::new(self.dtype()?, self.axes())
    }

    /// The size of the data, where `dim` gives the length of each dim. Saturates.
    #[inline(always)]
    fn bytes(&self, dim: impl Fn(usize) -> Option<u32>) -> Option<usize> {
        let mut bytes = self.dtype().ok()?.size();
        for axis in self.axes() {
            bytes = bytes.saturating_mul(axis.resolve(&dim).ok()? as usize);
        }
        Some(bytes)
    }

    /// Its size in this frame.
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn live_bytes(&self, lengths: &[u32]) -> Option<usize> {
        self.bytes(|dim| lengths.get(dim).copied())
    }

    /// Its size when every dim is full.
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn capacity_bytes(&self, dims: &[Dim]) -> Result<usize> {
        self.bytes(|dim| Some(dims.get(dim)?.capacity)).ok_or(Error::not_found("dim"))
    }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Step {
    pub name: Span,
    pub operator: u32,
    /// Words that are value numbers, or [`NONE`].
    pub inputs: Span,
    /// Words, as [`Attributes`](super::Attributes) reads them.
    pub attributes: Span,
    /// Values.
    pub outputs: Span,
    /// The dims created with the step. It writes those whose rule is [`rule::STEP`].
    pub dims: Span,
    pub scratch: Slot,
    /// How much at the end of the scratch is a lone worker's.
    pub worker_blocks: u32,
    /// The input that shares the first output's slot, or [`NONE`].
    pub in_place: u32,
}

/// An input or an output of the model.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Port {
    pub name: Span,
    pub value: u32,
}

/// A value that lasts from run to run.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct State {
    pub port: Port,
    /// The constant that it starts as.
    pub first: u32,
    /// The value that replaces it after each run, or [`NONE`].
    pub next: u32,
}
