//! The settings of an operator.

use crate::args::Args;
use core::ffi::{c_char, c_void};
use graflow_core::program::{Attr, AttributeKind};
use graflow_core::{Error, Result, model};

/// One of the `GRAFLOW_ATTRIBUTE_*` codes.
pub type graflow_attribute_kind = u32;
/// `integer` holds an integer, a flag as 0 or 1, or the position of a choice.
pub const GRAFLOW_ATTRIBUTE_INT: graflow_attribute_kind = 0;
/// `real` holds a float.
pub const GRAFLOW_ATTRIBUTE_FLOAT: graflow_attribute_kind = 1;
/// `items` is the name of a choice, ending in a zero byte.
pub const GRAFLOW_ATTRIBUTE_TEXT: graflow_attribute_kind = 2;
/// `items` is `count` int32_t values.
pub const GRAFLOW_ATTRIBUTE_INTS: graflow_attribute_kind = 3;
/// `items` is `count` floats.
pub const GRAFLOW_ATTRIBUTE_FLOATS: graflow_attribute_kind = 4;
/// `items` is `count` graflow_axis values.
pub const GRAFLOW_ATTRIBUTE_AXES: graflow_attribute_kind = 5;

/// The most attributes that one call of this API takes.
pub const GRAFLOW_MAX_ATTRIBUTES: usize = 16;

/// One setting of an operator. Only the fields that `kind` names are read.
#[repr(C)]
pub struct graflow_attribute {
    /// Its name.
    pub name: *const c_char,
    /// Which fields hold its value.
    pub kind: graflow_attribute_kind,
    /// An integer.
    pub integer: i32,
    /// A float.
    pub real: f32,
    /// Text or a list.
    pub items: *const c_void,
    /// The length of a list.
    pub count: usize,
}

pub(crate) type Attributes<'a> = heapless::Vec<(&'a str, Attr<'a>), GRAFLOW_MAX_ATTRIBUTES>;

impl graflow_attribute {
    /// The setting at `index`, which is of this `kind`.
    pub(crate) fn stored(
        name: *const c_char,
        kind: AttributeKind,
        all: model::Attributes<'_>,
        index: usize,
    ) -> Result<Self> {
        let blank = Self {
            name,
            kind: GRAFLOW_ATTRIBUTE_INT,
            integer: 0,
            real: 0.0,
            items: core::ptr::null(),
            count: 0,
        };
        let list = |kind| {
            all.ints(index).map(|items| Self {
                kind,
                items: items.as_ptr().cast(),
                count: items.len(),
                ..blank
            })
        };
        match kind {
            AttributeKind::Int | AttributeKind::Flag | AttributeKind::Choice(_) => {
                Ok(Self { integer: all.int(index)?, ..blank })
            }
            AttributeKind::Float => {
                Ok(Self { kind: GRAFLOW_ATTRIBUTE_FLOAT, real: all.float(index)?, ..blank })
            }
            AttributeKind::Ints => list(GRAFLOW_ATTRIBUTE_INTS),
            AttributeKind::Floats => list(GRAFLOW_ATTRIBUTE_FLOATS),
            AttributeKind::Axes => list(GRAFLOW_ATTRIBUTE_AXES),
        }
    }
}

impl Args {
    pub(crate) unsafe fn attributes<'a>(
        &mut self,
        at: *const graflow_attribute,
        count: usize,
    ) -> Result<Attributes<'a>> {
        unsafe { self.converted("attributes", at, count, |attribute| read(attribute)) }
    }
}

unsafe fn read<'a>(attribute: &graflow_attribute) -> Result<(&'a str, Attr<'a>)> {
    let (args, &graflow_attribute { items, count, .. }) = (&mut Args::default(), attribute);
    unsafe {
        let value = match attribute.kind {
            GRAFLOW_ATTRIBUTE_INT => Attr::Int(attribute.integer),
            GRAFLOW_ATTRIBUTE_FLOAT => Attr::Float(attribute.real),
            GRAFLOW_ATTRIBUTE_TEXT => Attr::Text(args.text("items", items.cast())?),
            GRAFLOW_ATTRIBUTE_INTS => Attr::Ints(args.slice("items", items.cast(), count)?),
            GRAFLOW_ATTRIBUTE_FLOATS => Attr::Floats(args.slice("items", items.cast(), count)?),
            GRAFLOW_ATTRIBUTE_AXES => Attr::Axes(args.slice("items", items.cast(), count)?),
            kind => {
                return Err(Error::out_of_range(
                    "kind of attribute",
                    kind,
                    GRAFLOW_ATTRIBUTE_AXES + 1,
                ));
            }
        };
        Ok((args.text("name of an attribute", attribute.name)?, value))
    }
}
