//! Any series of C calls ends in statuses, whatever the counts and codes, and with buffers that are
//! short, null, misaligned or shared between arguments.
#![no_main]

mod caller;
mod calls;
mod custom;
mod held;
mod helpers;
mod hosted;
mod kernels;
mod prelude;
mod table;
mod values;

/// The whole C API in one namespace, as in the header.
mod api {
    pub use graflow_ffi::deform::{graph::*, hosted::*, skin::*, solve::*, track::*};
    pub use graflow_ffi::flow::{
        files::*, frame::*, hosted::*, image::*, operations::*, stream::*,
    };
    pub use graflow_ffi::graph::{compile::*, edges::*, nodes::*, query::*, views::*, *};
    pub use graflow_ffi::hetero::{
        attributes::*, derive::*, dgl::*, hosted::*, index::*, messages::*, query::*, whole::*, *,
    };
    pub use graflow_ffi::kernels::{
        elementwise::*, groups::*, multiply::*, reduce::*, strided::*, window::*,
    };
    pub use graflow_ffi::model::{
        attribute::*, custom::*, hosted::*, image::*, infer::*, kernel::*, session::*, source::*,
        step::*, types::*,
    };
    pub use graflow_ffi::sparse::{
        hosted::*, key::*, layers::*, manager::*, maps::*, spconv::*, voxelize::*,
    };
    pub use graflow_ffi::tree::{hosted::*, make::*, query::*, sample::*, scorer::*, search::*, *};
    pub use graflow_ffi::{arrays::*, cpu::hosted::*, cpu::*, status::*, tensor::*, values::*};
}

/// Lists of calls that build on each other.
fn systems() -> Vec<&'static [table::Call]> {
    [calls::SYSTEMS, kernels::SYSTEMS, hosted::SYSTEMS].concat()
}

/// Makes the calls that `data` chooses. Returns whether the first succeeded, and all that did.
fn run(data: &[u8]) -> (bool, Vec<&'static str>) {
    let (caller, systems, mut first) = (caller::Caller::new(data), systems(), None);
    let system = caller.choices.below(systems.len());
    let calls = [caller.choices.pick(systems[system])].into_iter();
    unsafe { prelude::PRELUDES[system](&caller) };
    for call in calls.chain((1..30).map(|_| caller.choices.pick(systems[system]))) {
        caller.begin();
        first.get_or_insert(call(&caller));
        if caller.choices.rest().is_empty() {
            break;
        }
    }
    (first == Some(true), caller.succeeded.take())
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    run(data);
});

/// A call that only ever fails is hardly fuzzed, so each must succeed on some nearly blank input.
#[test]
fn every_call_of_the_header_can_succeed() {
    let mut random = graflow_core::random::Random::new(1);
    let mut succeeded = std::collections::HashSet::new();
    for (system, calls) in systems().into_iter().enumerate() {
        for call in 0..calls.len() {
            for attempt in 0..5000 {
                let mut data = vec![0; attempt % 60];
                for _ in 0..data.len().min(attempt % 5) {
                    let at = random.below(data.len() as u32) as usize;
                    data[at] = random.below(4) as u8;
                }
                let (done, all) = run(&[&[system as u8, call as u8], &data[..]].concat());
                succeeded.extend(all);
                if done {
                    break;
                }
            }
        }
    }
    let header = include_str!("../../../../ffi/include/graflow.h").lines();
    let calls = header.filter_map(|line| line.strip_prefix("graflow_status ")?.split('(').next());
    let missed: Vec<_> = calls.filter(|call| !succeeded.contains(call)).collect();
    assert!(missed.is_empty(), "these are not listed, or always fail: {missed:#?}");
}
