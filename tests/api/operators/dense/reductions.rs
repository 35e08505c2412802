use super::{Grid, Suite, expect_each, expect_shape};
use graflow_core::memory::DType;
use graflow_core::model::Axis;
use graflow_core::ops::{dense::*, find};

/// The values along `axis` through the element `at`.
fn line(x: &Grid, at: &[usize], axis: usize) -> Vec<f32> {
    (0..x.shape[axis]).map(|i| x.at(&[&at[..axis], &[i], &at[axis + 1..]].concat())).collect()
}

fn mean(values: impl ExactSizeIterator<Item = f32>) -> f32 {
    let count = values.len() as f32;
    values.sum::<f32>() / count
}

pub fn cases(suite: &mut Suite) {
    type Fold = (&'static str, fn(Vec<f32>) -> f32);
    const FOLDS: [Fold; 5] = [
        ("reduce_sum", |values| values.iter().sum()),
        ("reduce_mean", |values| mean(values.into_iter())),
        ("reduce_max", |values| values.into_iter().fold(f32::NEG_INFINITY, f32::max)),
        ("reduce_min", |values| values.into_iter().fold(f32::INFINITY, f32::min)),
        ("reduce_prod", |values| values.iter().product()),
    ];
    for ((name, exact), keep) in FOLDS.into_iter().flat_map(|fold| [(fold, false), (fold, true)]) {
        suite.case(name, |case| {
            let rows = case.dim("rows", 4)?;
            let x = case.floats_in(&[rows, 3.into(), 2.into()], -1.5..1.5)?;
            let attributes = [("axes", [-1, 0][..].into()), ("keepdims", keep.into())];
            case.add(find(name).unwrap(), &[x], &attributes)?;
            expect_shape(case, move |_| if keep { vec![1, 3, 1] } else { vec![3] });
            expect_each(case, move |t, at| {
                exact([0, 1].map(|last| line(&t[0], &[0, at[usize::from(keep)], last], 0)).concat())
            });
            case.differentiable()
        });
    }
    suite.case("a product with zeros", |case| {
        let rows = case.dim("rows", 12)?;
        let x = case.floats_in(&[rows, 2.into()], 0.5..1.0)?;
        let shift = case.floats_in(&[rows, 2.into()], 0.0..0.0)?;
        let mask = case.ids(&[rows, 2.into()], 2.into())?;
        let mask = case.program.emit(&Cast, &[mask], &[])?;
        let x = case.program.emit(&Mul, &[x, mask], &[])?;
        let x = case.program.emit(&Add, &[x, shift], &[])?;
        case.add(&ReduceProd, &[x], &[("axes", 1.into())])?;
        case.differentiable()
    });
    suite.case("sum_to", |case| {
        let rows = case.dim("rows", 4)?;
        let x = case.floats(&[rows, 3.into()])?;
        case.add(&SumTo, &[x], &[("shape", 3.into())])?;
        expect_each(case, |t, at| line(&t[0], &[0, at[0]], 0).iter().sum());
        case.differentiable()
    });
    ranks(suite);
    norms(suite);
    losses(suite);
}

fn ranks(suite: &mut Suite) {
    for (name, sign) in [("argmax", -1.0f32), ("argmin", 1.0)] {
        let sorted = move |mut line: Vec<f32>| {
            line.sort_by(|a, b| (sign * a).total_cmp(&(sign * b)));
            line
        };
        suite.case(name, |case| {
            let rows = case.dim("rows", 6)?;
            let x = case.floats(&[rows, 5.into()])?;
            case.add(find(name).unwrap(), &[x], &[])?;
            expect_each(case, move |t, at| {
                let line = line(&t[0], &[at[0], 0], 1);
                line.iter().position(|&x| x == sorted(line.clone())[0]).unwrap() as f32
            });
            Ok(())
        });
        suite.case("top_k along a dim", |case| {
            let rows = case.dim("rows", 6)?;
            let x = case.floats_in(&[rows, 2.into()], -4.0..4.0)?;
            case.add(
                &TopK,
                &[x],
                &[("axis", 0.into()), ("k", 3.into()), ("largest", (sign < 0.0).into())],
            )?;
            expect_shape(case, |x| vec![x[0].min(3), 2]);
            expect_each(case, move |t, at| sorted(line(&t[0], at, 0))[at[0]]);
            case.differentiable()
        });
    }
}

fn norms(suite: &mut Suite) {
    for (name, axis) in [("softmax", 0), ("softmax", 1), ("log_softmax", 0), ("log_softmax", 1)] {
        suite.case(name, |case| {
            let rows = case.dim("rows", 6)?;
            let x = case.floats(&[rows, 5.into()])?;
            case.add(find(name).unwrap(), &[x], &[("axis", (axis as i32).into())])?;
            expect_each(case, move |t, at| {
                let share =
                    t[0].at(at).exp() / line(&t[0], at, axis).iter().map(|x| x.exp()).sum::<f32>();
                if name == "softmax" { share } else { share.ln() }
            });
            case.differentiable()
        });
    }
    suite.case("batch_norm", |case| {
        let (rows, channels) = (case.dim("rows", 4)?, [Axis::fixed(3)]);
        let mut inputs = vec![case.floats(&[rows, 3.into(), 2.into()])?];
        for low in [-1.0, -1.0, -1.0, 0.5] {
            inputs.push(case.floats_in(&channels, low..1.0)?);
        }
        case.add(&BatchNorm, &inputs, &[("eps", 0.1.into())])?;
        expect_each(case, |t, at| {
            let [weight, bias, mean, variance] = [1, 2, 3, 4].map(|port| t[port].at(&at[..2]));
            (t[0].at(at) - mean) / (variance + 0.1).sqrt() * weight + bias
        });
        case.differentiable()
    });
    suite.case("layer_norm", |case| {
        let (rows, axes) = (case.dim("rows", 4)?, [2, 5].map(Axis::fixed));
        let inputs =
            [case.floats(&[rows, axes[0], axes[1]])?, case.floats(&axes)?, case.floats(&axes)?];
        case.add(&LayerNorm, &inputs, &[("axis", 1.into())])?;
        expect_each(case, |t, at| {
            let row = &t[0].values[at[0] * 10..][..10];
            let centre = mean(row.iter().copied());
            let variance = mean(row.iter().map(|x| (x - centre).powi(2)));
            (t[0].at(at) - centre) / (variance + 1e-5).sqrt() * t[1].at(at) + t[2].at(at)
        });
        case.differentiable()
    });
}

fn losses(suite: &mut Suite) {
    suite.case("mse", |case| {
        let axes = [case.dim("rows", 4)?, 2.into()];
        let inputs = [case.floats(&axes)?, case.floats(&axes)?];
        case.add(&Mse, &inputs, &[])?;
        expect_each(case, |t, _| {
            mean(t[0].values.iter().zip(&t[1].values).map(|(a, b)| (a - b).powi(2)))
        });
        case.differentiable()
    });
    suite.case("cross_entropy", |case| {
        let rows = case.dim("rows", 4)?;
        let logits = case.floats(&[rows, 3.into()])?;
        let labels =
            case.input(DType::I64, &[rows], |frame| frame.fill(|r| i64::from(r.below(3))))?;
        case.add(&CrossEntropy, &[logits, labels], &[])?;
        expect_each(case, |t, _| {
            let rows = t[0].values.chunks(3).zip(&t[1].values);
            mean(rows.map(|(row, &label)| {
                row.iter().map(|x| x.exp()).sum::<f32>().ln() - row[label as usize]
            }))
        });
        case.differentiable()
    });
}
