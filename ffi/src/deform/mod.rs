//! Non-rigid tracking. Lengths are in metres, in the camera's frame: x right, y down, z forward.

pub mod graph;
#[cfg(not(target_os = "none"))]
pub mod hosted;
pub mod skin;
pub mod solve;
pub mod track;
