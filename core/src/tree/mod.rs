//! Retrieval trees, as in tree-based deep match (TDM): items are the leaves, and a beam search
//! from the root ranks them with any scorer while touching only a few.
//!
//! A [`Tree`] comes from an image ([`Tree::load`]), from a table of nodes ([`Rows`]) or from items
//! ([`Items`]). Its nodes are numbered breadth first, so the root is 0 and every layer, and the
//! descendants of a node in a layer, are a range of numbers.
//!
//! **Layers** count from 0 at the root, as in Paddle's `TreeIndex`. **Levels** count from 1, as in
//! its `TreeWrapper`, and appear only in [`Tree::trace_back`] and [`PathSampler`].

mod build;
mod check;
mod cluster;
mod dot;
mod draft;
mod embeddings;
mod image;
mod layerwise;
mod links;
mod lookup;
mod paths;
mod query;
mod rows;
mod search;
mod select;

pub use build::{Grouping, Items};
pub use dot::DotProduct;
pub use image::MAGIC;
pub use layerwise::LayerSampler;
pub use links::Links;
pub use paths::{Feature, Forest, PathSampler};
pub use query::Tree;
pub use rows::Rows;
pub use search::{Beam, Filter, Hit, Scorer};

/// Stands for no node: the root's parent, or the ancestor of an unknown id.
pub const NONE: u32 = u32::MAX;

/// The most nodes that a tree has.
pub const MAX_NODES: usize = i32::MAX as usize;
