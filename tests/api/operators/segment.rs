use super::Suite;

#[test]
fn operators() {
    Suite::new("segment").finish();
}
