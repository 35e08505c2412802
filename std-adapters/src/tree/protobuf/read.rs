//! Reading either format.

use super::messages::{META_KEY, PaddleMeta, PaddleRecord, Record, XdlMeta, XdlNode};
use crate::tree::OwnedTree;
use crate::tree::owned::name_row;
use crate::tree::text::unsigned;
use crate::{Context, Error, Result};
use graflow_core::error::narrow;
use graflow_core::index::Groups;
use graflow_core::memory::Cursor;
use graflow_core::tree::{Links, Rows};
use prost::Message;

const XDL_PART: &[u8] = b"Part_";

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Paddle,
    Xdl,
}

/// The next record, or `None` at the end of the file or at a length that marks the end.
#[inline]
fn next_record<'a>(cursor: &mut Cursor<'a>) -> Result<Option<&'a [u8]>> {
    if cursor.rest().is_empty() {
        return Ok(None);
    }
    let place = cursor.place();
    match cursor.read::<i32>("record length")? {
        length @ 1.. => Ok(Some(cursor.bytes("record", length as u64)?)),
        _ if cursor.rest().iter().all(|&byte| byte == 0) => Ok(None),
        _ => {
            let rule = "this record length marks the end of the file, but more data follows";
            Err(graflow_core::Error::invalid(rule).at(place).into())
        }
    }
}

fn decode<M: Message + Default>(bytes: &[u8]) -> Result<M> {
    M::decode(bytes).map_err(Error::invalid)
}

/// Paddle's codes are decimal text. XDL's are eight bytes, of which the first is never a digit.
pub fn dialect(file: &[u8]) -> Result<Dialect> {
    let mut cursor = Cursor::new(file);
    loop {
        let offset = cursor.offset();
        let Some(record) = next_record(&mut cursor)? else {
            return Err(Error::invalid("the file holds no nodes"));
        };
        match &decode::<Record>(record).within(format_args!("byte {offset}"))?.key[..] {
            key if key == META_KEY.as_bytes() => {}
            [0, ..] => return Ok(Dialect::Xdl),
            key if key.starts_with(XDL_PART) => return Ok(Dialect::Xdl),
            _ => return Ok(Dialect::Paddle),
        }
    }
}

#[derive(Default)]
struct Table {
    meta: Option<PaddleMeta>,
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
pub fn parse_protobuf(file: &[u8]) -> Result<OwnedTree> {
    let (dialect, mut cursor) = (dialect(file)?, Cursor::new(file));
    let (mut table, mut reused) = (Table::default(), PaddleRecord::default());
    loop {
        let offset = cursor.offset();
        let Some(record) = next_record(&mut cursor)? else { return table.finish() };
        let added = match dialect {
            Dialect::Paddle => table.add_paddle(record, &mut reused),
            Dialect::Xdl => table.add_xdl(record),
        };
        if added.is_err() {
            added.within(format_args!("byte {offset}"))?;
        }
    }
}

impl Table {
    fn add_paddle(&mut self, bytes: &[u8], record: &mut PaddleRecord) -> Result {
        record.clear();
        // The meta record's two integers pass as a node's id and flag.
        record.merge(bytes).map_err(Error::invalid)?;
        let PaddleRecord { key, node } = record;
        match unsigned(key.as_bytes()) {
            Some(code) => {
                let name = node.item_name.as_deref().unwrap_or_default();
                self.add(code, node.id, node.is_leaf, node.probability, name)
            }
            None if key == META_KEY => self.set_meta(decode(&decode::<Record>(bytes)?.value)?),
            None => Err(Error::invalid("the record's key is neither a code nor .tree_meta")),
        }
    }

    fn add_xdl(&mut self, bytes: &[u8]) -> Result {
        let Record { key, value } = decode(bytes)?;
        let code = match key[..].try_into() {
            Ok(code) => u64::from_be_bytes(code),
            _ if key == META_KEY.as_bytes() => {
                let XdlMeta { height } = decode(&value)?;
                return self.set_meta(PaddleMeta { height, branch: 2 });
            }
            _ if key.starts_with(XDL_PART) => return Ok(()),
            _ => {
                return Err(Error::invalid("the record's key is not a code, a part or .tree_meta"));
            }
        };
        let node: XdlNode = decode(&value)?;
        if self.ids.is_empty() {
            self.width = node.embedding.len();
        }
        graflow_core::error::ensure_len("embedding values", self.width, node.embedding.len())?;
        self.embeddings.extend(node.embedding);
        self.categories.push(node.category);
        self.add(code, narrow("id", node.id)?, node.is_leaf, node.probability, &node.data)
    }

    #[inline]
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

    fn set_meta(&mut self, meta: PaddleMeta) -> Result {
        self.meta
            .replace(meta)
            .map_or(Ok(()), |_| Err(Error::invalid("a second .tree_meta record")))
    }

    fn finish(mut self) -> Result<OwnedTree> {
        let absent = || Error::invalid("there is no .tree_meta record: is the file cut short?");
        let PaddleMeta { height, branch } = self.meta.ok_or_else(absent)?;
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
