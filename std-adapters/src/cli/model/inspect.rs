//! `graflow inspect` and `graflow draw` for models.

use crate::files::{Action, Request};
use crate::session::Report;
use graflow::core::model::{DimWriter, MAGIC, Model, PortInfo};
use graflow::model::{type_text, write_dot};
use graflow::{Context, Error, Result, file};
use serde_json::json;

/// Stands in for a capacity that nobody has given, since the steps can be shown without it.
const ANY_CAPACITY: usize = 64;

pub fn handle(request: &Request<'_>) -> Option<Result<Report>> {
    let ours =
        request.head.starts_with(&MAGIC) || ["gfm", "json", "onnx"].contains(&&*request.extension);
    ours.then(|| serve(request))
}

fn serve(request: &Request<'_>) -> Result<Report> {
    let mut source = request.options.model.open(request.input)?;
    let open = source.open_dims();
    open.iter().for_each(|dim| source.set_capacity(dim, ANY_CAPACITY));
    let image = source.compile().in_file(request.input)?;
    let model = Model::new(&image)?;
    match request.action {
        Action::Inspect => {
            let mut report = details(&model)?;
            if !open.is_empty() {
                report["arena_bytes"] = Report::Null;
                report["lower_bound_bytes"] = Report::Null;
                report["worker_bytes"] = Report::Null;
                let unknown = |dim: &_| open.iter().any(|open| open == dim);
                for dim in model.dims().filter(|d| d.writer == DimWriter::Step || unknown(d.name)) {
                    report["dims"][dim.name] = Report::Null;
                }
                report["note"] =
                    format!("for sizes, give --cap {}=N", open.join("=N --cap ")).into();
            }
            Ok(report)
        }
        Action::Draw(output) => {
            if ["png", "svg", "pdf", "jpg"].contains(&&*file::extension(output)) {
                return Err(Error::invalid("a model is drawn as Graphviz DOT")).in_file(output);
            }
            file::write_with(output, |out| write_dot(out, &model))?;
            Ok(json!({ "steps": model.steps().len() }))
        }
        Action::Convert(_) => {
            Err(Error::invalid("use `graflow compile` on a model")).in_file(request.input)
        }
    }
}

/// The sizes, the capacities and the kernels.
pub fn summary(model: &Model<'_>) -> Report {
    let dims = model.dims().filter(|dim| dim.writer != DimWriter::Derived);
    json!({
        "arena_bytes": model.arena_bytes(1),
        "lower_bound_bytes": model.lower_bound_bytes(),
        "worker_bytes": model.arena_bytes(2) - model.arena_bytes(1),
        "image_bytes": model.image_bytes(),
        "constant_bytes": model.constant_bytes(),
        "dims": dims.map(|dim| (dim.name, dim.capacity)).collect::<Report>(),
        "operators": model.operators().collect::<Report>(),
    })
}

fn details(model: &Model<'_>) -> Result<Report> {
    let typed = |port: PortInfo<'_>| (port.name.to_string(), type_text(model, port.ty));
    let mut report = summary(model);
    report["inputs"] = model.inputs().map(typed).collect();
    report["outputs"] = model.outputs().map(typed).collect();
    if model.states().next().is_some() {
        report["states"] = model.states().map(typed).collect();
    }
    let steps = model.steps().map(|step| {
        let types = step.outputs.clone().map(|value| Ok(type_text(model, model.value(value)?.ty)));
        let outputs = types.collect::<Result<Report>>()?;
        Ok(json!({ "name": step.name, "operator": step.operator, "outputs": outputs }))
    });
    report["steps"] = steps.collect::<Result<_>>()?;
    Ok(report)
}
