//! `graflow frame`.

use super::expect_extension;
use crate::session::{Report, Session};
use graflow::core::flow::{Frame, FrameCapacity, MAX_PLANES, NodeId};
use graflow::core::memory::{DType, Shape, Tensor};
use graflow::flow::{FrameFiles, FramePaths};
use graflow::{Buffer, Context, Error, Result, numpy};
use serde_json::json;
use std::path::PathBuf;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// Flow: .oflow, .sflow, .flo, KITTI .png, .pfm, .npy or .npz
    #[arg(long, value_name = "FILE")]
    flow: PathBuf,
    /// The graph.bin
    #[arg(long, value_name = "FILE")]
    graph: PathBuf,
    /// The pair (neigb_id, value_id), as a pickle, .npy or .npz
    #[arg(long, value_name = "FILE")]
    adjacency: PathBuf,
    /// The mask, true where it is not zero: .png, .npy or .npz
    #[arg(long, value_name = "FILE")]
    mask: PathBuf,
    /// The length that the edges are padded to
    #[arg(long, value_name = "N", default_value_t = FrameCapacity::DEFAULT.edges)]
    max_edges: usize,
    /// The length that the nodes are padded to
    #[arg(long, value_name = "N", default_value_t = FrameCapacity::DEFAULT.nodes)]
    max_nodes: usize,
    /// Planes taken from value_id, at most 8
    #[arg(long, value_name = "N", default_value_t = FrameCapacity::DEFAULT.anchors)]
    num_adja: usize,
    /// Planes taken from neigb_id, at most 8
    #[arg(long, value_name = "N", default_value_t = FrameCapacity::DEFAULT.neighbours)]
    num_neigb: usize,
    /// Write edges and src_v_id as int32, for graphs of more than 32768 nodes
    #[arg(long)]
    int32: bool,
    /// Also require every adjacency id to be a node, a masked pixel or -1
    #[arg(long)]
    check_ids: bool,
    /// The .npz to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

impl Arguments {
    pub fn run(&self, session: &Session) -> Result<Report> {
        expect_extension(&self.output, &["npz"])?;
        if self.num_adja.max(self.num_neigb) > MAX_PLANES {
            let message = format_args!("--num-adja and --num-neigb are at most {MAX_PLANES}");
            return Err(Error::invalid(message));
        }
        let Self { flow, graph, adjacency, mask, .. } = self;
        let files = FrameFiles::read(FramePaths { flow, graph, adjacency, mask })?;
        if self.int32 {
            self.load::<i32>(session, &files)
        } else {
            self.load::<i16>(session, &files)
        }
    }

    fn load<I: NodeId>(&self, session: &Session, files: &FrameFiles) -> Result<Report> {
        let capacity = FrameCapacity {
            pixels: files.pixels(),
            edges: self.max_edges,
            nodes: self.max_nodes,
            anchors: self.num_adja,
            neighbours: self.num_neigb,
        };
        let mut memory = Buffer::zeroed(Frame::<I>::bytes(capacity))?;
        let mut frame = Frame::<I>::new(&mut memory, capacity)?;
        session.compute("loading", || {
            files.load_into(&mut frame).and_then(|()| files.validate(&frame))
        })?;
        if self.check_ids {
            frame.validate_planes().in_file(&self.adjacency)?;
        }
        let (graph, [width, height]) = (&frame.graph, frame.size());
        let camera = graph.intrinsics.to_array();
        let flags = |flags| Tensor::new(DType::Bool, Shape::new(&[<[u8]>::len(flags)])?, flags);
        let arrays = [
            ("flow", files.flow.tensor()),
            ("edges", Tensor::from_slice(&[2, self.max_edges], graph.edges)?),
            ("edges_mask", flags(graph.edges_mask)?),
            ("nodes", Tensor::from_slice(&[self.max_nodes], graph.nodes)?),
            ("nodes_mask", flags(graph.nodes_mask)?),
            ("intrinsics", Tensor::from_slice(&[4], &camera)?),
            ("src_v_id", Tensor::from_slice(&[self.num_adja, height, width], frame.anchors())?),
            (
                "src_neigb_id",
                Tensor::from_slice(&[self.num_neigb, height, width], frame.neighbours())?,
            ),
        ];
        numpy::write_npz(&self.output, arrays)?;
        Ok(json!({
            "width": width,
            "height": height,
            "masked_pixels": frame.masked_pixels(),
            "nodes": graph.node_count,
            "edges": graph.edge_count,
            "arena_bytes": Frame::<I>::bytes(capacity),
        }))
    }
}
