//! A look at a file's outline before it is decoded, when two bytes can become a few hundred.

use crate::{Error, Result};
use prost::encoding::{self, DecodeContext, WireType};

/// The most nodes, attributes, names, tensors and other records in a model.
const MAX_RECORDS: usize = 1 << 22;
/// The most graphs inside one another, which stays within the decoder's own limit.
const MAX_DEPTH: usize = 30;

/// The fields that lead from a model to its graph, and from there round to a subgraph.
const GRAPH: u32 = 7;
const NODE_ATTRIBUTE_SUBGRAPH: [u32; 3] = [1, 5, 6];

/// Fails if `model` is past a limit. Damage is left for the decoder to describe.
pub(super) fn check(model: &[u8]) -> Result {
    let (mut open, mut records) = (vec![model], 0);
    while let Some(message) = open.last_mut() {
        let Some((tag, record)) = next_record(message) else {
            open.pop();
            continue;
        };
        records += 1;
        let inward = open.len().checked_sub(2).map_or(GRAPH, |at| NODE_ATTRIBUTE_SUBGRAPH[at % 3]);
        open.extend((tag == inward).then_some(record));
        if records > MAX_RECORDS {
            return Err(Error::past_limit("the model", MAX_RECORDS, "records"));
        }
        if open.len() > 1 + 3 * MAX_DEPTH {
            return Err(Error::past_limit("the model", MAX_DEPTH, "graphs inside one another"));
        }
    }
    Ok(())
}

/// The next field that has a length.
fn next_record<'a>(message: &mut &'a [u8]) -> Option<(u32, &'a [u8])> {
    while !message.is_empty() {
        let (tag, kind) = encoding::decode_key(message).ok()?;
        if kind == WireType::LengthDelimited {
            let length = usize::try_from(encoding::decode_varint(message).ok()?).ok()?;
            return Some((tag, message.split_off(..length)?));
        }
        encoding::skip_field(kind, tag, message, DecodeContext::default()).ok()?;
    }
    None
}
