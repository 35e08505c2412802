use super::Suite;

#[test]
fn operators() {
    Suite::new("image").finish();
}
