//! A pickle decoder that knows arrays and tensors, and runs nothing.
//!
//! [`machine`] turns the opcodes into a flat list of objects that refer to each other by position,
//! so no input can make it recurse. A call is only recorded, and only for a name in [`Global`].

mod arrays;
mod machine;
mod text;

pub(crate) use arrays::Held;

use crate::{Error, Result};
use graflow_core::memory::{DType, Shape};
use std::borrow::Cow;

/// The most objects, and the most memo entries, that a pickle may have.
pub const MAX_PICKLE_OBJECTS: usize = 1 << 21;

/// How deep a pickle's containers may nest.
pub const MAX_PICKLE_DEPTH: usize = 64;

/// An object's position in its [`Pickle`].
pub(crate) type Id = u32;

#[derive(Debug)]
pub(crate) enum Object<'a> {
    /// `None`, a float, or an integer too long to be a length.
    Other,
    /// An integer or a boolean.
    Integer(i64),
    /// UTF-8, not yet checked.
    Text(Cow<'a, [u8]>),
    /// Bytes, or a Python 2 string.
    Bytes(Cow<'a, [u8]>),
    /// A tuple or a list.
    Sequence(Vec<Id>),
    /// Keys and values in turn.
    Dict(Vec<Id>),
    Global(Global),
    /// A call that was not made, and the state that its result was then given.
    Call {
        function: Global,
        arguments: Id,
        state: Option<Id>,
    },
    /// A reference to data outside the pickle.
    Persistent(Id),
}

/// Every name that a pickle may use.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Global {
    Reconstruct,
    FromBuffer,
    Ndarray,
    Dtype,
    Scalar,
    Encode,
    Bytes,
    OrderedDict,
    Tensor,
    Parameter,
    Storage(DType),
    /// Any other name, where those are tolerated.
    Unknown,
}

impl Global {
    fn find(module: &str, name: &str) -> Option<Self> {
        let in_numpy = module.starts_with("numpy.core.") || module.starts_with("numpy._core.");
        Some(match (module, name) {
            (_, "_reconstruct") if in_numpy => Self::Reconstruct,
            (_, "_frombuffer") if in_numpy => Self::FromBuffer,
            (_, "scalar") if in_numpy => Self::Scalar,
            ("numpy", "ndarray") => Self::Ndarray,
            ("numpy", "dtype") => Self::Dtype,
            ("_codecs", "encode") => Self::Encode,
            ("__builtin__" | "builtins", "bytes") => Self::Bytes,
            ("collections", "OrderedDict") => Self::OrderedDict,
            ("torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2") => Self::Tensor,
            ("torch._utils", "_rebuild_parameter" | "_rebuild_parameter_with_state") => {
                Self::Parameter
            }
            ("torch" | "torch.cuda", _) => Self::Storage(match name.strip_suffix("Storage")? {
                "Float" => DType::F32,
                "Double" => DType::F64,
                "Half" => DType::F16,
                "BFloat16" => DType::Bf16,
                "Long" => DType::I64,
                "Int" => DType::I32,
                "Short" => DType::I16,
                "Char" => DType::I8,
                "Byte" => DType::U8,
                "Bool" => DType::Bool,
                "ComplexFloat" => DType::Complex64,
                _ => return None,
            }),
            _ => return None,
        })
    }
}

/// What to do about a name that is not a [`Global`].
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Unknown {
    Refuse,
    /// For checkpoints, which keep settings and optimisers beside the weights.
    Tolerate,
}

/// The objects of the first pickle in a file. Payloads are borrowed where the protocol allows.
#[derive(Debug)]
pub(crate) struct Pickle<'a> {
    objects: Vec<Object<'a>>,
    pub root: Id,
    /// The first name that was tolerated.
    pub unknown: Option<String>,
}

impl<'a> Pickle<'a> {
    pub fn get(&self, id: Id) -> &Object<'a> {
        &self.objects[id as usize]
    }

    pub fn sequence(&self, id: Id) -> Option<&[Id]> {
        if let Object::Sequence(items) = self.get(id) { Some(items) } else { None }
    }

    pub fn dict(&self, id: Id) -> Option<&[[Id; 2]]> {
        if let Object::Dict(items) = self.get(id) { Some(items.as_chunks().0) } else { None }
    }

    /// The function and the arguments of a call.
    pub fn call(&self, id: Id) -> Option<(Global, &[Id])> {
        let Object::Call { function, arguments, .. } = *self.get(id) else { return None };
        Some((function, self.sequence(arguments)?))
    }

    /// A string short enough to be a name.
    pub fn name(&self, id: Id) -> Option<&str> {
        match self.get(id) {
            Object::Text(text) | Object::Bytes(text) if text.len() <= 1024 => {
                str::from_utf8(text).ok()
            }
            _ => None,
        }
    }

    /// A dict's key as text.
    pub fn key(&self, id: Id) -> Result<String> {
        match self.get(id) {
            Object::Integer(number) => Ok(number.to_string()),
            _ => self.name(id).map(String::from).ok_or_else(|| malformed("dict key")),
        }
    }

    pub fn length(&self, id: Id) -> Result<usize> {
        let Object::Integer(number) = *self.get(id) else { return Err(malformed("length")) };
        usize::try_from(number).map_err(|_| malformed("length"))
    }

    pub fn shape(&self, id: Id) -> Result<Shape> {
        let mut shape = Shape::default();
        for &axis in self.sequence(id).ok_or_else(|| malformed("shape"))? {
            shape.push(self.length(axis)?)?;
        }
        Ok(shape)
    }
}

pub(crate) fn malformed(what: &str) -> Error {
    Error::invalid(format_args!("the pickle has a malformed {what}"))
}
