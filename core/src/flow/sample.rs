//! The one bilinear sampler.

use super::block::split;
use super::{Image, MAX_SIDE, Size};
use crate::memory::Element;

/// A step this long leaves any image.
pub(super) const FAR: f32 = 2.0 * MAX_SIDE as f32;

/// A position between four pixels.
///
/// ```
/// use graflow_core::flow::{Bilinear, Image, Layout, Size};
///
/// let depth = Image::new(&[10u16, 20, 30, 40], Size::new(2, 2, 1), Layout::Planar)?;
/// let position = Bilinear::at(0.5, 0.25);
/// let corners = position.corners(&depth, 0).expect("inside the image");
/// assert_eq!(position.blend(corners.map(f32::from)), 20.0);
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bilinear {
    /// The column of the two left pixels.
    pub x: i32,
    /// The row of the two upper pixels.
    pub y: i32,
    /// The weight of the right pixels.
    pub right: f32,
    /// The weight of the lower pixels.
    pub down: f32,
}

impl Bilinear {
    /// The position (`x`, `y`). One that is not finite lies outside every image.
    #[inline(always)]
    pub fn at(x: f32, y: f32) -> Self {
        Self::moved(0, 0, x, y)
    }

    /// The pixel (`x`, `y`) moved by (`u`, `v`). The sum is not rounded, so the weights are as
    /// exact on the far side of an image as at its origin.
    #[inline(always)]
    pub fn moved(x: i32, y: i32, u: f32, v: f32) -> Self {
        // Written so that NaN becomes -FAR and each line is one vector instruction.
        let near = |value: f32| {
            let value = if value > -FAR { value } else { -FAR };
            if value < FAR { value } else { FAR }
        };
        let ((dx, right), (dy, down)) = (split(near(u)), split(near(v)));
        Self { x: x.wrapping_add(dx), y: y.wrapping_add(dy), right, down }
    }

    /// Whether every pixel that has any weight lies inside an image of `size`.
    #[inline(always)]
    pub fn is_inside(self, size: Size) -> bool {
        let (dx, dy) = (i32::from(self.right > 0.0), i32::from(self.down > 0.0));
        let (width, height) = (size.width as i32, size.height as i32);
        (self.x >= 0) & (self.y >= 0) & (self.x < width - dx) & (self.y < height - dy)
    }

    /// One channel of the upper left, upper right, lower left and lower right pixels, or `None`
    /// unless the position [`is_inside`](Self::is_inside). A pixel with no weight is replaced by
    /// its neighbour, so a whole position reads only its own pixel.
    #[inline(always)]
    pub fn corners<T: Element>(self, image: &Image<'_, T>, channel: usize) -> Option<[T; 4]> {
        let (x, y) = (usize::try_from(self.x).ok()?, usize::try_from(self.y).ok()?);
        let (right, down) = (x + usize::from(self.right > 0.0), y + usize::from(self.down > 0.0));
        let get = |x, y| image.get(x, y, channel);
        Some([get(x, y)?, get(right, y)?, get(x, down)?, get(right, down)?])
    }

    /// The value at this position, from those at the [`corners`](Self::corners).
    #[inline(always)]
    pub fn blend(self, corners: [f32; 4]) -> f32 {
        blend(corners, self.right, self.down)
    }
}

#[inline(always)]
pub(super) fn blend([a, b, c, d]: [f32; 4], right: f32, down: f32) -> f32 {
    lerp(lerp(a, b, right), lerp(c, d, right), down)
}

#[inline(always)]
pub(super) fn lerp(from: f32, to: f32, share: f32) -> f32 {
    from + (to - from) * share
}
