//! Parts of a tensor, for any dtype.

use super::axes::{SHAPE, X, axes_of, axis_of, with_axis};
use super::layout::read_view;
use crate::error::{Error, Place, Result, ensure, ensure_len};
use crate::kernels::strided::{View, write};
use crate::memory::{Access, DType, Shape};
use crate::model::{Attributes, Axis, Step};
use crate::program::{Attribute, AttributeKind, Backward, Infer, Operator, Port, Program, Value};

const SLICE: [Attribute; 4] = [
    Attribute::required("starts", AttributeKind::Ints),
    Attribute::ints("ends", &[]),
    Attribute::ints("axes", &[]),
    Attribute::ints("steps", &[]),
];
const NARROW: [Attribute; 3] = [
    Attribute::int("axis", 0),
    Attribute::axes("start", &[Axis::fixed(0)]),
    Attribute::required("length", AttributeKind::Axes),
];

/// One axis of a slice. If it runs backwards, positions count from the far end.
#[derive(Clone, Copy, Default)]
struct Cut {
    axis: usize,
    start: i32,
    end: i32,
    step: i32,
}

impl Cut {
    fn all(rank: usize, attributes: Attributes<'_>) -> Result<Shape<Self>> {
        let (starts, ends, steps) = (attributes.ints(0)?, attributes.ints(1)?, attributes.ints(3)?);
        let axes = axes_of(rank, attributes, 2)?;
        for (index, len) in [(1, ends.len()), (2, axes.len()), (3, steps.len())] {
            let alike =
                ensure_len("entries", starts.len(), if len == 0 { starts.len() } else { len });
            alike.map_err(|error| error.at(Place::Attribute(index)))?;
        }
        ensure(starts.len() <= rank, "there are more starts than axes")?;
        ensure(!steps.contains(&0), "a step must not be 0")?;
        Shape::collect(starts.iter().enumerate().map(|(at, &start)| {
            let step = steps.get(at).copied().unwrap_or(1);
            let mirror = |position: i32| if step < 0 { !position } else { position };
            let end = ends.get(at).map_or(i32::MAX, |&end| mirror(end));
            Self { axis: axes.get(at).copied().unwrap_or(at), start: mirror(start), end, step }
        }))
    }

    /// The first position taken from an axis of length `len`, and how many are.
    fn span(self, len: usize) -> (usize, usize) {
        let place = |position: i32| match usize::try_from(position) {
            Ok(position) => position.min(len),
            Err(_) => len.saturating_sub(position.unsigned_abs() as usize),
        };
        let (start, stride) = (place(self.start), self.step.unsigned_abs().max(1) as usize);
        let count = place(self.end).saturating_sub(start).div_ceil(stride);
        (if self.step < 0 { len.saturating_sub(start + 1) } else { start }, count)
    }

    /// How many positions are taken, as a formula of `len`.
    fn count(self, program: &mut Program<'_>, len: Axis) -> Result<Axis> {
        if let Some(len) = len.as_fixed() {
            return Ok(self.span(len).1.into());
        }
        let [start, end, step] =
            [self.start, self.end, self.step].map(|n| n.unsigned_abs() as usize);
        let open = self.end == i32::MAX;
        let (most, dropped) = match (self.start < 0, self.end < 0) {
            (false, false) => ((!open).then_some(end), start),
            (false, true) => (None, start.saturating_add(end)),
            (true, true) => (Some(start), end),
            (true, false) if open => (Some(start), 0),
            (true, false) => {
                return Err(Error::unsupported(
                    "slice of a dim from its back to a place from its front",
                ));
            }
        };
        let most = most.filter(|&most| most < Axis::LIMIT);
        let len = most.map_or(Ok(len), |most| program.minimum(len, most.into()))?;
        let span = program.difference(len, dropped)?;
        if step == 1 {
            return Ok(span);
        }
        // Rounding up as (span + step - 1) / step would overflow for a huge step.
        let (any, rest) = (program.minimum(span, 1.into())?, program.difference(span, 1)?);
        let rest = program.quotient(rest, step)?;
        program.sum(any, rest)
    }
}

fn sliced(step: &Step<'_>, x: View) -> Result<View> {
    Cut::all(x.shape().len(), step.attributes())?.iter().try_fold(x, |x, cut| {
        let (start, count) = cut.span(*x.shape().at(cut.axis)?);
        x.slice(cut.axis, start, cut.step as isize, count)
    })
}

fn narrowed(step: &Step<'_>, x: View) -> Result<View> {
    let attributes = step.attributes();
    let length = |index| step.length(attributes.length(index)?);
    x.slice(axis_of(x.shape(), attributes, 0)?, length(1)?, 1, length(2)?)
}

kernel! {
    /// `x[start:end:step]` as in Python, on each of `axes`, which are by default the first ones.
    Slice = "slice", |step| read_view(step, sliced)
}

impl Operator for Slice {
    signature!(X, ["y"], SLICE);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let mut x = node.input(0)?;
        for cut in &*Cut::all(x.shape.len(), node.attributes())? {
            let len = x.shape.at_mut(cut.axis)?;
            *len = cut.count(node.dims(), *len)?;
        }
        node.output(x.dtype, &x.shape)
    }

    fn gradient<'a>(
        &self,
        program: &mut Program<'a>,
        backward: &Backward<'a>,
        _: usize,
    ) -> Result<Value> {
        let named = |name| Ok::<_, Error>((name, backward.call.get(name)?));
        let shape = program.ty(backward.call.input(0)?)?.shape;
        let attributes = [
            named("starts")?,
            named("ends")?,
            named("axes")?,
            named("steps")?,
            ("shape", (*shape).into()),
        ];
        program.emit(&SliceGradient, &[backward.gradient(0)?], &attributes)
    }
}

kernel! {
    /// `length` positions of `axis` from `start` on. Either may be a dim.
    Narrow = "narrow", |step| read_view(step, narrowed)
}

impl Operator for Narrow {
    signature!(X, ["y"], NARROW);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let (x, attributes) = (node.input(0)?, node.attributes());
        let axis = axis_of(&x.shape, attributes, 0)?;
        let (start, length) = (attributes.length(1)?, attributes.length(2)?);
        let least = start.as_fixed().unwrap_or(0) + length.as_fixed().unwrap_or(0);
        ensure(least <= node.capacity(*x.shape.at(axis)?), "a slice leaves its axis")?;
        node.output(x.dtype, &with_axis(x.shape, axis, length)?)
    }

    fn gradient<'a>(
        &self,
        program: &mut Program<'a>,
        backward: &Backward<'a>,
        _: usize,
    ) -> Result<Value> {
        let named = |name| Ok::<_, Error>((name, backward.call.get(name)?));
        let shape = program.ty(backward.call.input(0)?)?.shape;
        let attributes =
            [named("axis")?, named("start")?, named("length")?, ("shape", (*shape).into())];
        program.emit(&NarrowGradient, &[backward.gradient(0)?], &attributes)
    }
}

/// Puts the input into the view of a zeroed output that `select` makes.
fn write_view(step: &mut Step<'_>, select: fn(&Step<'_>, View) -> Result<View>) -> Result {
    let (view, out) = (select(step, View::dense(step.output_shape(0)?)?)?, step.output(0)?);
    out.fill(0.0f32);
    write(&view, step.input(0)?, out)
}

kernel! {
    /// The gradient at a slice's input, which has the given `shape`.
    SliceGradient = "slice_gradient", |step| write_view(step, sliced)
}

impl Operator for SliceGradient {
    signature!([Port::data("gradient")], ["y"], [SLICE[0], SLICE[1], SLICE[2], SLICE[3], SHAPE]);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        node.output(DType::F32, node.attributes().axes(SLICE.len())?)
    }
}

kernel! {
    /// The gradient at the input of a `narrow`, which has the given `shape`.
    NarrowGradient = "narrow_gradient", |step| write_view(step, narrowed)
}

impl Operator for NarrowGradient {
    signature!([Port::data("gradient")], ["y"], [NARROW[0], NARROW[1], NARROW[2], SHAPE]);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        node.output(DType::F32, node.attributes().axes(NARROW.len())?)
    }
}
