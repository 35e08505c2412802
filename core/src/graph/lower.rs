//! Turning part of a graph into a [`Program`], which infers its shapes and compiles it.

use super::definition::decode;
use super::edges::{Link, port};
use super::{Graph, NONE, Node, Output, Role, Scope};
use crate::error::{Error, Result, ensure, write_number};
use crate::memory::{Access, DType, Padded};
use crate::model::{Axis, MAX_OUTPUTS, Type};
use crate::program::{MAX_INPUTS, Program, Value};
use bytemuck::{must_cast, must_cast_slice, must_cast_slice_mut};

/// What a lowered graph computes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pass {
    /// The outputs.
    #[default]
    Forward,
    /// Gradients. The model takes one more input for each `f32` output, its gradient, and gives
    /// the gradient of each `f32` input and each weight that those outputs depend on. Every
    /// gradient has the name of its tensor.
    Backward,
    /// The outputs, and then a step of gradient descent on every weight.
    Train {
        /// One number, to be made smaller.
        loss: Output,
        /// One number: a constant, or an input so that it can follow a schedule.
        rate: Output,
    },
}

/// What to lower. The default is the forward pass of the whole graph.
///
/// The model's inputs are the scope's input nodes and its open ports, in the order of the
/// [`schedule`](Graph::schedule). Its outputs are the scope's output nodes or, if it has none, the
/// outputs of its operators that feed nothing or something outside it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lowering<'l> {
    /// The nodes. Constants and weights that feed them need not be among them.
    pub scope: Scope,
    /// The type of each open port: one that is fed from outside the scope, or is required and
    /// free. These inputs are named `input_0` and so on.
    pub open: &'l [Type],
    /// What to compute.
    pub pass: Pass,
}

type Label = heapless::String<32>;

/// The state of one lowering.
struct Work<'w, 'p> {
    program: &'w mut Program<'p>,
    lowering: Lowering<'w>,
    open_ports: usize,
    /// The values that may have gradients. Each has its node or, counted back from [`NONE`], the
    /// number of its open port.
    chosen: Padded<'w, Value>,
    origins: Padded<'w, u32>,
    seeds: heapless::Vec<(Value, Value), MAX_OUTPUTS>,
}

impl<'a> Graph<'a> {
    /// Adds part of the graph to an empty program. [`Program::explain`] names the node at fault.
    ///
    /// ```
    /// use graflow_core::graph::{Capacity, Graph, Lowering};
    /// use graflow_core::memory::DType;
    /// use graflow_core::program::{self, Identity, Program};
    ///
    /// let mut memory = [0; Graph::bytes(Capacity::new(4, 0))];
    /// let mut graph = Graph::new(&mut memory, Capacity::new(4, 0))?;
    /// let rows = graph.add_dim("rows", 100)?;
    /// let x = graph.add_input("x", DType::F32, &[rows, 3.into()])?;
    /// let y = graph.add_operator("y", &Identity, &[x.into()], &[]).unwrap();
    ///
    /// const ROOM: program::Capacity = program::Capacity::new(8, 0);
    /// let mut memory = [0; Program::bytes(ROOM)];
    /// let mut program = Program::new(&mut memory, ROOM)?;
    /// graph.lower(&mut program, Lowering::default())?;
    /// assert_eq!(*program.ty(graph.value(y.into())?)?.shape, [rows, 3.into()]);
    /// assert!(program.compile()?.image_bytes() > 0);
    /// # Ok::<(), graflow_core::Error>(())
    /// ```
    pub fn lower<'p>(&mut self, program: &mut Program<'p>, lowering: Lowering<'_>) -> Result
    where
        'a: 'p,
    {
        self.lowerings = self.lowerings.wrapping_add(1).max(1);
        let count = self.list(lowering.scope)?;
        for (index, (name, capacity)) in self.dims().enumerate() {
            ensure(program.dim(name, capacity)? == Axis::dim(index), "the program must be empty")?;
        }
        let scratch = core::mem::take(&mut self.frontiers);
        let result = self.lower_listed(program, lowering, count, scratch.as_flattened_mut());
        self.frontiers = scratch;
        result
    }

    /// What the latest [`lower`](Self::lower) made of an output. [`Program::ty`] gives its type.
    pub fn value(&self, output: Output) -> Result<Value> {
        let absent = Error::invalid("that output was not lowered: it is unused or out of scope");
        self.lowered(output)?.ok_or(output.node.blame(absent))
    }

    fn lower_listed<'p>(
        &mut self,
        program: &mut Program<'p>,
        lowering: Lowering<'_>,
        count: usize,
        scratch: &mut [u32],
    ) -> Result
    where
        'a: 'p,
    {
        let third = scratch.len() / 3;
        let thirds = scratch.get_disjoint_mut([0..third, third..2 * third, 2 * third..3 * third]);
        let [chosen, origins, gradients] = thirds.map_err(|_| Error::internal("scratch"))?;
        let work = &mut Work {
            program,
            lowering,
            open_ports: 0,
            chosen: Padded::new("inputs and weights", must_cast_slice_mut(chosen)),
            origins: Padded::new("inputs and weights", origins),
            seeds: heapless::Vec::new(),
        };
        let mut has_outputs = false;
        for at in 0..count {
            let node = self.handle(*self.lists.at(at)?)?;
            has_outputs |= matches!(self.role(node)?, Role::Output);
            self.lower_node(work, node)?;
        }
        if work.open_ports != lowering.open.len() {
            return Err(Error::mismatch(
                "types of open ports",
                work.open_ports,
                lowering.open.len(),
            ));
        }
        if !has_outputs {
            self.lower_open_outputs(work, count)?;
        }
        match lowering.pass {
            Pass::Forward => Ok(()),
            Pass::Train { loss, rate } => {
                ensure(!work.chosen.is_empty(), "there is no weight to train")?;
                self.lower_tensor(work, rate.node)?;
                work.program.sgd(self.value(loss)?, &work.chosen, self.value(rate)?)
            }
            Pass::Backward => {
                let gradients = must_cast_slice_mut(gradients.at_mut(..work.chosen.len())?);
                work.program.backward(&work.seeds, &work.chosen, gradients)?;
                for (&gradient, &origin) in gradients.iter().zip(&*work.origins) {
                    let open = label("input_", (NONE - origin) as usize);
                    let name = self.handle(origin).map_or(Ok(&*open), |node| self.name(node))?;
                    gradient.some().map_or(Ok(()), |value| work.program.output(name, value))?;
                }
                Ok(())
            }
        }
    }

    #[inline(never)]
    fn lower_node<'p>(&mut self, work: &mut Work<'_, 'p>, node: Node) -> Result
    where
        'a: 'p,
    {
        let mut inputs = heapless::Vec::<Value, MAX_INPUTS>::new();
        let signature = match self.role(node)? {
            Role::Constant(_) | Role::Weight(_) => return self.lower_tensor(work, node),
            Role::Input(ty) => {
                let value = work.input(self.name(node)?, ty, node.index)?;
                return self.set_values(node, &[value]);
            }
            Role::Plain => return Err(self.fault(work, node, "it has no operator")),
            Role::Operator(operator, _) => operator.signature().inputs,
            Role::Output => &[],
        };
        for at in 0..self.ports(node)?.inputs() {
            let optional = signature.get(at).or(signature.last()).is_some_and(|p| p.is_optional);
            let value = self.argument(work, node, at, optional)?;
            inputs.push(value).map_err(|_| Error::internal("inputs"))?;
        }
        let Role::Operator(operator, attributes) = self.role(node)? else {
            let value = inputs.at(0)?.some();
            let value = value.ok_or_else(|| self.fault(work, node, "it must be connected"))?;
            return work.output(self.name(node)?, value);
        };
        let results = work.program.add(
            self.name(node)?,
            operator,
            &inputs,
            decode(operator, attributes).as_ref().map_err(|error| *error)?,
        )?;
        self.set_values(node, &results)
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
    fn lower_tensor(&mut self, work: &mut Work<'_, '_>, node: Node) -> Result {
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

    #[inline(never)]
    fn lower_open_outputs(&self, work: &mut Work<'_, '_>, count: usize) -> Result {
        let (scope, mut number) = (work.lowering.scope, 0);
        for &index in self.lists.at(..count)? {
            let node = self.handle(index)?;
            for from in (0..self.ports(node)?.outputs).map(|port| node.output(port)) {
                if let (Role::Operator(..), Some(value)) = (self.role(node)?, self.lowered(from)?)
                    && self.leads_out(from, |node| self.in_scope(scope, node))
                {
                    work.output(&label("output_", number), value)?;
                    number += 1;
                }
            }
        }
        ensure(number > 0, "there is nothing to compute")
    }

    fn set_values(&mut self, node: Node, values: &[Value]) -> Result {
        let ports = 0..self.ports(node)?.outputs;
        for (at, &value) in ports.zip(must_cast_slice::<_, u32>(values)) {
            let link = self.output_link(node.output(at))?;
            self.port_mut(link)?.source = Link { node: value, port: self.lowerings };
        }
        Ok(())
    }

    fn lowered(&self, output: Output) -> Result<Option<Value>> {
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

    fn output(&mut self, name: &str, value: Value) -> Result {
        if self.lowering.pass != Pass::Backward {
            return self.program.output(name, value);
        }
        let Type { dtype: DType::F32, shape } = self.program.ty(value)? else { return Ok(()) };
        let seed = (value, self.program.input(name, DType::F32, &shape)?);
        let full = Error::capacity("outputs of a backward pass", MAX_OUTPUTS + 1, MAX_OUTPUTS);
        self.seeds.push(seed).map_err(|_| full)
    }

    fn choose(&mut self, value: Value, origin: u32) -> Result {
        self.chosen.push(value).and_then(|()| self.origins.push(origin))
    }
}

fn label(prefix: &str, number: usize) -> Label {
    let mut label = Label::new();
    // It always fits.
    let mut push = |text: &str| label.push_str(text).unwrap_or_default();
    push(prefix);
    write_number(&mut push, number as i64);
    label
}
