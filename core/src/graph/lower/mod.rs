//! Turning part of a graph into a [`Program`], which infers its shapes and compiles it.

mod node;

use super::{Graph, NONE, Output, Role, Scope};
use crate::error::{Error, Result, ensure, ensure_len, write_number};
use crate::memory::{Access, DType, Padded};
use crate::model::{Axis, MAX_OUTPUTS, Type};
use crate::program::{Program, Value};
use bytemuck::must_cast_slice_mut;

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
/// Outputs and their gradients.
type Seeds = heapless::Vec<(Value, Value), MAX_OUTPUTS>;

/// The state of one lowering.
struct Work<'w, 'p> {
    program: &'w mut Program<'p>,
    lowering: &'w Lowering<'w>,
    open_ports: usize,
    /// The values that may have gradients. Each has its node or, counted back from [`NONE`], the
    /// number of its open port.
    chosen: Padded<'w, Value>,
    origins: Padded<'w, u32>,
    /// The inputs of one node and, later, the gradients of the chosen values.
    spare: &'w mut [Value],
    seeds: Seeds,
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
        let count = self.begin(program, lowering.scope)?;
        let scratch = core::mem::take(&mut self.frontiers);
        let result = self.lower_listed(program, &lowering, count, scratch.as_flattened_mut());
        self.frontiers = scratch;
        result
    }

    /// Declares the dims, and lists the nodes. Returns how many those are.
    #[inline(never)]
    fn begin(&mut self, program: &mut Program<'_>, scope: Scope) -> Result<usize> {
        self.lowerings = self.lowerings.wrapping_add(1).max(1);
        let count = self.list(scope)?;
        for (index, (name, capacity)) in self.dims().enumerate() {
            ensure(program.dim(name, capacity)? == Axis::dim(index), "the program must be empty")?;
        }
        Ok(count)
    }

    /// What the latest [`lower`](Self::lower) made of an output. [`Program::ty`] gives its type.
    pub fn value(&self, output: Output) -> Result<Value> {
        let absent = Error::invalid("that output was not lowered: it is unused or out of scope");
        self.lowered(output)?.ok_or(output.node.blame(absent))
    }

    // A kernel may run below this, so all that can be is out of line.
    #[inline(always)]
    fn lower_listed<'p>(
        &mut self,
        program: &mut Program<'p>,
        lowering: &Lowering<'_>,
        count: usize,
        scratch: &mut [u32],
    ) -> Result
    where
        'a: 'p,
    {
        let third = scratch.len() / 3;
        let thirds = scratch.get_disjoint_mut([0..third, third..2 * third, 2 * third..3 * third]);
        let [chosen, origins, spare] = thirds.map_err(|_| Error::internal("scratch"))?;
        let work = &mut Work {
            program,
            lowering,
            open_ports: 0,
            chosen: Padded::new("inputs and weights", must_cast_slice_mut(chosen)),
            origins: Padded::new("inputs and weights", origins),
            spare: must_cast_slice_mut(spare),
            seeds: heapless::Vec::new(),
        };
        if !self.lower_forward(work, count)? {
            self.lower_open_outputs(work, count)?;
        }
        match lowering.pass {
            Pass::Forward => Ok(()),
            Pass::Train { loss, rate } => {
                let [loss, rate] = self.training(work, loss, rate)?;
                work.program.sgd(loss, &work.chosen, rate)
            }
            Pass::Backward => {
                let gradients = work.spare.at_mut(..work.chosen.len())?;
                work.program.backward(&work.seeds, &work.chosen, gradients)?;
                self.lower_gradients(work)
            }
        }
    }

    /// Returns whether any of the nodes is an output.
    #[inline(never)]
    fn lower_forward<'p>(&mut self, work: &mut Work<'_, 'p>, count: usize) -> Result<bool>
    where
        'a: 'p,
    {
        let mut has_outputs = false;
        for at in 0..count {
            let node = self.handle(*self.lists.at(at)?)?;
            has_outputs |= self.lower_arguments(work, node)?;
            let Work { program, spare, seeds, lowering, .. } = work;
            program
                .beside(|program| self.lower_call(program, node, spare, lowering.pass, seeds))?;
        }
        ensure_len("types of open ports", work.open_ports, work.lowering.open.len())?;
        Ok(has_outputs)
    }

    /// The loss and the rate.
    #[inline(never)]
    fn training(
        &mut self,
        work: &mut Work<'_, '_>,
        loss: Output,
        rate: Output,
    ) -> Result<[Value; 2]> {
        ensure(!work.chosen.is_empty(), "there is no weight to train")?;
        self.lower_tensor(work, rate.node)?;
        Ok([self.value(loss)?, self.value(rate)?])
    }

    /// Makes an output of each gradient in `work.spare`.
    #[inline(never)]
    fn lower_gradients(&self, work: &mut Work<'_, '_>) -> Result {
        for (&gradient, &origin) in work.spare.iter().zip(&*work.origins) {
            work.program.beside(|program| {
                let open = label("input_", (NONE - origin) as usize);
                let name = self.handle(origin).map_or(Ok(&*open), |node| self.name(node))?;
                gradient.some().map_or(Ok(()), |value| program.output(name, value))
            })?;
        }
        Ok(())
    }

    #[inline(never)]
    fn lower_open_outputs(&self, work: &mut Work<'_, '_>, count: usize) -> Result {
        let (Work { program, lowering, seeds, .. }, mut number) = (work, 0);
        for &index in self.lists.at(..count)? {
            let node = self.handle(index)?;
            for from in (0..self.ports(node)?.outputs).map(|port| node.output(port)) {
                program.beside(|program| {
                    if let (Role::Operator(..), Some(value)) =
                        (self.role(node)?, self.lowered(from)?)
                        && self.leads_out(from, |node| self.in_scope(lowering.scope, node))
                    {
                        output(program, lowering.pass, seeds, &label("output_", number), value)?;
                        number += 1;
                    }
                    Ok(())
                })?;
            }
        }
        ensure(number > 0, "there is nothing to compute")
    }
}

/// Declares an output or, in a backward pass, the input that is its gradient.
fn output(
    program: &mut Program<'_>,
    pass: Pass,
    seeds: &mut Seeds,
    name: &str,
    value: Value,
) -> Result {
    if pass != Pass::Backward {
        return program.output(name, value);
    }
    let Type { dtype: DType::F32, shape } = program.ty(value)? else { return Ok(()) };
    let seed = (value, program.input(name, DType::F32, &shape)?);
    let full = Error::capacity("outputs of a backward pass", MAX_OUTPUTS + 1, MAX_OUTPUTS);
    seeds.push(seed).map_err(|_| full)
}

fn label(prefix: &str, number: usize) -> Label {
    let mut label = Label::new();
    // It always fits.
    let mut push = |text: &str| label.push_str(text).unwrap_or_default();
    push(prefix);
    write_number(&mut push, number as i64);
    label
}
