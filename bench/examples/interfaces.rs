//! The Rust side of `interfaces.py`: `interfaces FOLDER JOB`. The result's bytes go to `rust.out`.

use bytemuck::cast_slice;
use graflow::deform::{FramePair, PairFiles, Tracker};
use graflow::flow::{FrameFiles, FramePaths, read_flow};
use graflow::model::Runner;
use graflow::numpy::{read_npy, read_npz};
use graflow::{Array, Buffer, Cpu, Result, file};
use graflow_bench::{folder, time};
use graflow_core::flow::{self, Border, Frame, FrameCapacity, Image, Layout};
use graflow_core::hetero::Workspace;
use graflow_core::index::Groups;
use graflow_core::model::Model;
use graflow_core::sparse::{self, Grid, Points, Voxels};
use graflow_core::tree::{Beam, Hit};
use std::path::Path;

fn main() -> Result {
    std::env::set_current_dir(folder())?;
    let (job, cpu) = (&*std::env::args().nth(2).expect("a job"), Cpu::detect());
    let keep = |bytes: &[u8]| file::write("rust.out", bytes);
    match job {
        "frame" => {
            let [flow, graph, adjacency, mask] =
                ["flow.oflow", "graph.bin", "adjacency.npy", "mask.npy"].map(Path::new);
            let files = FrameFiles::read(FramePaths { flow, graph, adjacency, mask })?;
            let capacity = FrameCapacity { pixels: files.pixels(), ..FrameCapacity::DEFAULT };
            let mut memory = Buffer::zeroed(Frame::<i16>::bytes(capacity))?;
            let mut frame = Frame::<i16>::new(&mut memory, capacity)?;
            time(job, || {
                files.load_into(&mut frame).and_then(|()| files.validate(&frame)).unwrap()
            });
            keep(cast_slice(frame.neighbours()))
        }
        "warp" => {
            let (pixels, field) = (read_npy("image.npy")?, read_flow("flow.oflow")?);
            let image = Image::<u8>::from_tensor(pixels.view(), Layout::Interleaved)?;
            let (field, mut out) = (field.view(), vec![0; pixels.view().len()]);
            time(job, || flow::warp(cpu, &image, &field, Border::Zeros, &mut out).unwrap());
            keep(&out)
        }
        "track" => {
            let [depth, intrinsics, flow] =
                ["depth.npy", "camera.txt", "flow.oflow"].map(Path::new);
            let pair = FramePair::read(&PairFiles {
                depth,
                target_depth: depth,
                intrinsics,
                flow,
                mask: None,
            })?;
            let (frames, options, mut tracker) =
                (pair.view(), Default::default(), Tracker::default());
            time(job, || tracker.track(cpu, &frames, &options).unwrap().summary);
            keep(cast_slice(tracker.track(cpu, &frames, &options)?.scene_flow))
        }
        "khop" => {
            let owned = graflow::hetero::read_graph("edges.bin", None)?;
            let graph = owned.fully_indexed(Cpu::detect())?;
            let (seeds, size) = (Groups { starts: &[0, 3], items: &[0, 1, 2] }, graph.size());
            let mut memory = Buffer::zeroed(Workspace::bytes(size))?;
            let mut cut = |use_ids: &dyn Fn(&[u32]) -> Result| {
                let part = graph.khop_in_subgraph(
                    Cpu::detect(),
                    seeds,
                    3,
                    Workspace::new(&mut memory, size)?,
                )?;
                use_ids(part.node_ids.unwrap_or_default())
            };
            time(job, || cut(&|_| Ok(())).unwrap());
            cut(&|ids| keep(cast_slice(ids)))
        }
        "voxelize" => {
            let cloud = read_npy("points.npy")?;
            let (values, count) = (cloud.as_slice::<f32>()?, cloud.shape()[0]);
            let (points, grid) = (Points { values, columns: 4, batches: &[] }, Grid::cubes(0.1));
            let mut scratch = Buffer::zeroed(sparse::unique_bytes(count))?;
            let (coords, unique_index, inverse_map) =
                (&mut vec![0; 4 * count], &mut vec![0; count], &mut vec![0; count]);
            time(job, || {
                let out = Voxels { coords, unique_index, inverse_map };
                sparse::voxelize(cpu, points, &grid, &mut scratch, out).unwrap()
            });
            keep(cast_slice(inverse_map))
        }
        "search" => {
            let (owned, queries) = (graflow::tree::read("tree.gft")?, read_npy("queries.npy")?);
            let (tree, beam, values) = (owned.view(), Beam::new(&[200])?, queries.as_slice()?);
            let mut scratch = Buffer::zeroed(Beam::scratch_bytes(beam.batch(&tree), 10))?;
            let mut hits = vec![Hit::NONE; 10 * queries.shape()[0]];
            time(job, || {
                beam.search_each(cpu, &tree, values, None, 10, &mut hits, &mut scratch).unwrap()
            });
            keep(cast_slice(&Vec::from_iter(hits.iter().map(|hit| hit.id))))
        }
        _ => {
            let (image, arrays) = (file::read_aligned("model.gfm")?, read_npz("inputs.npz")?);
            let inputs = Vec::from_iter(arrays.iter().map(|(_, array)| Array::view(array)));
            let mut runner = Runner::new(Model::new(&image)?, 1)?;
            let mut session = runner.session();
            time(job, || session.run(cpu, &inputs).unwrap());
            keep(session.output(0)?.bytes())
        }
    }
}
