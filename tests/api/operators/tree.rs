use super::Suite;

#[test]
fn operators() {
    Suite::new("tree").finish();
}
