use super::{Suite, expect_each, expect_shape};
use graflow_core::memory::DType;
use graflow_core::model::Axis;
use graflow_core::ops::{dense::*, find};
use graflow_core::program::Attr;
use graflow_tests::floats;

/// The positions that Python's `[start:end:step]` takes from `len`.
fn python_slice(len: usize, [start, end, step]: [i32; 3]) -> Vec<usize> {
    let (len, back) = (len as i64, i64::from(step < 0));
    let place = |at: i32| (i64::from(at) + if at < 0 { len } else { 0 }).clamp(-back, len - back);
    let all = std::iter::successors(Some(place(start)), |at| Some(at + i64::from(step)));
    all.take_while(|at| (place(end) - at) * i64::from(step.signum()) > 0)
        .map(|at| at as usize)
        .collect()
}

pub fn cases(suite: &mut Suite) {
    type Reshaping =
        (&'static str, &'static [(&'static str, Attr<'static>)], fn(usize) -> Vec<usize>);
    const RESHAPINGS: [Reshaping; 9] = [
        ("reshape", &[("shape", Attr::Ints(&[0, 2, -1]))], |n| vec![n, 2, 3]),
        ("reshape", &[("shape", Attr::Ints(&[-1, 2]))], |n| vec![n * 3, 2]),
        ("reshape", &[("shape", Attr::Ints(&[-1, 4]))], |n| vec![n * 6 / 4, 4]),
        ("flatten", &[], |n| vec![n, 6]),
        ("flatten", &[("start", Attr::Int(0))], |n| vec![n * 6]),
        ("squeeze", &[], |n| vec![n, 6]),
        ("unsqueeze", &[("axes", Attr::Ints(&[-1, 0]))], |n| vec![1, n, 1, 6, 1]),
        ("transpose", &[("order", Attr::Ints(&[1, 0, 2]))], |n| vec![1, n, 6]),
        ("expand", &[("shape", Attr::Ints(&[1, 1, 1, 6]))], |n| vec![1, n, 1, 6]),
    ];
    for (name, attributes, shape) in RESHAPINGS {
        suite.case(name, |case| {
            let rows = case.dim("rows", 6)?;
            let x = case.floats(&[rows, 1.into(), 6.into()])?;
            case.add(find(name).unwrap(), &[x], attributes)?;
            expect_shape(case, move |x| shape(x[0]));
            case.expect(|inputs, outputs| assert_eq!(floats(&inputs[0]), floats(&outputs[0])));
            case.differentiable()
        });
    }
    suite.case("transpose", |case| {
        let rows = case.dim("rows", 19)?;
        let x = case.floats(&[rows, 2.into(), 3.into()])?;
        case.add(&Transpose, &[x], &[("order", [1, -1, 0][..].into())])?;
        expect_shape(case, |x| vec![2, 3, x[0]]);
        expect_each(case, |t, at| t[0].at(&[at[2], at[0], at[1]]));
        case.differentiable()
    });
    suite.case("transpose of bytes", |case| {
        let rows = case.dim("rows", 19)?;
        let x =
            case.input(DType::U8, &[rows, 3.into()], |frame| frame.fill(|r| r.below(256) as u8))?;
        case.add(&Transpose, &[x], &[])?;
        expect_each(case, |t, at| t[0].at(&[at[1], at[0]]));
        Ok(())
    });
    suite.case("expand", |case| {
        let rows = case.dim("rows", 5)?;
        let x = case.floats(&[rows, 1.into()])?;
        case.add(&Expand, &[x], &[("shape", [rows, 1.into(), 3.into()][..].into())])?;
        expect_shape(case, |x| vec![x[0], x[0], 3]);
        expect_each(case, |t, at| t[0].at(at));
        case.differentiable()
    });
    for axis in [0, 1] {
        suite.case("concat", |case| {
            let (rows, more) = (case.dim("rows", 4)?, case.dim("more", 5)?);
            let mut inputs = Vec::new();
            for len in [rows, 2.into(), more] {
                inputs.push(case.floats(&if axis == 0 { [len, rows] } else { [rows, len] })?);
            }
            case.add(&Concat, &inputs, &[("axis", (axis as i32).into())])?;
            expect_each(case, move |t, at| {
                let (mut at, mut part) = (at.to_vec(), 0);
                while at[axis] >= t[part].shape[axis] {
                    (at[axis], part) = (at[axis] - t[part].shape[axis], part + 1);
                }
                t[part].at(&at)
            });
            case.differentiable()
        });
    }
    slices(suite);
}

fn slices(suite: &mut Suite) {
    const END: i32 = i32::MAX;
    let cuts = [
        [1, 5, 1],
        [2, -1, 2],
        [-4, END, 3],
        [-5, -2, 1],
        [END, i32::MIN, -1],
        [5, 0, -2],
        [-2, 1, -1],
        [0, END, END],
    ];
    for cut in cuts {
        suite.case("slice", |case| {
            let rows = case.dim("rows", 8)?;
            let x = case.floats(&[7.into(), rows])?;
            let [starts, ends, steps] = cut.map(|value| [value; 2]);
            let lists =
                [("starts", &starts), ("ends", &ends), ("steps", &steps), ("axes", &[-1, 0])];
            case.add(&Slice, &[x], &lists.map(|(name, list)| (name, list[..].into())))?;
            expect_shape(case, move |x| {
                x.iter().map(|&len| python_slice(len, cut).len()).collect()
            });
            expect_each(case, move |t, at| {
                t[0].at(&[0, 1].map(|axis| python_slice(t[0].shape[axis], cut)[at[axis]]))
            });
            case.differentiable()
        });
    }
    suite.case("narrow", |case| {
        let (rows, first) = (case.dim("rows", 9)?, case.dim("first", 3)?);
        let x = case.floats(&[rows, 2.into()])?;
        case.ids(&[first], Axis::fixed(1))?;
        case.add(&Narrow, &[x], &[("start", [first][..].into()), ("length", [first][..].into())])?;
        expect_each(case, |t, at| t[0].at(&[at[0] + t[1].shape[0], at[1]]));
        case.differentiable()
    });
}
