//! NeuralTracking's graph files: a few `u32` extents, then one array.

use crate::{Array, Context, Error, Result, file};
use graflow_core::error::narrow;
use graflow_core::io;
use graflow_core::memory::{Cursor, DType, Shape, Tensor};
use std::path::Path;

/// One of the files of a graph. They have no magic number, so only its name says which a file is.
///
/// ```
/// use graflow::deform::GraphPart;
///
/// let part = GraphPart::of("seq017/graph_edges/0000_geodesic_0.05.bin").unwrap();
/// let edges = part.parse(bytemuck::cast_slice(&[2i32, 1, 1, -1]))?;
/// assert_eq!((&**edges.shape(), edges.as_slice::<i32>()?), (&[2, 1][..], &[1, -1][..]));
/// # Ok::<(), graflow::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GraphPart {
    /// `f32` (nodes, 3): positions.
    Nodes,
    /// `f32` (nodes, 3): how far each node moves.
    NodeDeformations,
    /// `f32` (nodes, neighbours), padded with 0.
    EdgeWeights,
    /// `i32` (nodes, neighbours), padded with -1.
    Edges,
    /// `i32` (nodes, 1).
    Clusters,
    /// `i32` (height, width, anchors), padded with -1.
    PixelAnchors,
    /// `f32` (height, width, anchors), padded with 0.
    PixelWeights,
}

impl GraphPart {
    /// Every part. None has a name that holds an earlier one's.
    pub const ALL: [Self; 7] = [
        Self::Nodes,
        Self::NodeDeformations,
        Self::EdgeWeights,
        Self::Edges,
        Self::Clusters,
        Self::PixelAnchors,
        Self::PixelWeights,
    ];

    /// NeuralTracking's name for the file, without `.bin`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Nodes => "graph_nodes",
            Self::NodeDeformations => "graph_node_deformations",
            Self::EdgeWeights => "graph_edges_weights",
            Self::Edges => "graph_edges",
            Self::Clusters => "graph_clusters",
            Self::PixelAnchors => "pixel_anchors",
            Self::PixelWeights => "pixel_weights",
        }
    }

    /// The part whose name is in a `.bin` file's own or, as in the DeepDeform data, is its folder's.
    pub fn of(path: impl AsRef<Path>) -> Option<Self> {
        let path = std::path::absolute(path).ok().filter(|path| file::extension(path) == "bin")?;
        let name =
            |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let (own, folder) = (name(&path), name(path.parent()?));
        let named = Self::ALL.into_iter().find(|part| own.contains(part.name()));
        named.or_else(|| Self::ALL.into_iter().find(|part| folder == part.name()))
    }

    /// The type of the values.
    pub const fn dtype(self) -> DType {
        match self {
            Self::Edges | Self::Clusters | Self::PixelAnchors => DType::I32,
            _ => DType::F32,
        }
    }

    /// Reads a file of this part.
    pub fn read(self, path: impl AsRef<Path>) -> Result<Array> {
        self.parse(&file::read(&path)?).in_file(&path)
    }

    /// Reads the bytes of a file of this part.
    pub fn parse(self, bytes: &[u8]) -> Result<Array> {
        let mut cursor = Cursor::new(bytes);
        let mut extent = || cursor.read::<u32>("header").map(|extent| extent as usize);
        let shape = match self {
            Self::Nodes | Self::NodeDeformations => Shape::new(&[extent()?, 3]),
            Self::Edges | Self::EdgeWeights | Self::Clusters => Shape::new(&[extent()?, extent()?]),
            Self::PixelAnchors | Self::PixelWeights => {
                let (anchors, width, height) = (extent()?, extent()?, extent()?);
                Shape::new(&[height, width, anchors])
            }
        }?;
        let values = cursor.values::<u32>(self.name(), shape.elements()? as u64)?;
        cursor.finish(self.name())?;
        let array = Array::from(Tensor::new(self.dtype(), shape, values.bytes())?);
        self.header(&shape)?;
        self.check_ids(&array)?;
        Ok(array)
    }

    /// Writes a file of this part, from an array of its shape and any type that holds its values.
    pub fn write(self, path: impl AsRef<Path>, values: Tensor<'_>) -> Result {
        file::write_with(path, |out| {
            let header = self.header(values.shape())?;
            let values = Array::from(values).convert(self.dtype())?;
            self.check_ids(&values)?;
            for extent in header {
                io::write_values(out, "header", &[narrow::<u32, _>("extent", extent)?])?;
            }
            Ok(io::write_bytes(out, self.name(), values.view().bytes())?)
        })
    }

    fn header(self, shape: &[usize]) -> Result<Vec<usize>> {
        Ok(match (self, shape) {
            (Self::Nodes | Self::NodeDeformations, &[nodes, 3]) => vec![nodes],
            (Self::Edges | Self::EdgeWeights, &[nodes, each @ (1..)]) => vec![nodes, each],
            (Self::Clusters, &[nodes] | &[nodes, 1]) => vec![nodes, 1],
            (Self::PixelAnchors | Self::PixelWeights, &[height, width, each @ (1..)]) => {
                vec![each, width, height]
            }
            _ => {
                return Err(Error::invalid(format!("{} cannot have shape {shape:?}", self.name())));
            }
        })
    }

    /// Ids are -1 or name a node, as far as this file alone can tell.
    fn check_ids(self, array: &Array) -> Result {
        let limit = match self {
            Self::Edges | Self::Clusters => array.shape()[0] as i64,
            Self::PixelAnchors => i64::MAX,
            _ => return Ok(()),
        };
        let mut ids = array.as_slice::<i32>()?.iter().enumerate();
        match ids.find(|&(_, &id)| !(-1..limit).contains(&id.into())) {
            Some((index, id)) => {
                Err(Error::invalid(format!("index {index}: {id} is not a node or -1")))
            }
            None => Ok(()),
        }
    }
}
