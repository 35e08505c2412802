//! Writing Paddle's format.

use super::messages::{META_KEY, PaddleMeta, PaddleNode, PaddleRecord, Record};
use crate::{Error, Result};
use graflow_core::error::narrow;
use graflow_core::tree::Tree;
use prost::Message;
use std::fmt::Write as _;
use std::io::Write;

/// Writes the records in the order of PaddleRec's builders: each leaf, then those of its ancestors
/// that are not yet written, and the meta record last.
pub fn write_paddle(tree: &Tree<'_>, out: &mut impl Write) -> Result {
    let leaves = tree.layer(tree.layers() - 1);
    if let Some(node) = (0..leaves.start).find(|&node| tree.is_leaf(node)) {
        return Err(Error::invalid(format_args!(
            "Paddle needs every leaf in the last layer, but the leaf with id {} is higher up",
            tree.ids()[node as usize]
        )));
    }
    let mut codes = vec![0; tree.nodes()];
    tree.fill_codes(&mut codes)?;

    let (mut record, mut bytes) = (PaddleRecord::default(), Vec::new());
    for leaf in leaves {
        for node in tree.path(leaf) {
            let (at, name) = (node as usize, tree.names().get(node as usize).unwrap_or_default());
            record.key.clear();
            write!(record.key, "{}", codes[at]).map_err(Error::invalid)?;
            record.node = PaddleNode {
                id: tree.ids()[at],
                is_leaf: node == leaf,
                probability: tree.probabilities().get(at).copied().unwrap_or(1.0),
                item_name: (!name.is_empty()).then(|| name.to_vec()),
            };
            write_record(&record, &mut bytes, out)?;
            if tree.parent(node).is_some_and(|parent| tree.children(parent).start != node) {
                break;
            }
        }
    }
    let (height, branch) = (narrow("layers", tree.layers())?, narrow("branch", tree.branch())?);
    let value = PaddleMeta { height, branch }.encode_to_vec();
    write_record(&Record { key: META_KEY.into(), value }, &mut bytes, out)
}

fn write_record(record: &impl Message, bytes: &mut Vec<u8>, out: &mut impl Write) -> Result {
    bytes.clear();
    record.encode(bytes).map_err(Error::invalid)?;
    out.write_all(&narrow::<i32, _>("record length", bytes.len())?.to_le_bytes())?;
    Ok(out.write_all(bytes)?)
}
