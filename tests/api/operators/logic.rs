use super::{Case, Suite};
use graflow::{Array, Result};
use graflow_core::memory::DType;
use graflow_core::model::Axis;
use graflow_core::ops::logic::*;
use graflow_core::program::Value;
use graflow_tests::{assert_close, floats, integers};

/// An i64 input whose values are drawn from `values`.
fn longs(case: &mut Case, axes: &[Axis], values: &'static [i64]) -> Result<Value> {
    let draw = |random: &mut graflow_core::random::Random| {
        values[random.below(values.len() as u32) as usize]
    };
    case.input(DType::I64, axes, move |frame| frame.fill(draw))
}

fn mask(case: &mut Case, axes: &[Axis]) -> Result<Value> {
    case.input(DType::Bool, axes, |frame| {
        frame.fill(|random| random.below(2) as u8).convert(DType::Bool).unwrap()
    })
}

/// `f` of each element of the first input and of the second, which repeats.
fn zipped(inputs: &[Array], f: impl Fn(i64, i64) -> i64) -> Vec<i64> {
    let pairs = integers(&inputs[0]).into_iter().zip(integers(&inputs[1]).into_iter().cycle());
    pairs.map(|(a, b)| f(a, b)).collect()
}

type Rule = fn(i64, i64) -> i64;

fn pairs(suite: &mut Suite) {
    let tests: [(_, Rule); 6] = [
        ("equal", |a, b| (a == b).into()),
        ("not_equal", |a, b| (a != b).into()),
        ("less", |a, b| (a < b).into()),
        ("less_equal", |a, b| (a <= b).into()),
        ("greater", |a, b| (a > b).into()),
        ("greater_equal", |a, b| (a >= b).into()),
    ];
    for (test, rule) in tests {
        suite.case(test, |case| {
            let rows = case.dim("rows", 20)?;
            let (a, b) = (
                longs(case, &[rows, 3.into()], &[-1, 0, 1 << 40])?,
                longs(case, &[3.into()], &[0, 1 << 40])?,
            );
            case.add(&Compare, &[a, b], &[("test", test.into())])?;
            let nan = case.program.scalar(f32::NAN)?;
            let x = case.floats(&[rows])?;
            case.add(&Compare, &[x, nan], &[("test", test.into())])?;
            case.expect(move |inputs, outputs| {
                assert_eq!(integers(&outputs[0]), zipped(inputs, rule));
                assert!(
                    integers(&outputs[1])
                        .iter()
                        .all(|&holds| holds == i64::from(test == "not_equal"))
                );
            });
            Ok(())
        });
    }
    let operations: [(_, Rule); 5] = [
        ("sub", |a, b| a - b),
        ("div", |a, b| a / b),
        ("rem", |a, b| a % b),
        ("mod", |a, b| a - b * (a as f64 / b as f64).floor() as i64),
        ("max", i64::max),
    ];
    for (operation, rule) in operations {
        suite.case(operation, |case| {
            let rows = case.dim("rows", 30)?;
            let (a, b) = (
                longs(case, &[rows], &[-7, -6, 0, 7, 1 << 40])?,
                longs(case, &[rows], &[-3, 2, 3])?,
            );
            case.add(&Integer, &[a, b], &[("operation", operation.into())])?;
            case.expect(move |inputs, outputs| {
                assert_eq!(integers(&outputs[0]), zipped(inputs, rule))
            });
            Ok(())
        });
    }
}

fn indexing(suite: &mut Suite) {
    suite.case("locate along the last axis", |case| {
        let rows = case.dim("rows", 7)?;
        let indices = longs(case, &[rows, 2.into(), 1.into()], &[-5, -1, 0, 4])?;
        case.add(
            &Locate,
            &[indices],
            &[("shape", [rows, 5.into()][..].into()), ("axis", 1.into())],
        )?;
        case.expect(|inputs, outputs| {
            let position = |(at, index): (i64, i64)| at / 2 * 5 + index.rem_euclid(5);
            assert_eq!(
                integers(&outputs[0]),
                Vec::from_iter((0..).zip(integers(&inputs[0])).map(position))
            );
        });
        Ok(())
    });
    type Combine = fn(f32, f32) -> f32;
    let reductions: [(_, Combine, usize); 5] = [
        ("replace", |_, b| b, 3),
        ("add", |a, b| a + b, 1),
        ("mul", |a, b| a * b, 3),
        ("max", f32::max, 2),
        ("min", f32::min, 9),
    ];
    for (reduce, combine, width) in reductions {
        suite.case(reduce, |case| {
            let (rows, updates) = (case.dim("rows", 6)?, case.dim("updates", 20)?);
            let inputs = [
                case.floats(&[rows, width.into()])?,
                case.ids(&[updates], rows)?,
                case.floats(&[updates, width.into()])?,
            ];
            case.add(&Scatter, &inputs, &[("reduce", reduce.into())])?;
            case.expect(move |inputs, outputs| {
                let (mut expected, ids) = (floats(&inputs[0]), integers(&inputs[1]));
                for (at, update) in floats(&inputs[2]).into_iter().enumerate() {
                    let old = &mut expected[ids[at / width] as usize * width + at % width];
                    *old = combine(*old, update);
                }
                assert_eq!(floats(&outputs[0]), expected);
            });
            Ok(())
        });
    }
}

#[test]
fn operators() {
    let mut suite = Suite::new("logic");
    pairs(&mut suite);
    indexing(&mut suite);
    suite.case("select and nonzero", |case| {
        let rows = case.dim("rows", 11)?;
        let inputs =
            [mask(case, &[rows, 1.into()])?, case.floats(&[rows, 2.into()])?, case.floats(&[])?];
        case.add(&Select, &inputs, &[])?;
        case.add(&Nonzero, &inputs[..1], &[])?;
        case.expect(|inputs, outputs| {
            let (holds, other) = (integers(&inputs[0]), floats(&inputs[2])[0]);
            let pick = |(at, own): (usize, f32)| if holds[at / 2] == 1 { own } else { other };
            assert_eq!(
                floats(&outputs[0]),
                Vec::from_iter(floats(&inputs[1]).into_iter().enumerate().map(pick))
            );
            let kept = (0..holds.len() as i64).filter(|&at| holds[at as usize] == 1);
            assert_eq!(integers(&outputs[1]), Vec::from_iter(kept));
        });
        Ok(())
    });
    suite.case("range, lengths and trigonometry", |case| {
        let rows = case.dim("rows", 11)?;
        let x = case.floats(&[rows])?;
        case.add(&Range, &[], &[("length", [rows][..].into())])?;
        case.add(&Lengths, &[], &[("axes", [4.into(), rows][..].into())])?;
        case.add(&Trigonometry, &[x], &[("function", "cos".into())])?;
        case.expect(|inputs, outputs| {
            let x = floats(&inputs[0]);
            assert_eq!(integers(&outputs[0]), Vec::from_iter(0..x.len() as i64));
            assert_eq!(integers(&outputs[1]), [4, x.len() as i64]);
            assert_close(&floats(&outputs[2]), &Vec::from_iter(x.iter().map(|x| x.cos())), 1e-6);
        });
        Ok(())
    });
    suite.finish();
}
