//! `inspect`, `convert` and `draw` for NeuralTracking's graph files.

use crate::files::{Action, Request};
use crate::session::Report;
use graflow::core::memory::DType;
use graflow::deform::{GraphPart, write_points};
use graflow::{Array, Context, Error, Result, file, numpy};
use serde_json::json;
use std::io::Write;
use std::path::{Path, PathBuf};

pub fn handle(request: &Request<'_>) -> Option<Result<Report>> {
    let input = request.input;
    match (GraphPart::of(input), request.action) {
        (Some(part), Action::Inspect) => {
            Some(part.read(input).and_then(|all| describe(part, &all)))
        }
        (Some(part), Action::Draw(output)) => Some(draw(part, input, output)),
        (Some(part), Action::Convert(output)) => Some(convert(part, part.read(input), output)),
        (None, Action::Convert(output)) if request.extension == "npy" => {
            GraphPart::of(output).map(|part| convert(part, numpy::read_npy(input), output))
        }
        _ => None,
    }
}

fn describe(part: GraphPart, values: &Array) -> Result<Report> {
    let shape = &**values.shape();
    let mut report = json!({ "format": part.name(), "dtype": part.dtype().name(), "shape": shape });
    if let [nodes, _] = shape {
        report["nodes"] = json!(nodes);
    }
    if part.dtype() == DType::F32 {
        let finite = values.as_slice::<f32>()?.iter().copied().filter(|value| value.is_finite());
        report["min"] = json!(finite.clone().reduce(f32::min));
        report["max"] = json!(finite.reduce(f32::max));
        return Ok(report);
    }
    let ids = values.as_slice::<i32>()?;
    let (key, count) = match part {
        GraphPart::Edges => ("edges", ids.iter().filter(|&&id| id >= 0).count()),
        GraphPart::Clusters => ("clusters", ids.iter().max().map_or(0, |&id| (id + 1) as usize)),
        _ => ("anchored_pixels", ids.chunks(shape[2]).filter(|list| list[0] >= 0).count()),
    };
    report[key] = json!(count);
    Ok(report)
}

fn convert(part: GraphPart, values: Result<Array>, output: &Path) -> Result<Report> {
    let values = values?;
    match file::extension(output).as_str() {
        "npy" => numpy::write_npy(output, values.view()),
        "npz" => numpy::write_npz(output, [(part.name(), values.view())]),
        "ply" if part == GraphPart::Nodes => write_points(output, values.as_slice()?.as_chunks().0),
        "bin" if GraphPart::of(output) == Some(part) => part.write(output, values.view()),
        _ => {
            let ply = if part == GraphPart::Nodes { ".ply, " } else { "" };
            let kinds = format!("output for {}: use {ply}.npy or .npz", part.name());
            Err(Error::unsupported(kinds)).in_file(output)
        }
    }?;
    Ok(
        json!({ "format": part.name(), "shape": &**values.shape(), "output": output.to_string_lossy() }),
    )
}

/// The file of the `other` part of the same graph: `path` with the part's name changed.
fn sibling(path: &Path, part: GraphPart, other: GraphPart) -> Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    Ok(match name.to_ascii_lowercase().find(part.name()) {
        _ if part == other => path.clone(),
        Some(at) => {
            let (before, after) = (&name[..at], &name[at + part.name().len()..]);
            path.with_file_name(format!("{before}{}{after}", other.name()))
        }
        None => path.parent().unwrap_or(&path).with_file_name(other.name()).join(&*name),
    })
}

/// Draws the graph that `input` is part of, from the front if its nodes' file is there too.
fn draw(part: GraphPart, input: &Path, output: &Path) -> Result<Report> {
    if !matches!(file::extension(output).as_str(), "dot" | "gv") {
        return Err(Error::unsupported("output for a graph: use .dot")).in_file(output);
    }
    let edges = GraphPart::Edges.read(sibling(input, part, GraphPart::Edges)?)?;
    let (count, each) = (edges.shape()[0], edges.shape()[1]);
    let nodes_file = sibling(input, part, GraphPart::Nodes)?;
    let nodes = nodes_file.exists().then(|| GraphPart::Nodes.read(&nodes_file)).transpose()?;
    let nodes: &[f32] = nodes.as_ref().map_or(Ok(&[][..]), Array::as_slice)?;
    if nodes_file.exists() && nodes.len() != 3 * count {
        let cause = format!("has {} nodes, but the edges are for {count}", nodes.len() / 3);
        return Err(Error::invalid(cause)).in_file(nodes_file);
    }
    file::write_with(output, |out| {
        writeln!(
            out,
            "digraph {{\n  layout=neato\n  node [shape=circle, width=0.3, fixedsize=true, fontsize=9]"
        )?;
        for (node, row) in edges.as_slice::<i32>()?.chunks(each).enumerate() {
            // 20 inches to the metre, so nodes 5 cm apart are an inch apart. Graphviz's y is up.
            let position = nodes.get(3 * node..).and_then(|rest| rest.first_chunk::<2>());
            match position.map(|&[x, y]| [20.0 * x, -20.0 * y]).filter(|[x, y]| (x + y).is_finite())
            {
                Some([x, y]) => writeln!(out, "  {node} [pos=\"{x:.3},{y:.3}!\"]")?,
                None => writeln!(out, "  {node}")?,
            }
            row.iter()
                .filter(|&&to| to >= 0)
                .try_for_each(|to| writeln!(out, "  {node} -> {to}"))?;
        }
        Ok(writeln!(out, "}}")?)
    })?;
    Ok(json!({ "nodes": count, "output": output.to_string_lossy() }))
}
