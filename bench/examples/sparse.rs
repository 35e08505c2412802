//! graflow's side of `sparse.py`: `sparse FOLDER VOXEL_SIZE [WORK]`.
//!
//! It reads a cloud, features and weights from `in.npz`, and leaves its results beside them.

use graflow::model::{Runner, Source};
use graflow::{Array, Buffer, Cpu, Result, numpy};
use graflow_bench::{folder, time};
use graflow_core::kernels::multiply::pack;
use graflow_core::memory::Tensor;
use graflow_core::model::Model;
use graflow_core::sparse::*;
use std::collections::BTreeMap;

type Arrays = BTreeMap<String, Array>;

fn save<T: graflow_core::memory::Element>(name: &str, values: &[T]) -> Result {
    let tensor = Tensor::from_slice(&[values.len()], values)?;
    numpy::write_npy(folder().join(format!("{name}.npy")), tensor)
}

fn voxels(cpu: Cpu<'_>, points: &Array, size: f64) -> Result {
    let (rows, columns) = (points.shape()[0], points.shape()[1]);
    let points = Points { values: points.as_slice::<f32>()?, columns, batches: &[] };
    let (mut coords, mut first, mut inverse) = (vec![0; 4 * rows], vec![0; rows], vec![0; rows]);
    let mut scratch = Buffer::zeroed(unique_bytes(rows))?;
    time("voxelize", || {
        let out =
            Voxels { coords: &mut coords, unique_index: &mut first, inverse_map: &mut inverse };
        voxelize(cpu, points, &Grid::cubes(size), &mut scratch, out).unwrap()
    });
    save("inverse_map", &inverse)
}

struct Room([Vec<u32>; 3]);

impl Room {
    fn new(volume: usize, rows: usize) -> Self {
        Self([volume + 1, volume * rows, volume * rows].map(|len| vec![0; len]))
    }

    fn pairs(&mut self) -> Pairs<'_> {
        let [starts, inputs, outputs] = &mut self.0;
        Pairs { starts, inputs, outputs }
    }
}

fn maps(cpu: Cpu<'_>, coords: Coords<'_>, shape: &[u32]) -> Result {
    let rows = coords.len();
    for size in [3, 5] {
        let window = Window::submanifold(&Kernel::cube(size), 3)?;
        let mut room = Room::new(window.volume(), rows);
        let mut scratch = Buffer::zeroed(kernel_map_bytes(rows, rows))?;
        let name = format!("k{size}s1");
        time(&name, || {
            kernel_map(cpu, coords, coords, &window, false, &mut scratch, room.pairs()).unwrap();
        });
        save(&name, &room.0[0])?;
    }
    for size in [2, 3] {
        let kernel = Kernel { padding: [size - 2; 4], ..Kernel::cube(size).stride(2) };
        let spread = Spread::dense(&kernel, shape, false)?;
        let (mut room, mut coarse) =
            (Room::new(spread.window().volume(), rows), vec![0; 32 * rows]);
        let mut scratch = Buffer::zeroed(derive_bytes(rows, spread.fanout()))?;
        let name = format!("k{size}s2");
        time(&name, || {
            derive(cpu, coords, &spread, &mut scratch, &mut coarse, Some(room.pairs())).unwrap();
        });
        save(&name, &room.0[0])?;
    }
    Ok(())
}

fn convolutions(cpu: Cpu<'_>, coords: Coords<'_>, arrays: &Arrays) -> Result {
    let (rows, window) = (coords.len(), Window::minkowski(&Kernel::cube(3), &[1; 3])?);
    let (mut room, mut scratch) =
        (Room::new(27, rows), Buffer::zeroed(kernel_map_bytes(rows, rows))?);
    let map = kernel_map(cpu, coords, coords, &window, false, &mut scratch, room.pairs())?;
    for (name, kernel) in arrays.iter().filter(|(name, _)| name.starts_with("conv")) {
        let (inputs, outputs) = (kernel.shape()[1], kernel.shape()[2]);
        let mut packed = kernel.clone();
        let stacks = packed.as_mut_slice()?.chunks_mut(inputs * outputs);
        for (to, from) in stacks.zip(kernel.as_slice()?.chunks(inputs * outputs)) {
            pack(from, inputs, outputs, to)?;
        }
        let layer = Convolution::new(Filter::Packed(packed.as_slice()?), inputs, outputs);
        let x = arrays[&format!("x{inputs}")].as_slice()?;
        let mut out = Array::zeroed(kernel.dtype(), &[rows, outputs])?;
        let out = out.as_mut_slice()?;
        time(name, || layer.run(cpu, map, x, out).unwrap());
        save(name, out)?;
    }
    Ok(())
}

fn network(cpu: Cpu<'_>, arrays: &Arrays) -> Result {
    let frame =
        [("coords", "coords"), ("feats", "x4")].map(|(to, from)| (to.into(), arrays[from].clone()));
    let mut source = Source::open(folder().join("net.json"))?;
    source.calibrate(cpu, 1, |_| Ok(("the cloud".into(), frame.to_vec())), 0)?;
    let image = source.compile()?;
    let model = Model::new(&image)?;
    let mut runner = Runner::new(model, 1)?;
    let (mut session, inputs) = (runner.session(), [frame[0].1.view(), frame[1].1.view()]);
    time("network", || session.run(cpu, &inputs).unwrap());
    println!("{}", serde_json::json!({"arena_bytes": model.arena_bytes(1)}));
    save("network", session.output(0)?.as_slice::<f32>()?)
}

fn main() -> Result {
    let size = std::env::args().nth(2).and_then(|size| size.parse().ok()).expect("the voxel size");
    let wanted = |work: &str| std::env::args().nth(3).is_none_or(|only| only == work);
    let arrays: Arrays = numpy::read_npz(folder().join("in.npz"))?.into_iter().collect();
    let (cpu, coords) = (Cpu::detect(), Coords::new(arrays["coords"].as_slice()?, 3)?);
    if wanted("voxels") {
        voxels(cpu, &arrays["points"], size)?;
    }
    if wanted("maps") {
        maps(cpu, Coords::new(arrays["shifted"].as_slice()?, 3)?, arrays["shape"].as_slice()?)?;
    }
    if wanted("convolutions") {
        convolutions(cpu, coords, &arrays)?;
    }
    if wanted("network") { network(cpu, &arrays) } else { Ok(()) }
}
