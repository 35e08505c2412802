use super::{Grid, Suite, expect_each, expect_shape};
use graflow_core::memory::DType;
use graflow_core::model::Axis;
use graflow_core::ops::dense::*;
use graflow_core::program::Value;

pub fn cases(suite: &mut Suite) {
    for (layout, activation) in [("out_in", "identity"), ("in_out", "identity"), ("out_in", "tanh")]
    {
        suite.case("linear with weights that are inputs", |case| {
            let (rows, flipped) = (case.dim("rows", 7)?, layout == "out_in");
            let sides = if flipped { [19, 5] } else { [5, 19] }.map(Axis::fixed);
            let x = case.floats(&[rows, 2.into(), 5.into()])?;
            let inputs = [x, case.floats(&sides)?, case.floats(&[19.into()])?];
            case.add(
                &Linear,
                &inputs,
                &[("layout", layout.into()), ("activation", activation.into())],
            )?;
            expect_each(case, move |t, at| {
                let weight = |i| t[1].at(&if flipped { [at[2], i] } else { [i, at[2]] });
                let sum = t[2].at(at)
                    + (0..5).map(|i| t[0].at(&[at[0], at[1], i]) * weight(i)).sum::<f32>();
                if activation == "tanh" { sum.tanh() } else { sum }
            });
            case.differentiable()
        });
    }
    suite.case("linear on chosen rows of bytes, on threads", |case| {
        let (nodes, picks) = (case.dim("nodes", 30)?, case.dim("picks", 300)?);
        let x = case
            .input(DType::I8, &[nodes, 70.into()], |frame| frame.fill(|r| r.below(3) as i8 - 1))?;
        let (rows, weight) = (case.ids(&[picks], nodes)?, case.weights(&[20, 70])?);
        let w = Grid::new(&case.program.constant_tensor(weight).unwrap().into());
        let x = case.program.emit(&Cast, &[x], &[])?;
        case.add(&Linear, &[x, weight, Value::NONE, rows], &[])?;
        expect_each(case, move |t, at| {
            let row = t[1].at(&at[..1]) as usize;
            (0..70).map(|i| t[0].at(&[row, i]) * w.at(&[at[1], i])).sum()
        });
        Ok(())
    });

    for flips in [[false, false], [false, true], [true, false], [true, true]] {
        suite.case("matmul", |case| {
            let (rows, depth) = (case.dim("rows", 26)?, case.dim("depth", 4)?);
            let order = move |port: usize| if flips[port] { [1, 0] } else { [0, 1] };
            let [a, b] = [(0, [rows, depth]), (1, [depth, 3.into()])]
                .map(|(port, axes)| order(port).map(|i| axes[i]));
            let inputs = [
                case.floats(&[2.into(), 1.into(), a[0], a[1]])?,
                case.floats(&[3.into(), b[0], b[1]])?,
            ];
            case.add(
                &Matmul,
                &inputs,
                &[("transpose_a", flips[0].into()), ("transpose_b", flips[1].into())],
            )?;
            expect_shape(case, move |a| vec![2, 3, a[2 + order(0)[0]], 3]);
            expect_each(case, move |t, at| {
                let pick = |port: usize, place: [usize; 2]| {
                    t[port].at(&[at[0], at[1], place[order(port)[0]], place[order(port)[1]]])
                };
                let depth = t[1].shape[1 + order(1)[0]];
                (0..depth).map(|k| pick(0, [at[2], k]) * pick(1, [k, at[3]])).sum()
            });
            case.differentiable()
        });
    }
    for side in [0, 1] {
        suite.case("matmul with a vector", |case| {
            let rows = case.dim("rows", 6)?;
            let mut inputs = [case.floats(&[rows, 4.into(), 4.into()])?, case.floats(&[4.into()])?];
            inputs.rotate_left(side);
            case.add(&Matmul, &inputs, &[])?;
            expect_shape(case, |stack| vec![stack[0], 4]);
            expect_each(case, move |t, at| {
                let entry =
                    |k| t[0].at(&if side == 0 { [at[0], at[1], k] } else { [at[0], k, at[1]] });
                (0..4).map(|k| entry(k) * t[1].at(&[k])).sum()
            });
            case.differentiable()
        });
    }
    suite.case("matmul of two vectors", |case| {
        let len = case.dim("len", 21)?;
        let inputs = [case.floats(&[len])?, case.floats(&[len])?];
        case.add(&Matmul, &inputs, &[])?;
        expect_shape(case, |_| vec![]);
        expect_each(case, |t, _| t[0].values.iter().zip(&t[1].values).map(|(a, b)| a * b).sum());
        case.differentiable()
    });
}
