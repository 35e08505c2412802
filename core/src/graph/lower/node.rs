//! Lowering one node, and remembering what became of its outputs.

use super::{Pass, Seeds, Work, label, output};
use crate::error::{Error, Result};
use crate::graph::edges::{Link, port};
use crate::graph::{Graph, NONE, Node, Output, Role};
use crate::memory::{Access, DType};
use crate::model::Type;
use crate::program::{Program, Value};
use bytemuck::{must_cast, must_cast_slice};

impl<'a> Graph<'a> {
    /// Lowers a node that computes nothing, or puts the inputs of one that does in `work.spare`.
    /// Returns whether it is an output.
    #[inline(never)]
    pub(super) fn lower_arguments(&mut self, work: &mut Work<'_, '_>, node: Node) -> Result<bool> {
        let (signature, is_output) = match self.role(node)? {
            Role::Constant(_) | Role::Weight(_) => {
                return self.lower_tensor(work, node).and(Ok(false));
            }
            Role::Input(ty) => {
                let value = work.input(self.name(node)?, ty, node.index)?;
                return self.set_values(node, &[value]).and(Ok(false));
            }
            Role::Plain => return Err(self.fault(work, node, "it has no operator")),
            Role::Operator(operator, _) => (operator.signature().inputs, false),
            Role::Output => (&[][..], true),
        };
        for at in 0..self.ports(node)?.inputs() {
            let optional = signature.get(at).or(signature.last()).is_some_and(|p| p.is_optional);
            *work.spare.at_mut(at)? = self.argument(work, node, at, optional)?;
        }
        if is_output && *work.spare.at(0)? == Value::NONE {
            return Err(self.fault(work, node, "it must be connected"));
        }
        Ok(is_output)
    }

    /// Lowers an operator or an output, whose arguments are at the front of `inputs`.
    pub(super) fn lower_call<'p>(
        &mut self,
        program: &mut Program<'p>,
        node: Node,
        inputs: &[Value],
        pass: Pass,
        seeds: &mut Seeds,
    ) -> Result
    where
        'a: 'p,
    {
        match self.role(node)? {
            Role::Operator(operator, attributes) => {
                let inputs = inputs.at(..self.ports(node)?.inputs())?;
                let results =
                    program.add_encoded(self.name(node)?, operator, inputs, attributes)?;
                self.set_values(node, &results)
            }
            Role::Output => output(program, pass, seeds, self.name(node)?, *inputs.at(0)?),
            _ => Ok(()),
        }
    }

    /// The value at an input port, or [`Value::NONE`] if it is free.
    fn argument(
        &mut self,
        work: &mut Work<'_, '_>,
        node: Node,
        at: usize,
        optional: bool,
    ) -> Result<Value> {
        let source = self.source(node.input(at))?;
        if let Some(from) = source {
            self.lower_tensor(work, from.node)?;
            if let Some(value) = self.lowered(from)? {
                return Ok(value);
            }
            if self.in_scope(work.lowering.scope, from.node) {
                return Err(self.fault(
                    work,
                    node,
                    "it reads an output that its parent leaves off",
                ));
            }
        }
        match work.lowering.open.get(work.open_ports) {
            Some(&ty) if source.is_some() || !optional => {
                let number = work.open_ports;
                work.open_ports += 1;
                work.input(&label("input_", number), ty, NONE - number as u32)
            }
            _ if source.is_none() => Ok(Value::NONE),
            _ => Err(self.fault(
                work,
                node,
                "an input is fed from outside the scope and has no type",
            )),
        }
    }

    /// Lowers a constant or a weight, unless that is done. Any other node is left alone.
    #[inline(never)]
    pub(super) fn lower_tensor(&mut self, work: &mut Work<'_, '_>, node: Node) -> Result {
        let value = match self.role(node)? {
            Role::Constant(_) | Role::Weight(_) if self.lowered(node.into())?.is_some() => {
                return Ok(());
            }
            Role::Weight(tensor) if work.lowering.pass != Pass::Forward => {
                let state = work.program.state(self.name(node)?, tensor)?;
                work.choose(state, node.index).map(|()| state)?
            }
            Role::Constant(tensor) | Role::Weight(tensor) => work.program.constant(tensor)?,
            _ => return Ok(()),
        };
        self.set_values(node, &[value])
    }

    fn set_values(&mut self, node: Node, values: &[Value]) -> Result {
        let ports = 0..self.ports(node)?.outputs;
        for (at, &value) in ports.zip(must_cast_slice::<_, u32>(values)) {
            let link = self.output_link(node.output(at))?;
            self.port_mut(link)?.source = Link { node: value, port: self.lowerings };
        }
        Ok(())
    }

    pub(super) fn lowered(&self, output: Output) -> Result<Option<Value>> {
        let kept = port(&self.store, self.output_link(output)?)?.source;
        Ok(must_cast::<_, Value>(kept.node).some().filter(|_| kept.port == self.lowerings))
    }

    /// An error that the program will put the node's name to.
    fn fault(&self, work: &mut Work<'_, '_>, node: Node, rule: &'static str) -> Error {
        match self.name(node) {
            Ok(name) if !name.is_empty() && work.program.set_name(name).is_ok() => {
                Error::invalid(rule)
            }
            _ => node.blame(Error::invalid(rule)),
        }
    }
}

impl Work<'_, '_> {
    fn input(&mut self, name: &str, ty: Type, origin: u32) -> Result<Value> {
        let value = self.program.input(name, ty.dtype, &ty.shape)?;
        if self.lowering.pass == Pass::Backward && ty.dtype == DType::F32 {
            self.choose(value, origin)?;
        }
        Ok(value)
    }

    fn choose(&mut self, value: Value, origin: u32) -> Result {
        self.chosen.push(value).and_then(|()| self.origins.push(origin))
    }
}
