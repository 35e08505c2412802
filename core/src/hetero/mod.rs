//! Graphs with typed nodes and edges, as DGL has them: files, subgraphs and message passing.
//!
//! A [`Graph`] is structure alone, and its [`Attributes`] are the names and features. Operations
//! that make a graph write it into a [`Workspace`] and return it as a [`Derived`], with the maps
//! back to its parent. Every order is documented and none depends on how a file stored the graph.

mod adjacency;
mod attributes;
mod block;
mod carry;
mod derived;
pub mod dgl;
mod graph;
mod index;
mod induce;
mod merge;
mod messages;
pub(crate) mod neighbourhood;
mod numbering;
mod sample;
mod subgraph;

pub use adjacency::{Adjacency, Edge};
pub use attributes::{Attributes, Feature, Features, Owner};
pub use derived::{Derived, Maps, Workspace};
pub use graph::{Columns, Graph, MAX_NODE_TYPES, MAX_NODES, Relation, Size, Storage};
pub use index::{Direction, Index, IndexStorage};
pub use messages::{read_out, read_out_bytes};
pub use sample::Fanout;
pub use subgraph::Nodes;
