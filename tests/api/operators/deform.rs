use super::{Case, Suite};
use graflow::{Array, Result};
use graflow_core::memory::{DType, Shape, Tensor};
use graflow_core::model::Axis;
use graflow_core::ops::deform::{DeformGraph, DeformSolve, DeformWarp, FlowMatches, SkinWeights};
use graflow_core::program::Value;
use graflow_tests::{assert_close, floats, integers};

/// A wall one metre away, with pixels 2 cm apart.
fn wall(case: &mut Case<'_, '_>, axes: &[Axis]) -> Result<Value> {
    case.input(DType::U16, axes, |frame| frame.fill(|_| 1000u16))
}

#[test]
fn operators() {
    let mut suite = Suite::new("deform");
    suite.case("a wall slides by a pixel", |case| {
        let (height, width) = (case.dim("height", 18)?, 10.into());
        let (depth, target) = (wall(case, &[height, width])?, wall(case, &[height, width])?);
        let flow =
            case.input(DType::F32, &[2.into(), height, width], |frame| frame.fill(|_| 1f32))?;
        let mask = case.input(DType::Bool, &[height, width], |frame| {
            let mask: Vec<u8> = (0..frame.shape[0] * 10).map(|pixel| u8::from(pixel > 0)).collect();
            Tensor::new(DType::Bool, Shape::new(&frame.shape).unwrap(), &mask).unwrap().into()
        })?;
        let camera = case.program.constant(Tensor::from_slice(&[4], &[50f32, 50.0, 5.0, 9.0])?)?;
        let graph = case.add(&DeformGraph, &[depth, camera, mask], &[("erosion", 0.into())])?;
        let (nodes, skin) = (graph[0], [graph[3], graph[4], graph[5], graph[0]]);
        let matches = case.add(&FlowMatches, &[depth, target, flow, nodes, graph[4]], &[])?;
        let inputs = [&skin[..], &[graph[1], matches[0], matches[1], camera]].concat();
        let motions = case.add(&DeformSolve, &inputs, &[])?[0];
        case.add(&DeformWarp, &[&skin[..], &[motions]].concat(), &[])?;
        case.expect(|_, outputs| {
            let (points, moved) = (floats(&outputs[3]), floats(&outputs[10]));
            let mut expected: Vec<_> =
                points.chunks(3).flat_map(|p| [p[0] + 0.02, p[1] + 0.02, 1.0]).collect();
            expected.iter_mut().take(3).for_each(|masked| *masked = f32::NEG_INFINITY);
            assert_close(&moved, &expected, 1e-5);
            assert!(integers(&outputs[9]).iter().all(|&matched| matched == 1));
        });
        Ok(())
    });
    suite.case("skin_weights", |case| {
        let (count, known) = (case.dim("points", 30)?, case.dim("nodes", 7)?);
        let points = case.floats(&[count, 3.into()])?;
        let (anchors, nodes) =
            (case.ids(&[count, 3.into()], known)?, case.floats(&[known, 3.into()])?);
        case.add(&SkinWeights, &[points, anchors, nodes], &[("sigma", 0.5.into())])?;
        case.expect(|inputs: &[Array], outputs| {
            let (points, anchors, nodes) =
                (floats(&inputs[0]), integers(&inputs[1]), floats(&inputs[2]));
            let weights = points.chunks(3).zip(anchors.chunks(3)).flat_map(|(point, list)| {
                let square =
                    |node: i64, i: usize| (point[i] - nodes[3 * node as usize + i]).powi(2);
                let raw = [0, 1, 2]
                    .map(|k| (-2.0 * (0..3).map(|i| square(list[k], i)).sum::<f32>()).exp());
                raw.map(|weight| weight / raw.iter().sum::<f32>())
            });
            assert_close(&floats(&outputs[0]), &weights.collect::<Vec<_>>(), 1e-5);
        });
        Ok(())
    });
    suite.finish();
}
