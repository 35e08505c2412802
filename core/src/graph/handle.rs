//! The small values that refer to the parts of a graph.

use crate::error::{Error, Place};
use bytemuck::{Pod, Zeroable};

/// A node of one graph. Once the node is removed its handle is stale, even if the slot is reused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(C)]
pub struct Node {
    pub(super) index: u32,
    pub(super) generation: u32,
}

impl Node {
    /// The node's slot, below the graph's capacity. Errors give it as [`Place::Node`].
    pub const fn index(self) -> usize {
        self.index as usize
    }

    /// One of the node's input ports.
    pub const fn input(self, port: usize) -> Input {
        Input { node: self, port }
    }

    /// One of the node's output ports.
    pub const fn output(self, port: usize) -> Output {
        Output { node: self, port }
    }

    /// The handle as a number, which is never 0 for a live node.
    pub const fn to_bits(self) -> u64 {
        bytemuck::must_cast(self)
    }

    /// The inverse of [`to_bits`](Self::to_bits). Any number is safe to use.
    pub const fn from_bits(bits: u64) -> Self {
        bytemuck::must_cast(bits)
    }

    pub(super) const fn blame(self, error: Error) -> Error {
        error.at(Place::Node(self.index()))
    }
}

/// A view of one graph: an ordered set of its nodes. It goes stale as a [`Node`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct View(pub(super) Node);

impl View {
    /// The handle as a number, which is never 0 for a live view.
    pub const fn to_bits(self) -> u64 {
        self.0.to_bits()
    }

    /// The inverse of [`to_bits`](Self::to_bits). Any number is safe to use.
    pub const fn from_bits(bits: u64) -> Self {
        Self(Node::from_bits(bits))
    }
}

/// An input port. It holds at most one edge, so it also names that edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Input {
    /// The child.
    pub node: Node,
    /// Data ports come first, then parameter ports.
    pub port: usize,
}

/// An output port, also called a connector. A [`Node`] converts to its first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Output {
    /// The parent.
    pub node: Node,
    /// Counted from 0.
    pub port: usize,
}

impl Output {
    /// In a list of arguments, leaves a port free.
    pub const NONE: Self = Node::from_bits(0).output(0);
}

impl From<Node> for Output {
    fn from(node: Node) -> Self {
        node.output(0)
    }
}

/// How many ports a node has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Ports {
    /// Inputs that carry activations.
    pub data: usize,
    /// Inputs that carry weights, numbered after the data inputs.
    pub parameters: usize,
    /// Outputs.
    pub outputs: usize,
}

impl Ports {
    /// The most inputs, and the most outputs, of one node.
    pub const MAX: usize = u16::MAX as usize;

    /// `data` data inputs, `parameters` parameter inputs and `outputs` outputs.
    pub const fn new(data: usize, parameters: usize, outputs: usize) -> Self {
        Self { data, parameters, outputs }
    }

    /// Data and parameter inputs together.
    pub const fn inputs(self) -> usize {
        self.data.saturating_add(self.parameters)
    }
}
