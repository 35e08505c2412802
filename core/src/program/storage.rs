//! The memory that a program is built in.

use super::Value;
use super::plan::Buffer;
use crate::error::{Error, ErrorKind};
use crate::index::Table;
use crate::model::format;
use bytemuck::{Pod, Zeroable};

pub(super) const VALUES: &str = "values of the program";
pub(super) const DIMS: &str = "dims of the program";
pub(super) const WORDS: &str = "inputs and attributes of the program";
pub(super) const TEXT: &str = "bytes of the program's names";
pub(super) const PENDING: &str = "words of the layers being expanded: give the program more values";
pub(super) const CONSTANTS: &str = "bytes of the program's constants";

/// How much a [`Program`](super::Program) can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capacity {
    /// Tensors of every kind, those made by expanding, fusing and differentiating included.
    pub values: usize,
    /// Dims, derived ones included.
    pub dims: usize,
    /// Inputs, attributes and list items of all calls.
    pub words: usize,
    /// Bytes of all names.
    pub text_bytes: usize,
    /// Bytes of all constants, each rounded up to 64, with their folded and packed forms.
    pub constant_bytes: usize,
}

impl Capacity {
    /// Room for `values` tensors, with the usual share of all else.
    pub const fn new(values: usize, constant_bytes: usize) -> Self {
        let (words, text_bytes) = (values.saturating_mul(8), values.saturating_mul(16));
        Self { values, dims: values / 4 + 4, words, text_bytes, constant_bytes }
    }

    /// A capacity to try next, if `error` says that this one was too small.
    pub fn grown(mut self, error: Error) -> Option<Self> {
        let field = match error.what {
            _ if error.kind != ErrorKind::Capacity => return None,
            VALUES | PENDING => &mut self.values,
            DIMS => &mut self.dims,
            WORDS => &mut self.words,
            TEXT => &mut self.text_bytes,
            CONSTANTS => &mut self.constant_bytes,
            _ => return None,
        };
        *field = usize::try_from(error.needed).ok()?.checked_mul(4)?;
        Some(self)
    }
}

/// What the compiler keeps for a value besides its record.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Notes {
    /// The node that computes it when the model runs, or `NONE`.
    pub node: u32,
    /// The value whose bytes it views, or itself.
    pub root: Value,
    /// How many ports read it. While differentiating, whether it varies with the chosen values.
    pub uses: u32,
    pub gradient: Value,
    /// The last step that needs it.
    pub last: u32,
    /// Its buffer in the plan, or `NONE`.
    pub buffer: u32,
    /// Its number in the image, or `NONE`.
    pub number: u32,
}

/// A call as the program stores it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Node {
    pub step: format::Step,
    /// A bit for each input that the first output may overwrite.
    pub may_overwrite: u32,
    /// Whether it is a step: something needs it, and it is neither a view nor folded.
    pub runs: u32,
    /// Its scratch's buffer in the plan.
    pub buffer: u32,
}

crate::layout! {
    pub(super) struct Storage(values, dims, words, text, constant_blocks) {
        pub values: [format::Value; values],
        pub notes: [Notes; values],
        pub nodes: [Node; values],
        pub inputs: [format::Port; values],
        pub outputs: [format::Port; values],
        pub states: [format::State; values],
        pub shared: [u32; Table::slots(2 * values)],
        pub buffers: [Buffer; 2, values],
        pub order: [u32; 4, values],
        pub pending: [u32; values.saturating_add(128), 3],
        pub dims: [format::Dim; dims],
        pub dim_needed: [u8; dims],
        pub words: [u32; words],
        pub text: [u8; text],
        pub constants: [[u8; 64]; constant_blocks],
    }
}
