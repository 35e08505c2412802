use super::Suite;

#[test]
fn operators() {
    Suite::new("conv").finish();
}
