//! Seeded random choices that are the same on every target.

use rand_pcg::Pcg32;
use rand_pcg::rand_core::Rng;

/// A PCG32 generator. It is not for secrets.
///
/// ```
/// use graflow_core::random::Random;
///
/// assert_eq!(Random::new(7).below(100), Random::new(7).below(100));
/// ```
#[derive(Clone, Debug)]
pub struct Random(Pcg32);

impl Random {
    /// The generator for `seed`.
    pub fn new(seed: u64) -> Self {
        Self(Pcg32::new(seed, 0))
    }

    /// 32 random bits.
    #[inline]
    pub fn bits(&mut self) -> u32 {
        self.0.next_u32()
    }

    /// A uniform integer below `limit`, or 0 if `limit` is 0.
    #[inline]
    pub fn below(&mut self, limit: u32) -> u32 {
        loop {
            let product = u64::from(self.bits()) * u64::from(limit);
            // The few products that would make some results likelier are drawn again.
            let low = product as u32;
            if low >= limit || low >= limit.wrapping_neg().checked_rem(limit).unwrap_or(0) {
                return (product >> 32) as u32;
            }
        }
    }

    /// A uniform value in `[0, 1)`.
    #[inline]
    pub fn unit(&mut self) -> f32 {
        (self.bits() >> 8) as f32 / (1 << 24) as f32
    }
}
