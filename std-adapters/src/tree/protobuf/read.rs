//! Reading either format.

use super::messages::{META_KEY, PaddleMeta, PaddleNode, Record, XdlMeta, XdlNode};
use crate::tree::OwnedTree;
use crate::tree::owned::name_row;
use crate::tree::text::unsigned;
use crate::{Context, Error, Result};
use graflow_core::error::narrow;
use graflow_core::index::Groups;
use graflow_core::tree::{Links, Rows};
use prost::Message;
use std::io::Read;

const XDL_PART: &[u8] = b"Part_";
const CHUNK_BYTES: u64 = 1 << 16;

#[derive(Clone, Copy)]
enum Dialect {
    Paddle,
    Xdl,
}

/// Calls `visit` for each record, reading a chunk at a time so that the bytes stay in cache.
fn each_record(mut source: impl Read, mut visit: impl FnMut(&[u8]) -> Result) -> Result {
    let (mut window, mut offset) = (Vec::new(), 0u64);
    while source.by_ref().take(CHUNK_BYTES).read_to_end(&mut window)? > 0 {
        let mut rest = &window[..];
        while let Some((length, body)) = rest.split_first_chunk() {
            let Ok(length @ 1..) = usize::try_from(i32::from_le_bytes(*length)) else {
                return only_padding(body.chain(source)).within(format_args!("byte {offset}"));
            };
            let Some((record, after)) = body.split_at_checked(length) else { break };
            if let failure @ Err(_) = visit(record) {
                return failure.within(format_args!("byte {offset}"));
            }
            (rest, offset) = (after, offset + 4 + length as u64);
        }
        window.drain(..window.len() - rest.len());
    }
    let needed = window.first_chunk().map_or(4, |length| 4 + u32::from_le_bytes(*length));
    let cut = graflow_core::Error::truncated("record", needed, window.len());
    if window.is_empty() { Ok(()) } else { Err(cut).within(format_args!("byte {offset}")) }
}

/// A length that is not positive ends the file. Data after it would be lost without a word.
fn only_padding(rest: impl Read) -> Result {
    match std::io::BufReader::new(rest).bytes().find(|byte| !matches!(byte, Ok(0))).transpose()? {
        Some(_) => Err(Error::invalid("this record length ends the file, but more data follows")),
        None => Ok(()),
    }
}

fn decode<M: Message + Default>(bytes: &[u8]) -> Result<M> {
    M::decode(bytes).map_err(Error::invalid)
}

#[derive(Default)]
struct Table {
    dialect: Option<Dialect>,
    meta: Option<Vec<u8>>,
    codes: Vec<u64>,
    ids: Vec<u64>,
    is_leaf: Vec<bool>,
    probabilities: Vec<f32>,
    categories: Vec<i32>,
    embeddings: Vec<f32>,
    width: usize,
    /// Filled only as far as the last node that has a name.
    name_starts: Vec<u32>,
    names: Vec<u8>,
}

/// Reads Paddle's `tree.pb` or Alibaba XDL's variant of it, telling them apart by their keys.
pub fn read_protobuf(source: impl Read) -> Result<OwnedTree> {
    let mut table = Table::default();
    each_record(source, |record| table.add_record(Record::decode(record)?))?;
    table.finish()
}

impl Table {
    #[inline]
    fn add_record(&mut self, Record { key, value }: Record<'_>) -> Result {
        match (self.dialect, unsigned(key), key.try_into()) {
            (None | Some(Dialect::Paddle), Some(code), _) => self.add_paddle(code, value),
            (None | Some(Dialect::Xdl), None, Ok(code)) => {
                self.add_xdl(u64::from_be_bytes(code), value)
            }
            (None | Some(Dialect::Xdl), ..) if key.starts_with(XDL_PART) => Ok(()),
            _ if key != META_KEY => {
                Err(Error::invalid("the record's key is not a code or .tree_meta"))
            }
            _ if self.meta.is_some() => Err(Error::invalid("a second .tree_meta record")),
            _ => {
                self.meta = Some(value.to_vec());
                Ok(())
            }
        }
    }

    #[inline]
    fn add_paddle(&mut self, code: u64, value: &[u8]) -> Result {
        self.dialect = Some(Dialect::Paddle);
        let mut node = PaddleNode::default();
        node.merge(value).map_err(Error::invalid)?;
        let name = node.item_name.as_deref().unwrap_or_default();
        self.add(code, node.id, node.is_leaf, node.probability, name)
    }

    fn add_xdl(&mut self, code: u64, value: &[u8]) -> Result {
        self.dialect = Some(Dialect::Xdl);
        let node: XdlNode = decode(value)?;
        if self.ids.is_empty() {
            self.width = node.embedding.len();
        }
        graflow_core::error::ensure_len("embedding values", self.width, node.embedding.len())?;
        self.embeddings.extend(node.embedding);
        self.categories.push(node.category);
        self.add(code, narrow("id", node.id)?, node.is_leaf, node.probability, &node.data)
    }

    #[inline(always)]
    fn add(&mut self, code: u64, id: u64, is_leaf: bool, probability: f32, name: &[u8]) -> Result {
        self.codes.push(code);
        self.ids.push(id);
        self.is_leaf.push(is_leaf);
        self.probabilities.push(probability);
        if !name.is_empty() {
            self.name_starts.resize(self.ids.len(), narrow("bytes of names", self.names.len())?);
            self.names.extend(name);
        }
        Ok(())
    }

    fn finish(mut self) -> Result<OwnedTree> {
        let absent = || Error::invalid("there is no .tree_meta record: is the file cut short?");
        let meta = self.meta.ok_or_else(absent)?;
        let meta = match self.dialect.ok_or_else(|| Error::invalid("the file holds no nodes"))? {
            Dialect::Paddle => decode(&meta),
            Dialect::Xdl => {
                decode(&meta).map(|XdlMeta { height }| PaddleMeta { height, branch: 2 })
            }
        };
        let PaddleMeta { height, branch } = meta.within(".tree_meta")?;
        if !self.names.is_empty() {
            self.name_starts
                .resize(self.ids.len() + 1, narrow("bytes of names", self.names.len())?);
        }
        let branch = narrow("branch in .tree_meta", branch)?;
        let rows = Rows {
            embeddings: &self.embeddings,
            width: self.width,
            probabilities: &self.probabilities,
            categories: &self.categories,
            names: Groups { starts: &self.name_starts, items: &self.names },
            ..Rows::new(
                &self.ids,
                Links::Codes { branch, codes: &self.codes, is_leaf: &self.is_leaf },
            )
        };
        let node = |row: usize| format!("code {} (id {})", self.codes[row], self.ids[row]);
        let tree = OwnedTree::from_rows(&rows).map_err(|error| name_row(error, node))?;
        let layers = tree.view().layers();
        if usize::try_from(height) != Ok(layers) {
            return Err(
                graflow_core::Error::mismatch("layers by .tree_meta", height, layers).into()
            );
        }
        Ok(tree)
    }
}
