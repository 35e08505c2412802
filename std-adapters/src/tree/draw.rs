//! A tree as Graphviz DOT.

use crate::text::dot_label;
use crate::{Context, Error, Result, file};
use graflow_core::tree::Tree;
use std::io::Write;
use std::path::Path;

/// The most nodes in a drawing. Graphviz takes minutes over more.
pub const MAX_DRAWN_NODES: usize = 10_000;

/// Draws the nodes from the root down, up to [`MAX_DRAWN_NODES`], and returns how many were drawn.
/// Leaves are boxes, and a node says how many of its children were left out.
pub fn draw(path: impl AsRef<Path>, tree: &Tree<'_>) -> Result<usize> {
    if matches!(file::extension(&path).as_str(), "png" | "svg" | "pdf" | "jpg" | "jpeg") {
        let advice = "a tree is drawn as Graphviz DOT: write .dot, and render that with `dot`";
        return Err(Error::invalid(advice)).in_file(path);
    }
    let drawn = tree.nodes().min(MAX_DRAWN_NODES);
    file::write_with(path, |out| write_dot(tree, drawn, out))?;
    Ok(drawn)
}

fn write_dot(tree: &Tree<'_>, drawn: usize, out: &mut impl Write) -> Result {
    writeln!(out, "digraph tree {{\n  ordering=out;")?;
    for (node, id) in (0..).zip(&tree.ids()[..drawn]) {
        let mut lines = vec![id.to_string()];
        let name = tree.names().get(node as usize).ok().filter(|name| !name.is_empty());
        lines.extend(name.map(|name| String::from_utf8_lossy(name).into_owned()));
        let children = tree.children(node);
        let hidden = children.start.max(drawn as u32)..children.end;
        if !hidden.is_empty() {
            lines.push(format!("children not drawn: {}", hidden.len()));
        }
        let shape = if children.is_empty() { "box" } else { "ellipse" };
        writeln!(out, "  n{node} [shape={shape}, label={}];", dot_label(lines))?;
        if let Some(parent) = tree.parent(node) {
            writeln!(out, "  n{parent} -> n{node};")?;
        }
    }
    Ok(writeln!(out, "}}")?)
}
