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

use crate::args::Args;
use frame::graflow_frame_options;

impl Args {
    unsafe fn frame_options<'a>(
        &mut self,
        at: *const graflow_frame_options,
    ) -> graflow_core::Result<&'a graflow_frame_options> {
        let options = unsafe { self.get("options", at) }?;
        crate::values::flags::<3>("flags", options.flags).map(|_| options)
    }
}
