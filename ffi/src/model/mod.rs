//! Model images, sessions, kernels and operators.

pub mod attribute;
mod callback;
pub mod custom;
#[cfg(not(target_os = "none"))]
pub mod hosted;
pub mod image;
pub mod infer;
pub mod kernel;
pub mod session;
#[cfg(not(target_os = "none"))]
pub mod source;
pub mod step;
pub mod types;
