//! The messages of the two formats.

use crate::{Error, Result};
use prost::Message;
use prost::encoding::{self, DecodeContext, WireType};

/// The key of the record that describes the whole tree.
pub const META_KEY: &[u8] = b".tree_meta";

/// A record of either format. It is not derived, since prost would copy both fields, which takes
/// longer than decoding the node in them.
#[derive(Default)]
pub struct Record<'a> {
    pub key: &'a [u8],
    pub value: &'a [u8],
}

impl<'a> Record<'a> {
    #[inline]
    pub fn decode(mut bytes: &'a [u8]) -> Result<Self> {
        let mut record = Self::default();
        while !bytes.is_empty() {
            let field = match encoding::decode_key(&mut bytes).map_err(Error::invalid)? {
                (1, WireType::LengthDelimited) => &mut record.key,
                (2, WireType::LengthDelimited) => &mut record.value,
                (tag, kind) => {
                    let skipped =
                        encoding::skip_field(kind, tag, &mut bytes, DecodeContext::default());
                    skipped.map_err(Error::invalid)?;
                    continue;
                }
            };
            let length = encoding::decode_varint(&mut bytes).map_err(Error::invalid)?;
            let taken = usize::try_from(length).ok().and_then(|length| bytes.split_off(..length));
            *field =
                taken.ok_or_else(|| Error::invalid("a field runs past the end of its record"))?;
        }
        Ok(record)
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        for (tag, field) in [(1, self.key), (2, self.value)] {
            encoding::encode_key(tag, WireType::LengthDelimited, out);
            encoding::encode_varint(field.len() as u64, out);
            out.extend(field);
        }
    }
}

#[derive(Message)]
pub struct PaddleNode {
    #[prost(uint64, required, tag = 1)]
    pub id: u64,
    #[prost(bool, required, tag = 2)]
    pub is_leaf: bool,
    #[prost(float, required, tag = 3)]
    pub probability: f32,
    #[prost(bytes, optional, tag = 4)]
    pub item_name: Option<Vec<u8>>,
}

#[derive(Message)]
pub struct PaddleMeta {
    #[prost(int32, required, tag = 1)]
    pub height: i32,
    #[prost(int32, required, tag = 2)]
    pub branch: i32,
}

#[derive(Message)]
pub struct XdlNode {
    #[prost(int64, required, tag = 1)]
    pub id: i64,
    #[prost(float, required, tag = 2)]
    pub probability: f32,
    #[prost(int32, required, tag = 3)]
    pub category: i32,
    #[prost(bool, required, tag = 4)]
    pub is_leaf: bool,
    #[prost(float, repeated, tag = 5)]
    pub embedding: Vec<f32>,
    #[prost(bytes, tag = 6)]
    pub data: Vec<u8>,
}

/// Its second field lists the `Part_` records, which only repeat the leaves' ids and codes.
#[derive(Message)]
pub struct XdlMeta {
    #[prost(int32, required, tag = 1)]
    pub height: i32,
}
