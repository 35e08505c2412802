use super::{Case, Suite};
use graflow::Array;
use graflow_core::memory::DType;
use graflow_core::ops::segment::*;
use graflow_core::program::Value;
use graflow_tests::{assert_close, floats, integers};

const REDUCTIONS: [&str; 4] = ["sum", "mean", "max", "min"];

/// For each of `rows` rows and `width` columns, reduces `value(item, column)` over its items.
pub fn reduced(
    how: &str,
    owners: &[i64],
    [rows, width]: [usize; 2],
    value: impl Fn(usize, usize) -> f32,
) -> Vec<f32> {
    let cell = |at: usize| {
        let items = (0..owners.len()).filter(|&item| owners[item] as usize == at / width);
        let values: Vec<f32> = items.map(|item| value(item, at % width)).collect();
        match how {
            "sum" => values.iter().sum(),
            "mean" => values.iter().sum::<f32>() / values.len().max(1) as f32,
            "max" => values.into_iter().reduce(f32::max).unwrap_or(0.0),
            _ => values.into_iter().reduce(f32::min).unwrap_or(0.0),
        }
    };
    (0..rows * width).map(cell).collect()
}

#[test]
fn operators() {
    let mut suite = Suite::new("segment");
    suite.case("gather along an inner axis, from the end", |case: &mut Case| {
        let (rows, picks) = (case.dim("rows", 4)?, case.dim("picks", 7)?);
        let x = case.floats(&[rows, 5.into(), 2.into()])?;
        let ids = case.input(DType::I64, &[picks], |f| f.fill(|r| i64::from(r.below(10)) - 5))?;
        case.add(&Gather, &[x, ids], &[("axis", (-2).into()), ("wrap", true.into())])?;
        case.expect(|inputs, outputs| {
            let (x, ids) = (floats(&inputs[0]), integers(&inputs[1]));
            let pick = |row: &[f32], id: i64| row[id.rem_euclid(5) as usize * 2..][..2].to_vec();
            let rows = x.chunks(10).flat_map(|row| ids.iter().flat_map(move |&id| pick(row, id)));
            assert_eq!(floats(&outputs[0]), rows.collect::<Vec<_>>());
        });
        case.differentiable()
    });
    suite.case("scatter_add and count", |case| {
        let (rows, picks) = (case.dim("rows", 4)?, case.dim("picks", 9)?);
        let (x, ids) = (case.floats(&[picks, 3.into()])?, case.ids(&[picks], rows)?);
        case.ids(&[rows], 1.into())?;
        case.add(&ScatterAdd, &[x, ids], &[("shape", [rows, 3.into()][..].into())])?;
        case.add(&Count, &[ids], &[("segments", [rows][..].into())])?;
        case.expect(|inputs, outputs| {
            let (x, ids, rows) = (floats(&inputs[0]), integers(&inputs[1]), outputs[0].shape()[0]);
            assert_eq!(floats(&outputs[0]), reduced("sum", &ids, [rows, 3], |i, c| x[i * 3 + c]));
            assert_eq!(floats(&outputs[1]), reduced("sum", &ids, [rows, 1], |_, _| 1.0));
        });
        case.differentiable()
    });
    for how in REDUCTIONS {
        suite.case(how, |case| {
            let (nodes, edges) = (case.dim("nodes", 5)?, case.dim("edges", 9)?);
            let (x, w) = (case.floats(&[nodes, 6.into()])?, case.floats(&[edges, 2.into()])?);
            let ends = case.ids(&[2.into(), edges], nodes)?;
            let [starts, neighbours, ids] =
                Relation::emit(case.program, [ends, Value::NONE], [nodes; 2])?;
            let reduce = ("reduce", how.into());
            case.add(&Aggregate, &[x, starts, neighbours, ids, w], &[reduce])?;
            let owners = case.ids(&[nodes], 3.into())?;
            case.add(&SegmentReduce, &[x, owners], &[reduce, ("segments", 3.into())])?;
            case.expect(move |inputs, outputs| {
                let (x, w, ends) = (floats(&inputs[0]), floats(&inputs[1]), integers(&inputs[2]));
                let (src, dst) = ends.split_at(ends.len() / 2);
                let message = |e: usize, c: usize| x[src[e] as usize * 6 + c] * w[e * 2 + c / 3];
                assert_eq!(floats(&outputs[0]), reduced(how, dst, [x.len() / 6, 6], message));
                let expected = reduced(how, &integers(&inputs[3]), [3, 6], |i, c| x[i * 6 + c]);
                assert_eq!(floats(&outputs[1]), expected);
            });
            case.differentiable()
        });
    }
    suite.case("read_out", |case| {
        let nodes = case.dim("nodes", 8)?;
        let x = case.floats(&[nodes, 2.into()])?;
        let sizes = case.input(DType::I64, &[2.into()], move |frame| {
            let nodes = frame.length(nodes) as i64;
            Array::from_slice(&[2], &[nodes / 3, nodes - nodes / 3]).unwrap()
        })?;
        case.add(&ReadOut, &[x, sizes], &[("reduce", "mean".into())])?;
        case.add(&ReadOut, &[x], &[])?;
        case.expect(|inputs, outputs| {
            let (x, nodes) = (floats(&inputs[0]), inputs[0].shape()[0]);
            let owners: Vec<i64> = (0..nodes).map(|node| (node >= nodes / 3).into()).collect();
            assert_eq!(floats(&outputs[0]), reduced("mean", &owners, [2, 2], |i, c| x[i * 2 + c]));
            assert_eq!(
                floats(&outputs[1]),
                reduced("sum", &vec![0; nodes], [1, 2], |i, c| x[i * 2 + c])
            );
        });
        case.differentiable()
    });
    suite.case("edge_softmax", |case| {
        let (nodes, edges) = (case.dim("nodes", 3)?, case.dim("edges", 7)?);
        let (x, dst) = (case.floats(&[edges, 9.into()])?, case.ids(&[edges], nodes)?);
        case.ids(&[nodes], 1.into())?;
        let [starts, _, ids] = Relation::emit(case.program, [dst, dst], [nodes; 2])?;
        case.add(&EdgeSoftmax, &[x, starts, ids], &[])?;
        case.expect(|inputs, outputs| {
            let (x, dst) = (floats(&inputs[0]), integers(&inputs[1]));
            let totals = reduced("sum", &dst, [3, 9], |e, c| x[e * 9 + c].exp());
            let share = |at: usize| x[at].exp() / totals[dst[at / 9] as usize * 9 + at % 9];
            assert_close(&floats(&outputs[0]), &(0..x.len()).map(share).collect::<Vec<_>>(), 1e-6);
        });
        case.differentiable()
    });
    suite.finish();
}
