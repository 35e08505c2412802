//! Questions about nodes and their neighbours.

use super::edges::{port, ring};
use super::{Block, Graph, Input, Node, Output, Ports};
use crate::error::{Error, Result};

impl Graph<'_> {
    /// Every node, by rising [`Node::index`].
    pub fn nodes(&self) -> impl Iterator<Item = Node> {
        let handles = (0..self.fresh).filter_map(|index| self.handle(index).ok());
        handles.filter(|&node| self.contains(node))
    }

    /// Whether the handle is that of a live node.
    pub fn contains(&self, node: Node) -> bool {
        self.record(node).is_ok()
    }

    /// The first of [`nodes`](Self::nodes) that has this name. It looks at each in turn.
    pub fn find(&self, name: &str) -> Option<Node> {
        self.nodes().find(|&node| self.name(node) == Ok(name))
    }

    /// A node's name.
    pub fn name(&self, node: Node) -> Result<&str> {
        self.record(node)?;
        str::from_utf8(self.store.bytes(Block::Name.of(node.index))?)
            .map_err(|_| Error::internal("name"))
    }

    /// How many ports a node has.
    pub fn ports(&self, node: Node) -> Result<Ports> {
        let record = self.record(node)?;
        let parameters = record.inputs - record.data;
        Ok(Ports::new(record.data.into(), parameters.into(), record.outputs.into()))
    }

    /// The output that feeds an input.
    pub fn source(&self, input: Input) -> Result<Option<Output>> {
        let source = port(&self.store, self.input_link(input)?)?.source();
        source.map(|link| self.output_at(link)).transpose()
    }

    /// The [`source`](Self::source) of each input, data inputs first.
    pub fn sources(&self, node: Node) -> Result<impl ExactSizeIterator<Item = Option<Output>>> {
        let ports = 0..self.ports(node)?.inputs();
        Ok(ports.map(move |port| self.source(node.input(port)).ok().flatten()))
    }

    /// The [`source`](Self::source) of each data input.
    pub fn data_sources(&self, node: Node) -> Result<impl Iterator<Item = Option<Output>>> {
        Ok(self.sources(node)?.take(self.ports(node)?.data))
    }

    /// The inputs that an output feeds, in the order in which they were connected.
    pub fn consumers(&self, output: Output) -> Result<impl Iterator<Item = Input>> {
        let links = ring(&self.store, self.output_link(output)?);
        Ok(links.filter_map(|link| Some(self.handle(link.node).ok()?.input(link.port as usize))))
    }

    /// The [`consumers`](Self::consumers) of each output in turn.
    pub fn edges_from(&self, node: Node) -> Result<impl Iterator<Item = Input>> {
        let ports = 0..self.ports(node)?.outputs;
        Ok(ports.filter_map(move |port| self.consumers(node.output(port)).ok()).flatten())
    }

    /// The nodes that feed `node`, each once, in port order.
    pub fn parents(&self, node: Node) -> Result<impl Iterator<Item = Node>> {
        let first = move |(port, source): (usize, Option<Output>)| {
            source.map(|from| from.node).filter(|&from| self.is_first_edge(from, node.input(port)))
        };
        Ok(self.sources(node)?.enumerate().filter_map(first))
    }

    /// The nodes that `node` feeds, each once: where [`edges_from`](Self::edges_from) has the edge
    /// to its lowest port.
    pub fn children(&self, node: Node) -> Result<impl Iterator<Item = Node>> {
        let edges = self.edges_from(node)?.filter(move |&to| self.is_first_edge(node, to));
        Ok(edges.map(|to| to.node))
    }

    /// The data inputs that have no edge.
    pub fn free_data_inputs(&self, node: Node) -> Result<impl Iterator<Item = Input>> {
        let free = self.data_sources(node)?.enumerate().filter(|(_, source)| source.is_none());
        Ok(free.map(move |(port, _)| node.input(port)))
    }

    /// How many inputs, parameters included, have an edge.
    pub fn connected_inputs(&self, node: Node) -> Result<usize> {
        Ok(self.sources(node)?.flatten().count())
    }

    /// How many outputs have at least one edge.
    pub fn connected_outputs(&self, node: Node) -> Result<usize> {
        let used = |&port: &usize| {
            self.consumers(node.output(port)).is_ok_and(|mut inputs| inputs.next().is_some())
        };
        Ok((0..self.ports(node)?.outputs).filter(used).count())
    }

    /// Whether every input, parameters included, has an edge.
    pub fn is_valid(&self, node: Node) -> Result<bool> {
        Ok(self.sources(node)?.all(|source| source.is_some()))
    }

    /// Whether `parent` feeds no lower port of the same child.
    fn is_first_edge(&self, parent: Node, to: Input) -> bool {
        let source = |port| self.source(to.node.input(port)).ok().flatten();
        (0..to.port).rev().filter_map(source).all(|from| from.node != parent)
    }
}
