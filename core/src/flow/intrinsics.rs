//! The pinhole camera.

use crate::error::{Result, ensure};

/// Focal lengths and principal point, in pixels. A pixel's centre has whole coordinates.
///
/// ```
/// use graflow_core::flow::Intrinsics;
///
/// let camera = Intrinsics { fx: 500.0, fy: 500.0, cx: 320.0, cy: 240.0 };
/// let point = camera.back_project(420.0, 240.0, 2.0);
/// assert_eq!(point, [0.4, 0.0, 2.0]);
/// assert_eq!(camera.project(point), [420.0, 240.0]);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Intrinsics {
    /// The horizontal focal length.
    pub fx: f32,
    /// The vertical focal length.
    pub fy: f32,
    /// The x of the principal point.
    pub cx: f32,
    /// The y of the principal point.
    pub cy: f32,
}

impl Intrinsics {
    /// From `[fx, fy, cx, cy]`.
    pub const fn from_array([fx, fy, cx, cy]: [f32; 4]) -> Self {
        Self { fx, fy, cx, cy }
    }

    /// As `[fx, fy, cx, cy]`.
    pub const fn to_array(self) -> [f32; 4] {
        [self.fx, self.fy, self.cx, self.cy]
    }

    /// Fails unless points can be computed with these values.
    pub fn check(self) -> Result {
        let finite = self.to_array().iter().all(|value| value.is_finite());
        let usable = finite && self.fx != 0.0 && self.fy != 0.0;
        ensure(usable, "intrinsics must be finite, with focal lengths other than 0")
    }

    /// The point at depth `z` that the pixel (`x`, `y`) sees, in the unit of `z`.
    #[inline(always)]
    pub fn back_project(self, x: f32, y: f32, z: f32) -> [f32; 3] {
        [z * (x - self.cx) / self.fx, z * (y - self.cy) / self.fy, z]
    }

    /// The pixel position at which `point` is seen.
    #[inline(always)]
    pub fn project(self, [x, y, z]: [f32; 3]) -> [f32; 2] {
        [self.fx * x / z + self.cx, self.fy * y / z + self.cy]
    }
}
