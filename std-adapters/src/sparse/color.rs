//! Clouds and per-point results, in colour.

use super::Cloud;
use super::ply::{self, Column};
use crate::{Array, Context, Error, Result, file, flow};
use graflow_core::memory::{DType, Tensor};
use std::path::Path;

/// The longer side of a picture, in pixels.
const SIDE: usize = 1024;

/// A bright colour, from red at 0 through green and blue back to red at 1.
fn hue(turn: f64) -> [u8; 3] {
    [0.0, 2.0, 1.0].map(|third: f64| {
        let away = ((turn + third / 3.0).rem_euclid(1.0) * 6.0 - 3.0).abs();
        (40.0 + 215.0 * (away - 1.0).clamp(0.0, 1.0)) as u8
    })
}

/// The finite values that a `share` of the others lie below, and above.
fn range(values: &[f64], share: f64) -> (f64, f64) {
    let mut finite: Vec<_> = values.iter().copied().filter(|value| value.is_finite()).collect();
    let Some(last) = finite.len().checked_sub(1) else { return (0.0, 0.0) };
    let skip = (last as f64 * share) as usize;
    let mut nth = |rank| *finite.select_nth_unstable_by(rank, f64::total_cmp).1;
    (nth(skip), nth(last - skip))
}

/// Blue for low values and red for high ones, where a few outliers do not set the scale.
fn ramp(values: &[f64]) -> Vec<[u8; 3]> {
    let (low, high) = range(values, 0.01);
    let share = |value: f64| ((value - low) / (high - low).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
    values.iter().map(|&value| hue((1.0 - share(value)) * 2.0 / 3.0)).collect()
}

/// Writes the positions of `cloud`, coloured by one row of `results` for each point.
///
/// Rows of several scores give a `label`, the position of the greatest, and integers are labels
/// already. Each label has a colour of its own. A single float is a `value` on a scale from blue
/// to red.
pub fn write_colored_ply(path: impl AsRef<Path>, cloud: &Cloud, results: Tensor<'_>) -> Result {
    if file::extension(&path) != "ply" {
        return Err(Error::invalid("coloured points are written as a .ply")).in_file(path);
    }
    let rows = cloud.points().shape()[0];
    let channels = match **results.shape() {
        [found] if found == rows => 1,
        [found, channels] if found == rows && channels > 0 => channels,
        ref shape => {
            let rule = format_args!("colours need a row for each of {rows} points, not {shape:?}");
            return Err(Error::invalid(rule)).in_file(path);
        }
    };
    let (is_float, results) = (results.dtype().is_float(), Array::from(results));
    let reduce = |row: &[f32]| match row {
        [only] => f64::from(*only),
        _ => (1..channels).fold(0, |best, at| if row[at] > row[best] { at } else { best }) as f64,
    };
    let values: Vec<f64> = if is_float || channels > 1 {
        results.convert(DType::F32)?.as_slice::<f32>()?.chunks(channels).map(reduce).collect()
    } else {
        let labels = results.convert(DType::I32).within("label").in_file(&path)?;
        labels.as_slice::<i32>()?.iter().map(|&label| label.into()).collect()
    };
    // Steps of the golden ratio keep any number of labels apart.
    let (name, dtype, colors) = match is_float && channels == 1 {
        true => ("value", DType::F32, ramp(&values)),
        false => ("label", DType::I32, values.iter().map(|label| hue(label * 0.618_034)).collect()),
    };
    let mut columns: Vec<_> = cloud.columns().take(3).collect();
    for (at, name) in ["red", "green", "blue"].into_iter().enumerate() {
        let values = colors.iter().map(|color| color[at].into()).collect();
        columns.push(Column { name: name.into(), dtype: DType::F32, values });
    }
    columns.push(Column { name: name.into(), dtype, values });
    ply::write(path.as_ref(), columns)
}

/// Writes a PNG of `cloud` seen down its z axis and coloured by height. Returns its width and height.
pub fn draw_from_above(path: impl AsRef<Path>, cloud: &Cloud) -> Result<(usize, usize)> {
    let [x, y, z] = [0, 1, 2].map(|axis| cloud.column(axis));
    let ((left, right), (bottom, top)) = (range(&x, 0.0), range(&y, 0.0));
    let extent = (right - left).max(top - bottom);
    let pixel = |length: f64| (length / extent * (SIDE - 1) as f64) as usize;
    let (width, height) = (pixel(right - left) + 1, pixel(top - bottom) + 1);
    let (mut picture, mut highest) = (vec![[0; 3]; width * height], vec![f64::MIN; width * height]);
    for (((x, y), &z), color) in x.iter().zip(&y).zip(&z).zip(ramp(&z)) {
        if x.is_finite() && y.is_finite() {
            let at = pixel(top - y) * width + pixel(x - left);
            if z > highest[at] {
                (picture[at], highest[at]) = (color, z);
            }
        }
    }
    flow::write_rgb_png(path, width, height, picture.as_flattened())?;
    Ok((width, height))
}
