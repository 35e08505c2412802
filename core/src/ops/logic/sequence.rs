//! Tensors made from lengths alone.

use crate::error::{Error, Result, ensure_len};
use crate::memory::DType;
use crate::model::{Kernel, Step};
use crate::program::{Attribute, AttributeKind, Infer, Operator, Signature};

/// The numbers from 0 up to `length`, which may be a dim, as `u32`.
#[derive(Clone, Copy, Debug)]
pub struct Range;

impl Operator for Range {
    fn signature(&self) -> Signature<'_> {
        const ATTRIBUTES: &[Attribute] = &[Attribute::required("length", AttributeKind::Axes)];
        Signature { inputs: &[], outputs: &["y"], attributes: ATTRIBUTES }
    }

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        match node.attributes().axes(0)? {
            length @ [_] => node.output(DType::U32, length),
            _ => Err(Error::invalid("give one length")),
        }
    }
}

impl Kernel for Range {
    fn name(&self) -> &str {
        "range"
    }

    fn forward(&self, step: &mut Step<'_>) -> Result {
        crate::hetero::count_up(step.output(0)?);
        Ok(())
    }
}

/// The length in this frame of each of `axes`, as an i64 vector.
#[derive(Clone, Copy, Debug)]
pub struct Lengths;

impl Operator for Lengths {
    fn signature(&self) -> Signature<'_> {
        const ATTRIBUTES: &[Attribute] = &[Attribute::required("axes", AttributeKind::Axes)];
        Signature { inputs: &[], outputs: &["y"], attributes: ATTRIBUTES }
    }

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        node.output(DType::I64, &[node.attributes().axes(0)?.len().into()])
    }

    /// With no inputs it would otherwise be computed while compiling, when dims have no length.
    fn is_pure(&self) -> bool {
        false
    }
}

impl Kernel for Lengths {
    fn name(&self) -> &str {
        "lengths"
    }

    fn forward(&self, step: &mut Step<'_>) -> Result {
        let (axes, out) = (step.attributes().axes(0)?, step.output::<i64>(0)?);
        ensure_len("lengths", axes.len(), out.len())?;
        for (out, &axis) in out.iter_mut().zip(axes) {
            *out = step.length(axis)? as i64;
        }
        Ok(())
    }
}
