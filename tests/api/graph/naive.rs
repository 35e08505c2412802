//! A graph as one list of edges, searched from end to end for every question.

use graflow_core::graph::{Input, Node, Output, Ports, View};
use std::collections::BTreeMap;

#[derive(Clone, Default)]
pub struct Naive {
    pub nodes: BTreeMap<Node, (String, Ports)>,
    /// Oldest first.
    pub edges: Vec<(Output, Input)>,
    pub views: Vec<(View, Vec<Node>)>,
}

impl Naive {
    pub fn ports(&self, node: Node) -> Option<Ports> {
        self.nodes.get(&node).map(|&(_, ports)| ports)
    }

    pub fn source(&self, to: Input) -> Option<Output> {
        self.edges.iter().find(|edge| edge.1 == to).map(|edge| edge.0)
    }

    pub fn consumers(&self, from: Output) -> Vec<Input> {
        self.edges.iter().filter(|edge| edge.0 == from).map(|edge| edge.1).collect()
    }

    pub fn inputs(&self, node: Node) -> Vec<Input> {
        (0..self.nodes[&node].1.inputs()).map(|port| node.input(port)).collect()
    }

    pub fn outputs(&self, node: Node) -> Vec<Output> {
        (0..self.nodes[&node].1.outputs).map(|port| node.output(port)).collect()
    }

    pub fn reaches(&self, from: Node, to: Node) -> bool {
        from == to || self.edges.iter().any(|e| e.0.node == from && self.reaches(e.1.node, to))
    }

    pub fn connect(&mut self, from: Output, to: Input) -> Option<()> {
        let exist =
            from.port < self.ports(from.node)?.outputs && to.port < self.ports(to.node)?.inputs();
        (exist && !self.reaches(to.node, from.node)).then(|| {
            self.edges.retain(|edge| edge.1 != to);
            self.edges.push((from, to));
        })
    }

    pub fn reset(&mut self, node: Node, parameters: bool) -> Option<()> {
        let data = self.ports(node)?.data;
        let cut = |to: Input| to.node == node && (parameters || to.port < data);
        self.edges.retain(|&(from, to)| from.node != node && !cut(to));
        (0..self.views.len()).try_for_each(|view| self.leave(view, node, true))
    }

    pub fn parameter_parents(&self, node: Node) -> Vec<Node> {
        let inputs = self.inputs(node).into_iter().skip(self.nodes[&node].1.data);
        inputs.filter_map(|to| self.source(to)).map(|from| from.node).collect()
    }

    pub fn leave(&mut self, view: usize, node: Node, parameters: bool) -> Option<()> {
        self.ports(node)?;
        let parents = self.parameter_parents(node);
        let members = &mut self.views[view].1;
        if members.contains(&node) {
            members.retain(|&member| member != node);
            for parent in parents.into_iter().filter(|_| parameters) {
                if !self.edges.iter().any(|e| e.0.node == parent && members.contains(&e.1.node)) {
                    members.retain(|&member| member != parent);
                }
            }
        }
        Some(())
    }

    pub fn remove(&mut self, node: Node) -> Option<()> {
        self.reset(node, true)?;
        self.nodes.remove(&node).map(drop)
    }

    pub fn open_inputs(&self, set: &[Node]) -> Vec<Input> {
        let inputs = set.iter().flat_map(|&node| self.inputs(node));
        inputs.filter(|&to| self.source(to).is_none_or(|from| !set.contains(&from.node))).collect()
    }

    pub fn open_outputs(&self, set: &[Node]) -> Vec<Output> {
        let open = |to: Vec<Input>| to.is_empty() || to.iter().any(|to| !set.contains(&to.node));
        set.iter()
            .flat_map(|&node| self.outputs(node))
            .filter(|&o| open(self.consumers(o)))
            .collect()
    }

    pub fn replace(&mut self, old: &[Node], new: &[Node]) -> Option<()> {
        let both = [old, new].concat();
        let once = |node| both.iter().filter(|&other| other == node).count() == 1;
        let listed = both.iter().all(|node| self.nodes.contains_key(node) && once(node));
        let refused = self.edges.iter().any(|&(Output { node: a, .. }, Input { node: b, .. })| {
            let returns = || both.iter().any(|&node| self.reaches(b, node));
            !old.contains(&b) && old.contains(&a) && returns()
                || new.contains(&a) && !new.contains(&b)
        });
        (listed && !refused && !old.is_empty()).then_some(())?;

        let before = self.clone();
        let is_data = |to: &Input| to.port < before.nodes[&to.node].1.data;
        let sources = |data: bool| -> Vec<_> {
            let inputs = before.open_inputs(old).into_iter().filter(|to| is_data(to) == data);
            inputs.map(|to| before.source(to)).collect()
        };
        let results = match new {
            [] => sources(true),
            _ => before.open_outputs(new).into_iter().map(Some).collect(),
        };
        let outputs = before.open_outputs(old);
        for (from, result) in outputs.iter().zip(pair(results, outputs.len())?) {
            for to in before.consumers(*from).into_iter().filter(|to| !old.contains(&to.node)) {
                result.inspect(|&result| self.connect(result, to).unwrap());
            }
        }
        for data in [true, false] {
            let mut free = before.open_inputs(new);
            free.retain(|to| is_data(to) == data && before.source(*to).is_none());
            let sources = if free.is_empty() { vec![] } else { pair(sources(data), free.len())? };
            for (to, from) in free.into_iter().zip(sources) {
                from.inspect(|&from| self.connect(from, to).unwrap());
            }
        }
        for (_, members) in &mut self.views {
            let Some(place) = old.iter().find(|node| members.contains(node)) else { continue };
            let at = members.iter().position(|member| member == place).unwrap();
            let added: Vec<_> = new.iter().filter(|node| !members.contains(node)).collect();
            members.splice(at..at, added.into_iter().copied());
        }
        old.iter().try_for_each(|&node| self.remove(node))
    }

    pub fn schedule(&self, scope: &[Node]) -> Vec<Node> {
        fn visit(graph: &Naive, scope: &[Node], node: Node, listed: &mut Vec<Node>) {
            if scope.contains(&node) && !listed.contains(&node) {
                for from in graph.inputs(node).into_iter().filter_map(|to| graph.source(to)) {
                    visit(graph, scope, from.node, listed);
                }
                listed.push(node);
            }
        }
        let mut listed = Vec::new();
        scope.iter().for_each(|&node| visit(self, scope, node, &mut listed));
        listed
    }
}

/// `count` partners: those given, or the one that they all are.
fn pair(given: Vec<Option<Output>>, count: usize) -> Option<Vec<Option<Output>>> {
    if given.len() == count {
        return Some(given);
    }
    given.first().filter(|&first| given.iter().all(|o| o == first)).map(|&one| vec![one; count])
}
