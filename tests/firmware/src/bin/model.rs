//! Runs an image that the host made, from flash, in an arena of the size that the host stated.
#![no_std]
#![no_main]

use core::ffi::CStr;
use graflow_core::error::{ensure, ensure_len};
use graflow_core::memory::{Access, Aligned, Tensor, cast};
use graflow_core::model::{Kernel, Model, Session};
use graflow_core::ops::dense::{Linear, ReduceMean, Softmax};
use graflow_core::{Cpu, Error, ErrorKind, Result};
use graflow_firmware::{flash, instructions, ram, run, stack_bytes};

const KERNELS: [&dyn Kernel; 3] = [&Linear, &Softmax, &ReduceMean];

fn floats(npy: &CStr) -> Result<&'static [f32]> {
    cast("floats", flash(npy)?.at(128..)?)
}

#[cortex_m_rt::entry]
fn main() -> ! {
    run(|| {
        let (points, expected) =
            (floats(c"examples/ball/points.npy")?, floats(c"examples/ball/scores.npy")?);
        let stated = str::from_utf8(flash(c"target/generated/ball.arena")?.trim_ascii()).ok();
        let stated =
            stated.and_then(|text| text.parse().ok()).ok_or(Error::invalid("arena size"))?;
        let image = flash(c"target/generated/ball.gfm")?;
        let model = Model::new(image)?;
        ensure_len("arena", stated, model.arena_bytes(1))?;
        let arena = ram!(2_200_000).at_mut(1..=stated)?;
        let mut session = Session::new(model, &KERNELS, arena)?;

        for count in [1000, 1, 77] {
            let x = Tensor::from_slice(&[count, 3], points.at(..3 * count)?)?;
            let (ran, work) = instructions(|| session.run(Cpu::detect(), &[x]));
            ran?;
            let scores = session.output(0)?.as_slice::<f32>()?;
            ensure_len("scores", 2 * count, scores.len())?;
            let close = scores.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5);
            ensure(close, "the scores are wrong")?;
            defmt::info!("{=usize} points: {=u32} instructions", count, work);
        }

        let too_many = Tensor::from_slice(&[8193, 3], cast::<f32>("zeros", &ZEROS.0)?)?;
        let refusal = session.run(Cpu::detect(), &[too_many]).err();
        let facts = refusal.map(|r| (r.name, r.error.kind, r.error.needed, r.error.available));
        ensure(facts == Some(("points", ErrorKind::Capacity, 8193, 8192)), "wrong refusal")?;
        ensure(stack_bytes() <= 4096, "too much stack")
    })
}

static ZEROS: Aligned<[u8; 8193 * 12]> = Aligned([0; _]);
