//! Exact values are held against MinkowskiEngine and spconv in the conformance suite. These cases
//! add what that cannot show: the promises, fusing, and the layers that it has no case for.

use super::{Case, Suite};
use graflow::{Array, Result};
use graflow_core::memory::DType;
use graflow_core::ops::dense::{Add, BatchNorm, Exp, Relu};
use graflow_core::ops::sparse::*;
use graflow_core::program::{Attr, Value};
use graflow_tests::{assert_close, floats, integers};
use std::collections::BTreeMap;

const CHANNELS: usize = 3;

/// Two inputs, coordinates in two batches and two axes and their features, as a sparse tensor.
fn tensor(case: &mut Case, name: &str, attributes: &[(&str, Attr<'_>)]) -> Result<Value> {
    let rows = case.dim(name, 30)?;
    let coords = case.input(DType::I32, &[rows, 3.into()], |frame| {
        let mut limits = [2, 6, 6].into_iter().cycle();
        frame.fill(|random| random.below(limits.next().unwrap()) as i32)
    })?;
    let features = case.floats(&[rows, CHANNELS.into()])?;
    Ok(case.program.emit(&SparseTensor, &[features, coords], attributes)?)
}

/// Makes the coordinates and the features of `x` the next two outputs.
fn show(case: &mut Case, x: Value) -> Result {
    case.add(&VoxelCoords, &[x], &[])?;
    case.output(x)
}

/// The first features listed for each voxel.
fn by_voxel(arrays: &[Array]) -> BTreeMap<Vec<i64>, Vec<f32>> {
    let (coords, features) = (integers(&arrays[0]), floats(&arrays[1]));
    let rows = coords.chunks(arrays[0].shape()[1]).zip(features.chunks(arrays[1].shape()[1]));
    rows.rev().map(|(at, row)| (at.to_vec(), row.to_vec())).collect()
}

fn geometry(size: i32, stride: i32) -> [(&'static str, Attr<'static>); 2] {
    [("kernel_size", size.into()), ("stride", stride.into())]
}

fn points_to_points(case: &mut Case) -> Result {
    let count = case.dim("points", 150)?;
    let points = case.floats(&[count, 4.into()])?;
    let settings = [
        ("size", 0.5.into()),
        ("origin", [-1.0, -1.0, -0.5][..].into()),
        ("spatial_shape", [2, 4, 4][..].into()),
        ("reversed", true.into()),
        ("duplicates", "max".into()),
    ];
    let voxels = case.program.emit(&Voxelize, &[points], &settings)?;
    case.add(&Devoxelize, &[voxels], &[])?;
    case.expect(|inputs, outputs| {
        let points = floats(&inputs[0]);
        let cell = |p: &[f32]| [0, 1, 2].map(|axis| (p[axis] * 2.0).floor() as i32);
        let greatest = |point: &[f32], column: usize| {
            let peers = points.chunks(4).filter(|other| cell(other) == cell(point));
            let inside = (-0.5..0.5).contains(&point[2]);
            if inside { peers.map(|other| other[column]).fold(f32::MIN, f32::max) } else { 0.0 }
        };
        let expected = points.chunks(4).flat_map(|point| [0, 1, 2, 3].map(|c| greatest(point, c)));
        assert_eq!(floats(&outputs[0]), expected.collect::<Vec<_>>());
    });
    Ok(())
}

/// Two residual blocks alike, of which only the first can fuse, since the second shows its parts.
fn fusing(case: &mut Case) -> Result {
    let x = tensor(case, "rows", &[])?;
    let (kernel, numbers) = (case.weights(&[9, CHANNELS, CHANNELS])?, case.weights(&[CHANNELS])?);
    let variance = case.program.emit(&Exp, &[numbers], &[])?;
    let twin = case.weights(&[9, CHANNELS, CHANNELS])?;
    let mut parts = vec![];
    for kernel in [kernel, twin] {
        let program = &mut case.program;
        let y = program.emit(&MinkowskiConv, &[x, Value::NONE, kernel], &geometry(3, 1))?;
        let normed = program.emit(&BatchNorm, &[y, numbers, numbers, numbers, variance], &[])?;
        let sum = program.emit(&Add, &[normed, x], &[])?;
        case.add(&Relu, &[sum], &[])?;
        parts = vec![y];
    }
    case.output(parts[0])?;
    case.expect(|_, outputs| assert_close(&floats(&outputs[0]), &floats(&outputs[1]), 1e-5));
    Ok(())
}

fn minkowski(case: &mut Case) -> Result {
    let x = tensor(case, "rows", &[("duplicates", "mean".into())])?;
    let (small, large) =
        (case.weights(&[4, CHANNELS, CHANNELS])?, case.weights(&[9, CHANNELS, CHANNELS])?);
    let (factors, bias) = (case.weights(&[9, CHANNELS])?, case.weights(&[1, CHANNELS])?);
    let none = Value::NONE;
    let down = case.add(&MinkowskiConv, &[x, none, small, bias], &geometry(2, 2))?[0];
    case.add(&MinkowskiConvTranspose, &[down, none, small], &geometry(2, 2))?;
    case.add(&MinkowskiConvTranspose, &[down, none, large], &geometry(3, 2))?;
    let grown =
        case.add(&MinkowskiGenerativeConvTranspose, &[down, none, large], &geometry(3, 2))?[0];
    case.add(&MinkowskiChannelwiseConv, &[grown, x, factors, bias], &geometry(3, 1))?;
    case.add(&MinkowskiPool, &[x], &geometry(3, 2))?;
    case.add(&MinkowskiPoolTranspose, &[down], &geometry(2, 2))?;
    let normed = case.add(&MinkowskiInstanceNorm, &[x, bias, bias], &[])?[0];
    let pooled = case.add(&MinkowskiGlobalPool, &[normed], &[("mode", "avg".into())])?[0];
    case.add(&MinkowskiBroadcast, &[down, pooled], &[("mode", "concat".into())])?;
    let count = case.dim("queries", 7)?;
    let queries = case.input(DType::F32, &[count, 3.into()], |frame| {
        let mut column = (0..3).cycle();
        frame.fill(|random| if column.next() == Some(0) { 1.0 } else { 5.0 * random.unit() })
    })?;
    case.add(&MinkowskiInterpolate, &[down, queries], &[])?;
    // Each batch has mean `bias` after an instance norm.
    case.expect(|_, outputs| {
        let means = floats(&outputs[8]);
        means.chunks(CHANNELS).for_each(|row| assert_close(row, &means[..CHANNELS], 1e-4));
    });
    Ok(())
}

fn pruning_and_arithmetic(case: &mut Case) -> Result {
    let (a, b) = (tensor(case, "a", &[])?, tensor(case, "b", &[])?);
    let kept = case.program.emit(&MinkowskiPrune, &[a], &[("channel", 1.into())])?;
    for mode in ["sub", "mul"] {
        let result = case.program.emit(&MinkowskiUnion, &[kept, b], &[("mode", mode.into())])?;
        show(case, result)?;
    }
    case.expect(|inputs, outputs| {
        let (mut a, b) = (by_voxel(inputs), by_voxel(&inputs[2..]));
        a.retain(|_, row| row[1] > 0.0);
        for (outputs, operation) in outputs.chunks(2).zip([|a, b| a - b, |a: f32, b: f32| a * b]) {
            let mut expected = a.clone();
            for (at, b) in &b {
                let row = expected.entry(at.clone()).or_insert(vec![0.0; CHANNELS]);
                row.iter_mut().zip(b).for_each(|(a, &b)| *a = operation(*a, b));
            }
            assert_eq!(by_voxel(outputs), expected);
        }
    });
    Ok(())
}

fn spconv(case: &mut Case) -> Result {
    let x = tensor(case, "rows", &[("spatial_shape", 6.into())])?;
    let pooled = case.program.emit(&SpconvMaxPool, &[x], &[("kernel_size", 2.into())])?;
    show(case, pooled)?;
    let (weight, bias) = (case.weights(&[CHANNELS, 3, 3, CHANNELS])?, case.weights(&[CHANNELS])?);
    let [size, stride] = geometry(3, 2);
    let strided = [size, stride, ("padding", 1.into())];
    let down = case.add(&SpconvConv, &[x, weight, bias], &strided)?[0];
    let lower = case.add(&SpconvConv, &[down, weight], &strided)?[0];
    case.add(&SpconvConvTranspose, &[lower, weight], &strided)?;
    let same =
        case.add(&SpconvSubmConv, &[down, weight], &[size, ("layout", "spconv1".into())])?[0];
    case.add(&SpconvInverseConv, &[same, weight], &[size])?;
    case.expect(|inputs, outputs| {
        let mut expected = BTreeMap::<_, Vec<f32>>::new();
        for (at, row) in by_voxel(inputs) {
            let most = expected.entry(vec![at[0], at[1] / 2, at[2] / 2]).or_insert(row.clone());
            most.iter_mut().zip(row).for_each(|(most, value)| *most = most.max(value));
        }
        assert_eq!(by_voxel(outputs), expected);
    });
    Ok(())
}

#[test]
fn operators() {
    let mut suite = Suite::new("sparse");
    suite.case("points to points", points_to_points);
    suite.case("fusing", fusing);
    suite.case("minkowski", minkowski);
    suite.case("pruning and arithmetic", pruning_and_arithmetic);
    suite.case("spconv", spconv);
    suite.finish();
}
