//! The model image and the executor.
//!
//! A [`Model`] is a checked view of an image, which may stay in flash. A [`Session`] runs it in
//! one arena, calling a [`Kernel`] for each step. None of this needs the compiler.

mod attributes;
mod axis;
pub(crate) mod format;
mod frame;
mod image;
mod kernel;
mod lengths;
mod session;
mod step;
mod validate;

pub use attributes::Attributes;
pub use axis::{Axis, Type};
pub use format::{IMAGE_ALIGN, MAGIC, MAX_OUTPUTS, VERSION, seal};
pub(crate) use frame::Frame;
pub use image::{DimInfo, DimWriter, Model, PortInfo, StepInfo, ValueInfo, ValueStorage};
pub use kernel::Kernel;
pub use session::Session;
pub use step::Step;
