//! The settings of an operator.

use crate::args::Args;
use core::ffi::{c_char, c_void};
use graflow_core::program::Attr;
use graflow_core::{Error, Result};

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
