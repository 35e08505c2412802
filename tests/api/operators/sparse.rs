use super::Suite;

#[test]
fn operators() {
    Suite::new("sparse").finish();
}
