//! The messages of the two formats.

use prost::Message;

/// The key of the record that describes the whole tree.
pub const META_KEY: &str = ".tree_meta";

/// Any record of either format.
#[derive(Message)]
pub struct Record {
    #[prost(bytes, required, tag = 1)]
    pub key: Vec<u8>,
    #[prost(bytes, required, tag = 2)]
    pub value: Vec<u8>,
}

/// A [`Record`] that holds one of Paddle's nodes. It decodes in one pass and with no allocation.
#[derive(Message)]
pub struct PaddleRecord {
    /// The node's code in decimal.
    #[prost(string, required, tag = 1)]
    pub key: String,
    #[prost(message, required, tag = 2)]
    pub node: PaddleNode,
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
