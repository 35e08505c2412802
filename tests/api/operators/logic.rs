use super::Suite;

#[test]
fn operators() {
    Suite::new("logic").finish();
}
