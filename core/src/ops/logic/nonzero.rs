//! The positions at which a mask holds.

use crate::error::{Result, narrow};
use crate::memory::DType;
use crate::model::Step;
use crate::program::{Infer, Operator, Port};

kernel! {
    /// The ascending row-major positions, as `u32`, at which the bool `mask` holds. Their number is
    /// the dim `count`. Gathering at them keeps the masked rows.
    Nonzero = "nonzero", |step| forward(step)
}

impl Operator for Nonzero {
    signature!([Port::data("mask")], ["positions"], []);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let shape = node.shape(0, DType::Bool)?;
        let most =
            shape.iter().fold(1usize, |most, &axis| most.saturating_mul(node.capacity(axis)));
        let count = node.new_dim("count", most)?;
        node.output(DType::U32, &[count])
    }
}

fn forward(step: &mut Step<'_>) -> Result {
    let (mask, out) = (step.input::<u8>(0)?, step.output_room::<u32>(0)?);
    let mut count = 0;
    for (&holds, position) in mask.iter().zip(0..narrow::<u32, _>("elements", mask.len())?) {
        // Every position is written, and kept only by counting it: there is no branch to miss.
        if let Some(out) = out.get_mut(count) {
            *out = position;
        }
        count += usize::from(holds != 0);
    }
    step.set_dim(0, count)
}
