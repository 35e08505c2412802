//! Changing the length of one axis by interpolation.

use super::Filter;
use crate::error::{Error, Result, ensure, ensure_len};
use crate::memory::{Access, DType, Shape};
use crate::model::{Attributes, Step};
use crate::program::{Attribute, AttributeKind, Infer, Operator, Port};
use libm::{ceilf, floorf};

/// Lines that are resized together, so that each weight is worked out once for all of them.
const LINES: usize = 16;

kernel! {
    /// Resamples `axis` of `x` to the length `size`. An image takes one call for each axis, in any
    /// layout. The attributes follow ONNX's `Resize`:
    ///
    /// | attribute | meaning |
    /// |---|---|
    /// | `mode` | `linear`, `nearest` or `cubic` |
    /// | `coordinates` | where an output sample lies in the input |
    /// | `scale` | output samples for each input sample; 0 takes the ratio of the lengths |
    /// | `rounding` | how `nearest` picks its sample |
    /// | `cubic` | the slope of the cubic at distance 1 |
    /// | `antialias` | widens the filter when shrinking |
    /// | `exclude_outside` | drops samples past the ends, in place of repeating the last |
    /// | `start`, `end`, `outside` | the part that `tf_crop_and_resize` keeps, and the value past the ends |
    Resize = "resize", |step| forward(step)
}

#[derive(Clone, Copy, PartialEq)]
enum Coordinates {
    HalfPixel,
    Symmetric,
    Torch,
    Corners,
    Asymmetric,
    Centres,
    Crop,
}

const COORDINATES: &[&str] = &[
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    "tf_half_pixel_for_nn",
    "tf_crop_and_resize",
];
const ROUNDINGS: &[&str] = &["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"];

impl Operator for Resize {
    signature!(
        [Port::data("x")],
        ["y"],
        [
            Attribute::required("axis", AttributeKind::Int),
            Attribute::required("size", AttributeKind::Axes),
            Attribute::choice("mode", Filter::NAMES),
            Attribute::choice("coordinates", COORDINATES),
            Attribute::float("scale", 0.0),
            Attribute::choice("rounding", ROUNDINGS),
            Attribute::float("cubic", Filter::USUAL_CUBIC),
            Attribute::flag("antialias", false),
            Attribute::flag("exclude_outside", false),
            Attribute::float("start", 0.0),
            Attribute::float("end", 1.0),
            Attribute::float("outside", 0.0),
        ]
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let (mut shape, attributes) = (node.shape(0, DType::F32)?, node.attributes());
        let &[size] = attributes.axes(1)? else { return Err(Error::invalid("give one size")) };
        let axis = shape.position(attributes.int(0)?)?;
        *shape.at_mut(axis)? = size;
        node.output(DType::F32, &shape)
    }
}

fn forward(step: &mut Step<'_>) -> Result {
    let (shape, x) = (step.input_shape(0)?, step.input::<f32>(0)?);
    let (resized, y) = (step.output_shape(0)?, step.output::<f32>(0)?);
    if y.is_empty() {
        return Ok(());
    }
    let axis = shape.position(step.attributes().int(0)?)?;
    let (from, to) = (*shape.at(axis)?, *resized.at(axis)?);
    ensure(from > 0, "an empty axis cannot be resized")?;
    let inner = Shape::new(shape.at(axis + 1..)?)?.elements()?;
    ensure_len("elements", x.len().saturating_mul(to), y.len().saturating_mul(from))?;
    let line = Line::new(step.attributes(), from, to, inner)?;
    let (cpu, width) = (step.cpu(), to.saturating_mul(inner));
    cpu.split_rows(y, width, y.len().saturating_mul(8), |first, y| {
        let x = x.at(first.saturating_mul(from).saturating_mul(inner)..)?;
        cpu.vectorize(
            #[inline(always)]
            || line.resize(x, y),
        )
    })
}

/// How `from` samples, each of `inner` values, become `to` samples.
struct Line {
    from: usize,
    to: usize,
    inner: usize,
    filter: Filter,
    coordinates: Coordinates,
    scale: f32,
    rounding: fn(f32) -> f32,
    cubic: f32,
    /// The filter's units in one input sample.
    narrowing: f32,
    exclude_outside: bool,
    crop: [f32; 2],
    outside: f32,
}

impl Line {
    fn new(attributes: Attributes<'_>, from: usize, to: usize, inner: usize) -> Result<Self> {
        use Coordinates::*;
        let roundings: [fn(f32) -> f32; 4] =
            [|x| ceilf(x - 0.5), |x| floorf(x + 0.5), floorf, ceilf];
        let all = [HalfPixel, Symmetric, Torch, Corners, Asymmetric, Centres, Crop];
        let given = attributes.float(4)?;
        let scale = if given == 0.0 { to as f32 / from as f32 } else { given };
        // This also bounds the width of the filter.
        ensure(scale * from as f32 >= 0.5, "the scale leaves no sample")?;
        Ok(Self {
            from,
            to,
            inner,
            filter: attributes.choice(2, Filter::ALL)?,
            coordinates: attributes.choice(3, &all)?,
            scale,
            rounding: attributes.choice(5, &roundings)?,
            cubic: attributes.float(6)?,
            narrowing: if attributes.flag(7)? { scale.min(1.0) } else { 1.0 },
            exclude_outside: attributes.flag(8)?,
            crop: [attributes.float(9)?, attributes.float(10)?],
            outside: attributes.float(11)?,
        })
    }

    /// Where an output sample lies among the input's, or `None` if the crop has left them.
    fn position(&self, sample: usize) -> Option<f32> {
        let (i, from, to) = (sample as f32, self.from as f32, self.to as f32);
        let centred = (i + 0.5) / self.scale - 0.5;
        let position = match (self.coordinates, self.crop) {
            (Coordinates::Torch | Coordinates::Corners, _) if self.to == 1 => 0.0,
            (Coordinates::HalfPixel | Coordinates::Torch, _) => centred,
            (Coordinates::Symmetric, _) => centred + 0.5 * (from - to / self.scale),
            (Coordinates::Corners, _) => i * (from - 1.0) / (to - 1.0),
            (Coordinates::Asymmetric, _) => i / self.scale,
            (Coordinates::Centres, _) => (i + 0.5) / self.scale,
            (_, [start, end]) if self.to == 1 => 0.5 * (start + end) * (from - 1.0),
            (_, [start, end]) => {
                start * (from - 1.0) + i * (end - start) * (from - 1.0) / (to - 1.0)
            }
        };
        let cropped = self.coordinates == Coordinates::Crop;
        (!cropped || (0.0..=from - 1.0).contains(&position)).then_some(position)
    }

    /// Each input sample that counts at `position`, and its weight.
    fn taps(&self, position: f32) -> impl Iterator<Item = (usize, f32)> + Clone {
        let last = (self.from - 1) as i32;
        let (centre, reach) = match self.filter {
            Filter::Nearest => ((self.rounding)(position).min(last as f32).max(0.0), 0.0),
            Filter::Linear => (position, 1.0 / self.narrowing),
            Filter::Cubic => (position, 2.0 / self.narrowing),
        };
        // Rounding towards zero adds at most one sample, which has no weight.
        ((centre - reach) as i32..((centre + reach) as i32).saturating_add(1))
            .filter(move |at| !self.exclude_outside || (0..=last).contains(at))
            .map(move |at| {
                let distance = (at as f32 - position) * self.narrowing;
                (at.min(last).max(0) as usize, self.filter.weight(distance, self.cubic))
            })
            .filter(|&(_, weight)| weight != 0.0)
    }

    #[inline(always)]
    fn resize(&self, mut x: &[f32], mut y: &mut [f32]) -> Result {
        let inner = self.inner;
        let (read, written) = (self.from.saturating_mul(inner), self.to.saturating_mul(inner));
        ensure(read > 0 && written > 0, "a line is empty")?;
        while let Some(lines @ [_, ..]) =
            y.split_off_mut(..written.saturating_mul(LINES).min(y.len()))
        {
            for sample in 0..self.to {
                let position = self.position(sample);
                let taps = self.taps(position.unwrap_or(0.0));
                let total: f32 = taps.clone().map(|tap| tap.1).sum();
                for (index, (at, weight)) in taps.enumerate() {
                    let weight = weight / total;
                    for (y, x) in lines.chunks_exact_mut(written).zip(x.chunks_exact(read)) {
                        let pairs = y.row_mut(sample, inner)?.iter_mut().zip(x.row(at, inner)?);
                        match position {
                            None => pairs.for_each(|(y, _)| *y = self.outside),
                            _ if index == 0 => pairs.for_each(|(y, x)| *y = weight * x),
                            _ => pairs.for_each(|(y, x)| *y += weight * x),
                        }
                    }
                }
                ensure(total != 0.0, "a sample lies outside the input")?;
            }
            x = x.get(read.saturating_mul(LINES)..).unwrap_or_default();
        }
        Ok(())
    }
}
