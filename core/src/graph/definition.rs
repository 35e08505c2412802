//! What nodes compute: inputs, constants, operators and outputs.

use super::edges::given;
use super::{Block, Graph, Input, Node, Output, Ports, fits, store};
use crate::error::{Error, ErrorKind, Named, Place, Result, ensure, narrow};
use crate::memory::{Access, DType, MAX_RANK, Shape, Tensor, cast};
use crate::model::{Attributes, Axis, Type};
use crate::program::{Attr, Call, MAX_INPUTS, Operator, Value};
use bytemuck::{Pod, Zeroable, bytes_of, must_cast_slice};

/// What a node does.
#[derive(Clone, Copy)]
pub enum Role<'g, 'a> {
    /// Nothing: it only has ports.
    Plain,
    /// It is an input of the model.
    Input(Type),
    /// It gives this tensor.
    Constant(Tensor<'g>),
    /// It gives this tensor, which training changes.
    Weight(Tensor<'g>),
    /// It calls an operator.
    Operator(&'a dyn Operator, Attributes<'g>),
    /// Its one input is an output of the model.
    Output,
}

const INPUT: u32 = 0;
const CONSTANT: u32 = 1;
const WEIGHT: u32 = 2;
const OPERATOR: u32 = 3;
const OUTPUT: u32 = 4;

/// The front of a definition. A tensor's bytes or a call's attributes follow.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Head {
    role: u32,
    /// A dtype, or a position among the graph's operators.
    code: u32,
    rank: u32,
    axes: [Axis; MAX_RANK],
}

impl Head {
    fn typed(role: u32, ty: Type) -> Self {
        let axes = core::array::from_fn(|axis| ty.shape.get(axis).copied().unwrap_or_default());
        Self { role, code: ty.dtype as u32, rank: ty.shape.len() as u32, axes }
    }

    fn ty(&self) -> Result<Type> {
        Type::new(DType::from_code(self.code)?, self.axes.at(..self.rank as usize)?)
    }
}

const SOURCE: Ports = Ports::new(0, 0, 1);

impl<'a> Graph<'a> {
    /// Declares a length that each run takes from the shapes of its inputs.
    pub fn add_dim(&mut self, name: &str, capacity: usize) -> Result<Axis> {
        let index = self.used.dims;
        ensure(self.dims().all(|(other, _)| other != name), "two dims have the same name")?;
        fits("dims of a graph", index + 1, self.capacity.dims)?;
        let capacity: u32 = narrow("capacity of a dim", capacity)?;
        let parts = [&capacity.to_ne_bytes()[..], name.as_bytes()];
        self.used.data = self.data_after(0, store::total(&parts))?;
        self.used.dims += 1;
        self.store.put(self.dim_slot(index), &parts).map(|()| Axis::dim(index))
    }

    /// The name and the capacity of each dim.
    pub fn dims(&self) -> impl Iterator<Item = (&str, usize)> {
        (0..self.used.dims).filter_map(|index| {
            let (capacity, name) =
                self.store.bytes(self.dim_slot(index)).ok()?.split_first_chunk()?;
            Some((str::from_utf8(name).ok()?, u32::from_ne_bytes(*capacity) as usize))
        })
    }

    /// Adds an input of the model, whose axes are constants or this graph's dims.
    pub fn add_input(&mut self, name: &str, dtype: DType, axes: &[Axis]) -> Result<Node> {
        let head = Head::typed(INPUT, Type::new(dtype, axes)?);
        self.add_defined(name, SOURCE, &[bytes_of(&head)])
    }

    /// Adds a node that gives a copy of `tensor`.
    pub fn add_constant(&mut self, name: &str, tensor: Tensor<'_>) -> Result<Node> {
        self.add_tensor(name, CONSTANT, tensor)
    }

    /// As [`add_constant`](Self::add_constant), for a tensor that has a gradient and is trained.
    pub fn add_weight(&mut self, name: &str, tensor: Tensor<'_>) -> Result<Node> {
        self.add_tensor(name, WEIGHT, tensor)
    }

    /// Feeds an input from a new constant with no name, which joins all of its node's views.
    pub fn set_constant(&mut self, input: Input, tensor: Tensor<'_>) -> Result<Node> {
        self.input_link(input)?;
        let constant = self.add_constant("", tensor)?;
        for view in 0..self.views.len() {
            if self.is_member(view, input.node) {
                self.join(view, constant, self.ring_head())?;
            }
        }
        self.connect(constant.into(), input).map(|()| constant)
    }

    /// Makes `from` an output of the model, by adding a node that it feeds.
    pub fn add_output(&mut self, name: &str, from: Output) -> Result<Node> {
        let head = Head { role: OUTPUT, ..Head::default() };
        self.add_fed(name, Ports::new(1, 0, 0), &[from], &[bytes_of(&head)])
    }

    /// Adds a node with the ports of `operator`, and connects `arguments` to the first of them.
    /// A port that repeats does so as often as there are arguments for it.
    pub fn add_operator<'n>(
        &mut self,
        name: &str,
        operator: &'a dyn Operator,
        arguments: &[Output],
        attributes: &[(&'n str, Attr<'_>)],
    ) -> Result<Node, Named<'n>> {
        let signature = operator.signature();
        let inputs = signature.inputs.len().max(arguments.len());
        let call = encode(operator, inputs, attributes)?;
        let data = signature.inputs.iter().position(|port| port.is_parameter).unwrap_or(inputs);
        let ports = Ports::new(data, inputs.saturating_sub(data), signature.outputs.len());
        let head =
            Head { role: OPERATOR, code: self.operators.intern(operator)?, ..Head::default() };
        let definition = [bytes_of(&head), must_cast_slice(call.attributes().0)];
        Ok(self.add_fed(name, ports, arguments, &definition)?)
    }

    /// Gives an operator's node these attributes, and the defaults for all others.
    pub fn set_attributes<'n>(
        &mut self,
        node: Node,
        attributes: &[(&'n str, Attr<'_>)],
    ) -> Result<(), Named<'n>> {
        let Role::Operator(operator, old) = self.role(node)? else {
            return Err(node.blame(Error::invalid("it has no operator")).into());
        };
        let call = encode(operator, self.ports(node)?.inputs(), attributes)?;
        let words = must_cast_slice(call.attributes().0);
        self.used.data = self.data_after(size_of_val(old.0), words.len())?;
        let head =
            Head { role: OPERATOR, code: self.operators.intern(operator)?, ..Head::default() };
        Ok(self.store.put(Block::Definition.of(node.index), &[bytes_of(&head), words])?)
    }

    /// What a node does.
    pub fn role(&self, node: Node) -> Result<Role<'_, 'a>> {
        self.record(node)?;
        let block = self.store.bytes(Block::Definition.of(node.index))?;
        let Some((head, rest)) = block.split_at_checked(size_of::<Head>()) else {
            return Ok(Role::Plain);
        };
        let head: &Head = cast("definition", head)?.at(0)?;
        let tensor = || {
            let ty = head.ty()?;
            Tensor::new(ty.dtype, ty.fixed_shape().unwrap_or_default(), rest)
        };
        Ok(match head.role {
            INPUT => Role::Input(head.ty()?),
            CONSTANT => Role::Constant(tensor()?),
            WEIGHT => Role::Weight(tensor()?),
            OPERATOR => {
                let operator = *self.operators.at(head.code as usize)?;
                Role::Operator(operator, Attributes(cast("definition", rest)?))
            }
            _ => Role::Output,
        })
    }

    /// Every operator that a node has had, in the order of first use.
    pub fn operators(&self) -> &[&'a dyn Operator] {
        &self.operators
    }

    fn add_tensor(&mut self, name: &str, role: u32, tensor: Tensor<'_>) -> Result<Node> {
        let shape = Shape::collect(tensor.shape().iter().map(|&length| Axis::fixed(length)))?;
        let head = Head::typed(role, Type { dtype: tensor.dtype(), shape });
        self.add_defined(name, SOURCE, &[bytes_of(&head), tensor.bytes()])
    }

    fn add_fed(
        &mut self,
        name: &str,
        ports: Ports,
        arguments: &[Output],
        definition: &[&[u8]],
    ) -> Result<Node> {
        given(arguments).try_for_each(|(_, from)| self.output_link(from).map(drop))?;
        let node = self.add_defined(name, ports, definition)?;
        given(arguments).try_for_each(|(port, from)| self.connect(from, node.input(port)))?;
        Ok(node)
    }

    fn dim_slot(&self, dim: usize) -> usize {
        self.records.len() * Block::COUNT + dim
    }
}

/// Checks attributes against an operator's signature, in a call that has stand-ins for inputs.
fn encode<'a, 'n>(
    operator: &'a dyn Operator,
    inputs: usize,
    attributes: &[(&'n str, Attr<'_>)],
) -> Result<Call<'a>, Named<'n>> {
    let stand_ins = [Value::zeroed(); MAX_INPUTS];
    let stand_ins = stand_ins.at(..fits("inputs of one call", inputs, MAX_INPUTS)?)?;
    Call::new(operator, stand_ins, attributes).map_err(|error| {
        let name = match (error.place, error.kind) {
            (Place::Attribute(at), ErrorKind::NotFound) => attributes.get(at).map(|given| given.0),
            (Place::Attribute(at), _) => operator.signature().attributes.get(at).map(|a| a.name),
            _ => None,
        };
        error.named(name.unwrap_or_default())
    })
}
