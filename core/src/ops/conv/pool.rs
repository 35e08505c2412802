//! Max and average pooling.

use super::geometry::{DILATIONS, PADS, STRIDES, item, over, parts, positions, settings, slides};
use crate::error::Result;
use crate::kernels::window::{Pooling, Window, pool};
use crate::memory::{DType, Shape};
use crate::model::Attributes;
use crate::program::{Attribute, AttributeKind, Infer, Operator, Port};

const KERNEL: usize = 3;
const MODE: usize = 4;
const CEIL_MODE: usize = 5;
const COUNT_PADDING: usize = 6;

fn window(attributes: Attributes<'_>, rank: usize) -> Result<Window> {
    let mut taps = Shape::default();
    (0..rank).try_for_each(|at| taps.push(item(attributes, KERNEL, at, rank)?))?;
    settings(attributes, &taps)
}

kernel! {
    /// The greatest or the mean of each window, as ONNX's MaxPool and AveragePool define them.
    Pool = "pool", |step| {
        let (attributes, x, y) = (step.attributes(), step.input_shape(0)?, step.output_shape(0)?);
        let (_, spatial, channels) = parts(&x)?;
        let window = over(window(attributes, spatial.len())?, &x, &y)?;
        let padded = attributes.flag(COUNT_PADDING)?;
        let mean = if padded { Pooling::PaddedAverage } else { Pooling::Average };
        let pooling = attributes.choice(MODE, &[Pooling::Max, mean])?;
        pool(step.cpu(), &window, pooling, channels, step.input(0)?, step.output(0)?)
    }
}

impl Operator for Pool {
    signature!(
        [Port::data("x")],
        ["y"],
        [
            STRIDES,
            DILATIONS,
            PADS,
            Attribute::required("kernel", AttributeKind::Ints),
            Attribute::choice("mode", &["max", "average"]),
            Attribute::flag("ceil_mode", false),
            Attribute::flag("count_include_pad", false),
        ]
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let (attributes, mut shape) = (node.attributes(), node.shape(0, DType::F32)?);
        let rank = parts(&shape)?.1.len();
        let window = window(attributes, rank)?;
        for (length, slide) in shape.iter_mut().skip(1).zip(slides(&window, rank)) {
            *length = positions(node.dims(), *length, slide, attributes.flag(CEIL_MODE)?)?;
        }
        node.output(DType::F32, &shape)
    }
}
