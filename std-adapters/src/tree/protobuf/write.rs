//! Writing Paddle's format.

use super::messages::{META_KEY, PaddleMeta, PaddleNode, Record};
use crate::{Error, Result};
use graflow_core::error::narrow;
use graflow_core::tree::Tree;
use prost::Message;
use std::io::Write;

/// Refuses a tree for which Paddle would give wrong paths.
pub fn check_paddle(tree: &Tree<'_>) -> Result {
    match (0..tree.layer(tree.layers() - 1).start).find(|&node| tree.is_leaf(node)) {
        Some(node) => Err(Error::invalid(format_args!(
            "Paddle needs every leaf in the last layer, but the leaf with id {} is higher up",
            tree.ids()[node as usize]
        ))),
        None => Ok(()),
    }
}

/// Writes the records in the order of PaddleRec's builders: each leaf, then those of its ancestors
/// that are not yet written, and the meta record last. `tree` has passed [`check_paddle`].
pub fn write_paddle(tree: &Tree<'_>, out: &mut impl Write) -> Result {
    let mut codes = vec![0; tree.nodes()];
    tree.fill_codes(&mut codes)?;

    let (mut key, mut value, mut bytes) = (Vec::new(), Vec::new(), Vec::new());
    for leaf in tree.layer(tree.layers() - 1) {
        for node in tree.path(leaf) {
            let (at, name) = (node as usize, tree.names().get(node as usize).unwrap_or_default());
            key.clear();
            value.clear();
            write!(key, "{}", codes[at])?;
            let message = PaddleNode {
                id: tree.ids()[at],
                is_leaf: node == leaf,
                probability: tree.probabilities().get(at).copied().unwrap_or(1.0),
                item_name: (!name.is_empty()).then(|| name.to_vec()),
            };
            message.encode(&mut value).map_err(Error::invalid)?;
            write_record(Record { key: &key, value: &value }, &mut bytes, out)?;
            if tree.parent(node).is_some_and(|parent| tree.children(parent).start != node) {
                break;
            }
        }
    }
    let (height, branch) = (narrow("layers", tree.layers())?, narrow("branch", tree.branch())?);
    let value = PaddleMeta { height, branch }.encode_to_vec();
    write_record(Record { key: META_KEY, value: &value }, &mut bytes, out)
}

fn write_record(record: Record<'_>, bytes: &mut Vec<u8>, out: &mut impl Write) -> Result {
    bytes.clear();
    record.encode(bytes);
    out.write_all(&narrow::<i32, _>("record length", bytes.len())?.to_le_bytes())?;
    Ok(out.write_all(bytes)?)
}
