//! A compiled model as Graphviz DOT.

use super::inputs::Length;
use crate::Result;
use crate::text::dot_label;
use graflow_core::model::{Model, Type, ValueStorage};
use std::collections::HashMap;
use std::io::Write;

/// A type with its dims by name, such as `f32[points, 3]`.
pub fn type_text(model: &Model<'_>, ty: Type) -> String {
    let axes: Vec<_> = ty.shape.iter().map(|&axis| Length::of(model, axis).to_string()).collect();
    format!("{}[{}]", ty.dtype, axes.join(", "))
}

/// Draws the steps that run, with each edge labelled by its type.
pub fn write_dot(out: &mut dyn Write, model: &Model<'_>) -> Result {
    writeln!(out, "digraph model {{\n  node [shape=box, style=rounded];")?;
    // What last wrote at each place. A reshaped value has the place of the one that it views.
    let mut writers = HashMap::new();
    let place = |value| -> Result<_> {
        Ok(match model.value(value)?.storage {
            ValueStorage::Arena(offset) => Some((true, offset)),
            ValueStorage::Input(index) => Some((false, index)),
            ValueStorage::Constant => None,
        })
    };
    let edge = |out: &mut dyn Write, writers: &HashMap<_, String>, value, to: &str| -> Result {
        if let Some(from) = place(value)?.and_then(|place| writers.get(&Some(place))) {
            let label = dot_label([type_text(model, model.value(value)?.ty)]);
            writeln!(out, "  {from} -> {to} [label={label}];")?;
        }
        Ok(())
    };

    let inputs = model.inputs().map(|port| (port, "ellipse"));
    for (index, (port, shape)) in inputs.chain(model.states().map(|p| (p, "cylinder"))).enumerate()
    {
        writeln!(out, "  input{index} [label={}, shape={shape}];", dot_label([port.name]))?;
        writers.insert(place(port.value)?, format!("input{index}"));
    }
    for (index, step) in model.steps().enumerate() {
        let (id, mut lines) =
            (format!("step{index}"), vec![step.name.into(), step.operator.into()]);
        for value in step.inputs().flatten() {
            match place(value)? {
                Some(_) => edge(out, &writers, value, &id)?,
                None => lines.push(type_text(model, model.value(value)?.ty)),
            }
        }
        writeln!(out, "  {id} [label={}];", dot_label(lines))?;
        for value in step.outputs.clone() {
            if model.value(value)?.bytes > 0 {
                writers.insert(place(value)?, id.clone());
            }
        }
    }
    for (index, port) in model.outputs().enumerate() {
        writeln!(out, "  output{index} [label={}, shape=ellipse];", dot_label([port.name]))?;
        edge(out, &writers, port.value, &format!("output{index}"))?;
    }
    Ok(writeln!(out, "}}")?)
}
