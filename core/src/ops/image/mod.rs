//! Resampling images and volumes.

mod grid_sample;
mod resize;

pub use grid_sample::GridSample;
pub use resize::Resize;

operators!($ image_operators in image {
    "grid_sample" => GridSample,
    "resize" => Resize,
});

/// How the samples around a position are weighted.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Filter {
    Linear,
    Nearest,
    Cubic,
}

impl Filter {
    const ALL: &[Self] = &[Self::Linear, Self::Nearest, Self::Cubic];
    const NAMES: &[&str] = &["linear", "nearest", "cubic"];
    /// The slope of the cubic at distance 1 that torch and OpenCV use.
    const USUAL_CUBIC: f32 = -0.75;

    /// The weight of a sample at `distance`, where the cubic has the slope `a` at distance 1.
    #[inline(always)]
    fn weight(self, distance: f32, a: f32) -> f32 {
        let d = distance.abs();
        match self {
            Self::Nearest => 1.0,
            Self::Linear if d < 1.0 => 1.0 - d,
            Self::Cubic if d < 1.0 => (d - 1.0) * (((a + 2.0) * d - 1.0) * d - 1.0),
            Self::Cubic if d < 2.0 => a * (d - 1.0) * (d - 2.0) * (d - 2.0),
            _ => 0.0,
        }
    }
}
