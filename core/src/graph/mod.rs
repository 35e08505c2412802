//! The editable operator graph, at fixed capacity in the caller's memory.
//!
//! An edge is named by its child's [`Input`] port and always changes at both ends at once. The
//! graph never has a cycle: an edit that would close one fails, and like every failed edit it
//! leaves the graph as it was.

mod definition;
mod edges;
mod handle;
mod lower;
mod order;
mod query;
mod replace;
mod schedule;
mod search;
mod store;
mod views;

pub use definition::Role;
pub use handle::{Input, Node, Output, Ports, View};
pub use lower::{Lowering, Pass};
pub use schedule::Scope;

use crate::error::{Error, ErrorKind, Named, Place, Result, narrow};
use crate::memory::Access;
use crate::program::{MAX_INPUTS, Operators};
use bytemuck::{Pod, Zeroable};
use edges::Port;
use order::{Order, Rank};
use store::Store;
use views::Member;

/// No node, view or block.
const NONE: u32 = u32::MAX;

/// The most that a graph holds at one time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Capacity {
    /// Nodes, including inputs, constants and outputs.
    pub nodes: usize,
    /// Input and output ports of all nodes together. Edges need no room of their own.
    pub ports: usize,
    /// Views.
    pub views: usize,
    /// Dims.
    pub dims: usize,
    /// Bytes of names, attributes and constants, and 36 more for each node that has a [`Role`].
    pub data: usize,
}

impl Capacity {
    /// Room for `nodes` nodes with the usual share of all else, and `constant_bytes` of constants.
    pub const fn new(nodes: usize, constant_bytes: usize) -> Self {
        let data = nodes.saturating_mul(96).saturating_add(constant_bytes);
        Self { nodes, ports: nodes.saturating_mul(4), views: 2, dims: 8, data }
    }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Record {
    /// Odd while the node lives.
    generation: u32,
    /// While the node lives, the last traversal that saw it. After that, the next free slot.
    mark: u32,
    data: u16,
    inputs: u16,
    outputs: u16,
    /// During a replacement, the side that the node is on. Otherwise 0.
    set: u16,
}

/// The blocks that a node has in the store.
#[derive(Clone, Copy)]
enum Block {
    Ports,
    Name,
    Definition,
}

impl Block {
    const COUNT: usize = 3;

    const fn of(self, node: u32) -> usize {
        node as usize * Self::COUNT + self as usize
    }
}

crate::layout! {
    struct Layout(nodes, views, slots, words) {
        records: [Record; nodes],
        ranks: [Rank; nodes + 1],
        starts: [u32; slots],
        words: [u32; words],
        views: [u32; views],
        members: [Member; nodes + 1, views],
        frontiers: [[u32; 3]; nodes + MAX_INPUTS, 2],
        lists: [u32; nodes, 2],
    }
}

/// Nodes joined by edges from output ports to input ports.
///
/// ```
/// use graflow_core::graph::{Capacity, Graph, Ports};
///
/// const CAPACITY: Capacity = Capacity::new(2, 0);
/// let mut memory = [0; Graph::bytes(CAPACITY)];
/// let mut graph = Graph::new(&mut memory, CAPACITY)?;
/// let scale = graph.add_node("scale", Ports::new(1, 0, 1))?;
/// let square = graph.add_node("square", Ports::new(2, 0, 1))?;
/// graph.call(square, &[scale.into(); 2])?;
/// assert!(graph.children(scale)?.eq([square]));
///
/// let error = graph.connect(square.output(0), scale.input(0)).unwrap_err();
/// assert_eq!(graph.explain(error).to_string(), "node \"scale\": new edge: forms a cycle");
/// # Ok::<(), graflow_core::Error>(())
/// ```
pub struct Graph<'a> {
    capacity: Capacity,
    used: Capacity,
    records: &'a mut [Record],
    /// Slots from here on have never held a node.
    fresh: u32,
    free: u32,
    order: Order<'a>,
    store: Store<'a>,
    /// The generation of each view, which is odd while it lives.
    views: &'a mut [u32],
    members: &'a mut [Member],
    /// The latest mark given to a traversal.
    mark: u32,
    /// Scratch for searching, scheduling and lowering.
    frontiers: &'a mut [[u32; 3]],
    lists: &'a mut [u32],
    operators: Operators<'a>,
    /// How often the graph has been lowered.
    lowerings: u32,
}

impl<'a> Graph<'a> {
    /// The memory that a graph needs, at any address and on any target.
    pub const fn bytes(capacity: Capacity) -> usize {
        Layout::bytes(capacity.nodes, capacity.views, Self::slots(capacity), Self::words(capacity))
    }

    /// The store has each node's blocks, then one for each dim.
    const fn slots(capacity: Capacity) -> usize {
        capacity.nodes.saturating_mul(Block::COUNT).saturating_add(capacity.dims)
    }

    const fn words(capacity: Capacity) -> usize {
        let bytes = capacity.ports.saturating_mul(size_of::<Port>()).saturating_add(capacity.data);
        Store::words(Self::slots(capacity), bytes)
    }

    /// An empty graph in `memory`, which needs [`bytes`](Self::bytes) bytes.
    pub fn new(memory: &'a mut [u8], capacity: Capacity) -> Result<Self> {
        let (slots, words) = (Self::slots(capacity), Self::words(capacity));
        let parts = Layout::carve(memory, capacity.nodes, capacity.views, slots, words)?;
        narrow::<i32, _>("capacity of a graph", words.saturating_mul(4).max(capacity.views))?;
        parts.records.fill(Record::zeroed());
        parts.views.fill(0);
        parts.members.fill(Member::ABSENT);
        Ok(Self {
            capacity,
            used: Capacity::default(),
            records: parts.records,
            fresh: 0,
            free: NONE,
            order: Order::new(parts.ranks)?,
            store: Store::new(parts.words, parts.starts),
            views: parts.views,
            members: parts.members,
            mark: 0,
            frontiers: parts.frontiers,
            lists: parts.lists,
            operators: Operators::default(),
            lowerings: 0,
        })
    }

    /// How much of each capacity is taken.
    pub const fn used(&self) -> Capacity {
        self.used
    }

    /// Adds a node that has ports but no operator. Names may repeat or be empty.
    pub fn add_node(&mut self, name: &str, ports: Ports) -> Result<Node> {
        self.add_defined(name, ports, &[])
    }

    /// Adds a node whose definition is the concatenation of `definition`.
    fn add_defined(&mut self, name: &str, ports: Ports, definition: &[&[u8]]) -> Result<Node> {
        let widest = ports.inputs().max(ports.outputs);
        fits("inputs or outputs of a node", widest, Ports::MAX)?;
        let count = ports.inputs() + ports.outputs;
        let used = Capacity {
            nodes: fits("nodes of a graph", self.used.nodes + 1, self.capacity.nodes)?,
            ports: fits("ports of a graph", self.used.ports + count, self.capacity.ports)?,
            data: self.data_after(0, name.len().saturating_add(store::total(definition)))?,
            ..self.used
        };
        let index = if self.free == NONE { self.fresh } else { self.free };
        let record = self.records.at_mut(index as usize)?;
        match self.free {
            NONE => self.fresh += 1,
            _ => self.free = record.mark,
        }
        let generation = record.generation.wrapping_add(1);
        let [data, inputs, outputs] = [ports.data, ports.inputs(), ports.outputs].map(|n| n as u16);
        *record = Record { generation, mark: 0, data, inputs, outputs, set: 0 };
        self.used = used;
        self.store.replace(Block::Ports.of(index), count * size_of::<Port>())?;
        self.open_ports(index, count as u32)?;
        self.store.put(Block::Name.of(index), &[name.as_bytes()])?;
        self.store.put(Block::Definition.of(index), definition)?;
        self.order.append(index)?;
        Ok(Node { index, generation })
    }

    /// Cuts all of a node's edges, takes it out of every view and frees its room.
    pub fn remove_node(&mut self, node: Node) -> Result {
        self.reset(node, true)?;
        let ports = self.ports(node)?;
        self.used.nodes -= 1;
        self.used.ports -= ports.inputs() + ports.outputs;
        for block in [Block::Name, Block::Definition] {
            self.used.data -= self.store.bytes(block.of(node.index))?.len();
        }
        for block in [Block::Ports, Block::Name, Block::Definition] {
            self.store.replace(block.of(node.index), 0)?;
        }
        let record = self.records.at_mut(node.index())?;
        (record.generation, record.mark) = (node.generation.wrapping_add(1), self.free);
        self.free = node.index;
        self.order.remove(node.index)
    }

    /// Changes a node's name.
    pub fn rename(&mut self, node: Node, name: &str) -> Result {
        self.used.data = self.data_after(self.name(node)?.len(), name.len())?;
        self.store.put(Block::Name.of(node.index), &[name.as_bytes()])
    }

    /// Pairs an error from this graph with the name of the node at fault, for display.
    pub fn explain(&self, error: Error) -> Named<'_> {
        // The slot of a stale handle may belong to another node by now.
        let node = match error.place {
            Place::Node(index) if error.kind != ErrorKind::Stale => self.handle(index as u32).ok(),
            _ => None,
        };
        error.named(node.and_then(|node| self.name(node).ok()).unwrap_or_default())
    }

    fn data_after(&self, freed: usize, added: usize) -> Result<usize> {
        let needed = (self.used.data - freed).saturating_add(added);
        fits("data bytes of a graph", needed, self.capacity.data)
    }

    /// The record of a live node.
    #[inline]
    fn record(&self, node: Node) -> Result<&Record> {
        let live = |record: &&Record| record.generation == node.generation;
        let record = self.records.get(node.index()).filter(live);
        record.filter(|_| node.generation % 2 == 1).ok_or(node.blame(Error::stale("node")))
    }

    #[inline]
    fn handle(&self, index: u32) -> Result<Node> {
        Ok(Node { index, generation: self.records.at(index as usize)?.generation })
    }

    /// Two marks that no live node has.
    fn new_marks(&mut self) -> [u32; 2] {
        if self.mark >= u32::MAX - 2 {
            self.records.iter_mut().filter(|r| r.generation % 2 == 1).for_each(|r| r.mark = 0);
            self.mark = 0;
        }
        self.mark += 2;
        [self.mark - 1, self.mark]
    }
}

fn fits(what: &'static str, needed: usize, capacity: usize) -> Result<usize> {
    if needed <= capacity { Ok(needed) } else { Err(Error::capacity(what, needed, capacity)) }
}
