//! The flow operators. Flow is `f32` with axes `[channels, height, width]`.

mod measure;
mod sample;

pub use measure::{FlowColor, FlowConsistency, FlowError};
pub use sample::{FlowCompose, FlowResize, FlowWarp};

use crate::error::Result;
use crate::flow::{Flow, Layout};
use crate::memory::DType;
use crate::model::{Axis, Step};
use crate::program::Infer;

operators!($ flow_operators in flow {
    "flow_warp" => FlowWarp,
    "flow_compose" => FlowCompose,
    "flow_resize" => FlowResize,
    "flow_consistency" => FlowConsistency,
    "flow_error" => FlowError,
    "flow_color" => FlowColor,
});

/// The height and the width of an input that must be optical flow.
fn optical(node: &Infer<'_, '_>, port: usize) -> Result<[Axis; 2]> {
    let [channels, height, width] = node.typed(port, DType::F32)?;
    node.same("channels of the flow", 2.into(), channels)?;
    Ok([height, width])
}

fn field<'s>(step: &Step<'s>, port: usize) -> Result<Flow<'s>> {
    Flow::from_tensor(step.tensor(port)?, Layout::Planar)
}
