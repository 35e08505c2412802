//! Swapping one set of nodes for another.

use super::edges::{Link, port, ring};
use super::search::{DOWNSTREAM, UPSTREAM};
use super::{Graph, Input, Node, Output};
use crate::error::{Error, Result};
use crate::memory::Access;

/// The values of a record's `set`.
const OUTSIDE: u16 = 0;
const OLD: u16 = 1;
const NEW: u16 = 2;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Data,
    Parameter,
    Output,
}

/// Walks the ports of one kind at the border of a set, and lets the graph change in between.
#[derive(Clone, Copy)]
struct Border<'s> {
    nodes: &'s [Node],
    set: u16,
    kind: Kind,
    port: usize,
}

impl Border<'_> {
    fn next(&mut self, graph: &Graph<'_>) -> Option<(Node, usize)> {
        let set = self.set;
        let inside = |node: Node| graph.set_of(node.index) == set;
        while let [node, rest @ ..] = self.nodes {
            let ports = graph.ports(*node).ok()?;
            let range = match self.kind {
                Kind::Data => self.port..ports.data,
                Kind::Parameter => self.port.max(ports.data)..ports.inputs(),
                Kind::Output => self.port..ports.outputs,
            };
            let open = |&port: &usize| match self.kind {
                Kind::Output => graph.leads_out(node.output(port), inside),
                _ => graph
                    .source(node.input(port))
                    .is_ok_and(|source| source.is_none_or(|from| set == OLD && !inside(from.node))),
            };
            if let Some(port) = range.into_iter().find(open) {
                self.port = port + 1;
                return Some((*node, port));
            }
            (self.nodes, self.port) = (rest, 0);
        }
        None
    }

    fn count(mut self, graph: &Graph<'_>) -> usize {
        core::iter::from_fn(|| self.next(graph)).count()
    }

    /// What feeds the next input.
    fn next_source(&mut self, graph: &Graph<'_>) -> Option<Option<Output>> {
        self.next(graph).and_then(|(node, port)| graph.source(Input { node, port }).ok())
    }

    /// Whether there are inputs, and one output feeds them all.
    fn has_one_source(mut self, graph: &Graph<'_>) -> bool {
        let mut sources = core::iter::from_fn(|| self.next_source(graph));
        sources.next().is_some_and(|first| sources.all(|source| source == first))
    }
}

impl Graph<'_> {
    /// Removes the nodes `old` and wires the nodes `new` in their place, in every view too.
    ///
    /// Ports pair up by position, in the order of each list: the free data inputs of `new` with
    /// the data inputs of `old` that `old` does not feed, parameter inputs likewise, and the
    /// unused outputs of `new` with the outputs of `old` that are unused or used outside it.
    /// Counts may differ if `new` has no such inputs, if one output feeds all those of `old`, or
    /// if `new` has one output. An empty `new` joins the data inputs straight to the outputs.
    ///
    /// `new` may feed nothing outside itself, and no path may leave `old` and return to either.
    pub fn replace(&mut self, old: &[Node], new: &[Node]) -> Result {
        let checked = self.tag(old, OLD).and_then(|()| self.tag(new, NEW));
        let rewired = checked.and_then(|()| self.rewire(old, new));
        for node in old.iter().chain(new) {
            self.records.get_mut(node.index()).into_iter().for_each(|record| record.set = OUTSIDE);
        }
        rewired?;
        for view in 0..self.views.len() {
            if let Some(place) = old.iter().find(|&&node| self.is_member(view, node)) {
                new.iter().try_for_each(|&node| self.join(view, node, place.index))?;
            }
        }
        old.iter().try_for_each(|&node| self.remove_node(node))
    }

    fn rewire(&mut self, old: &[Node], new: &[Node]) -> Result {
        let first = old.first().ok_or(Error::invalid("there is nothing to replace"))?;
        self.check_paths(old, new)?;
        let of_old = |kind| Border { nodes: old, set: OLD, kind, port: 0 };
        let of_new = |kind| Border { nodes: new, set: NEW, kind, port: 0 };

        // With no new nodes, what fed the old ones stands in for the new outputs.
        let mut results = if new.is_empty() { of_old(Kind::Data) } else { of_new(Kind::Output) };
        let single = match new {
            [] => results.has_one_source(self),
            _ => results.count(self) == 1,
        };
        let (expected, found) = (of_old(Kind::Output).count(self), results.count(self));
        if expected != found && !single {
            return Err(first.blame(Error::mismatch(
                "outputs of its replacement",
                expected,
                found,
            )));
        }
        for (kind, what) in [
            (Kind::Data, "data inputs of its replacement"),
            (Kind::Parameter, "parameter inputs of its replacement"),
        ] {
            let (expected, found) = (of_old(kind).count(self), of_new(kind).count(self));
            if expected != found && found != 0 && !of_old(kind).has_one_source(self) {
                return Err(first.blame(Error::mismatch(what, expected, found)));
            }
        }

        // Nothing can fail from here on. Where counts differ, the last partner serves again.
        let (mut outputs, mut result) = (of_old(Kind::Output), None);
        while let Some((node, port)) = outputs.next(self) {
            result = match new {
                [] => results.next_source(self).unwrap_or(result),
                _ => results.next(self).map(|(node, port)| node.output(port)).or(result),
            };
            result.map_or(Ok(()), |result| self.hand_over(node.output(port), result))?;
        }
        for kind in [Kind::Data, Kind::Parameter] {
            let (mut sources, mut inputs, mut source) = (of_old(kind), of_new(kind), None);
            while let Some((node, port)) = inputs.next(self) {
                source = sources.next_source(self).unwrap_or(source);
                source.map_or(Ok(()), |from| self.connect(from, node.input(port)))?;
            }
        }
        Ok(())
    }

    /// Moves the edges that leave the old set from one output to another.
    fn hand_over(&mut self, from: Output, to: Output) -> Result {
        let output = self.output_link(from)?;
        let mut at = port(&self.store, output)?.next;
        while at != output {
            let next = port(&self.store, at)?.next;
            if self.set_of(at.node) == OUTSIDE {
                self.connect(to, self.handle(at.node)?.input(at.port as usize))?;
            }
            at = next;
        }
        Ok(())
    }

    /// Fails if the new edges could close a cycle.
    fn check_paths(&mut self, old: &[Node], new: &[Node]) -> Result {
        for &node in new {
            let fed_by_old =
                self.sources(node)?.flatten().any(|o| self.set_of(o.node.index) == OLD);
            if fed_by_old || self.edges_from(node)?.any(|to| self.set_of(to.node.index) != NEW) {
                let rule = "a replacement may not feed other nodes, or be fed by those it replaces";
                return Err(node.blame(Error::invalid(rule)));
            }
        }
        let mut search = self.search()?;
        let store = search.store;
        for node in old.iter().chain(new) {
            let record = *search.records.at(node.index())?;
            let link = |port| Link { node: node.index, port };
            let (inputs, outputs) = (u32::from(record.inputs), u32::from(record.outputs));
            let parents = (0..inputs).filter_map(|at| port(store, link(at)).ok()?.source());
            let children = (inputs..inputs + outputs).flat_map(|at| ring(store, link(at)));
            for (side, to) in
                parents.map(|p| (UPSTREAM, p)).chain(children.map(|c| (DOWNSTREAM, c)))
            {
                if search.records.at(to.node as usize)?.set == OUTSIDE {
                    search.visit(side, to.node)?;
                }
            }
        }
        search.run()
    }

    fn tag(&mut self, nodes: &[Node], set: u16) -> Result {
        for &node in nodes {
            if self.record(node)?.set != OUTSIDE {
                return Err(node.blame(Error::invalid("it is listed twice")));
            }
            self.records.at_mut(node.index())?.set = set;
        }
        Ok(())
    }

    fn set_of(&self, node: u32) -> u16 {
        self.records.get(node as usize).map_or(OUTSIDE, |record| record.set)
    }
}
