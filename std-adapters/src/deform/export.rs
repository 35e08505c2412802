//! A tracked frame as a folder of files.

use super::{GraphPart, draw_tracking, write_moved_mesh};
use crate::flow::{write_flow, write_mask, write_png};
use crate::{Array, Context, Error, Result, file, numpy};
use bytemuck::cast_slice;
use graflow_core::deform::{ANCHORS, Frames, Graph, NEIGHBOURS, Summary, Tracking};
use graflow_core::flow::{Intrinsics, write_graph};
use graflow_core::memory::{DType, Shape, Tensor};
use std::{fs, path::Path};

/// Writes the scene flow, the graph, the motions, the moved mesh and a picture into `folder`,
/// which is made if need be, and returns their names. If one cannot be written, none is.
pub fn write_tracking(
    folder: impl AsRef<Path>,
    frames: &Frames<'_>,
    tracking: &Tracking<'_>,
) -> Result<Vec<String>> {
    fill_folder(folder.as_ref(), |staging| write_files(staging, frames, tracking)).in_file(&folder)
}

/// Lets `write` fill a temporary folder on the same file system, then moves its files to `folder`.
fn fill_folder(folder: &Path, write: impl FnOnce(&Path) -> Result) -> Result<Vec<String>> {
    let folder = std::path::absolute(folder)?;
    let existing = folder.ancestors().find(|path| path.exists()).unwrap_or(&folder);
    if !existing.is_dir() {
        return Err(Error::invalid(format_args!("{} is not a folder", existing.display())));
    }
    let staging = tempfile::tempdir_in(existing)?;
    file::together(|| write(staging.path()))?;
    let name = |entry: fs::DirEntry| entry.file_name().to_string_lossy().into_owned();
    let names = fs::read_dir(&staging)?.map(|entry| entry.map(name));
    let mut names = names.collect::<Result<Vec<_>, _>>()?;
    names.sort();
    if let Some(name) = names.iter().find(|name| folder.join(name).is_dir()) {
        return Err(Error::invalid(format_args!("{name} is a folder")));
    }
    fs::create_dir_all(&folder)?;
    names.iter().try_for_each(|name| fs::rename(staging.path().join(name), folder.join(name)))?;
    Ok(names)
}

fn write_files(folder: &Path, frames: &Frames<'_>, tracking: &Tracking<'_>) -> Result {
    let Tracking { summary: Summary { width, height, nodes, .. }, graph, motions, .. } = *tracking;
    let rotations: Vec<_> = motions.iter().map(|motion| motion.rotation).collect();
    let translations: Vec<_> = motions.iter().map(|motion| motion.translation).collect();
    let parts: [(GraphPart, &[usize], &[u8]); 7] = [
        (GraphPart::Nodes, &[nodes, 3], cast_slice(graph.nodes)),
        (GraphPart::NodeDeformations, &[nodes, 3], cast_slice(&translations)),
        (GraphPart::Edges, &[nodes, NEIGHBOURS], cast_slice(graph.edges)),
        (GraphPart::EdgeWeights, &[nodes, NEIGHBOURS], cast_slice(graph.edge_weights)),
        (GraphPart::Clusters, &[nodes, 1], cast_slice(graph.clusters)),
        (GraphPart::PixelAnchors, &[height, width, ANCHORS], cast_slice(graph.anchors)),
        (GraphPart::PixelWeights, &[height, width, ANCHORS], cast_slice(graph.weights)),
    ];
    for (part, shape, bytes) in parts {
        let values = Tensor::new(part.dtype(), Shape::new(shape)?, bytes)?;
        part.write(folder.join(part.name()).with_extension("bin"), values)?;
    }
    let arrays = [
        ("rotations", Tensor::from_slice::<f32>(&[nodes, 3, 3], cast_slice(&rotations))?),
        ("translations", Tensor::from_slice(&[nodes, 3], translations.as_flattened())?),
        ("matched", Tensor::new(DType::Bool, Shape::new(&[nodes])?, tracking.matched)?),
    ];
    numpy::write_npz(folder.join("motions.npz"), arrays)?;
    write_graph_bin(folder.join("graph.bin"), &graph, frames.source.intrinsics)?;
    let surface: Vec<u8> = graph.points.iter().map(|point| is_on_surface(point).into()).collect();
    write_mask(
        folder.join("graph_mask.png"),
        Array::from_slice(&[height, width], &surface)?.view(),
    )?;
    write_flow(folder.join("scene_flow.sflow"), &tracking.flow()?)?;
    write_moved_mesh(folder.join("moved.ply"), tracking)?;
    write_png(folder.join("tracking.png"), draw_tracking(frames, tracking)?.view())
}

fn is_on_surface(point: &[f32; 3]) -> bool {
    point[2] != 0.0
}

/// Writes UNFaceFlow's `graph.bin`. A node's id is its pixel's place, row by row, among those that
/// have a depth and lie in the mask. Nodes ascend by id, and each edge is listed once each way.
pub fn write_graph_bin(
    path: impl AsRef<Path>,
    graph: &Graph<'_>,
    intrinsics: Intrinsics,
) -> Result {
    let pixels = graph.points.iter().zip(0..).filter(|(point, _)| is_on_surface(point));
    let surface: Vec<u32> = pixels.map(|(_, pixel)| pixel).collect();
    let place = |list: &[u32], item| list.partition_point(|&other| other < item) as u32;
    let ids: Vec<u32> = graph.node_pixels.iter().map(|&pixel| place(&surface, pixel)).collect();
    let mut sorted = ids.clone();
    sorted.sort_unstable();
    let renumbered =
        graph.edge_pairs().map(|ends| ends.map(|end| place(&sorted, ids[end as usize])));
    let mut edges: Vec<_> = renumbered.flat_map(|[from, to]| [[from, to], [to, from]]).collect();
    edges.sort_unstable();
    edges.dedup();
    file::write_with(path, |out| Ok(write_graph(out, &edges, &sorted, intrinsics)?))
}
