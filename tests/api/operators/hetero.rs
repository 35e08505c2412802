use super::Suite;

#[test]
fn operators() {
    Suite::new("hetero").finish();
}
