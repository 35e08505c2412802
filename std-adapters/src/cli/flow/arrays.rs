//! `inspect`, `convert` and `draw` for files that may hold anything: pictures, arrays and pickles.

use super::{FLOW_ONLY, expect_extension, field, graph, number};
use crate::files::{Action, Request};
use crate::session::Report;
use graflow::core::flow::Adjacency;
use graflow::core::memory::{DType, Tensor};
use graflow::flow::{self, AdjacencyFile, FlowField};
use graflow::{Array, Context, Error, Result, file, numpy};
use serde_json::json;
use std::path::Path;

type Arrays = Vec<(String, Array)>;

pub fn handle(request: &Request<'_>) -> Result<Report> {
    let (input, options) = (request.input, &request.options.flow);
    let arrays = read(request)?;
    let as_flow = |arrays| {
        let array = choose(arrays, "flow");
        array.and_then(FlowField::from_array).in_file(input)
    };
    let to_flow = matches!(request.action, Action::Convert(output) if FLOW_ONLY.contains(&&*file::extension(output)));
    if request.extension == "png" && !options.as_mask && (to_flow || flow::is_kitti(&arrays[0].1)) {
        return field::handle(request, &flow::decode_kitti(&arrays[0].1).in_file(input)?);
    }
    let is_flow = arrays.iter().any(|(name, array)| {
        (name == "flow" || arrays.len() == 1) && array.dtype().is_float() && array.shape().len() > 2
    });
    let report =
        json!({"kind": "arrays", "arrays": arrays.iter().map(heading).collect::<Report>()});
    match request.action {
        Action::Inspect => return inspect(arrays, is_flow),
        Action::Draw(_) if is_flow => return field::handle(request, &as_flow(arrays)?),
        Action::Draw(output) => {
            expect_extension(output, &["png"])?;
            let picture = choose(arrays, "depth").and_then(|array| shade(&array)).in_file(input)?;
            flow::write_png(output, picture.view())?;
        }
        Action::Convert(output) if options.as_mask => {
            let mask = match request.extension.as_str() {
                "png" => flow::read_mask(input)?,
                _ => choose(arrays, "mask").in_file(input)?,
            };
            flow::write_mask(output, mask.view())?;
        }
        Action::Convert(output) => match file::extension(output).as_str() {
            format if to_flow || (format == "png" && is_flow) => {
                return field::handle(request, &as_flow(arrays)?);
            }
            "png" => write_picture(output, choose(arrays, "depth").in_file(input)?)?,
            "npy" => numpy::write_npy(output, single(arrays).in_file(input)?.view())?,
            "npz" => numpy::write_npz(output, arrays.iter().map(|(name, a)| (&**name, a.view())))?,
            "bin" => graph::write(input, &arrays, output)?,
            _ => Err(Error::unsupported("output format for arrays")).in_file(output)?,
        },
    }
    Ok(report)
}

fn read(request: &Request<'_>) -> Result<Arrays> {
    let input = request.input;
    let mut arrays = flow::read_arrays(input)?;
    if let [(first, a), (second, b)] = &mut *arrays
        && (&**first, &**second) == ("0", "1")
        && Adjacency::new(a.view(), b.view()).is_ok()
    {
        [*first, *second] = AdjacencyFile::NAMES.map(String::from);
    }
    if let Some(wanted) = &request.options.flow.array {
        arrays.retain(|entry| entry.0 == *wanted);
        if arrays.is_empty() {
            return Err(Error::invalid(format_args!("no array {wanted:?}"))).in_file(input);
        }
    }
    if arrays.is_empty() && request.extension != "npz" {
        return Err(Error::invalid("the file's items are not arrays")).in_file(input);
    }
    Ok(arrays)
}

fn choose(arrays: Arrays, name: &str) -> Result<Array> {
    numpy::choose(arrays, name).within("pick an array with --array")
}

/// What goes into a `.npy`: the only array, or a frame's two tables stacked.
fn single(arrays: Arrays) -> Result<Array> {
    let table = |name| arrays.iter().find(|entry| entry.0 == name).map(|entry| entry.1.view());
    match AdjacencyFile::NAMES.map(table) {
        [Some(first), Some(second)] if arrays.len() == 2 => {
            flow::stack_adjacency(Adjacency::new(first, second)?)
        }
        _ => choose(arrays, "arr_0"),
    }
}

fn write_picture(output: &Path, array: Array) -> Result {
    match array.dtype() {
        DType::Bool => flow::write_mask(output, array.view()),
        DType::U8 | DType::U16 => flow::write_png(output, array.view()),
        _ => flow::write_depth(output, array.view()),
    }
}

fn heading((name, array): &(String, Array)) -> Report {
    json!({"name": name, "dtype": array.dtype().name(), "shape": **array.shape()})
}

fn inspect(mut arrays: Arrays, is_flow: bool) -> Result<Report> {
    let describe = |entry: &(String, Array)| {
        let (mut report, tensor) = (heading(entry), entry.1.view());
        let mut integers = vec![0i64; if tensor.dtype().is_float() { 0 } else { tensor.len() }];
        if tensor.read_integers("value", &mut integers).is_ok() {
            report["min"] = integers.iter().min().copied().into();
            report["max"] = integers.iter().max().copied().into();
            report["non_zero"] = integers.iter().filter(|&&value| value != 0).count().into();
        } else if let Ok(values) = floats(tensor) {
            [report["min"], report["max"]] = range(values.iter()).map(number);
            report["not_finite"] = values.iter().filter(|value| !value.is_finite()).count().into();
        }
        report
    };
    let listed: Report = arrays.iter().map(describe).collect();
    let only = arrays.pop().filter(|_| is_flow && arrays.is_empty());
    let mut report = match only.map(|entry| FlowField::from_array(entry.1)) {
        Some(Ok(flow)) => field::describe(&flow)?,
        _ => json!({"kind": "arrays"}),
    };
    report["arrays"] = listed;
    Ok(report)
}

fn floats(tensor: Tensor<'_>) -> Result<Vec<f32>> {
    let mut values = vec![0.0; tensor.len()];
    tensor.read_floats(&mut values)?;
    Ok(values)
}

/// The least and the greatest finite value, or NaN.
fn range<'a>(values: impl Iterator<Item = &'a f32>) -> [f32; 2] {
    let finite = values.filter(|value| value.is_finite());
    finite.fold([f32::NAN; 2], |[low, high], &value| [low.min(value), high.max(value)])
}

/// Depth or a mask in grey: black where there is none, and brighter where it is nearer.
fn shade(array: &Array) -> Result<Array> {
    if array.shape().len() != 2 {
        let message = format_args!("shape {:?} is not flow, depth or a mask", array.shape());
        return Err(Error::invalid(message));
    }
    let values = floats(array.view())?;
    let [near, far] = range(values.iter().filter(|&&value| value != 0.0));
    let level = |&value: &f32| match value != 0.0 && value.is_finite() {
        true => 255 - (200.0 * (value - near) / (far - near)) as u8,
        false => 0,
    };
    Array::from_slice(array.shape(), &values.iter().map(level).collect::<Vec<u8>>())
}
