//! One call of an operator: its inputs and its attributes.

use super::{Attr, AttributeKind, Operator};
use crate::error::{Error, Place, Result, ensure};
use crate::model::format::NONE;
use crate::model::{Attributes, Axis, Kernel, MAX_OUTPUTS};
use bytemuck::{Pod, Zeroable};
use core::ops::Deref;

/// The most inputs that one call has.
pub const MAX_INPUTS: usize = 32;
/// The most attributes and list items that one call has.
pub const MAX_ATTRIBUTE_WORDS: usize = 48;

/// A tensor of a [`Program`](super::Program).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Value(pub(super) u32);

impl Value {
    /// Stands for an optional input that is left out.
    pub const NONE: Self = Self(NONE);

    /// The value, unless it is [`NONE`](Self::NONE).
    pub fn some(self) -> Option<Self> {
        (self != Self::NONE).then_some(self)
    }

    pub(super) const fn index(self) -> usize {
        self.0 as usize
    }
}

/// The results of a call. It derefs to a slice.
#[derive(Clone, Copy, Debug)]
pub struct Outputs {
    values: [Value; MAX_OUTPUTS],
    len: usize,
}

impl Outputs {
    /// Copies `values`.
    pub fn new(values: &[Value]) -> Result<Self> {
        Self::collect(values.iter().copied())
    }

    /// The first `N` results: `let [starts, items] = outputs.take()?`.
    pub fn take<const N: usize>(self) -> Result<[Value; N]> {
        self.first_chunk().copied().ok_or(Error::mismatch("outputs", N, self.len))
    }

    pub(super) fn collect(values: impl ExactSizeIterator<Item = Value>) -> Result<Self> {
        let mut outputs = Self { values: [Value::NONE; MAX_OUTPUTS], len: values.len() };
        if outputs.len > MAX_OUTPUTS {
            return Err(Error::capacity("outputs of one call", outputs.len, MAX_OUTPUTS));
        }
        outputs.values.iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
        Ok(outputs)
    }
}

impl From<Value> for Outputs {
    fn from(value: Value) -> Self {
        Self { values: [value; MAX_OUTPUTS], len: 1 }
    }
}

impl Deref for Outputs {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        self.values.get(..self.len).unwrap_or_default()
    }
}

type Inputs = heapless::Vec<Value, MAX_INPUTS>;
type Words = heapless::Vec<u32, MAX_ATTRIBUTE_WORDS>;

/// An operator with its inputs and attributes. It borrows nothing from the program.
#[derive(Clone)]
pub struct Call<'a, I = Inputs, W = Words> {
    pub(super) operator: &'a dyn Operator,
    pub(super) inputs: I,
    pub(super) words: W,
}

/// A call where a program stores it. It can only be read, and takes far less stack than a copy.
pub type CallView<'p, 'a> = Call<'a, &'p [Value], &'p [u32]>;

impl<'p> CallView<'p, '_> {
    /// The words of its [`attributes`](Self::attributes), for as long as the program is borrowed.
    pub(crate) fn words(&self) -> &'p [u32] {
        self.words
    }
}

impl<'a> Call<'a> {
    /// Checks `inputs` and `attributes` against the operator's signature. Optional inputs at the
    /// end, and attributes that have a default, may be left off.
    ///
    /// An error's place numbers the signature's ports or attributes or, for a name that is not
    /// there, the given ones.
    pub fn new(
        operator: &'a dyn Operator,
        inputs: &[Value],
        attributes: &[(&str, Attr<'_>)],
    ) -> Result<Self> {
        let mut call = Self::empty(operator);
        call.fill(inputs, attributes).map(|()| call)
    }

    #[inline(always)]
    pub(super) const fn empty(operator: &'a dyn Operator) -> Self {
        Self { operator, inputs: Inputs::new(), words: Words::new() }
    }

    /// Makes an empty call equal to a stored one.
    #[inline(never)]
    pub(super) fn copy_from(&mut self, stored: &CallView<'_, 'a>) -> Result {
        self.operator = stored.operator;
        let inputs = self.inputs.extend_from_slice(stored.inputs);
        inputs.and(self.words.extend_from_slice(stored.words)).map_err(|_| Error::internal("call"))
    }

    /// The work of [`new`](Self::new), on an empty call.
    #[inline(never)]
    pub(super) fn fill(&mut self, inputs: &[Value], attributes: &[(&str, Attr<'_>)]) -> Result {
        self.connect_all(inputs)?;
        let signature = self.operator.signature();
        for (index, (name, _)) in attributes.iter().enumerate() {
            self.position(name).map_err(|error| error.at(Place::Attribute(index)))?;
        }
        self.words.resize(signature.attributes.len(), 0).map_err(|_| too_many_words())?;
        for (index, declared) in signature.attributes.iter().enumerate() {
            let given = attributes.iter().rfind(|(name, _)| *name == declared.name);
            let absent = Error::invalid("must be given").at(Place::Attribute(index));
            self.set_at(index, given.map(|given| given.1).or(declared.default).ok_or(absent)?)?;
        }
        Ok(())
    }

    /// As [`fill`](Self::fill), with the [`attributes`](Self::attributes) of an earlier call.
    pub(super) fn fill_encoded(&mut self, inputs: &[Value], attributes: Attributes<'_>) -> Result {
        self.connect_all(inputs)?;
        self.words.extend_from_slice(attributes.0).map_err(|_| too_many_words())
    }

    fn connect_all(&mut self, inputs: &[Value]) -> Result {
        let ports = self.operator.signature().inputs;
        if inputs.len() > ports.len() && !ports.last().is_some_and(|port| port.repeats) {
            return Err(Error::mismatch("number of inputs", ports.len(), inputs.len()));
        }
        for port in 0..inputs.len().max(ports.len()) {
            let value = inputs.get(port).copied().unwrap_or(Value::NONE);
            self.set_input(port, value)?;
            if !ports.get(port).or(ports.last()).is_some_and(|port| port.is_optional) {
                self.input(port)?;
            }
        }
        Ok(())
    }

    /// Connects a port.
    pub fn set_input(&mut self, port: usize, value: Value) -> Result {
        let full = Error::capacity("inputs of one call", port.saturating_add(1), MAX_INPUTS);
        while self.inputs.len() <= port {
            self.inputs.push(Value::NONE).map_err(|_| full)?;
        }
        *self.inputs.get_mut(port).ok_or(full)? = value;
        Ok(())
    }

    /// Changes an attribute.
    pub fn set(&mut self, name: &str, value: Attr<'_>) -> Result {
        self.set_at(self.position(name)?, value)
    }

    fn set_at(&mut self, index: usize, value: Attr<'_>) -> Result {
        let word = encode(self.kind(index)?, value, &mut self.words);
        let word = word.map_err(|error| error.at(Place::Attribute(index)))?;
        *self.words.get_mut(index).ok_or(Error::internal("attribute"))? = word;
        Ok(())
    }
}

impl<'a, I: Deref<Target = [Value]>, W: Deref<Target = [u32]>> Call<'a, I, W> {
    /// The operator.
    pub fn operator(&self) -> &'a dyn Operator {
        self.operator
    }

    /// Whether it calls `kernel`.
    pub fn is(&self, kernel: &dyn Kernel) -> bool {
        self.operator.name() == kernel.name()
    }

    /// The value at every port, with [`Value::NONE`] where one is left out.
    pub fn inputs(&self) -> &[Value] {
        &self.inputs
    }

    /// The value at a port that must be connected.
    pub fn input(&self, port: usize) -> Result<Value> {
        self.optional(port).ok_or(Error::invalid("must be connected").at(Place::Input(port)))
    }

    /// The value at a port, if there is one.
    pub fn optional(&self, port: usize) -> Option<Value> {
        self.inputs.get(port)?.some()
    }

    /// The attributes.
    pub fn attributes(&self) -> Attributes<'_> {
        Attributes(&self.words)
    }

    /// An attribute by name, in the form that [`new`](Self::new) takes, to pass on to another call.
    pub fn get(&self, name: &str) -> Result<Attr<'_>> {
        let (index, attributes) = (self.position(name)?, self.attributes());
        Ok(match self.kind(index)? {
            AttributeKind::Int => Attr::Int(attributes.int(index)?),
            AttributeKind::Float => Attr::Float(attributes.float(index)?),
            AttributeKind::Flag => Attr::Flag(attributes.flag(index)?),
            AttributeKind::Choice(names) => Attr::Text(attributes.choice(index, names)?),
            AttributeKind::Ints => Attr::Ints(attributes.ints(index)?),
            AttributeKind::Floats => Attr::Floats(attributes.floats(index)?),
            AttributeKind::Axes => Attr::Axes(attributes.axes(index)?),
        })
    }

    fn position(&self, name: &str) -> Result<usize> {
        let mut declared = self.operator.signature().attributes.iter();
        declared.position(|declared| declared.name == name).ok_or(Error::not_found("attribute"))
    }

    fn kind(&self, index: usize) -> Result<AttributeKind> {
        let declared = self.operator.signature().attributes.get(index);
        Ok(declared.ok_or(Error::internal("attribute"))?.kind)
    }
}

fn too_many_words() -> Error {
    Error::capacity("attribute items of one call", MAX_ATTRIBUTE_WORDS + 1, MAX_ATTRIBUTE_WORDS)
}

/// The attribute's own word. A list's items are appended to `words`.
fn encode(kind: AttributeKind, value: Attr<'_>, words: &mut Words) -> Result<u32> {
    use AttributeKind as Kind;
    let mut list = |items: &mut dyn Iterator<Item = u32>| {
        let start = words.len();
        for item in items {
            words.push(item).map_err(|_| too_many_words())?;
        }
        Ok(Attributes::list_word(start, words.len() - start))
    };
    let ints = match &value {
        Attr::Int(int) => Some(core::slice::from_ref(int)),
        Attr::Ints(ints) => Some(*ints),
        _ => None,
    };
    let unknown = Error::invalid("is not one of the choices");
    match (kind, value, ints) {
        (Kind::Int, Attr::Int(int), _) => Ok(int.cast_unsigned()),
        (Kind::Float, Attr::Float(float), _) => Ok(float.to_bits()),
        (Kind::Float, Attr::Int(int), _) => Ok((int as f32).to_bits()),
        (Kind::Flag, Attr::Flag(flag), _) => Ok(flag.into()),
        (Kind::Flag, Attr::Int(int @ (0 | 1)), _) => Ok(int.cast_unsigned()),
        (Kind::Choice(names), Attr::Text(text), _) => {
            Ok(names.iter().position(|&name| name == text).ok_or(unknown)? as u32)
        }
        (Kind::Choice(names), Attr::Int(int), _) => {
            u32::try_from(int).ok().filter(|&at| (at as usize) < names.len()).ok_or(unknown)
        }
        (Kind::Ints, _, Some(ints)) => list(&mut ints.iter().map(|int| int.cast_unsigned())),
        (Kind::Floats, _, Some(ints)) => list(&mut ints.iter().map(|&int| (int as f32).to_bits())),
        (Kind::Floats, Attr::Float(float), _) => list(&mut [float.to_bits()].into_iter()),
        (Kind::Floats, Attr::Floats(floats), _) => list(&mut floats.iter().map(|f| f.to_bits())),
        (Kind::Axes, _, Some(ints)) => {
            ensure(ints.iter().all(|&int| int >= 0), "a length must not be negative")?;
            list(&mut ints.iter().map(|&int| bytemuck::must_cast(Axis::fixed(int as usize))))
        }
        (Kind::Axes, Attr::Axes(axes), _) => {
            list(&mut axes.iter().map(|&a| bytemuck::must_cast(a)))
        }
        _ => Err(Error::invalid(match kind {
            Kind::Int => "must be an integer",
            Kind::Float => "must be a number",
            Kind::Flag => "must be true or false",
            Kind::Choice(_) => "must be the name of a choice",
            Kind::Ints => "must be a list of integers",
            Kind::Floats => "must be a list of numbers",
            Kind::Axes => "must be a list of lengths or dims",
        })),
    }
}
