//! Frames, flow formats, flow operations and tracking, against the original programs' outputs.

mod formats;
mod frames;
mod operations;
mod tracking;

use graflow_tests::Cases;

#[test]
fn flow() {
    let mut cases = Cases::new("flow");
    cases.each("frames", frames::good);
    cases.each("bad", frames::bad);
    cases.each("formats", formats::check);
    cases.each("ops", operations::check);
    tracking::run(&mut cases);
    cases.finish();
}
