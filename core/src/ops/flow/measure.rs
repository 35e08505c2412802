//! The operators that judge or show flow.

use super::{field, optical};
use crate::error::Result;
use crate::flow::{self, Tolerance};
use crate::memory::{DType, copy};
use crate::program::{Attribute, Infer, Operator, Port};

kernel! {
    /// [`flow::consistency`], as a boolean mask.
    FlowConsistency = "flow_consistency", |step| {
        let settings = step.attributes();
        let tolerance = Tolerance { relative: settings.float(0)?, absolute: settings.float(1)? };
        flow::consistency(step.cpu(), &field(step, 0)?, &field(step, 1)?, tolerance, step.output(0)?)
    }
}

impl Operator for FlowConsistency {
    signature!(
        [Port::data("forward"), Port::data("backward")],
        ["mask"],
        [
            Attribute::float("relative", Tolerance::USUAL.relative),
            Attribute::float("absolute", Tolerance::USUAL.absolute)
        ]
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let (pixels, _) = (optical(node, 0)?, optical(node, 1)?);
        node.output(DType::Bool, &pixels)
    }
}

kernel! {
    /// [`flow::endpoint_error`], as three scalars. They are 0 if no pixel could be compared, which
    /// the count of `pixels` tells.
    FlowError = "flow_error", |step| {
        let threshold = step.attributes().float(0)?;
        let score = flow::endpoint_error(step.cpu(), &field(step, 0)?, &field(step, 1)?, threshold)?;
        for (port, share) in [score.mean(), score.fl(), score.accuracy()].into_iter().enumerate() {
            copy(step.output(port)?, &[if score.pixels > 0 { share as f32 } else { 0.0 }])?;
        }
        copy(step.output(3)?, &[score.pixels as u32])
    }
}

impl Operator for FlowError {
    signature!(
        [Port::data("predicted"), Port::data("truth")],
        ["epe", "fl", "accuracy", "pixels"],
        [Attribute::float("threshold", 3.0)]
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let (ours, truth) = (node.typed::<3>(0, DType::F32)?, node.typed::<3>(1, DType::F32)?);
        for (ours, truth) in ours.into_iter().zip(truth) {
            node.same("length of an axis", truth, ours)?;
        }
        [DType::F32, DType::F32, DType::F32, DType::U32]
            .into_iter()
            .try_for_each(|dtype| node.output(dtype, &[]))
    }
}

kernel! {
    /// [`flow::color_wheel`], as `u8` with axes `[height, width, 3]`. A `max_length` of 0 stands
    /// for the longest flow in each frame.
    FlowColor = "flow_color", |step| {
        let max_length = Some(step.attributes().float(0)?).filter(|&length| length != 0.0);
        flow::color_wheel(step.cpu(), &field(step, 0)?, max_length, step.output(0)?).map(drop)
    }
}

impl Operator for FlowColor {
    signature!([Port::data("flow")], ["rgb"], [Attribute::float("max_length", 0.0)]);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let [_, height, width] = node.typed(0, DType::F32)?;
        node.output(DType::U8, &[height, width, 3.into()])
    }
}
