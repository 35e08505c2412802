//! Models on a host.

mod build;
mod runner;

pub use build::{Scoped, build, with_program};
pub use runner::{Runner, kernels};
