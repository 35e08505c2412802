//! graflow's side of `scale.py`: `scale FOLDER AREA SIZE ROOM STEP THREADS`.
//!
//! SIZE is a multiple of the usual size, and ROOM the capacity as a multiple of the length. Ids are
//! multiples of STEP, or random if it is 0. With two THREADS, each job that takes a pool runs again.

use bytemuck::cast_slice;
use graflow::{Buffer, Cpu, Threads};
use graflow_bench::time;
use graflow_core::flow::{self, Border, Flow, Image, Intrinsics, Layout, Tolerance};
use graflow_core::hetero::{Columns, Direction, Graph, IndexStorage, Nodes, Size, Workspace};
use graflow_core::kernels::segment::Reduction;
use graflow_core::memory::{Arena, cast_mut};
use graflow_core::sparse::{self, Convolution, Coords, Filter, Kernel, Pairs, Voxels, Window};
use graflow_core::tree::{Beam, Grouping, Items, Tree};
use graflow_core::{Result, deform, index::Groups, random::Random};
use std::hash::{DefaultHasher, Hasher};
use std::time::Instant;

struct Case {
    size: f32,
    room: usize,
    step: u32,
    threads: Option<Threads>,
}

/// Works in the memory given, and returns the part that holds its result.
type Job<'a> = &'a dyn for<'m> Fn(Cpu<'_>, &'m mut [u8]) -> Result<&'m [u8]>;

/// Times a job, only once if it takes seconds, and returns a hash of its result.
fn measure(name: &str, cpu: Cpu<'_>, memory: &mut [u8], job: Job<'_>) -> u64 {
    let (start, mut hash) = (Instant::now(), DefaultHasher::new());
    let (result, seconds) = (job(cpu, memory).unwrap(), start.elapsed().as_secs_f64());
    hash.write(result);
    match seconds {
        1.0.. => println!("{}", serde_json::json!({ name: seconds })),
        _ => time(name, || job(cpu, memory).unwrap().len()),
    }
    hash.finish()
}

impl Case {
    fn scaled(&self, usual: usize) -> usize {
        (usual as f32 * self.size) as usize
    }

    fn sides(&self, usual: [usize; 2]) -> [usize; 2] {
        usual.map(|side| (side as f32 * self.size.sqrt()).round() as usize)
    }

    /// Distinct ids below 2^`bits`, in no order.
    fn ids(&self, count: usize, bits: u32) -> Vec<u64> {
        let (mut random, mut seen) = (Random::new(1), std::collections::HashSet::new());
        let draw = || (u64::from(random.bits()) << 32 | u64::from(random.bits())) >> (64 - bits);
        shuffled(match u64::from(self.step) {
            0 => std::iter::repeat_with(draw).filter(|&id| seen.insert(id)).take(count).collect(),
            step => (0..count as u64).map(|id| id * step).collect(),
        })
    }

    /// Times a job in `bytes` of memory, and returns what it left there.
    fn serial(&self, name: &str, bytes: usize, job: Job<'_>) -> Buffer {
        Self { threads: None, ..*self }.split(name, bytes, job)
    }

    /// As [`serial`](Self::serial), for a job that takes a pool.
    fn split(&self, name: &str, bytes: usize, job: Job<'_>) -> Buffer {
        let mut memory = Buffer::zeroed(bytes).unwrap();
        println!("{}", serde_json::json!({ format!("{name}/bytes"): bytes }));
        // First touches of pages are not the job's time.
        memory[..bytes / self.room].fill(0xFF);
        let result = measure(name, Cpu::detect(), &mut memory, job);
        if let Some(threads) = &self.threads {
            memory.fill(0xFF);
            let again = measure(&format!("{name}/threads"), threads.cpu(), &mut memory, job);
            assert_eq!(result, again, "{name}: threads changed the result");
        }
        memory
    }
}

fn shuffled<T>(mut items: Vec<T>) -> Vec<T> {
    let mut random = Random::new(2);
    (1..items.len()).for_each(|at| items.swap(at, random.below(at as u32 + 1) as usize));
    items
}

fn floats(count: usize) -> Vec<f32> {
    let mut random = Random::new(3);
    (0..count).map(|_| random.unit() - 0.5).collect()
}

/// Planes of `value(x, y, channel)`, with x and y from 0 to 1.
fn planes<T>(size: flow::Size, value: impl Fn(f32, f32, f32) -> T) -> Vec<T> {
    let flow::Size { width, height, .. } = size;
    let share = |at: usize, of: usize| (at % of) as f32 / of as f32;
    let at = |i| value(share(i, width), share(i / width, height), (i / size.pixels()) as f32);
    (0..size.values()).map(at).collect()
}

fn flow(case: &Case) -> Result {
    let [width, height] = case.sides([1214, 683]);
    let [grey, size, colour] = [1, 2, 3].map(|channels| flow::Size { width, height, channels });
    let values = planes(size, |x, y, channel| 6.0 * (13.0 * x + 9.0 * y + channel).sin());
    let rgb = planes(colour, |x, y, _| (977.0 * x * y) as u32 as u8);
    let field = Flow::new(&values, size, Layout::Planar)?;
    let image = Image::new(&rgb, colour, Layout::Interleaved)?;
    case.split("warp u8x3", rgb.len(), &|cpu, out| {
        flow::warp(cpu, &image, &field, Border::Zeros, out).map(|()| &*out)
    });
    case.split("compose", 4 * values.len(), &|cpu, out| {
        flow::compose(cpu, &field, &field, cast_mut("out", out)?).map(|()| &*out)
    });
    case.split("consistency", grey.values(), &|cpu, out| {
        flow::consistency(cpu, &field, &field, Tolerance::USUAL, out).map(|()| &*out)
    });
    case.split("resize to double", 16 * values.len(), &|cpu, out| {
        flow::resize(cpu, &field, 2 * width, 2 * height, cast_mut("out", out)?).map(|()| &*out)
    });
    case.split("colour wheel", rgb.len(), &|cpu, out| {
        flow::color_wheel(cpu, &field, None, out).map(|_| &*out)
    });
    let other = floats(values.len());
    let other = Flow::new(&other, size, Layout::Planar)?;
    case.split("EPE", 8, &|cpu, out| {
        out.copy_from_slice(&flow::endpoint_error(cpu, &other, &field, 3.0)?.sum.to_le_bytes());
        Ok(out)
    });
    Ok(())
}

fn track(case: &Case) -> Result {
    let [width, height] = case.sides([640, 480]);
    let [grey, size] = [1, 2].map(|channels| flow::Size { width, height, channels });
    let depth = planes(grey, |x, y, _| (1300.0 + 30.0 * (14.0 * x).sin() * (8.0 * y).cos()) as u16);
    let values = planes(size, |x, y, channel| 0.01 * width as f32 * (x - y + channel).sin());
    let depth = deform::Depth::millimetres(&depth, width, height);
    let [fx, cx, cy] = [0.9 * width as f32, 0.5 * width as f32, 0.5 * height as f32];
    let frames = deform::Frames {
        source: deform::Surface {
            depth,
            mask: None,
            intrinsics: Intrinsics { fx, fy: fx, cx, cy },
        },
        target: deform::Target { depth, flow: Flow::new(&values, size, Layout::Planar)? },
    };
    let mut options = deform::Options::default();
    options.graph.node_coverage = 0.0315 / case.size.sqrt();
    let [pixels, nodes] = [grey.pixels(), case.scaled(2000)].map(|count| count * case.room);
    let capacity = deform::Capacity { pixels, nodes };
    case.split("track", deform::track_bytes(capacity), &|cpu, memory| {
        let tracking = deform::track(cpu, &frames, &options, capacity, memory)?;
        assert!(tracking.summary.nodes.abs_diff(case.scaled(1500)) < case.scaled(400));
        Ok(cast_slice(tracking.scene_flow))
    });
    Ok(())
}

/// Calls `work` with the graph of one relation.
fn with_graph(
    nodes: usize,
    src: &[u32],
    dst: &[u32],
    work: impl Fn(Graph<'_>) -> Result,
) -> Result {
    let (node_starts, edge_starts) = (&[0, nodes as u32], &[0, src.len() as u32]);
    let (src_types, dst_types) = (&[0], &[0]);
    work(Graph::new(Columns { node_starts, src_types, dst_types, edge_starts, src, dst })?)
}

fn edge_subgraph(case: &Case, graph: Graph<'_>, items: &[u32]) {
    let [nodes, edges] = [graph.size().nodes.min(2 * items.len()), items.len()];
    let room = Size { nodes: nodes * case.room, edges: edges * case.room, ..graph.size() };
    case.split("edge subgraph", Workspace::bytes(room), &|cpu, memory| {
        let chosen = Groups { starts: &[0, items.len() as u32], items };
        let part =
            graph.edge_subgraph(cpu, chosen, Nodes::Relabel, Workspace::new(memory, room)?)?;
        Ok(cast_slice(part.graph.columns().dst))
    });
}

/// Degrees follow a power law.
fn graph(case: &Case) -> Result {
    let [nodes, edges] = [250_000, 5_000_000].map(|usual| case.scaled(usual));
    let (order, mut random) = (shuffled((0..nodes as u32).collect()), Random::new(4));
    let mut end = || order[(f64::from(random.unit()).powi(3) * nodes as f64) as usize];
    let [src, dst] = [(); 2].map(|()| (0..edges).map(|_| end()).collect::<Vec<_>>());
    with_graph(nodes, &src, &dst, |graph| {
        let bytes = graph.index_bytes(Direction::Out) * case.room;
        let mut outgoing = case.split("build CSR", bytes, &|cpu, memory| {
            let storage = IndexStorage::carve(memory, 1, nodes, edges)?;
            Ok(cast_slice(graph.build_index(cpu, Direction::Out, storage)?.neighbours))
        });
        let mut incoming = Buffer::zeroed(bytes).unwrap();
        let graph = graph.indexed(Cpu::detect(), Direction::Out, &mut outgoing)?;
        let graph = graph.indexed(Cpu::detect(), Direction::In, &mut incoming)?;
        let room = Size { nodes: nodes * case.room, edges: edges * case.room, ..graph.size() };
        let items = &shuffled(order.clone())[..nodes / 10];
        case.split("node subgraph", Workspace::bytes(room), &|cpu, memory| {
            let (chosen, space) =
                (Groups { starts: &[0, items.len() as u32], items }, Workspace::new(memory, room)?);
            Ok(cast_slice(
                graph.node_subgraph(cpu, chosen, Nodes::Relabel, space)?.graph.columns().dst,
            ))
        });
        case.split("1 hop from a tenth of the nodes", Workspace::bytes(room), &|cpu, memory| {
            let (seeds, space) =
                (Groups { starts: &[0, items.len() as u32], items }, Workspace::new(memory, room)?);
            Ok(cast_slice(graph.khop_in_subgraph(cpu, seeds, 1, space)?.graph.columns().dst))
        });
        edge_subgraph(case, graph, &shuffled((0..edges as u32 / 10).map(|id| 10 * id).collect()));
        let (x, incoming) = (floats(16 * nodes), graph.adjacency(0, Direction::In)?);
        case.split("SpMM at 16", 4 * x.len(), &|cpu, out| {
            incoming.aggregate(cpu, Reduction::Sum, &x, 16, None, cast_mut("out", out)?)?;
            Ok(out)
        });
        Ok(())
    })
}

fn maps(case: &Case, name: &str, rows: &[i32]) -> Result<(Buffer, usize)> {
    let (coords, window) = (Coords::new(rows, 3)?, Window::minkowski(&Kernel::cube(3), &[1; 3])?);
    let room = coords.len() * case.room;
    let bytes = 8 * 16 * room + sparse::kernel_map_bytes(room, room) + 512;
    let memory = case.split(name, bytes, &|cpu, memory| {
        let mut arena = Arena::new(memory, 0)?;
        let pairs = carve_pairs(&mut arena, room)?;
        let map = sparse::kernel_map(cpu, coords, coords, &window, false, arena.rest(), pairs)?;
        Ok(cast_slice(map.inputs))
    });
    Ok((memory, room))
}

fn carve_pairs<'m>(arena: &mut Arena<'m>, rows: usize) -> Result<Pairs<'m>> {
    let mut take = |len| arena.take(&[len]);
    Ok(Pairs { starts: take(28)?, inputs: take(16 * rows)?, outputs: take(16 * rows)? })
}

fn voxelize(case: &Case, values: &[f32]) {
    let (points, rows) = (sparse::Points { values, columns: 3, batches: &[] }, values.len() / 3);
    let room = rows * case.room;
    case.serial("voxelise", 20 * room + sparse::unique_bytes(room) + 256, &|cpu, memory| {
        let mut arena = Arena::new(memory, 0)?;
        let (coords, inverse_map) = (arena.take(&[room, 4])?, arena.take(&[rows])?);
        let out = Voxels { coords, unique_index: &mut [], inverse_map };
        sparse::voxelize(cpu, points, &sparse::Grid::cubes(1.0), arena.rest(), out)?;
        Ok(cast_slice(inverse_map))
    });
}

/// Rolling ground, in no order.
fn voxels(case: &Case) -> Result {
    let [side, _] = case.sides([317; 2]);
    let cell = |[x, y]: [usize; 2]| [x as f32, y as f32, 9.0 * (0.03 * (x + y) as f32).sin()];
    let points = shuffled((0..side * side).map(|at| cell([at % side, at / side])).collect());
    voxelize(case, points.as_flattened());
    let row = |&[x, y, z]: &[f32; 3]| [0, x as i32, y as i32, z.floor() as i32];
    let (mut map, room) =
        maps(case, "kernel map", &points.iter().flat_map(row).collect::<Vec<_>>())?;
    let Pairs { starts, inputs, outputs } = carve_pairs(&mut Arena::new(&mut map, 0)?, room)?;
    let (inputs, outputs) = (&inputs[..starts[27] as usize], &outputs[..starts[27] as usize]);
    let (x, weights) = (floats(32 * points.len()), floats(27 * 32 * 32));
    let layer = Convolution::new(Filter::Packed(&weights), 32, 32);
    case.split("convolution 32 to 32", 4 * x.len(), &|cpu, out| {
        layer.run(cpu, sparse::KernelMap { starts, inputs, outputs }, &x, cast_mut("out", out)?)?;
        Ok(out)
    });
    Ok(())
}

/// Builds a tree, and times `uses` of it.
fn with_tree(case: &Case, items: Items<'_>, uses: impl Fn(&Tree<'_>) -> Result) -> Result {
    let (room, width) = (items.ids.len() * case.room, items.width);
    let (bytes, scratch) = (Items::tree_bytes(room, width), Items::scratch_bytes(room, width));
    let memory = case.split("build a tree", bytes + scratch, &|cpu, memory| {
        let (memory, scratch) = memory.split_at_mut(bytes);
        Ok(cast_slice(items.build(cpu, Grouping::Clusters { seed: 0 }, memory, scratch)?.ids()))
    });
    let tree = Tree::reopen(&memory)?;
    let targets = &items.ids[..30_000];
    case.serial("30,000 ancestors", 4 * targets.len(), &|_, out| {
        tree.ancestors(targets, 10, cast_mut("out", out)?).map(|()| &*out)
    });
    uses(&tree)
}

fn tree(case: &Case) -> Result {
    let ids = case.ids(case.scaled(1_000_000), 40);
    let embeddings = floats(8 * ids.len());
    with_tree(case, Items { ids: &ids, embeddings: &embeddings, width: 8 }, |tree| {
        let (beam, queries, hits) = (Beam::new(&[200])?, &embeddings[..8 * 1000], 16 * 10 * 1000);
        let scratch = 2 * Beam::scratch_bytes(beam.batch(tree) * case.room, 10);
        case.split("1,000 beams of 200", hits + scratch, &|cpu, memory| {
            let (hits, scratch) = memory.split_at_mut(hits);
            beam.search_each(cpu, tree, queries, None, 10, cast_mut("hits", hits)?, scratch)?;
            Ok(hits)
        });
        Ok(())
    })
}

/// Everything that hashes, on 2^15 ids or on a lattice of as many points.
fn ids(case: &Case) -> Result {
    const COUNT: usize = 1 << 15;
    let ends: Vec<_> = case.ids(COUNT, 30).iter().map(|&id| id as u32).collect();
    let (src, dst) = ends.split_at(COUNT / 2);
    with_graph(i32::MAX as usize, src, dst, |graph| {
        edge_subgraph(case, graph, &(0..COUNT as u32 / 2).collect::<Vec<_>>());
        Ok(())
    })?;

    let ids = case.ids(COUNT, 60);
    let step = u64::from(case.step.max(1));
    let axes = if case.step == 0 { [0, 20, 40] } else { [0, 5, 10] };
    let cell = |id: &u64| axes.map(|shift| (((id / step) >> shift) % (1 << axes[1]) * step) as i32);
    let cells: Vec<_> = ids.iter().map(cell).collect();
    voxelize(case, &cells.as_flattened().iter().map(|&at| at as f32).collect::<Vec<_>>());
    // Voxels are hashed only if they spread too far to pack.
    let far = [[i32::MIN / 2; 3], [i32::MAX / 2; 3]];
    let rows: Vec<_> = cells.iter().chain(&far).flat_map(|&[x, y, z]| [0, 2 * x, y, z]).collect();
    maps(case, "kernel map, hashed", &rows)?;

    with_tree(case, Items { ids: &ids, embeddings: &floats(COUNT), width: 1 }, |tree| {
        let (ids, bytes) = (tree.ids(), 4 * tree.nodes());
        let scratch = Tree::gather_embeddings_bytes(ids.len());
        case.serial("embeddings by id", bytes + scratch, &|_, memory| {
            let (out, scratch) = memory.split_at_mut(bytes);
            tree.gather_embeddings(ids, tree.embeddings(), 1, cast_mut("out", out)?, scratch)?;
            Ok(out)
        });
        Ok(())
    })
}

fn main() -> Result {
    let words: Vec<_> = std::env::args().skip(2).collect();
    let number = |at: usize| words[at].parse::<f32>().expect("a number");
    let threads = Threads::new(number(4) as usize).ok().filter(|_| number(4) > 1.0);
    let case = Case { size: number(1), room: number(2) as usize, step: number(3) as u32, threads };
    match words[0].as_str() {
        "flow" => flow(&case),
        "track" => track(&case),
        "graph" => graph(&case),
        "voxels" => voxels(&case),
        "tree" => tree(&case),
        _ => ids(&case),
    }
}
