use super::Suite;

#[test]
fn operators() {
    Suite::new("deform").finish();
}
