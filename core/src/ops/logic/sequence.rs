//! Tensors made from lengths alone.

use crate::error::{Result, ensure_len};
use crate::memory::DType;
use crate::model::Step;
use crate::program::{Attribute, AttributeKind, Infer, Operator};

kernel! {
    /// The numbers from 0 up to `length`, which may be a dim, as `u32`.
    Range = "range", |step| range(step)
}

impl Operator for Range {
    signature!([], ["y"], [Attribute::required("length", AttributeKind::Axes)]);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        node.output(DType::U32, &[node.attributes().length(0)?])
    }
}

fn range(step: &mut Step<'_>) -> Result {
    crate::index::count_up(step.output(0)?);
    Ok(())
}

kernel! {
    /// The length in this frame of each of `axes`, as an i64 vector.
    Lengths = "lengths", |step| lengths(step)
}

impl Operator for Lengths {
    signature!([], ["y"], [Attribute::required("axes", AttributeKind::Axes)]);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        node.output(DType::I64, &[node.attributes().axes(0)?.len().into()])
    }
}

fn lengths(step: &mut Step<'_>) -> Result {
    let (axes, out) = (step.attributes().axes(0)?, step.output::<i64>(0)?);
    ensure_len("lengths", axes.len(), out.len())?;
    for (out, &axis) in out.iter_mut().zip(axes) {
        *out = step.length(axis)? as i64;
    }
    Ok(())
}
