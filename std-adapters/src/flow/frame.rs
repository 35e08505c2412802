//! A frame's four files.

use super::{AdjacencyFile, FlowField, read_flow, read_mask};
use crate::{Array, Buffer, Context, Result, file};
use graflow_core::flow::{Frame, FrameCapacity, NodeId};
use std::path::{Path, PathBuf};

/// Where a frame's files are.
#[derive(Clone, Copy, Debug)]
pub struct FramePaths<'a> {
    /// Flow in any format of [`read_flow`].
    pub flow: &'a Path,
    /// A `graph.bin`.
    pub graph: &'a Path,
    /// Id tables in any format of [`AdjacencyFile`].
    pub adjacency: &'a Path,
    /// A mask in any format of [`read_mask`].
    pub mask: &'a Path,
}

/// The contents of a frame's files, ready to be loaded into padded buffers. Errors name the file.
///
/// ```
/// use graflow::core::flow::FrameCapacity;
/// use graflow::flow::{FrameFiles, FramePaths};
///
/// # std::env::set_current_dir("../tests/data/flow/frames/np1_p4")?;
/// let [flow, graph, adjacency, mask] =
///     ["flow.oflow", "graph.bin", "adjacency.pkl", "mask.npy"].map(std::path::Path::new);
/// let files = FrameFiles::read(FramePaths { flow, graph, adjacency, mask })?;
/// let mut memory = graflow::Buffer::default();
/// assert_eq!(files.load::<i16>(FrameCapacity::DEFAULT, &mut memory)?.graph.node_count, 24);
/// # Ok::<(), graflow::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct FrameFiles {
    /// The flow.
    pub flow: FlowField,
    mask: Array,
    graph: Vec<u8>,
    adjacency: Buffer,
    flow_path: PathBuf,
    graph_path: PathBuf,
    adjacency_path: PathBuf,
    mask_path: PathBuf,
}

impl FrameFiles {
    /// Reads the files.
    pub fn read(paths: FramePaths<'_>) -> Result<Self> {
        Ok(Self {
            flow: read_flow(paths.flow)?,
            graph: file::read(paths.graph)?,
            adjacency: file::read_aligned(paths.adjacency)?,
            mask: read_mask(paths.mask)?,
            flow_path: paths.flow.into(),
            graph_path: paths.graph.into(),
            adjacency_path: paths.adjacency.into(),
            mask_path: paths.mask.into(),
        })
    }

    /// The mask's width times its height.
    pub fn pixels(&self) -> usize {
        self.mask.view().len()
    }

    /// Loads the frame into `memory`, which grows as needed. Keep it for the next frame.
    /// The capacity for pixels is taken from the mask.
    pub fn load<'a, I: NodeId>(
        &self,
        capacity: FrameCapacity,
        memory: &'a mut Buffer,
    ) -> Result<Frame<'a, I>> {
        let capacity = FrameCapacity { pixels: self.pixels(), ..capacity };
        let bytes = Frame::<I>::bytes(capacity);
        if memory.len() < bytes {
            *memory = Buffer::zeroed(bytes)?;
        }
        let mut frame = Frame::new(memory, capacity)?;
        self.load_into(&mut frame)?;
        Ok(frame)
    }

    /// Loads the frame into buffers that exist already.
    pub fn load_into<I: NodeId>(&self, frame: &mut Frame<'_, I>) -> Result {
        frame.graph.load(&self.graph).in_file(&self.graph_path)?;
        let tables = AdjacencyFile::parse(&self.adjacency).in_file(&self.adjacency_path)?;
        // The tables have a row for each pixel of the mask, so either may be at fault.
        let both =
            format_args!("{} and {}", self.adjacency_path.display(), self.mask_path.display());
        frame.load_planes(self.mask.view(), tables.view()?).within(both)
    }

    /// Checks that the files agree with each other, as [`Frame::validate`] does.
    pub fn validate<I: NodeId>(&self, frame: &Frame<'_, I>) -> Result {
        frame.graph.validate(frame.masked_pixels()).in_file(&self.graph_path)?;
        frame.validate(&self.flow.view()).in_file(&self.flow_path)
    }
}
