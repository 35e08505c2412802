//! Going through a graph's nodes, past any that cannot be lowered.

use super::node::Node;
use super::refusals::Refusals;
use super::table::{self, Lower};
use super::term::{Lowering, Term};
use super::{proto, refuse, tensor};
use crate::{Context, Error, Result};
use graflow_core::memory::DType;
use std::collections::HashMap;
use std::path::Path;

#[derive(Clone, Copy)]
enum Named<'g> {
    /// A value, or `None` if it depends on something that was refused.
    Term(Option<Term>),
    /// Weights that nothing has read yet.
    Initializer(&'g proto::Tensor),
    /// The output at this position of a node whose lowering does not give it.
    LeftOut(&'g proto::Node, usize),
}

pub(super) struct Walk<'g, 'p, 'a> {
    pub lowering: Lowering<'p, 'a>,
    pub refusals: Refusals,
    opset: i64,
    folder: Option<&'g Path>,
    names: HashMap<&'g str, Named<'g>>,
}

impl<'g, 'p, 'a> Walk<'g, 'p, 'a> {
    pub fn new(
        lowering: Lowering<'p, 'a>,
        refusals: Refusals,
        opset: i64,
        folder: Option<&'g Path>,
    ) -> Self {
        Self { lowering, refusals, opset, folder, names: HashMap::new() }
    }

    pub fn define(&mut self, name: &'g str, term: Option<Term>) {
        self.names.insert(name, Named::Term(term));
    }

    /// Lowers `graph` and returns its outputs.
    pub fn graph(&mut self, graph: &'g proto::Graph) -> Result<Vec<Option<Term>>> {
        if !graph.sparse_initializer.is_empty() {
            self.refusals.note(Err::<(), _>(refuse("sparse weights")), "sparse_initializer")?;
        }
        let weights = graph.initializer.iter();
        self.names.extend(weights.map(|tensor| (&*tensor.name, Named::Initializer(tensor))));
        for node in &graph.node {
            let terms = self.node(node)?;
            for (at, name) in node.output.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
                let named = match &terms {
                    Some(terms) => {
                        terms.get(at).map_or(Named::LeftOut(node, at), |&t| Named::Term(t))
                    }
                    None => Named::Term(None),
                };
                self.names.insert(name, named);
            }
        }
        graph.output.iter().map(|output| self.read(&output.name)).collect()
    }

    /// Lowers a graph that sees the names around it, and hides those that it reuses while it lasts.
    fn branch(&mut self, graph: &'g proto::Graph) -> Result<Vec<Option<Term>>> {
        let weights = graph.initializer.iter().map(|tensor| &tensor.name);
        let own = weights.chain(graph.node.iter().flat_map(|node| &node.output));
        let hidden: Vec<_> =
            own.filter_map(|name| Some((&**name, *self.names.get(&**name)?))).collect();
        let outputs = self.graph(graph)?;
        self.names.extend(hidden);
        Ok(outputs)
    }

    fn read(&mut self, name: &'g str) -> Result<Option<Term>> {
        let term = match self.names.get(name) {
            Some(Named::Term(term)) => return Ok(*term),
            Some(Named::Initializer(weights)) => tensor::read(weights, self.folder)
                .and_then(|array| self.lowering.constant(array.view())),
            Some(Named::LeftOut(node, at)) => {
                Err(refuse(format_args!("output {at} of {}", node.op_type)))
            }
            None => Err(Error::invalid("nothing defines a value before it is read")),
        };
        let term = self.refusals.note(term, format_args!("\"{name}\""))?;
        self.define(name, term);
        Ok(term)
    }

    /// The node's results, or `None` if it or something before it was refused.
    fn node(&mut self, proto: &'g proto::Node) -> Result<Option<Vec<Option<Term>>>> {
        let name = [&proto.name].into_iter().chain(&proto.output).find(|name| !name.is_empty());
        let name = name.unwrap_or(&proto.op_type);
        let place = format_args!("node \"{name}\"");
        let (mut inputs, mut ready) = (Vec::new(), true);
        for input in &proto.input {
            let term = if input.is_empty() { None } else { self.read(input)? };
            ready &= input.is_empty() || term.is_some();
            inputs.push(term);
        }
        let row = table::find(proto, self.opset);
        let Some(row) = self.refusals.note(row, place)? else { return Ok(None) };
        for attribute in &proto.attribute {
            ready &= self.refusals.note(row.check(proto, attribute), place)?.is_some();
        }
        if !ready {
            return Ok(None);
        }

        self.lowering.program.set_name(name)?;
        let node = Node { proto, inputs, opset: self.opset, folder: self.folder };
        let lowering = &mut self.lowering;
        let odd = node.inputs.first().copied().flatten().filter(|x| x.dtype != DType::F32);
        let terms = match (row.lower, odd) {
            (_, Some(x)) if row.floats_only => Err(refuse(format_args!("dtype {}", x.dtype))),
            (Lower::One(lower), _) => lowering.on_sizes(&node, lower).map(|term| vec![term]),
            (Lower::Many(lower), _) => lower(lowering, &node),
            (Lower::Branch, _) => {
                let branch = taken_branch(lowering, &node).within(&proto.op_type);
                let branch = self.refusals.note(branch, place)?;
                return branch.map(|branch| self.branch(branch)).transpose();
            }
        };
        let terms = self.refusals.note(terms.within(&proto.op_type), place)?;
        Ok(terms.map(|terms| terms.into_iter().map(Some).collect()))
    }
}

fn taken_branch<'g>(lowering: &Lowering<'_, '_>, node: &Node<'g>) -> Result<&'g proto::Graph> {
    match *lowering.integers(node.input(0)?, "the condition")? {
        [0] => node.graph("else_branch"),
        [_] => node.graph("then_branch"),
        _ => Err(Error::invalid("the condition must be one value")),
    }
}
