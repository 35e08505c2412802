//! DGL's and PyG's layers, and subgraphs as operators. `docs/hetero.md` lists them.

mod attention;
mod convolution;
mod degrees;
mod features;
mod layer;
mod neighbourhood;
mod subgraph;
mod typed;

pub use attention::{DglGatConv, PygGatConv};
pub use convolution::{DglGraphConv, DglSageConv, PygGcnConv, PygSageConv};
pub use degrees::{DegreeScale, SelfLoops};
pub use features::{NormalizeRows, ProjectFeatures};
pub use neighbourhood::Neighbourhood;
pub use subgraph::{EdgeSubgraph, KhopSubgraph, NodeSubgraph, SampleNeighbours};
pub use typed::{DglHeteroGraphConv, DglRelGraphConv, TypedMessages};

operators!($ hetero_operators in hetero {
    "dgl_graph_conv" => DglGraphConv,
    "dgl_sage_conv" => DglSageConv,
    "dgl_gat_conv" => DglGatConv,
    "dgl_rel_graph_conv" => DglRelGraphConv,
    "dgl_hetero_graph_conv" => DglHeteroGraphConv,
    "pyg_gcn_conv" => PygGcnConv,
    "pyg_sage_conv" => PygSageConv,
    "pyg_gat_conv" => PygGatConv,
    "self_loops" => SelfLoops,
    "normalize_rows" => NormalizeRows,
    "neighbourhood" => Neighbourhood,
    "node_subgraph" => NodeSubgraph,
    "edge_subgraph" => EdgeSubgraph,
    "khop_subgraph" => KhopSubgraph,
    "sample_neighbours" => SampleNeighbours,
    "degree_scale" => DegreeScale,
    "project_features" => ProjectFeatures,
    "typed_messages" => TypedMessages,
});
