//! Connecting and cutting.

use super::{Block, Graph, Input, NONE, Node, Output, Store};
use crate::error::{Error, Result};
use crate::memory::Access;
use bytemuck::{Pod, Zeroable};

/// A port of a node, whose outputs are numbered after its inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Link {
    pub node: u32,
    pub port: u32,
}

/// An output and the inputs that it feeds form a ring, in the order in which they were connected.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Port {
    /// An input's parent. An output keeps here what the latest lowering made of it.
    pub source: Link,
    previous: Link,
    pub next: Link,
}

impl Port {
    const WORDS: usize = size_of::<Self>() / 4;

    const fn open(at: Link) -> Self {
        Self { source: Link { node: NONE, port: 0 }, previous: at, next: at }
    }

    /// The output that feeds this input.
    pub fn source(&self) -> Option<Link> {
        (self.source.node != NONE).then_some(self.source)
    }
}

#[inline]
pub(super) fn port<'s>(store: &'s Store<'_>, at: Link) -> Result<&'s Port> {
    let offset = at.port as usize * Port::WORDS;
    let words = store.chunk::<{ Port::WORDS }>(Block::Ports.of(at.node), offset);
    words.map(bytemuck::must_cast_ref).ok_or(Error::internal("port"))
}

/// The inputs that an output feeds.
pub(super) fn ring<'s>(store: &'s Store<'_>, output: Link) -> impl Iterator<Item = Link> + 's {
    let next = move |&at: &Link| port(store, at).ok().map(|p| p.next).filter(|&to| to != output);
    core::iter::successors(next(&output), next)
}

/// The arguments that are not [`Output::NONE`], each with its port.
pub(super) fn given(arguments: &[Output]) -> impl Iterator<Item = (usize, Output)> {
    arguments.iter().copied().enumerate().filter(|&(_, from)| from != Output::NONE)
}

impl Graph<'_> {
    /// Adds an edge, last among those of `from`. It takes the place of any edge that `to` has.
    pub fn connect(&mut self, from: Output, to: Input) -> Result {
        let (source, input) = (self.output_link(from)?, self.input_link(to)?);
        self.put_before(from.node, to.node)?;
        self.cut(input)?;
        let previous = core::mem::replace(&mut self.port_mut(source)?.previous, input);
        self.port_mut(previous)?.next = input;
        *self.port_mut(input)? = Port { source, previous, next: source };
        Ok(())
    }

    /// Connects to the first free data input of `child`, and returns that input.
    pub fn connect_free(&mut self, from: Output, child: Node) -> Result<Input> {
        let full = child.blame(Error::invalid("no data input is free"));
        let to = self.free_data_inputs(child)?.next().ok_or(full)?;
        self.connect(from, to).map(|()| to)
    }

    /// Connects one argument to each data input of `node`, and returns the node's first output.
    /// All those inputs must be free, and one whose argument is [`Output::NONE`] stays so.
    pub fn call(&mut self, node: Node, arguments: &[Output]) -> Result<Output> {
        let data = self.ports(node)?.data;
        if arguments.len() != data {
            return Err(node.blame(Error::mismatch("arguments", data, arguments.len())));
        }
        if self.free_data_inputs(node)?.count() != data {
            return Err(node.blame(Error::invalid("a data input is already connected")));
        }
        // A cycle passes through the node once, so each edge can be checked alone beforehand.
        for (_, from) in given(arguments) {
            self.output_link(from)?;
            self.put_before(from.node, node)?;
        }
        given(arguments).try_for_each(|(port, from)| self.connect(from, node.input(port)))?;
        Ok(node.into())
    }

    /// Cuts the edge of an input, and returns the output that fed it.
    pub fn disconnect(&mut self, input: Input) -> Result<Option<Output>> {
        let source = self.source(input)?;
        self.cut(self.input_link(input)?).map(|()| source)
    }

    /// Cuts the oldest edge from `from` to `child`, and returns the input that it fed.
    pub fn disconnect_child(&mut self, from: Output, child: Node) -> Result<Option<Input>> {
        self.output_link(from)?;
        // Only twin edges need the parent's list, which may be long.
        let fed = |&(_, source): &(usize, _)| source == Some(from);
        let mut ports = self.sources(child)?.enumerate().filter(fed).map(|(port, _)| port);
        let found = match [ports.next(), ports.next()] {
            [port, None] => port.map(|port| child.input(port)),
            _ => self.consumers(from)?.find(|input| input.node == child),
        };
        drop(ports);
        found.map_or(Ok(None), |input| self.disconnect(input).map(|_| found))
    }

    /// Cuts a node's data inputs and all its outputs, and takes it out of every view.
    ///
    /// If `parameters` is set, its parameter inputs are cut too. If not, they are kept, and a
    /// parent on one of them leaves each view with the node unless it feeds another member.
    pub fn reset(&mut self, node: Node, parameters: bool) -> Result {
        let ports = self.ports(node)?;
        let link = |port: usize| Link { node: node.index, port: port as u32 };
        let inputs = if parameters { ports.inputs() } else { ports.data };
        (0..inputs).try_for_each(|port| self.cut(link(port)))?;
        for output in (0..ports.outputs).map(|port| link(ports.inputs() + port)) {
            while let next = port(&self.store, output)?.next
                && next != output
            {
                self.cut(next)?;
            }
        }
        (0..self.views.len()).try_for_each(|view| self.leave(view, node, !parameters))
    }

    pub(super) fn open_ports(&mut self, node: u32, count: u32) -> Result {
        for at in (0..count).map(|port| Link { node, port }) {
            *self.port_mut(at)? = Port::open(at);
        }
        Ok(())
    }

    /// A free input is a ring of its own, so cutting it changes nothing.
    fn cut(&mut self, input: Link) -> Result {
        let old = core::mem::replace(self.port_mut(input)?, Port::open(input));
        self.port_mut(old.previous)?.next = old.next;
        self.port_mut(old.next)?.previous = old.previous;
        Ok(())
    }

    #[inline]
    pub(super) fn port_mut(&mut self, at: Link) -> Result<&mut Port> {
        let offset = at.port as usize * Port::WORDS;
        let words = self.store.chunk_mut::<{ Port::WORDS }>(Block::Ports.of(at.node), offset);
        words.map(bytemuck::must_cast_mut).ok_or(Error::internal("port"))
    }

    pub(super) fn input_link(&self, Input { node, port }: Input) -> Result<Link> {
        let inputs = self.record(node)?.inputs;
        if port >= inputs.into() {
            return Err(node.blame(Error::out_of_range("input port", port, inputs)));
        }
        Ok(Link { node: node.index, port: port as u32 })
    }

    pub(super) fn output_link(&self, Output { node, port }: Output) -> Result<Link> {
        let record = self.record(node)?;
        if port >= record.outputs.into() {
            return Err(node.blame(Error::out_of_range("output port", port, record.outputs)));
        }
        Ok(Link { node: node.index, port: u32::from(record.inputs) + port as u32 })
    }

    pub(super) fn output_at(&self, link: Link) -> Result<Output> {
        let inputs = self.records.at(link.node as usize)?.inputs;
        Ok(self.handle(link.node)?.output((link.port - u32::from(inputs)) as usize))
    }
}
