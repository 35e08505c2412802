//! What the compiler removes and reuses, and what its errors say.

use super::toys::Toy::*;
use super::{run, step_names, vector};
use graflow::model::build;
use graflow::{Array, Result};
use graflow_core::memory::DType;
use graflow_core::model::Model;
use graflow_core::program::{Attr, Capacity, Program, Value};

fn input(program: &mut Program<'_>, capacity: usize) -> Result<Value> {
    let points = program.dim("points", capacity)?;
    Ok(program.input("x", DType::F32, &[points])?)
}

#[test]
fn dead_repeated_constant_and_fused_calls_become_no_steps() {
    let image = build(&[], |program| {
        let x = program.input("x", DType::F32, &[2.into()])?;
        program.add("dead", &Fork, &[x], &[])?;
        let first = program.add("first", &Scale, &[x], &[])?;
        assert_eq!(*program.add("again", &Scale, &[x], &[])?, *first);
        let fused = program.add("fused", &Scale, &first, &[("by", 5.into())])?;
        let constant = program.constant(vector(&[1.0, 2.0]).view())?;
        let folded = program.add("folded", &Fork, &[constant], &[])?;
        let view = program.add("view", &View, &fused, &[])?;
        let sum = program.add("sum", &Plus, &[view[0], folded[0]], &[])?;
        Ok(program.output("y", sum[0])?)
    })
    .unwrap();
    assert_eq!(step_names(&image), ["first", "sum"]);
    let model = Model::new(&image).unwrap();
    assert!(model.operators().eq(["scale", "plus"]));
    assert_eq!(model.constant_bytes(), 64);
    assert_eq!(run(&image, &[vector(&[1.0, 3.0])]).unwrap(), [vector(&[12.0, 31.0])]);
}

#[test]
fn a_long_chain_in_place_needs_one_tensor() {
    let chain = |steps: usize| {
        build(&[], |program| {
            let x = input(program, 1000)?;
            let sum = (0..steps).try_fold(x, |sum, _| program.emit(&Plus, &[sum, x], &[]))?;
            Ok(program.output("y", sum)?)
        })
        .unwrap()
    };
    let (short, long) = (chain(1), chain(20_000));
    let arena = |image| Model::new(image).unwrap().arena_bytes(1);
    assert_eq!((arena(&short), arena(&long)), (4159, 4159));
    assert_eq!(run(&long, &[vector(&[1.0])]).unwrap(), [vector(&[20_001.0])]);
}

#[test]
fn a_lowered_capacity_is_named_with_its_need() {
    let image = build(&[("filter.kept", 2)], |program| {
        let x = input(program, 5)?;
        let kept = program.add("filter", &Positive, &[x], &[])?;
        Ok(program.output("y", kept[0])?)
    })
    .unwrap();
    let message = |input: Array| run(&image, &[input]).unwrap_err().to_string();
    assert_eq!(
        message(vector(&[1.0; 4])),
        r#"node "filter": dim "filter.kept": length: needs 4, but the capacity is 2"#
    );
    assert_eq!(
        message(vector(&[0.0; 6])),
        r#"dim "points": length: needs 6, but the capacity is 5"#
    );
    assert_eq!(
        message(Array::zeroed(DType::U8, &[1]).unwrap()),
        r#"input "x": has the wrong dtype"#
    );
}

#[test]
fn inputs_that_share_a_dim_must_agree() {
    let image = build(&[], |program| {
        let x = input(program, 5)?;
        let points = program.ty(x)?.shape[0];
        let longer = program.sum(points, 1.into())?;
        let starts = program.input("starts", DType::F32, &[longer])?;
        Ok(program.output("y", starts)?)
    })
    .unwrap();
    assert!(run(&image, &[vector(&[0.0; 2]), vector(&[0.0; 3])]).is_ok());
    let error = run(&image, &[vector(&[0.0; 2]), vector(&[0.0; 2])]).unwrap_err();
    assert_eq!(error.to_string(), r#"input "starts": length of an axis: expected 3, found 2"#);
}

#[test]
fn a_bad_call_names_its_node_and_its_port_or_attribute() {
    let message = |count: usize, attributes: &[(&str, Attr<'_>)], dtype| {
        let built = build(&[], |program| {
            let x = program.input("x", dtype, &[1.into()])?;
            Ok(program.add("gain", &Scale, &[x; 2][..count], attributes).map(drop)?)
        });
        built.unwrap_err().to_string()
    };
    assert_eq!(message(0, &[], DType::F32), r#"node "gain": input "a": must be connected"#);
    assert_eq!(message(1, &[], DType::U8), r#"node "gain": input "a": must be f32"#);
    let wrong = message(1, &[("by", "two".into())], DType::F32);
    assert_eq!(wrong, r#"node "gain": attribute "by": must be a number"#);
}

#[test]
fn equal_formulas_give_one_dim() {
    graflow::model::with_program(&[], |program| {
        let (n, e) = (program.dim("n", 10)?, program.dim("e", 30)?);
        let sum = program.sum(n, e)?;
        assert_eq!(program.sum(e, n)?, sum);
        assert_eq!((program.capacity(sum), program.dim_name(sum)), (40, Some("(e+n)")));
        let (padded, wide) = (program.sum(n, 2.into())?, program.product(4.into(), n)?);
        assert_eq!([program.difference(padded, 2)?, program.quotient(wide, 4)?], [n, n]);
        assert_eq!(program.quotient(7.into(), 2)?, 3.into());
        Ok(())
    })
    .unwrap();
}

#[test]
fn every_capacity_that_is_too_small_is_an_error_that_says_how_to_grow() {
    let compile = |capacity: Capacity| {
        let mut memory = vec![0xFF; Program::bytes(capacity)];
        let mut program = Program::new(&mut memory, capacity)?;
        let points = program.dim("points", 9)?;
        let x = program.input("x", DType::F32, &[points])?;
        let constant = program.constant(vector(&[1.0; 20]).view())?;
        let folded = program.emit(&Fork, &[constant], &[])?;
        let kept = program.emit(&Positive, &[x], &[])?;
        let joined = program.emit(&Join, &[kept, folded], &[])?;
        program.output("y", joined)?;
        let compiled = program.compile()?;
        let mut image = vec![0xFF; compiled.image_bytes()];
        assert!(compiled.write(&mut image[1..]).is_err());
        compiled.write(&mut image).map(<[u8]>::to_vec)
    };
    let ample = Capacity::new(100, 1000);
    let expected = compile(ample).unwrap();
    for n in 0..500 {
        let capacities = [
            Capacity { values: n, ..ample },
            Capacity { dims: n, ..ample },
            Capacity { words: n, ..ample },
            Capacity { text_bytes: n, ..ample },
            Capacity { constant_bytes: n, ..ample },
        ];
        for capacity in capacities {
            match compile(capacity) {
                Ok(image) => assert!(n > 0 && image == expected, "{capacity:?}"),
                Err(error) => assert_ne!(capacity.grown(error).unwrap(), capacity),
            }
        }
    }
}
