use super::Suite;

#[test]
fn operators() {
    Suite::new("dense").finish();
}
