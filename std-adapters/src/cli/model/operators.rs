//! `graflow operators`.

use crate::session::Report;
use graflow::core::ops::AREAS;
use graflow::core::program::{Attr, Attribute, AttributeKind, Operator, Port};
use graflow::{Error, ErrorKind, Result};
use serde_json::json;

pub fn list(filter: &str) -> Result<Report> {
    let all =
        AREAS.iter().flat_map(|&(area, operators)| operators.iter().map(move |&op| (area, op)));
    let chosen = all.filter(|(area, op)| area.contains(filter) || op.name().contains(filter));
    let report: Report = chosen.map(|(_, op)| (op.name(), describe(op))).collect();
    if report == json!({}) {
        return Err(Error::new(ErrorKind::NotFound, format_args!("no operator like \"{filter}\"")));
    }
    Ok(report)
}

fn describe(operator: &dyn Operator) -> Report {
    let signature = operator.signature();
    let ports = |parameters: bool| -> Report {
        signature.inputs.iter().filter(|port| port.is_parameter == parameters).map(port).collect()
    };
    let attributes =
        signature.attributes.iter().map(|declared| (declared.name, attribute(declared)));
    let parts = [
        ("inputs", ports(false)),
        ("weights", ports(true)),
        ("outputs", signature.outputs.into()),
        ("attributes", attributes.collect()),
    ];
    parts.into_iter().filter(|(_, part)| *part != json!([]) && *part != json!({})).collect()
}

/// `name`, with `?` if it is optional and `...` if it repeats.
fn port(port: &Port) -> String {
    let marks = [(true, port.name), (port.is_optional, "?"), (port.repeats, "...")];
    marks.into_iter().filter_map(|(shown, text)| shown.then_some(text)).collect()
}

fn attribute(declared: &Attribute) -> String {
    let kind = match declared.kind {
        AttributeKind::Int => "integer".into(),
        AttributeKind::Float => "number".into(),
        AttributeKind::Flag => "flag".into(),
        AttributeKind::Choice(names) => names.join(" | "),
        AttributeKind::Ints => "integers".into(),
        AttributeKind::Floats => "numbers".into(),
        AttributeKind::Axes => "lengths or dims".into(),
    };
    let default = match (declared.default, declared.kind) {
        (None, _) => return format!("{kind}, required"),
        (Some(Attr::Int(at)), AttributeKind::Choice(names)) => names[at as usize].into(),
        (Some(Attr::Int(int)), _) => int.to_string(),
        (Some(Attr::Float(float)), _) => format!("{float:?}"),
        (Some(Attr::Flag(flag)), _) => flag.to_string(),
        (Some(Attr::Text(text)), _) => text.into(),
        (Some(Attr::Ints(list)), _) => format!("{list:?}"),
        (Some(Attr::Floats(list)), _) => format!("{list:?}"),
        (Some(Attr::Axes(list)), _) => format!("{list:?}"),
    };
    format!("{kind}, default {default}")
}
