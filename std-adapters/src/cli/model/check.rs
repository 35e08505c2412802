//! `graflow check`.

use super::{FileOptions, frame};
use crate::session::{Report, Session};
use graflow::core::memory::DType;
use graflow::core::model::Model;
use graflow::model::{Arrays, Runner, arrange_inputs};
use graflow::{Array, Context, Error, ErrorKind, Result};
use serde_json::json;
use std::path::PathBuf;

/// Ends the name of the output that holds the coordinates of another's rows.
const COORDS: &str = ".coords";

#[derive(clap::Args)]
pub struct Check {
    /// An exported description, or any other model that has an example
    model: PathBuf,
    #[command(flatten)]
    options: FileOptions,
    /// The example's inputs [default: NAME.inputs.npz beside the model]
    #[arg(short, long, value_name = "IN.npz")]
    input: Option<PathBuf>,
    /// The example's outputs [default: NAME.outputs.npz beside the model]
    #[arg(long, value_name = "OUT.npz")]
    expected: Option<PathBuf>,
    /// A float may differ by this times the sum of its magnitude and its output's mean magnitude
    #[arg(long, default_value_t = 2e-4, value_parser = tolerance)]
    tolerance: f64,
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|number| (0.0..f64::INFINITY).contains(number));
    number.ok_or("expected a number that is not negative, such as 1e-3")
}

impl Check {
    pub fn run(self, session: &Session) -> Result<Report> {
        let beside = |part| self.model.with_extension(format!("{part}.npz"));
        let input = self.input.clone().unwrap_or_else(|| beside("inputs"));
        let saved = self.expected.clone().unwrap_or_else(|| beside("outputs"));
        let mut source = self.options.open(&self.model)?;
        let (arrays, expected) = (frame::read_arrays(&input)?, frame::read_arrays(&saved)?);
        source.fit(&arrays).in_file(&input)?;
        let image = source.compile().in_file(&self.model)?;
        let model = Model::new(&image)?;
        let inputs = arrange_inputs(&model, arrays).in_file(&input)?;
        let inputs: Vec<_> = inputs.iter().map(Array::view).collect();
        let mut runner = Runner::new(model, session.cpu().workers()).in_file(&self.model)?;
        let found = session.compute("running", || runner.run(session.cpu(), &inputs));
        let names = model.outputs().map(|port| port.name.to_string());
        let found: Arrays = names.zip(found.in_file(&input)?).collect();

        let (mut outputs, mut failed) = (json!({}), Vec::new());
        for (name, _) in &found {
            let compared = self.compare(name, &found, &expected);
            let (largest, beyond) =
                compared.within(format_args!("output \"{name}\"")).in_file(&saved)?;
            outputs[name] = json!({ "largest_difference": largest });
            if beyond > 0 {
                failed.push(format!(
                    "output \"{name}\" differs by up to {largest:.3e}, \
                     and past the tolerance in {beyond} of its values"
                ));
            }
        }
        if !failed.is_empty() {
            return Err(Error::new(ErrorKind::Mismatch, failed.join("; "))).in_file(&self.model);
        }
        Ok(json!({ "tolerance": self.tolerance, "outputs": outputs }))
    }

    /// The largest difference in one output, and how many values are past the tolerance.
    fn compare(&self, name: &str, found: &Arrays, expected: &Arrays) -> Result<(f64, usize)> {
        let (ours, theirs) = (array(found, name)?, array(expected, name)?);
        if ours.shape() != theirs.shape() {
            let message = format!("expected shape {:?}, found {:?}", theirs.shape(), ours.shape());
            return Err(Error::new(ErrorKind::Mismatch, message));
        }
        let coords = format!("{}{COORDS}", name.strip_suffix(COORDS).unwrap_or(name));
        let sparse = array(found, &coords).is_ok();
        let values = |arrays, values| {
            let values = numbers(values)?;
            if sparse { by_coordinate(&values, array(arrays, &coords)?) } else { Ok(values) }
        };
        let tolerance = if ours.dtype() == DType::F32 { self.tolerance } else { 0.0 };
        Ok(differences(&values(found, ours)?, &values(expected, theirs)?, tolerance))
    }
}

fn array<'a>(arrays: &'a Arrays, name: &str) -> Result<&'a Array> {
    let found = arrays.iter().find(|(key, _)| key == name).map(|(_, array)| array);
    found.ok_or_else(|| Error::new(ErrorKind::NotFound, format_args!("no array \"{name}\"")))
}

fn numbers(array: &Array) -> Result<Vec<f64>> {
    Ok(if array.dtype().is_float() {
        array.clone().convert(DType::F32)?.as_slice::<f32>()?.iter().map(|&v| v.into()).collect()
    } else {
        array.clone().convert(DType::I64)?.as_slice::<i64>()?.iter().map(|&v| v as f64).collect()
    })
}

/// The rows of `values` in the order of their coordinates, since each engine has its own order.
fn by_coordinate(values: &[f64], coords: &Array) -> Result<Vec<f64>> {
    let [rows, width] = coords.shape().fixed("axes of the coordinates")?;
    let columns = values.len().checked_div(rows).unwrap_or(0);
    if rows * columns != values.len() {
        return Err(Error::invalid("its coordinates have another number of rows"));
    }
    let coords = coords.clone().convert(DType::I64)?;
    let (coords, mut order) = (coords.as_slice::<i64>()?, Vec::from_iter(0..rows));
    order.sort_by_key(|row| &coords[row * width..][..width]);
    Ok(order.iter().flat_map(|row| &values[row * columns..][..columns]).copied().collect())
}

fn differences(found: &[f64], expected: &[f64], tolerance: f64) -> (f64, usize) {
    let magnitude = |value: &f64| if value.is_finite() { value.abs() } else { 0.0 };
    let mean = expected.iter().map(magnitude).sum::<f64>() / expected.len() as f64;
    let (mut largest, mut beyond) = (0f64, 0);
    for (ours, theirs) in found.iter().zip(expected) {
        if ours == theirs || (ours.is_nan() && theirs.is_nan()) {
            continue;
        }
        let gap = Some((ours - theirs).abs()).filter(|gap| !gap.is_nan()).unwrap_or(f64::INFINITY);
        largest = largest.max(gap);
        beyond += usize::from(gap > tolerance * (magnitude(theirs) + mean));
    }
    (largest, beyond)
}
