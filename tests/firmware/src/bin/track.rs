//! Tracks a small sheet that turns, comes nearer and has some wrong flow.
#![no_std]
#![no_main]

use graflow_core::deform::*;
use graflow_core::error::ensure;
use graflow_core::flow::{Flow, Intrinsics, Layout, Size};
use graflow_core::{Cpu, ErrorKind, Result, layout};
use graflow_firmware::{instructions, ram, run, stack_bytes};

const WIDTH: usize = 40;
const HEIGHT: usize = 30;
const CAPACITY: Capacity = Capacity { pixels: WIDTH * HEIGHT, nodes: 32 };
const CAMERA: Intrinsics = Intrinsics { fx: 140.0, fy: 140.0, cx: 20.0, cy: 15.0 };

layout! {
    struct Inputs(pixels) {
        source: [u16; pixels],
        target: [u16; pixels],
        flow: [[f32; 2]; pixels],
    }
}

/// A turn of 0.1 radians about the camera's axis, and a shift.
fn moved([x, y, z]: [f32; 3]) -> [f32; 3] {
    let (sin, cos) = (0.099_833_4, 0.995_004_2);
    [cos * x - sin * y + 0.01, sin * x + cos * y, z - 0.03]
}

#[inline(never)]
fn fill(inputs: &mut Inputs<'_>) {
    inputs.source.fill(1000);
    inputs.target.fill(970);
    for (pixel, flow) in inputs.flow.iter_mut().enumerate() {
        let (x, y) = ((pixel % WIDTH) as f32, (pixel / WIDTH) as f32);
        let [u, v] = CAMERA.project(moved(CAMERA.back_project(x, y, 1.0)));
        *flow = if pixel % 11 == 0 { [7.0, -6.0] } else { [u - x, v - y] };
    }
}

#[inline(never)]
fn check(tracking: &Tracking<'_>) -> Result {
    let mut worst = 0f32;
    for (&point, flow) in tracking.graph.points.iter().zip(tracking.scene_flow) {
        let end = moved(point);
        worst = (0..3).fold(worst, |worst, i| worst.max((point[i] + flow[i] - end[i]).abs()));
    }
    defmt::info!("{}, worst error {=f32} m", tracking.summary, worst);
    ensure(worst < 2e-4, "the motion was not recovered")
}

#[cortex_m_rt::entry]
fn main() -> ! {
    run(|| {
        let mut inputs = Inputs::carve(ram!(Inputs::bytes(CAPACITY.pixels)), CAPACITY.pixels)?;
        fill(&mut inputs);
        let depth = |values| Depth::millimetres(values, WIDTH, HEIGHT);
        let size = Size::new(WIDTH, HEIGHT, 2);
        let flow = Flow::new(inputs.flow.as_flattened(), size, Layout::Interleaved)?;
        let source = Surface { depth: depth(inputs.source), mask: None, intrinsics: CAMERA };
        let frames = Frames { source, target: Target { depth: depth(inputs.target), flow } };
        let graph = GraphOptions { erosion: 1, ..GraphOptions::DEFAULT };
        let options = Options { graph, ..Options::default() };
        let memory = ram!(track_bytes(CAPACITY));

        let few = Capacity { nodes: 4, ..CAPACITY };
        let error = track(Cpu::detect(), &frames, &options, few, memory).err();
        defmt::info!("with room for 4 nodes: {}", error);
        ensure(
            error.is_some_and(|error| error.kind == ErrorKind::Capacity),
            "too few nodes fitted",
        )?;

        let (tracking, count) =
            instructions(|| track(Cpu::detect(), &frames, &options, CAPACITY, memory));
        defmt::info!("{=u32} instructions in {=usize} bytes", count, track_bytes(CAPACITY));
        check(&tracking?)?;
        // This image's own frames take about a kilobyte.
        ensure(stack_bytes() <= 4096 + 1024, "tracking took too much stack")
    })
}
