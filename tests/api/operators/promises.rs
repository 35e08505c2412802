//! Sizes are exact, padding is never data, and a damaged image never panics.

use super::case::{Recipe, Size};
use super::gradients::Seed;
use graflow::model::{Runner, kernels};
use graflow::{Array, Buffer, Cpu, ErrorKind, Result, Threads};
use graflow_core::memory::Tensor;
use graflow_core::model::{Model, Session, seal};
use graflow_core::random::Random;

pub fn views(arrays: &[Array]) -> Vec<Tensor<'_>> {
    arrays.iter().map(Array::view).collect()
}

/// Runs one frame in a clean arena.
pub fn run_alone(model: Model<'_>, cpu: Cpu<'_>, inputs: &[Tensor<'_>]) -> Result<Vec<Array>> {
    Runner::with_kernels(model, 1, &[&Seed])?.run(cpu, inputs)
}

/// `roomy` is `tight` compiled with four times the capacity.
pub fn check(recipe: &Recipe, tight: &[u8], roomy: &[u8]) {
    let sizes = [Size::Full, Size::Small, Size::Empty];
    let frames = sizes.map(|size| recipe.inputs(size));
    let (threads, mut kernels) = (Threads::new(3).unwrap(), kernels());
    kernels.push(&Seed);
    let (tight_model, roomy_model) = (Model::new(tight).unwrap(), Model::new(roomy).unwrap());

    for cpu in Cpu::levels() {
        // Each frame alone in a clean arena sets the bits that every other run must give.
        let expected = [0, 1, 2].map(|frame| {
            let run = run_alone(tight_model, cpu, &views(&frames[frame]));
            let outputs = run.unwrap_or_else(|error| panic!("{:?} frame: {error}", sizes[frame]));
            recipe.checks.iter().for_each(|check| check(&frames[frame], &outputs));
            outputs
        });
        let setups =
            [("exact", tight_model, 1), ("4x", roomy_model, 1), ("threaded", tight_model, 3)];
        for (label, model, workers) in setups {
            let cpu = if workers > 1 { cpu.with_pool(&threads) } else { cpu };
            let mut memory = Buffer::zeroed(model.arena_bytes(workers) + 1).unwrap();
            memory.fill(0xFF);
            let arena = &mut memory[1..];
            let short = Session::new(model, &kernels, &mut arena[..model.arena_bytes(1) - 1]);
            assert_eq!(short.err().map(|named| named.error.kind), Some(ErrorKind::Memory));
            let mut session = Session::new(model, &kernels, arena).unwrap();
            for frame in [1, 0, 1, 2, 0] {
                let context = format!("{:?} frame, {label} arena, {}", sizes[frame], cpu.level());
                let run = session.run(cpu, &views(&frames[frame]));
                run.unwrap_or_else(|error| panic!("{context}: {error}"));
                for (index, expected) in expected[frame].iter().enumerate() {
                    let same = session.output(index).unwrap() == expected.view();
                    assert!(same, "output {index} differs: {context}");
                }
            }
        }
    }
    survive_damage(tight, &views(&frames[1]));
}

/// Alters the tables of an image, repairs its checksum, and runs whatever still loads.
fn survive_damage(image: &[u8], inputs: &[Tensor<'_>]) {
    const TRIES: usize = 300;
    const LARGEST_ARENA: usize = 16 << 20;
    let words = (image.len() - Model::new(image).unwrap().constant_bytes()) as u32 / 4;
    let (mut random, mut damaged) = (Random::new(0), Buffer::from(image));
    for _ in 0..TRIES {
        damaged.copy_from_slice(image);
        let word =
            &mut bytemuck::cast_slice_mut::<_, u32>(&mut damaged)[random.below(words) as usize];
        let old = *word;
        let choices = [
            0,
            1,
            old.wrapping_add(1),
            old.wrapping_sub(1),
            old ^ 1 << 31,
            u32::MAX >> 1,
            u32::MAX,
        ];
        *word = choices[random.below(choices.len() as u32) as usize];
        seal(&mut damaged);
        let model = Model::new(&damaged).ok().filter(|model| model.arena_bytes(1) < LARGEST_ARENA);
        let _ = model.map(|model| run_alone(model, Cpu::detect(), inputs));
    }
}
