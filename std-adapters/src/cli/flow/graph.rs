//! `inspect`, `convert` and `draw` for `graph.bin`.

use super::{expect_extension, number};
use crate::files::{Action, Request};
use crate::session::Report;
use graflow::core::flow::{GraphFile, Intrinsics, write_graph};
use graflow::core::memory::{DType, Tensor};
use graflow::{Array, Context, Error, Result, file, numpy};
use serde_json::json;
use std::io::Write;
use std::path::Path;

pub fn handle(request: &Request<'_>) -> Result<Report> {
    let bytes = file::read(request.input)?;
    let graph = GraphFile::parse(&bytes).in_file(request.input)?;
    let (ends, mut nodes): (Vec<_>, Vec<_>) =
        (graph.ends.iter().collect(), graph.nodes.iter().collect());
    let (edges, camera) = (ends.as_chunks().0, graph.intrinsics.to_array());
    match request.action {
        Action::Inspect => {}
        Action::Convert(output) if file::extension(output) == "bin" => file::write(output, &bytes)?,
        Action::Convert(output) => {
            expect_extension(output, &["npz", "bin"])?;
            let rows: Vec<u32> =
                (0..2).flat_map(|end| edges.iter().map(move |edge| edge[end])).collect();
            let arrays = [
                ("edges", Tensor::from_slice(&[2, edges.len()], &rows)?),
                ("nodes", Tensor::from_slice(&[nodes.len()], &nodes)?),
                ("intrinsics", Tensor::from_slice(&[4], &camera)?),
            ];
            numpy::write_npz(output, arrays)?;
        }
        Action::Draw(output) => {
            expect_extension(output, &["dot", "gv"])?;
            nodes.sort_unstable();
            file::write_with(output, |out| draw(out, &nodes, edges))?;
        }
    }
    Ok(json!({
        "kind": "deformation graph",
        "nodes": nodes.len(),
        "edges": edges.len(),
        "intrinsics": camera.map(number),
    }))
}

fn draw(out: &mut impl Write, nodes: &[u32], edges: &[[u32; 2]]) -> Result {
    writeln!(out, "digraph {{\n  layout=neato; overlap=false; concentrate=true;")?;
    for (node, pixel) in nodes.iter().enumerate() {
        writeln!(out, "  {node} [label=\"{node}\\npixel {pixel}\"];")?;
    }
    edges.iter().try_for_each(|[from, to]| writeln!(out, "  {from} -> {to};"))?;
    Ok(writeln!(out, "}}")?)
}

/// Writes the arrays that `convert` or `frame` made of a graph back as a `graph.bin`.
pub fn write(input: &Path, arrays: &[(String, Array)], output: &Path) -> Result {
    let find = |name: &str| arrays.iter().find(|entry| entry.0 == name).map(|entry| &entry.1);
    let live = |name: &str, rows: usize| -> Result<Vec<Vec<u32>>> {
        let array = find(name).ok_or_else(|| Error::invalid(format_args!("no array {name:?}")))?;
        let length = array.shape().last().copied().unwrap_or(0);
        let mask = find(&format!("{name}_mask")).map(|mask| mask.view().bytes());
        if array.view().len() != rows * length || mask.is_some_and(|mask| mask.len() != length) {
            return Err(Error::invalid(format_args!("{name} has shape {:?}", array.shape())));
        }
        let ids = array.clone().convert(DType::U32).within(name)?;
        let ids = ids.as_slice::<u32>()?;
        let kept = (0..length).filter(|&index| mask.is_none_or(|mask| mask[index] != 0));
        Ok((0..rows)
            .map(|row| kept.clone().map(|index| ids[row * length + index]).collect())
            .collect())
    };
    let (ends, nodes) = (live("edges", 2).in_file(input)?, live("nodes", 1).in_file(input)?);
    let edges: Vec<_> = ends[0].iter().zip(&ends[1]).map(|(&from, &to)| [from, to]).collect();
    let mut camera = [0.0; 4];
    let stored = find("intrinsics").ok_or_else(|| Error::invalid("no array \"intrinsics\""));
    stored
        .and_then(|array| array.view().read_floats(&mut camera).within("intrinsics"))
        .in_file(input)?;
    file::write_with(output, |out| {
        Ok(write_graph(out, &edges, &nodes[0], Intrinsics::from_array(camera))?)
    })
}
