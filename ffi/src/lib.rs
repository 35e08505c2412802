//! The C ABI of graflow. `include/graflow.h` is generated from this crate.
//!
//! This is the only crate with unsafe code. Every pointer from C is checked through [`args`].
//!
//! # Safety
//!
//! Every function has the same contract: a non-null pointer is valid for the length given with
//! it, a handle came from graflow and what it borrows is still alive, and nothing that a call
//! writes is used by another thread meanwhile.
#![cfg_attr(target_os = "none", no_std)]
#![allow(non_camel_case_types, clippy::missing_safety_doc, clippy::too_many_arguments)]

pub mod args;
#[cfg(not(target_os = "none"))]
pub mod arrays;
pub mod cpu;
pub mod deform;
pub mod flow;
pub mod graph;
mod handle;
pub mod hetero;
pub mod kernels;
pub mod model;
pub mod sparse;
pub mod status;
pub mod tensor;
pub mod tree;
pub mod values;
pub mod version;

/// cbindgen:ignore
#[cfg(target_os = "none")]
mod panic {
    // Never defined: a link that succeeds proves that no export can panic.
    unsafe extern "C" {
        safe fn graflow_on_panic() -> !;
    }

    #[panic_handler]
    fn panic(_: &core::panic::PanicInfo) -> ! {
        graflow_on_panic()
    }

    #[cfg(feature = "planted-panic")]
    #[unsafe(no_mangle)]
    extern "C" fn graflow_planted_panic(index: usize) -> u8 {
        [1, 2, 3][index]
    }
}
