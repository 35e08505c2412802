//! Reading an image or a volume at given positions.

use super::Filter;
use crate::error::{Error, Result, ensure, ensure_len};
use crate::flow::{Bilinear, MAX_SIDE};
use crate::memory::{Access, DType, Shape};
use crate::model::Step;
use crate::program::{Attribute, Infer, Operator, Port};

kernel! {
    /// Samples `x`, [N, H, W, C] or [N, D, H, W, C], at the positions in `grid`, as torch's
    /// `grid_sample` does with channels last.
    ///
    /// The last axis of `grid` holds x, y and, for a volume, z, each from -1 to 1. The result has the
    /// shape of `grid` with C as its last axis. `mode` is `linear`, `nearest` or `cubic`, and
    /// `padding` is `zeros`, `border` or `reflection`. With `align_corners`, -1 and 1 are the centres
    /// of the outer pixels, not their edges.
    GridSample = "grid_sample", |step| forward(step)
}

#[derive(Clone, Copy, PartialEq)]
enum Padding {
    Zeros,
    Border,
    Reflection,
}

impl Operator for GridSample {
    signature!(
        [Port::data("x"), Port::data("grid")],
        ["y"],
        [
            Attribute::choice("mode", Filter::NAMES),
            Attribute::choice("padding", &["zeros", "border", "reflection"]),
            Attribute::flag("align_corners", false),
        ]
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let (x, mut y) = (node.shape(0, DType::F32)?, node.shape(1, DType::F32)?);
        let ([images, sides @ .., channels], [grids, .., last]) = (&*x, &mut *y) else {
            return Err(Error::invalid("the image and the grid need a batch and a last axis"));
        };
        ensure(matches!(sides.len(), 2 | 3), "the image must have 2 or 3 spatial axes")?;
        node.same("batch", *images, *grids)?;
        node.same("coordinates of a position", sides.len().into(), *last)?;
        *last = *channels;
        node.output(DType::F32, &y)
    }
}

fn forward(step: &mut Step<'_>) -> Result {
    let (x, grid) = (step.input::<f32>(0)?, step.input::<f32>(1)?);
    let (attributes, shape) = (step.attributes(), step.input_shape(0)?);
    let (images, sides, channels) = match *shape {
        [n, h, w, c] => (n, [w, h, 1], c),
        [n, d, h, w, c] => (n, [w, h, d], c),
        _ => return Err(Error::invalid("the image must have 2 or 3 spatial axes")),
    };
    ensure_len("batch", images, *step.input_shape(1)?.at(0)?)?;
    ensure(sides.iter().all(|&side| side <= MAX_SIDE), "a side of the image is too long")?;
    let sampler = Sampler {
        sides,
        filter: attributes.choice(0, Filter::ALL)?,
        padding: attributes.choice(1, &[Padding::Zeros, Padding::Border, Padding::Reflection])?,
        align_corners: attributes.flag(2)?,
    };
    let (rank, y) = (shape.len() - 2, step.output::<f32>(0)?);
    let Some(positions) = y.len().checked_div(channels) else { return Ok(()) };
    ensure_len("elements of the grid", positions.saturating_mul(rank), grid.len())?;
    let each = positions.checked_div(images).unwrap_or(0);
    let image_len = Shape::new(shape.at(1..)?)?.elements()?;
    step.cpu().split_rows(y, channels, y.len().saturating_mul(32), |mut at, mut y| {
        while let Some(image) = at.checked_div(each).filter(|_| !y.is_empty()) {
            let end = (image + 1) * each;
            let image = x.row(image, image_len)?;
            while at < end
                && let Some(out) = y.split_off_mut(..channels)
            {
                sampler.sample(image, grid.row(at, rank)?, out)?;
                at += 1;
            }
            y = if at < end { &mut [] } else { y };
        }
        Ok(())
    })
}

struct Sampler {
    /// Width, height and depth.
    sides: [usize; 3],
    filter: Filter,
    padding: Padding,
    align_corners: bool,
}

/// The samples that count along one axis, and their weights.
type Taps = heapless::Vec<(usize, f32), 4>;

impl Sampler {
    #[inline(always)]
    fn sample(&self, image: &[f32], position: &[f32], out: &mut [f32]) -> Result {
        let ([width, height, _], channels) = (self.sides, out.len());
        let (&[x, y], Filter::Linear, [_, ..]) = (position, self.filter, image) else {
            return self.sample_anywhere(image, position, out);
        };
        let place = |at: f32, side: usize| self.mirror(self.pixels(at, side), side);
        let at = Bilinear::at(place(x, width), place(y, height));
        // The nearest pixel inside, and a mask that keeps its bits unless zeros stand in for it.
        let nearest = |pixel: i32, side: usize| {
            let inside = pixel.min(side as i32 - 1).max(0);
            let counts = (inside == pixel) | (self.padding != Padding::Zeros);
            (inside as usize, u32::from(counts).wrapping_neg())
        };
        let corner = |dx: i32, dy: i32| {
            let ((x, across), (y, down)) = (nearest(at.x + dx, width), nearest(at.y + dy, height));
            let value = move |value: &f32| f32::from_bits(value.to_bits() & across & down);
            image.row(y * width + x, channels).map(|pixel| pixel.iter().map(value))
        };
        let (upper, lower) = (corner(0, 0)?.zip(corner(1, 0)?), corner(0, 1)?.zip(corner(1, 1)?));
        for (out, ((a, b), (c, d))) in out.iter_mut().zip(upper.zip(lower)) {
            *out = at.blend([a, b, c, d]);
        }
        Ok(())
    }

    #[inline(never)]
    fn sample_anywhere(&self, image: &[f32], position: &[f32], out: &mut [f32]) -> Result {
        let [width, height, _] = self.sides;
        let mut taps = [const { Taps::new() }; 3];
        for (axis, (taps, &side)) in taps.iter_mut().zip(&self.sides).enumerate() {
            match position.get(axis) {
                Some(&at) if side > 0 => self.taps(self.pixels(at, side), side, taps),
                Some(_) => {}
                None => drop(taps.push((0, 1.0))),
            }
        }
        out.fill(0.0);
        for &(z, deep) in &taps[2] {
            for &(y, down) in &taps[1] {
                for &(x, along) in &taps[0] {
                    let pixel = image.row((z * height + y) * width + x, out.len())?;
                    let weight = deep * down * along;
                    out.iter_mut().zip(pixel).for_each(|(out, value)| *out += weight * value);
                }
            }
        }
        Ok(())
    }

    /// A coordinate from -1 to 1, in pixels.
    #[inline(always)]
    fn pixels(&self, at: f32, side: usize) -> f32 {
        let side = side as u32 as f32;
        if self.align_corners {
            (at + 1.0) * 0.5 * (side - 1.0)
        } else {
            ((at + 1.0) * side - 1.0) * 0.5
        }
    }

    fn taps(&self, at: f32, side: usize, taps: &mut Taps) {
        let Bilinear { x: floor, right: fraction, .. } = Bilinear::at(self.mirror(at, side), 0.0);
        let offsets = match self.filter {
            Filter::Linear => 0..2,
            Filter::Cubic => -1..3,
            // A tie goes to the even pixel.
            Filter::Nearest if fraction > 0.5 || (fraction == 0.5 && floor & 1 == 1) => 1..2,
            Filter::Nearest => 0..1,
        };
        for offset in offsets {
            let weight = self.filter.weight(offset as f32 - fraction, Filter::USUAL_CUBIC);
            let pixel = self.mirror((floor + offset) as f32, side) as i32;
            let nearest = pixel.min(side as i32 - 1).max(0);
            if weight != 0.0 && (pixel == nearest || self.padding != Padding::Zeros) {
                let _ = taps.push((nearest as usize, weight));
            }
        }
    }

    /// Folds a position into the image, if the padding reflects.
    #[inline(always)]
    fn mirror(&self, at: f32, side: usize) -> f32 {
        let margin = if self.align_corners { 0.0 } else { 0.5 };
        let span = side as u32 as f32 - 1.0 + 2.0 * margin;
        if self.padding != Padding::Reflection || span == 0.0 {
            return at;
        }
        // Not `%`, whose library routine has a panic path.
        let (distance, period) = ((at + margin).abs(), 2.0 * span);
        let turn = distance - libm::floorf(distance / period) * period;
        turn.min(period - turn) - margin
    }
}
