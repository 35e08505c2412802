//! A damaged image is an error, or at worst a wrong answer inside the arena.

use super::toys::{KERNELS, Toy::*};
use super::{run, vector};
use graflow::model::{Source, arrange_inputs, build, kernels};
use graflow::numpy::read_npz;
use graflow::{Buffer, Cpu, ErrorKind};
use graflow_core::memory::DType;
use graflow_core::model::{Model, Session, seal};
use graflow_tests::{assert_close, data, floats};

/// A model with every kind of record.
fn image() -> Buffer {
    build(&[], |program| {
        let points = program.dim("points", 20)?;
        let x = program.input("x", DType::F32, &[points])?;
        let total = program.state("total", vector(&[1.0]).view())?;
        let [reversed, negated] = program.add("fork", &Fork, &[x], &[])?.take()?;
        let kept = program.add("filter", &Positive, &[negated], &[])?;
        let joined = program.add("join", &Join, &[kept[0], reversed], &[])?;
        let scaled = program.add("scale", &Scale, &joined, &[])?;
        let energy = program.add("energy", &Energy, &scaled, &[])?;
        let next = program.add("sum", &Plus, &[total, energy[0]], &[])?;
        program.update(total, next[0])?;
        Ok(program.output("y", scaled[0])?)
    })
    .unwrap()
}

#[test]
fn every_truncation_and_every_flipped_bit_is_refused() {
    let mut image = image();
    assert_eq!(run(&image, &[vector(&[1.0, -2.0])]).unwrap(), [vector(&[4.0, -4.0, 2.0])]);
    for len in 0..image.len() {
        assert_eq!(Model::new(&image[..len]).unwrap_err().kind, ErrorKind::Truncated);
    }
    for bit in 0..8 * image.len() {
        image[bit / 8] ^= 1 << (bit % 8);
        assert!(Model::new(&image).is_err(), "bit {bit}");
        image[bit / 8] ^= 1 << (bit % 8);
    }
}

#[test]
fn altered_images_with_a_repaired_checksum_stay_inside_the_arena() {
    const GUARD: usize = 256;
    let (original, x) = (image(), vector(&[1.0, -2.0, 3.0]));
    let all: Vec<_> = KERNELS.iter().copied().chain(kernels()).collect();
    let (mut refused, mut ran) = (0, 0);
    for (at, mask) in (0..original.len()).flat_map(|at| [1, 2, 0x80, 0xFF].map(|mask| (at, mask))) {
        let mut image = original.clone();
        image[at] ^= mask;
        seal(&mut image);
        let Some(model) = Model::new(&image).ok().filter(|model| model.arena_bytes(1) < 1 << 20)
        else {
            refused += 1;
            continue;
        };
        let mut memory = vec![0x5A; model.arena_bytes(1) + 2 * GUARD];
        let (before, rest) = memory.split_at_mut(GUARD);
        let (arena, after) = rest.split_at_mut(model.arena_bytes(1));
        if let Ok(mut session) = Session::new(model, &all, arena) {
            ran += usize::from(session.run(Cpu::detect(), &[x.view()]).is_ok());
            let _ = (session.output(0), session.state(0), model.steps().count());
        }
        assert!(before.iter().chain(&*after).all(|&byte| byte == 0x5A));
    }
    assert!(refused > 0 && ran > 0, "{refused} refused, {ran} ran");
}

#[test]
fn a_misaligned_image_and_a_missing_kernel_say_so() {
    let image = image();
    let shifted = Buffer::from([&[0; 4], &image[..]].concat());
    let error = Model::new(&shifted[4..]).unwrap_err();
    assert_eq!(error.to_string(), "model image: must be aligned to 8 bytes");

    let (model, arena) = (Model::new(&image).unwrap(), &mut [0; 4096]);
    let error = Session::new(model, &[Scale], arena).unwrap_err();
    assert_eq!(error.to_string(), r#"operator "fork": is not in the table of kernels"#);
}

/// These files were written once and must never be regenerated: users have images like them.
#[test]
fn stored_images_still_give_the_outputs_of_their_descriptions() {
    for name in ["pyg_gat", "dgl_rgcn", "minkunet", "spconv_unet"] {
        let arrays = read_npz(data(&format!("exported/{name}.inputs.npz"))).unwrap();
        let outputs = |path: String| {
            let mut source = Source::open(data(&path)).unwrap();
            source.fit(&arrays).unwrap();
            let image = source.compile().unwrap();
            let inputs = arrange_inputs(&Model::new(&image).unwrap(), arrays.clone()).unwrap();
            run(&image, &inputs).unwrap().iter().flat_map(floats).collect::<Vec<_>>()
        };
        let expected = outputs(format!("exported/{name}.json"));
        assert!(!expected.is_empty());
        assert_close(&outputs(format!("images/{name}.v1.gfm")), &expected, 1e-5);
    }
}
