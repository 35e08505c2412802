//! Cycle checks that stay cheap in any order of edits.
//!
//! The nodes are kept in a topological order, so an edge that points along it needs no check.
//! For one that points against it, two searches advance an edge at a time, from its child
//! downstream and from its parent upstream, nearest node first. They stop once either runs out or
//! they pass each other, and only the nodes they finished are moved. This is the two-way ordered
//! search of Haeupler, Kavitha, Mathew, Sen and Tarjan.

use super::edges::{Link, port};
use super::{Graph, Node, Order, Record, Store};
use crate::error::{Error, Result};
use crate::index::Heap;
use crate::memory::{Access, Padded};

/// One of the two searches.
struct Side<'s> {
    /// The nodes found and not yet finished, as the two halves of a key and the node.
    frontier: Heap<'s, [u32; 3]>,
    finished: Padded<'s, u32>,
    /// All ones downstream, where the least key must come to the top.
    flip: u64,
    mark: u32,
    /// The top node's next port, and the last edge followed from that port if it is an output.
    port: u32,
    edge: Option<Link>,
}

impl Side<'_> {
    /// The key and the index of the nearest unfinished node.
    fn top(&self) -> Option<(u64, u32)> {
        let &[high, low, node] = self.frontier.items().first()?;
        Some(((u64::from(high) << 32 | u64::from(low)) ^ self.flip, node))
    }

    fn finish_top(&mut self) -> Result {
        self.port = 0;
        self.frontier.pop().map_or(Ok(()), |[.., node]| self.finished.push(node))
    }
}

pub(super) const DOWNSTREAM: usize = 0;
pub(super) const UPSTREAM: usize = 1;

/// A search for a path from the nodes given to [`DOWNSTREAM`] to those given to [`UPSTREAM`].
pub(super) struct Search<'s, 'a> {
    pub records: &'s mut [Record],
    pub store: &'s Store<'a>,
    order: &'s mut Order<'a>,
    sides: [Side<'s>; 2],
}

impl Search<'_, '_> {
    /// Adds a node to one side. It is a cycle error at that node if the other side has it.
    pub fn visit(&mut self, side: usize, node: u32) -> Result {
        let record = self.records.at_mut(node as usize)?;
        if record.mark == self.sides.at(side ^ 1)?.mark {
            return Err(Node { index: node, generation: 0 }.blame(Error::cycle("new edge")));
        }
        let side = self.sides.at_mut(side)?;
        if core::mem::replace(&mut record.mark, side.mark) == side.mark {
            return Ok(());
        }
        let key = self.order.key(node)? ^ side.flip;
        side.frontier.push([(key >> 32) as u32, key as u32, node])
    }

    /// Fails with a cycle error if there is a path.
    pub fn run(&mut self) -> Result {
        while let [Some((low, below)), Some((high, above))] = self.sides.each_ref().map(Side::top) {
            if low > high {
                break;
            }
            self.step_down(below)?;
            self.step_up(above)?;
        }
        Ok(())
    }

    fn step_down(&mut self, node: u32) -> Result {
        let (record, [side, _]) = (self.records.at(node as usize)?, &mut self.sides);
        while side.port < record.outputs.into() {
            let output = Link { node, port: u32::from(record.inputs) + side.port };
            let next = port(self.store, side.edge.take().unwrap_or(output))?.next;
            if next != output {
                side.edge = Some(next);
                return self.visit(DOWNSTREAM, next.node);
            }
            side.port += 1;
        }
        side.finish_top()
    }

    fn step_up(&mut self, node: u32) -> Result {
        let (record, [_, side]) = (self.records.at(node as usize)?, &mut self.sides);
        while side.port < record.inputs.into() {
            let source = port(self.store, Link { node, port: side.port })?.source();
            side.port += 1;
            if let Some(source) = source {
                return self.visit(UPSTREAM, source.node);
            }
        }
        side.finish_top()
    }

    /// After a search that began at `parent` and one child, moves the former before the latter.
    fn reorder(self, parent: u32) -> Result {
        let ([down, up], order) = (&self.sides, self.order);
        let parent_key = order.key(parent)?;
        let (pivot_key, pivot) = match down.top() {
            Some((key, node)) if key < parent_key => (key, node),
            _ => (parent_key, parent),
        };
        let late = |&&node: &&u32| order.key(node).is_ok_and(|key| key > pivot_key);
        let ancestors = up.finished.at(..up.finished.iter().take_while(late).count())?;
        let moved = || ancestors.iter().rev().chain(down.finished.iter()).copied();
        moved().try_for_each(|node| order.remove(node))?;
        let mut anchor = if pivot == parent { parent } else { order.previous(pivot)? };
        let mut run = ancestors.len() + down.finished.len();
        for node in moved() {
            order.insert(node, anchor, run)?;
            (anchor, run) = (node, run - 1);
        }
        Ok(())
    }
}

impl<'a> Graph<'a> {
    pub(super) fn search(&mut self) -> Result<Search<'_, 'a>> {
        let ([down, up], half) = (self.new_marks(), self.records.len());
        let halves = Error::internal("search");
        let frontiers = self.frontiers.split_at_mut_checked(half).ok_or(halves)?;
        let lists = self.lists.split_at_mut_checked(half).ok_or(halves)?;
        let side = |frontier, list, flip, mark| Side {
            frontier: Heap::new("search", frontier),
            finished: Padded::new("search", list),
            flip,
            mark,
            port: 0,
            edge: None,
        };
        let sides = [side(frontiers.0, lists.0, u64::MAX, down), side(frontiers.1, lists.1, 0, up)];
        Ok(Search { records: self.records, store: &self.store, order: &mut self.order, sides })
    }

    /// Makes way for an edge, or fails at `child` if it would close a cycle.
    pub(super) fn put_before(&mut self, parent: Node, child: Node) -> Result {
        if self.order.key(parent.index)? < self.order.key(child.index)? {
            return Ok(());
        }
        let mut search = self.search()?;
        search.visit(DOWNSTREAM, child.index)?;
        search.visit(UPSTREAM, parent.index)?;
        search.run().map_err(|error| child.blame(error))?;
        search.reorder(parent.index)
    }
}
