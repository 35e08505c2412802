//! `inspect`, `convert` and `draw` for flow.

use super::{expect_extension, number};
use crate::files::{Action, Request};
use crate::session::Report;
use graflow::core::flow::{Size, color_wheel};
use graflow::flow::{FlowField, write_flow, write_rgb_png};
use graflow::{Context, Error, Result};
use serde_json::json;

pub fn handle(request: &Request<'_>, field: &FlowField) -> Result<Report> {
    let (flow, size, options) = (field.view(), field.size(), &request.options.flow);
    if options.as_mask {
        return Err(Error::invalid("this is flow, not a mask")).in_file(request.input);
    }
    match request.action {
        Action::Inspect => describe(field),
        Action::Convert(output) => write_flow(output, &flow).map(|()| extents(size)),
        Action::Draw(output) => {
            expect_extension(output, &["png"])?;
            let (cpu, mut rgb) = (request.session.cpu(), vec![0; 3 * size.pixels()]);
            let paint =
                || color_wheel(cpu, &flow, options.max_length, &mut rgb).in_file(request.input);
            let mut report = extents(size);
            report["max_length"] = number(request.session.compute("drawing", paint)?);
            write_rgb_png(output, size.width, size.height, &rgb).map(|()| report)
        }
    }
}

pub fn extents(Size { width, height, channels }: Size) -> Report {
    json!({"kind": "flow", "width": width, "height": height, "channels": channels})
}

/// The extents, and the range and the mean of each channel's valid pixels.
pub fn describe(field: &FlowField) -> Result<Report> {
    let size = field.size();
    let mut planes = vec![0.0; size.values()];
    field.view().to_planar(&mut planes)?;
    let mut report = extents(size);
    let valid = planes.iter().take(size.pixels()).filter(|value| value.is_finite()).count();
    let channels = || {
        let planes = planes.chunks(size.pixels().max(1));
        planes.map(|plane| plane.iter().copied().filter(|value| value.is_finite()))
    };
    report["valid"] = valid.into();
    report["min"] = channels().map(|values| number(values.fold(f32::NAN, f32::min))).collect();
    report["max"] = channels().map(|values| number(values.fold(f32::NAN, f32::max))).collect();
    report["mean"] =
        channels().map(|values| values.map(f64::from).sum::<f64>() / valid as f64).collect();
    Ok(report)
}
