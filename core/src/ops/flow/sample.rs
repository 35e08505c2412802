//! The operators that sample at moved positions.

use super::{field, optical};
use crate::error::{Error, Result, ensure};
use crate::flow::{self, Border, Image, Layout, Level};
use crate::memory::DType;
use crate::model::Step;
use crate::program::{Attribute, AttributeKind, Infer, Operator, Port};

const LAYOUTS: [Layout; 2] = [Layout::Planar, Layout::Interleaved];

kernel! {
    /// [`flow::warp`] of an `f32` or `u8` image, whose `layout` is `chw` or `hwc`. Beyond the
    /// image's edge lies the `border`: `zeros`, or the `nearest` pixel.
    FlowWarp = "flow_warp", |step| match step.input_dtype(0)? {
        DType::U8 => warp::<u8>(step),
        _ => warp::<f32>(step),
    }
}

impl Operator for FlowWarp {
    signature!(
        [Port::data("image"), Port::data("flow")],
        ["y"],
        [
            Attribute::choice("layout", &["chw", "hwc"]),
            Attribute::choice("border", &["zeros", "nearest"])
        ]
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let dtype = node.input(0)?.dtype;
        ensure(matches!(dtype, DType::F32 | DType::U8), "the image must be f32 or u8")?;
        let ([first, _, last], [height, width]) = (node.typed(0, dtype)?, optical(node, 1)?);
        match node.attributes().choice(0, &LAYOUTS)? {
            Layout::Planar => node.output(dtype, &[first, height, width]),
            Layout::Interleaved => node.output(dtype, &[height, width, last]),
        }
    }
}

fn warp<T: Level>(step: &mut Step<'_>) -> Result {
    let image = Image::<T>::from_tensor(step.tensor(0)?, step.attributes().choice(0, &LAYOUTS)?)?;
    let border = step.attributes().choice(1, &[Border::Zeros, Border::Nearest])?;
    flow::warp(step.cpu(), &image, &field(step, 1)?, border, step.output(0)?)
}

kernel! {
    /// [`flow::compose`].
    FlowCompose = "flow_compose", |step| {
        flow::compose(step.cpu(), &field(step, 0)?, &field(step, 1)?, step.output(0)?)
    }
}

impl Operator for FlowCompose {
    signature!([Port::data("first"), Port::data("second")], ["flow"], []);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let ([height, width], _) = (optical(node, 0)?, optical(node, 1)?);
        node.output(DType::F32, &[2.into(), height, width])
    }
}

kernel! {
    /// [`flow::resize`] to `size`: a height and a width, each a constant or a dim.
    FlowResize = "flow_resize", |step| {
        let [_, height, width] = step.output_shape(0)?.fixed("axes of the flow")?;
        flow::resize(step.cpu(), &field(step, 0)?, width, height, step.output(0)?)
    }
}

impl Operator for FlowResize {
    signature!([Port::data("flow")], ["y"], [Attribute::required("size", AttributeKind::Axes)]);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let [channels, _, _] = node.typed(0, DType::F32)?;
        let &[height, width] = node.attributes().axes(0)? else {
            return Err(Error::invalid("size must be a height and a width"));
        };
        node.output(DType::F32, &[channels, height, width])
    }
}
