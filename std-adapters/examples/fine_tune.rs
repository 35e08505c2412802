//! Adapts the last layer of a network that knows the unit ball to a smaller ball.
//!
//! The backward pass is part of the image, so a device can run the same loop in the same arena.
//!
//! `cargo run --example fine_tune`

use graflow::core::{memory::Tensor, model::Model};
use graflow::model::{Runner, Source};
use graflow::{Cpu, numpy};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/ball");

fn main() -> graflow::Result {
    let image = Source::open(format!("{FOLDER}/train.json"))?.compile()?;
    let model = Model::new(&image)?;
    println!("training takes an arena of {} bytes", model.arena_bytes(1));

    let points = numpy::read_npy(format!("{FOLDER}/points.npy"))?;
    let inside = |point: &[f32]| u32::from(point.iter().map(|v| v * v).sum::<f32>() < 0.8 * 0.8);
    let labels: Vec<u32> = points.as_slice()?.chunks(3).map(inside).collect();
    let frame = [points.view(), Tensor::from_slice(&[labels.len()], &labels)?];

    let mut runner = Runner::new(model, 1)?;
    let mut session = runner.session();
    for step in 0..=100 {
        session.run(Cpu::detect(), &frame)?;
        if step % 25 == 0 {
            let loss = session.output(0)?.as_slice::<f32>()?[0];
            let classes = session.output(1)?.as_slice::<u32>()?;
            let right = classes.iter().zip(&labels).filter(|(a, b)| a == b).count();
            println!("step {step:3}: loss {loss:.3}, {right} of {} right", labels.len());
        }
    }
    for (index, state) in model.states().enumerate() {
        println!("trained {}: {:?}", state.name, session.state(index)?.shape());
    }
    Ok(())
}
