//! Heterographs that own their memory, and their files: DGL's, `.npz`, CSV and TSV.

mod arrays;
mod dgl;
mod dot;
mod files;
mod graph;
mod ids;
mod inputs;
mod operations;
mod table;

pub use dgl::{GraphFile, write_dgl};
pub use dot::to_dot;
pub use files::{GraphFormat, is_graph_file, read_graph, write_graph};
pub use graph::{EdgeList, HeteroGraph};
pub use ids::Ids;
pub use inputs::model_inputs;
pub use operations::Subgraph;
pub use table::parse_table;
