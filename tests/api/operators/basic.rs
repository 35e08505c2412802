use super::{Case, Suite};
use graflow_core::ops::basic::{Identity, SubtractScaled};
use graflow_tests::{assert_close, floats};

#[test]
fn operators() {
    let mut suite = Suite::new("basic");
    suite.case("identity", |case: &mut Case| {
        let rows = case.dim("rows", 9)?;
        let x = case.floats(&[rows, 3.into()])?;
        case.add(&Identity, &[x], &[])?;
        case.expect(|inputs, outputs| assert_eq!(inputs, outputs));
        case.differentiable()
    });
    suite.case("subtract_scaled", |case| {
        let rows = case.dim("rows", 9)?;
        let (a, b) = (case.floats(&[rows])?, case.floats(&[rows])?);
        let two = case.program.scalar(2.0f32)?;
        case.add(&SubtractScaled, &[a, b, two], &[])?;
        case.expect(|inputs, outputs| {
            let (a, b) = (floats(&inputs[0]), floats(&inputs[1]));
            let expected: Vec<_> = a.iter().zip(b).map(|(a, b)| a - 2.0 * b).collect();
            assert_close(&floats(&outputs[0]), &expected, 0.0);
        });
        Ok(())
    });
    suite.finish();
}
