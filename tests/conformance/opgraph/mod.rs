//! Operator graphs and models.

mod edits;

use graflow_tests::Cases;

#[test]
fn opgraph() {
    let mut cases = Cases::new("opgraph");
    cases.each("", |path| if path.ends_with("edits.json") { edits::run(path) } else { 0 });
    cases.finish();
}
