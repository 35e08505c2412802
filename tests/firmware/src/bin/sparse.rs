//! A sparse U-Net from raw points to per-point scores, against MinkowskiEngine's.
#![no_std]
#![no_main]

use graflow_core::error::ensure;
use graflow_core::memory::Tensor;
use graflow_core::model::{Kernel, Model, Session};
use graflow_core::ops::{dense, sparse::*};
use graflow_core::{Cpu, Result};
use graflow_firmware::{flash, instructions, ram, run, stack_below};

const KERNELS: &[&dyn Kernel] = &[
    &PointVoxels,
    &PoolRows,
    &SearchPairs,
    &DeriveVoxels,
    &TransposePairs,
    &ConvolvePairs,
    &TakeRows,
    &dense::Concat,
    &dense::Linear,
];

#[cortex_m_rt::entry]
fn main() -> ! {
    run(sweeps)
}

#[inline(never)]
fn sweeps() -> Result {
    let model = Model::new(flash(c"target/generated/sparse.gfm")?)?;
    let points: &[f32] = bytemuck::cast_slice(flash(c"tests/data/sparse/sweep/points.bin")?);
    let expected: &[f32] =
        bytemuck::cast_slice(flash(c"tests/data/sparse/sweep/minkowski_scores.f32")?);
    let arena = &mut ram!(128 * 1024)[..model.arena_bytes(1)];
    let mut session = Session::new(model, KERNELS, arena).map_err(|named| named.error)?;

    // An empty sweep and a short one come first, to leave their traces in the arena.
    for rows in [0, 100, points.len() / 4] {
        let sweep = [Tensor::from_slice(&[rows, 4], &points[..4 * rows])?];
        let (result, count) =
            instructions(|| session.run(Cpu::detect(), &sweep).map_err(|named| named.error));
        result?;
        defmt::info!("{=usize} points in {=u32} instructions", rows, count);
    }
    let stack = stack_below();
    defmt::info!("arena of {=usize} bytes, {=usize} of stack", model.arena_bytes(1), stack);
    ensure(stack <= 4096, "a call used more than 4 KiB of stack")?;
    let scores = session.output(0)?.as_slice::<f32>()?;
    let close = scores.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 1e-5 * (1.0 + b.abs()));
    ensure(close && scores.len() == expected.len(), "the scores differ from MinkowskiEngine's")
}
