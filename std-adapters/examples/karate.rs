//! Trains a two-layer GCN on the karate club (Zachary, 1977) inside one arena.
//!
//! Only the instructor and the president are labelled. Run it with `cargo run --example karate`.

use graflow::core::memory::{DType, Tensor};
use graflow::core::model::{Model, Session};
use graflow::core::ops::dense::{CrossEntropy, Tanh};
use graflow::core::ops::hetero::{DglGraphConv, SelfLoops};
use graflow::core::ops::segment::Gather;
use graflow::core::program::Value;
use graflow::core::random::Random;
use graflow::{Cpu, Result};

const MEMBERS: usize = 34;
/// Each member's friends with a higher number.
#[rustfmt::skip]
const FRIENDS: [&[u32]; MEMBERS] = [
    &[1, 2, 3, 4, 5, 6, 7, 8, 10, 11, 12, 13, 17, 19, 21, 31], &[2, 3, 7, 13, 17, 19, 21, 30],
    &[3, 7, 8, 9, 13, 27, 28, 32], &[7, 12, 13], &[6, 10], &[6, 10, 16], &[16], &[], &[30, 32, 33],
    &[33], &[], &[], &[], &[33], &[32, 33], &[32, 33], &[], &[], &[32, 33], &[33], &[32, 33], &[],
    &[32, 33], &[25, 27, 29, 32, 33], &[25, 27, 31], &[31], &[29, 33], &[33], &[31, 33], &[32, 33],
    &[32, 33], &[32, 33], &[33], &[],
];
/// Those who went with the instructor, member 0, when the club split.
const FOLLOWERS: [usize; 17] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 11, 12, 13, 16, 17, 19, 21];

fn main() -> Result {
    let pairs = (0..).zip(FRIENDS).flat_map(|(a, friends)| friends.iter().map(move |&b| (a, b)));
    let (src, dst): (Vec<u32>, Vec<u32>) = pairs.flat_map(|(a, b)| [(a, b), (b, a)]).unzip();
    let one_hot: Vec<f32> =
        (0..MEMBERS * MEMBERS).map(|at| f32::from(at % (MEMBERS + 1) == 0)).collect();

    let image = graflow::model::build(&[], |program| {
        let mut ids = |ids: &[u32]| program.constant(Tensor::from_slice(&[ids.len()], ids)?);
        let (ends, labelled, labels) = ([ids(&src)?, ids(&dst)?], ids(&[0, 33])?, ids(&[0, 1])?);
        let ends =
            program.add("looped", &SelfLoops, &ends, &[("nodes", (MEMBERS as i32).into())])?;
        let x = program.input("x", DType::F32, &[MEMBERS.into(); 2])?;
        let (mut random, mut weights, mut y) = (Random::new(1), Vec::new(), x);
        for (name, [inputs, outputs]) in [("conv1", [MEMBERS, 8]), ("conv2", [8, 2])] {
            let first: Vec<f32> =
                (0..inputs * outputs).map(|_| 0.2 * (random.unit() - 0.5)).collect();
            let weight = program.state(name, Tensor::from_slice(&[inputs, outputs], &first)?)?;
            let input = if y == x { x } else { program.emit(&Tanh, &[y], &[])? };
            let ports = [input, ends[0], ends[1], Value::NONE, Value::NONE, weight];
            y = program.add(name, &DglGraphConv, &ports, &[])?[0];
            weights.push(weight);
        }
        let known = program.emit(&Gather, &[y, labelled], &[])?;
        let (loss, rate) =
            (program.emit(&CrossEntropy, &[known, labels], &[])?, program.scalar(0.5f32)?);
        program.sgd(loss, &weights, rate)?;
        program.output("loss", loss)?;
        Ok(program.output("logits", y)?)
    })?;

    // The weights, both passes and every update live in this one block.
    let (model, kernels) = (Model::new(&image)?, graflow::model::kernels());
    let mut arena = vec![0; model.arena_bytes(1)];
    println!("{} friendships, in an arena of {} bytes", src.len() / 2, arena.len());
    let mut session = Session::new(model, &kernels, &mut arena)?;
    for epoch in 0..=200 {
        session.run(Cpu::detect(), &[Tensor::from_slice(&[MEMBERS; 2], &one_hot)?])?;
        if epoch % 50 == 0 {
            println!("epoch {epoch:3}: loss {:.4}", session.output(0)?.as_slice::<f32>()?[0]);
        }
    }
    let logits = session.output(1)?.as_slice::<f32>()?.chunks(2).enumerate();
    let right = logits
        .filter(|(member, logits)| (logits[0] > logits[1]) == FOLLOWERS.contains(member))
        .count();
    println!("{right} of {MEMBERS} members are placed on the side that they took");
    assert!(right >= 30);
    Ok(())
}
