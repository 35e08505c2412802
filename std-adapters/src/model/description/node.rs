//! One node of a description, read by its operator's signature alone.

use super::attributes::Setting;
use super::json::expected;
use super::{Json, Object, Values, unknown};
use crate::{Context, Error, Result};
use graflow_core::ops;
use graflow_core::program::{Operator, Port, Program, Value};

/// The fields of every node. Any other is an attribute.
const FIELDS: [&str; 5] = ["name", "op", "inputs", "weights", "comment"];

struct Call<'a> {
    operator: &'a dyn Operator,
    inputs: Vec<Value>,
    settings: Vec<(&'static str, Setting)>,
}

pub fn add<'a>(
    program: &mut Program<'a>,
    values: &mut Values<'_>,
    own: &[&'a dyn Operator],
    index: usize,
    fields: &Object,
) -> Result {
    let name = text(fields, "name").within(format_args!("node {index}"))?;
    let place = format_args!("node \"{name}\"");
    let Call { operator, inputs, settings } =
        read(program, values, own, name, fields).within(place)?;
    let attributes: Vec<_> = settings.iter().map(|(name, value)| (*name, value.attr())).collect();
    // The program names the node and the port in its own errors.
    let results = program.add(name, operator, &inputs, &attributes)?;
    values.define_node(name, operator.signature().outputs, results).within(place)
}

fn read<'a>(
    program: &mut Program<'a>,
    values: &mut Values<'_>,
    own: &[&'a dyn Operator],
    name: &str,
    fields: &Object,
) -> Result<Call<'a>> {
    let all = || own.iter().copied().chain(ops::all().map(|op| op as &'a dyn Operator));
    let op = text(fields, "op")?;
    let operator = all().find(|operator| operator.name() == op);
    let operator = operator.ok_or_else(|| unknown("operator", op, all().map(|op| op.name())))?;
    let signature = operator.signature();

    let mut settings = Vec::new();
    for (key, json) in fields.iter().filter(|(key, _)| !FIELDS.contains(&key.as_str())) {
        let names = signature.attributes.iter().map(|attribute| attribute.name).chain(FIELDS);
        let declared = signature.attributes.iter().find(|attribute| attribute.name == key);
        let declared = declared.ok_or_else(|| unknown("field", key, names))?;
        settings.push((declared.name, Setting::read(program, declared.kind, json).within(key)?));
    }

    let mut given =
        connect(program, values, signature.inputs, fields.get("inputs")).within("inputs")?;
    let prefix = fields.get("weights").map(|_| text(fields, "weights")).transpose()?;
    let mut took = false;
    for (port, slot) in signature.inputs.iter().zip(&mut given) {
        if port.is_parameter && slot.is_none() {
            let prefix = prefix.map_or(name, |prefix| prefix.strip_suffix('.').unwrap_or(prefix));
            let value = values.parameter(program, prefix, port.name, port.is_optional);
            *slot = value.within("weights")?.some();
            took |= slot.is_some();
        }
    }
    if let Some(prefix) = prefix.filter(|_| !took) {
        return Err(Error::invalid(format_args!(
            "weights: nothing under \"{prefix}\" fits a port"
        )));
    }
    let inputs = given.into_iter().map(|value| value.unwrap_or(Value::NONE)).collect();
    Ok(Call { operator, inputs, settings })
}

/// What `inputs` says of each port, by position or by name.
fn connect(
    program: &mut Program<'_>,
    values: &mut Values<'_>,
    ports: &[Port],
    inputs: Option<&Json>,
) -> Result<Vec<Option<Value>>> {
    let mut given = vec![None; ports.len()];
    let starts = match inputs {
        None => {
            if let Some(first) = given.first_mut().filter(|_| !ports[0].is_parameter) {
                *first = values.latest();
            }
            vec![]
        }
        Some(Json::Object(named)) => {
            let start = |(name, json): (&String, _)| {
                let names = ports.iter().map(|port| port.name);
                let port = names.clone().position(|port| port == name);
                port.map(|port| (port, json)).ok_or_else(|| unknown("port", name, names))
            };
            named.iter().map(start).collect::<Result<_>>()?
        }
        Some(listed) => vec![(0, listed)],
    };
    for (start, json) in starts {
        for (port, value) in (start..).zip(values.get_all(program, json)?) {
            given.resize(given.len().max(port + 1), None);
            if given[port].replace(value).is_some() {
                return Err(Error::invalid(format_args!("port {port} is given twice")));
            }
        }
    }
    Ok(given)
}

fn text<'j>(fields: &'j Object, key: &str) -> Result<&'j str> {
    let json = fields.get(key).ok_or_else(|| Error::invalid("must be given")).within(key)?;
    json.as_str().ok_or_else(|| expected("text", json)).within(key)
}

#[test]
fn no_attribute_is_hidden_by_a_field() {
    for operator in ops::all() {
        let hidden = operator.signature().attributes.iter().find(|a| FIELDS.contains(&a.name));
        assert!(hidden.is_none(), "{}: {hidden:?}", operator.name());
    }
}
