//! The loops that the systems and operators share, on the caller's own arrays.

pub mod elementwise;
pub mod groups;
pub mod multiply;
pub mod reduce;
pub mod strided;
pub mod window;
