//! The loops that the systems and operators share: slices in, slices out.

pub mod elementwise;
pub mod multiply;
pub mod reduce;
pub mod segment;
pub mod strided;
pub mod window;
