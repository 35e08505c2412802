//! `graflow voxelize`, and point clouds in `inspect`, `convert` and `draw`.

use crate::files::{Action, Request};
use crate::session::{Report, Session};
use graflow::model::Arrays;
use graflow::sparse::{Cloud, Grid, draw_from_above};
use graflow::{Context, Error, Result, file, numpy};
use serde_json::json;
use std::path::{Path, PathBuf};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Find the voxels that hold a point cloud: coords, unique_index and inverse_map
    #[command(after_help = "Examples:\n  graflow voxelize sweep.bin --size 0.05 -o voxels.npz\n  \
        graflow voxelize sweep.bin --size 0.05,0.05,0.1 --range 0,-40,-3,70.4,40,1 --zyx -o voxels.npz")]
    Voxelize(Voxelize),
}

#[derive(clap::Args)]
pub struct Voxelize {
    /// A .bin, .ply or .npy point cloud
    cloud: PathBuf,
    /// A voxel's edge in the cloud's units, or its edges X,Y,Z
    #[arg(long, value_name = "M", value_parser = sizes)]
    size: [f64; 3],
    /// Count voxels from the first corner, and drop points outside this box
    #[arg(long, value_name = "X0,Y0,Z0,X1,Y1,Z1", value_parser = corners, allow_hyphen_values = true)]
    range: Option<[f64; 6]>,
    /// Give coordinates as z, y, x, as spconv does
    #[arg(long)]
    zyx: bool,
    #[command(flatten)]
    options: FileOptions,
    /// The archive to write
    #[arg(short, long, value_name = "OUT.npz")]
    output: PathBuf,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct FileOptions {
    /// Point clouds: the floats in a point of a .bin file [default: 4, or 5 for a nuScenes sweep]
    #[arg(long, value_name = "N")]
    pub columns: Option<usize>,
}

fn numbers(text: &str) -> Option<Vec<f64>> {
    let finite = |word: &str| word.trim().parse().ok().filter(|v: &f64| (*v as f32).is_finite());
    text.split(',').map(finite).collect()
}

fn sizes(text: &str) -> Result<[f64; 3], &'static str> {
    match numbers(text).filter(|sizes| sizes.iter().all(|&size| size as f32 > 0.0)).as_deref() {
        Some(&[size]) => Ok([size; 3]),
        Some(&[x, y, z]) => Ok([x, y, z]),
        _ => Err("expected one or three positive numbers"),
    }
}

fn corners(text: &str) -> Result<[f64; 6], &'static str> {
    let corners = numbers(text).and_then(|numbers| <[f64; 6]>::try_from(numbers).ok());
    let ordered = |box_: &[f64; 6]| (0..3).all(|axis| box_[axis] < box_[axis + 3]);
    corners.filter(ordered).ok_or("expected the low corner and then the high one")
}

impl Command {
    pub fn run(self, session: &Session) -> Result<Report> {
        let Self::Voxelize(Voxelize { cloud: path, size, range, zyx, options, output }) = self;
        if matches!(&*file::extension(&output), "bin" | "ply" | "npy") {
            return Err(Error::invalid("the voxels are written as an .npz archive"))
                .in_file(output);
        }
        let mut grid = Grid { reversed: zyx, ..Grid::cubes(0.0) };
        grid.size[..3].copy_from_slice(&size);
        if let Some(range) = range {
            for axis in 0..3 {
                grid.origin[axis] = range[axis];
                grid.extent[axis] =
                    ((range[axis + 3] - range[axis]) / size[axis]).round().max(1.0) as u32;
            }
        }
        let cloud = Cloud::read(&path, options.columns)?;
        let found = session.compute("voxelizing", || cloud.voxelize(session.cpu(), &grid));
        let found = found.in_file(&path)?;
        let arrays = [
            ("coords", &found.coords),
            ("unique_index", &found.unique_index),
            ("inverse_map", &found.inverse_map),
        ];
        numpy::write_npz(&output, arrays.map(|(name, array)| (name, array.view())))?;
        let mut report = json!({
            "points": cloud.points().shape()[0],
            "columns": cloud.names().len(),
            "voxels": found.coords.shape()[0],
        });
        if range.is_some() {
            let inverse = found.inverse_map.as_slice::<i32>()?;
            report["dropped"] = inverse.iter().filter(|&&row| row < 0).count().into();
        }
        Ok(report)
    }
}

/// The points to colour, if a model's results are to be written to a PLY file.
pub fn picture(output: &Path, inputs: &Arrays) -> Result<Option<Cloud>> {
    if file::extension(output) != "ply" {
        return Ok(None);
    }
    let absent = Error::invalid("it shows results on a point cloud, but no input is named points");
    let points = inputs.iter().rfind(|(name, _)| name == "points").ok_or(absent);
    points.and_then(|(_, points)| Cloud::new(points.clone())).map(Some).in_file(output)
}

pub fn handle(request: &Request<'_>) -> Option<Result<Report>> {
    let is_cloud = match (&*request.extension, request.action) {
        ("ply", _) => true,
        ("bin", _) => request.options.sparse.columns.is_some() || !starts_as_a_graph(&request.head),
        ("npy", Action::Convert(output)) => matches!(&*file::extension(output), "bin" | "ply"),
        _ => false,
    };
    is_cloud.then(|| act(request))
}

/// A frame's graph.bin starts with a count and two ids. As floats, integers that small would be
/// subnormal, which no measured point is.
fn starts_as_a_graph(head: &[u8]) -> bool {
    let words = head.as_chunks().0.iter().take(3).map(|&word| f32::from_le_bytes(word));
    words.clone().any(f32::is_subnormal)
        || (head.len() == 24 && words.take(2).all(|word| word == 0.0))
}

fn act(request: &Request<'_>) -> Result<Report> {
    let cloud = Cloud::read(request.input, request.options.sparse.columns)?;
    let mut report = json!({
        "format": "point cloud",
        "points": cloud.points().shape()[0],
        "dtype": cloud.points().dtype().name(),
    });
    match request.action {
        Action::Inspect => {
            let describe = |(column, name)| {
                let values = cloud.column(column);
                let finite = values.iter().copied().filter(|value| value.is_finite());
                let (min, max) = (finite.clone().reduce(f64::min), finite.clone().reduce(f64::max));
                json!({"name": name, "min": min, "max": max, "not_finite": values.len() - finite.count()})
            };
            report["columns"] = cloud.names().iter().enumerate().map(describe).collect();
        }
        Action::Convert(output) => {
            // A mesh would lose its faces.
            if output.canonicalize().ok() == Some(request.input.canonicalize()?) {
                return Err(Error::invalid("this would overwrite the input")).in_file(output);
            }
            cloud.write(output)?;
        }
        Action::Draw(output) => {
            if file::extension(output) != "png" {
                return Err(Error::invalid("a point cloud is drawn as a .png")).in_file(output);
            }
            let (width, height) = draw_from_above(output, &cloud)?;
            (report["width"], report["height"]) = (width.into(), height.into());
        }
    }
    Ok(report)
}
