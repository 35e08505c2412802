//! Any series of C calls ends in statuses, whatever the counts and codes, and with buffers that are
//! short, null, misaligned or shared between arguments.
//!
//! The calls that take a path only wrap readers that have targets of their own.
#![no_main]

mod caller;
mod calls;
mod held;
mod prelude;
mod values;

/// The whole C API in one namespace, as in the header.
mod api {
    pub use graflow_ffi::deform::{graph::*, skin::*, solve::*, track::*};
    pub use graflow_ffi::flow::{files::*, frame::*, image::*, operations::*, stream::*};
    pub use graflow_ffi::graph::{compile::*, edges::*, nodes::*, query::*, views::*, *};
    pub use graflow_ffi::hetero::{
        attributes::*, derive::*, dgl::*, index::*, messages::*, query::*, whole::*, *,
    };
    pub use graflow_ffi::model::{attribute::*, image::*, kernel::*, session::*, types::*};
    pub use graflow_ffi::sparse::{key::*, layers::*, manager::*, maps::*, spconv::*, voxelize::*};
    pub use graflow_ffi::tree::{make::*, query::*, sample::*, scorer::*, search::*, *};
    pub use graflow_ffi::{cpu::*, status::*, tensor::*, values::*};
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let caller = caller::Caller::new(data);
    // Calls of one system build on each other.
    let system = caller.choices.below(calls::SYSTEMS.len());
    unsafe { prelude::PRELUDES[system](&caller) };
    for _ in 0..30 {
        let call = caller.choices.pick(calls::SYSTEMS[system]);
        caller.begin();
        call(&caller);
        if caller.choices.rest().is_empty() {
            break;
        }
    }
});
