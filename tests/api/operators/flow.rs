use super::Suite;

#[test]
fn operators() {
    Suite::new("flow").finish();
}
