//! The ports and attributes that an operator declares.

use crate::model::{Attributes, Axis};

/// What an operator takes and gives. Descriptions and the C API are driven by it.
#[derive(Clone, Copy, Debug)]
pub struct Signature<'a> {
    /// The input ports: data first, then parameters.
    pub inputs: &'a [Port],
    /// The name of each output. A call may leave off the last ones.
    pub outputs: &'a [&'static str],
    /// The settings, in the order in which [`Attributes`](crate::model::Attributes) numbers them.
    pub attributes: &'a [Attribute],
}

impl Signature<'_> {
    /// The attributes of a call that may name dims.
    pub(super) fn axis_lists<'w>(self, given: Attributes<'w>) -> impl Iterator<Item = &'w [Axis]> {
        let lists =
            self.attributes.iter().enumerate().filter(|(_, a)| a.kind == AttributeKind::Axes);
        lists.filter_map(move |(index, _)| given.axes(index).ok())
    }
}

/// An input port.
#[derive(Clone, Copy, Debug)]
pub struct Port {
    /// Its name. A parameter's is its key in a `state_dict`, after the layer's prefix.
    pub name: &'static str,
    /// Whether it takes weights, not data.
    pub is_parameter: bool,
    /// Whether it may be left unconnected.
    pub is_optional: bool,
    /// Whether it takes any further inputs too. Only the last port can.
    pub repeats: bool,
}

impl Port {
    /// A port for data.
    pub const fn data(name: &'static str) -> Self {
        Self { name, is_parameter: false, is_optional: false, repeats: false }
    }

    /// A port for weights.
    pub const fn parameter(name: &'static str) -> Self {
        Self { is_parameter: true, ..Self::data(name) }
    }

    /// The same port, which may be left unconnected.
    pub const fn optional(self) -> Self {
        Self { is_optional: true, ..self }
    }

    /// The same port, which takes any further inputs too.
    pub const fn repeated(self) -> Self {
        Self { repeats: true, ..self }
    }
}

/// A setting of an operator.
#[derive(Clone, Copy, Debug)]
pub struct Attribute {
    /// Its name.
    pub name: &'static str,
    /// What it holds.
    pub kind: AttributeKind,
    /// Its value if none is given, or `None` if one must be.
    pub default: Option<Attr<'static>>,
}

/// What an attribute holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttributeKind {
    /// An integer.
    Int,
    /// A float. An integer is accepted for it.
    Float,
    /// A boolean. 0 and 1 are accepted for it.
    Flag,
    /// One of these names.
    Choice(&'static [&'static str]),
    /// A list of integers. One integer is accepted as a list of one.
    Ints,
    /// A list of floats. One number is accepted as a list of one.
    Floats,
    /// A list of lengths, each a constant or a dim. Integers that are not negative are accepted.
    Axes,
}

macro_rules! attributes {
    ($($function:ident($type:ty) => $kind:ident,)*) => {$(
        #[doc = concat!("An [`AttributeKind::", stringify!($kind), "`] attribute and its default.")]
        pub const fn $function(name: &'static str, default: $type) -> Self {
            Self { name, kind: AttributeKind::$kind, default: Some(Attr::$kind(default)) }
        }
    )*};
}

impl Attribute {
    attributes! {
        int(i32) => Int,
        float(f32) => Float,
        flag(bool) => Flag,
        ints(&'static [i32]) => Ints,
        floats(&'static [f32]) => Floats,
        axes(&'static [Axis]) => Axes,
    }

    /// One of `names`, by default the first.
    pub const fn choice(name: &'static str, names: &'static [&'static str]) -> Self {
        Self { name, kind: AttributeKind::Choice(names), default: Some(Attr::Int(0)) }
    }

    /// An attribute with no default.
    pub const fn required(name: &'static str, kind: AttributeKind) -> Self {
        Self { name, kind, default: None }
    }
}

/// The value given for an attribute. `.into()` makes one from the plain Rust value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Attr<'a> {
    /// An integer, or the position of a choice.
    Int(i32),
    /// A float.
    Float(f32),
    /// A boolean.
    Flag(bool),
    /// The name of a choice.
    Text(&'a str),
    /// A list of integers.
    Ints(&'a [i32]),
    /// A list of floats.
    Floats(&'a [f32]),
    /// A list of lengths.
    Axes(&'a [Axis]),
}

macro_rules! conversions {
    ($($type:ty => $variant:ident),*) => {$(
        impl<'a> From<$type> for Attr<'a> {
            fn from(value: $type) -> Self {
                Self::$variant(value)
            }
        }
    )*};
}

conversions!(i32 => Int, f32 => Float, bool => Flag, &'a str => Text);
conversions!(&'a [i32] => Ints, &'a [f32] => Floats, &'a [Axis] => Axes);
