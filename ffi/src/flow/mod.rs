//! Flow, images and frames.

pub mod files;
pub mod frame;
#[cfg(not(target_os = "none"))]
pub mod hosted;
pub mod image;
pub mod operations;
pub mod stream;

pub use frame::graflow_intrinsics;
pub use image::graflow_image;
