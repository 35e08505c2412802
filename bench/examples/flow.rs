//! graflow's side of `flow.py`: `flow FOLDER RESIZED_WIDTH RESIZED_HEIGHT IMAGE..`.

use graflow::core::flow::{self, Border, FrameCapacity, Image, Layout, Level, Tolerance};
use graflow::core::memory::{DType, Tensor};
use graflow::flow::{AdjacencyFile, read_flow, read_mask};
use graflow::{Array, Buffer, Cpu, Result, file, numpy};
use graflow_bench::{folder, time};
use std::hint::black_box;

fn save<T: graflow::core::memory::Element>(name: &str, values: &[T]) -> Result {
    numpy::write_npy(
        folder().join(format!("{name}.out.npy")),
        Tensor::from_slice(&[values.len()], values)?,
    )
}

/// Reads all of `from` and writes all of `to`, which no job between the two can beat.
fn move_bytes(from: &[u8], to: &mut [u8]) -> u8 {
    let common = from.len().min(to.len());
    to[..common].copy_from_slice(&from[..common]);
    to[common..].fill(0);
    // One byte of each cache line brings it all.
    from[common..].iter().step_by(64).fold(black_box(to)[0], |all, byte| all ^ byte)
}

fn adjacency() -> Result {
    let mask = read_mask(folder().join("mask.npy"))?;
    let capacity = FrameCapacity { pixels: mask.view().len(), ..FrameCapacity::DEFAULT };
    let mut memory = Buffer::zeroed(flow::Frame::<i16>::bytes(capacity))?;
    let mut frame = flow::Frame::<i16>::new(&mut memory, capacity)?;
    time("adjacency", || {
        let bytes = file::read_aligned(folder().join("adjacency.pkl")).unwrap();
        frame
            .load_planes(mask.view(), AdjacencyFile::parse(&bytes).unwrap().view().unwrap())
            .unwrap();
    });
    let (mut planes, path) = (
        Buffer::zeroed(size_of_val(frame.anchors()) + size_of_val(frame.neighbours()))?,
        folder().join("adjacency.pkl"),
    );
    time("adjacency-limit", || move_bytes(&file::read_aligned(&path).unwrap(), &mut planes));
    save("anchors", frame.anchors())?;
    save("neighbours", frame.neighbours())
}

fn warp<T: Level>(name: &str, fields: [(&str, flow::Flow<'_>); 2]) -> Result {
    let pixels = numpy::read_npy(folder().join(format!("{name}.npy")))?;
    let image = Image::<T>::from_tensor(pixels.view(), Layout::Interleaved)?;
    let mut out = Array::zeroed(T::DTYPE, pixels.shape())?;
    let out = out.as_mut_slice()?;
    fields.iter().try_for_each(|(kind, field)| {
        let name = format!("{name}-{kind}");
        time(&name, || flow::warp(Cpu::detect(), &image, field, Border::Zeros, out).unwrap());
        save(&name, out)
    })
}

fn main() -> Result {
    let (cpu, path) = (Cpu::detect(), folder().join("truth.oflow"));
    time("read", || read_flow(&path).unwrap());
    adjacency()?;

    let (dense, truth) = (read_flow(folder().join("dense.oflow"))?, read_flow(&path)?);
    let (dense, truth, size) = (dense.view(), truth.view(), dense.size());
    let rough = read_flow(folder().join("rough.oflow"))?;
    let fields = [("smooth", dense), ("rough", rough.view())];
    for name in std::env::args().skip(4) {
        if name.starts_with("u8") {
            warp::<u8>(&name, fields)
        } else {
            warp::<f32>(&name, fields)
        }?;
    }

    time("epe", || flow::endpoint_error(cpu, &dense, &truth, 3.0).unwrap());
    save("epe", &[flow::endpoint_error(cpu, &dense, &truth, 3.0)?.mean()])?;
    let mut bytes = vec![0; 3 * size.pixels()];
    time("color", || flow::color_wheel(cpu, &dense, None, &mut bytes).unwrap());
    save("color", &bytes)?;

    let mask = &mut bytes[..size.pixels()];
    time("consistency", || flow::consistency(cpu, &dense, &dense, Tolerance::USUAL, mask).unwrap());
    save("consistency", mask)?;
    let side = |at| std::env::args().nth(at).and_then(|side| side.parse().ok()).expect("a side");
    let (width, height): (usize, usize) = (side(2), side(3));
    let mut planes = Array::zeroed(DType::F32, &[2 * width * height])?;
    let planes = planes.as_mut_slice()?;
    time("resize", || flow::resize(cpu, &dense, width, height, planes).unwrap());
    save("resize", planes)?;
    time("resize-limit", || move_bytes(dense.bytes(), bytemuck::cast_slice_mut(planes)));
    let planes = &mut vec![0.0; size.values()];
    time("compose", || flow::compose(cpu, &dense, &dense, planes).unwrap());
    save("compose", planes)
}
