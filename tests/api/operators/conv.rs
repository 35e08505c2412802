use super::{Case, Suite};
use graflow::{Array, Result};
use graflow_core::ops::conv::{Conv, ConvTranspose, Pool};
use graflow_core::ops::dense::{Mul, Relu};
use graflow_core::program::{Attr, Value};
use graflow_tests::{assert_close, floats};

fn ints(items: &[i32]) -> Attr<'_> {
    items.into()
}

fn image(case: &mut Case, channels: usize) -> Result<Value> {
    let (height, width) = (case.dim("height", 7)?, case.dim("width", 11)?);
    case.floats(&[2.into(), height, width, channels.into()])
}

/// A 1-D signal whose one channel is 1, 2, 3, 4, 5.
fn ramp(case: &mut Case) -> Result<Value> {
    let ramp = Array::from_slice(&[1, 5, 1], &[1.0f32, 2.0, 3.0, 4.0, 5.0])?;
    case.input(ramp.dtype(), &[1.into(), 5.into(), 1.into()], move |_| ramp.clone())
}

fn expect_values(case: &mut Case, expected: &'static [f32]) -> Result {
    case.expect(|_, outputs| assert_close(&floats(&outputs[0]), expected, 1e-6));
    Ok(())
}

#[test]
fn operators() {
    let mut suite = Suite::new("conv");
    suite.case("strided and padded", |case| {
        let (x, taps) = (ramp(case)?, Array::from_slice(&[1, 1, 2], &[10.0f32, 1.0])?);
        let weight = case.program.constant(taps.view())?;
        case.add(&Conv, &[x, weight], &[("strides", 2.into()), ("pads", ints(&[1, 0]))])?;
        expect_values(case, &[1.0, 23.0, 45.0])
    });
    suite.case("transposed", |case| {
        let (x, taps) = (ramp(case)?, Array::from_slice(&[1, 1, 2], &[10.0f32, 1.0])?);
        let weight = case.program.constant(taps.view())?;
        let attributes =
            [("strides", 2.into()), ("pads", ints(&[1, 0])), ("output_padding", 1.into())];
        case.add(&ConvTranspose, &[x, weight], &attributes)?;
        expect_values(case, &[1.0, 20.0, 2.0, 30.0, 3.0, 40.0, 4.0, 50.0, 5.0, 0.0])
    });
    suite.case("a last window that is partly outside", |case| {
        let x = ramp(case)?;
        let attributes = [
            ("kernel", 3.into()),
            ("strides", 2.into()),
            ("pads", ints(&[1, 0])),
            ("mode", "average".into()),
            ("ceil_mode", true.into()),
            ("count_include_pad", true.into()),
        ];
        case.add(&Pool, &[x], &attributes)?;
        expect_values(case, &[1.0, 3.0, 4.5])
    });
    suite.case("max pooling", |case| {
        let x = image(case, 9)?;
        case.add(&Pool, &[x], &[("kernel", ints(&[2, 3])), ("strides", 2.into())]).map(drop)
    });

    // With the same weights as a constant and as an input, a scale is folded in or is a step.
    let shapes =
        [("dense", [6, 4, 3, 3], 1), ("grouped", [4, 2, 1, 2], 2), ("depthwise", [4, 1, 3, 3], 4)];
    for ((name, mut shape, groups), transposed) in
        shapes.into_iter().flat_map(|s| [(s, false), (s, true)])
    {
        let channels = shape[0];
        if transposed {
            (shape[0], shape[1]) = (4, channels / groups);
        }
        suite.case(name, |case| {
            let (x, bias, scale) =
                (image(case, 4)?, case.weights(&[channels])?, case.weights(&[1, channels])?);
            let constant = case.weights(&shape)?;
            let weights = Array::from(case.program.constant_tensor(constant).unwrap());
            let input =
                case.input(weights.dtype(), &shape.map(Into::into), move |_| weights.clone())?;
            let attributes = [
                ("groups", (groups as i32).into()),
                ("pads", 1.into()),
                ("dilations", ints(&[1, 2])),
            ];
            for weight in [constant, input] {
                let y = match transposed {
                    true => case.program.emit(&ConvTranspose, &[x, weight, bias], &attributes)?,
                    false => case.program.emit(&Conv, &[x, weight, bias], &attributes)?,
                };
                let y = case.program.emit(&Mul, &[y, scale], &[])?;
                case.add(&Relu, &[y], &[])?;
            }
            case.expect(|_, outputs| {
                assert_close(&floats(&outputs[0]), &floats(&outputs[1]), 1e-5)
            });
            Ok(())
        });
    }
    suite.finish();
}
