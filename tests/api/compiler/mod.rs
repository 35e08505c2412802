//! The compiler and the executor, tested with operators of their own.

mod images;
mod passes;
mod random_programs;
mod replay;
mod toys;
mod training;

use graflow::model::Runner;
use graflow::{Array, Cpu, Result};
use graflow_core::model::Model;

fn run(image: &[u8], inputs: &[Array]) -> Result<Vec<Array>> {
    let views: Vec<_> = inputs.iter().map(Array::view).collect();
    Runner::with_kernels(Model::new(image)?, 1, toys::KERNELS)?.run(Cpu::detect(), &views)
}

fn vector(values: &[f32]) -> Array {
    Array::from_slice(&[values.len()], values).unwrap()
}

fn step_names(image: &[u8]) -> Vec<&str> {
    Model::new(image).unwrap().steps().map(|step| step.name).collect()
}
