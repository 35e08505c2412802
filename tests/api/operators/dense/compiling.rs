//! What the compiler makes of dense operators, and what it refuses.

use graflow::model::{Runner, build};
use graflow::{Array, Buffer, Cpu, Result};
use graflow_core::memory::DType;
use graflow_core::model::{Axis, Model};
use graflow_core::ops::{dense::*, find, segment::Gather};
use graflow_core::program::{Attr, Program, Value};
use graflow_tests::{assert_close, floats};

/// Values from 0.5 to 1.5, with every other one negated if `signed`.
fn array(shape: &[usize], signed: bool) -> Array {
    let sign = |i: usize| if signed && i % 2 == 1 { -1.0 } else { 1.0 };
    let values = (0..shape.iter().product()).map(|i| sign(i) * (0.5 + (i * 37 % 11) as f32 / 10.0));
    Array::from_slice(shape, &values.collect::<Vec<f32>>()).unwrap()
}

fn run(image: &Buffer, inputs: &[Array]) -> Result<Vec<Array>> {
    let views: Vec<_> = inputs.iter().map(Array::view).collect();
    Runner::new(Model::new(image)?, 1)?.run(Cpu::detect(), &views)
}

fn steps(image: &Buffer) -> usize {
    Model::new(image).unwrap().steps().count()
}

/// An operator, the port that takes the layer's result, and the shapes of its other inputs.
type Follower = (&'static str, usize, &'static [&'static [usize]]);

/// A linear layer and what follows it. Exposing each result as an output prevents all fusing.
fn layer(layout: &str, followers: &[Follower], exposed: bool) -> Buffer {
    let image = build(&[], |program| {
        let mut y = program.input("x", DType::F32, &[5.into(), 5.into()])?;
        let weight = program.constant(array(&[5, 5], true).view())?;
        y = program.emit(&Linear, &[y, weight], &[("layout", layout.into())])?;
        for (index, &(name, port, shapes)) in followers.iter().enumerate() {
            if exposed {
                program.output(&index.to_string(), y)?;
            }
            let constant = |shape: &&[usize]| program.constant(array(shape, false).view());
            let mut inputs =
                shapes.iter().map(constant).collect::<graflow_core::Result<Vec<_>>>()?;
            inputs.insert(port, y);
            y = program.emit(find(name).unwrap(), &inputs, &[])?;
        }
        Ok(program.output("y", y)?)
    });
    image.unwrap()
}

#[test]
fn only_what_is_per_channel_folds_into_a_layer() {
    const NORM: Follower = ("batch_norm", 0, &[&[5], &[5], &[5], &[5]]);
    let cases: [(&[Follower], usize); 8] = [
        (&[("add", 1, &[&[5]]), NORM, ("leaky_relu", 0, &[])], 1),
        (&[("sub", 0, &[&[]]), ("div", 0, &[&[1, 5]]), ("hard_sigmoid", 0, &[])], 1),
        (&[("mul", 1, &[&[1]]), ("add", 0, &[&[1, 1]])], 1),
        (&[("relu", 0, &[]), ("add", 0, &[&[5]])], 2),
        (&[("mul", 0, &[&[5, 1]])], 2),
        (&[("add", 0, &[&[1, 1, 5]])], 2),
        (&[("sub", 1, &[&[5]])], 2),
        (&[("div", 1, &[&[5]])], 2),
    ];
    for ((followers, count), layout) in
        cases.into_iter().flat_map(|c| [(c, "out_in"), (c, "in_out")])
    {
        let [fused, apart] = [false, true].map(|exposed| layer(layout, followers, exposed));
        assert_eq!(steps(&fused), count, "{followers:?}");
        let [fused, apart] =
            [fused, apart].map(|image| run(&image, &[array(&[5, 5], true)]).unwrap());
        assert_close(&floats(&fused[0]), &floats(apart.last().unwrap()), 1e-5);
    }
}

#[test]
fn a_layer_reads_gathered_bytes_in_place_and_reshaping_is_free() -> Result {
    let image = build(&[], |program| {
        let (nodes, picks) = (program.dim("nodes", 1000)?, program.dim("picks", 1000)?);
        let x = program.input("x", DType::U8, &[nodes, 100.into()])?;
        let rows = program.input("rows", DType::U32, &[picks])?;
        let weight = program.constant(Array::from_slice(&[100, 2], &[1.0f32; 200])?.view())?;
        let x = program.emit(&Cast, &[x], &[])?;
        let x = program.emit(&Gather, &[x, rows], &[])?;
        let y = program.emit(&Matmul, &[x, weight], &[])?;
        let y = program.emit(&Reshape, &[y], &[("shape", (-1).into())])?;
        Ok(program.output("y", y)?)
    })?;
    assert_eq!(steps(&image), 1);
    assert!(Model::new(&image)?.arena_bytes(1) < 9000);
    let x = Array::from_slice(&[2, 100], &[[1u8; 100], [200; 100]].concat())?;
    let y = run(&image, &[x, Array::from_slice(&[2], &[1u32, 0])?])?;
    assert_eq!(floats(&y[0]), [20_000.0, 20_000.0, 100.0, 100.0]);
    Ok(())
}

/// The error of one call on float inputs of these shapes, whose first axes are dims if `open`.
fn refusal(name: &str, inputs: &[Array], attributes: &[(&str, Attr<'_>)], open: bool) -> String {
    let declare = |program: &mut Program<'_>, index: usize| {
        let mut axes: Vec<_> = inputs[index].shape().iter().map(|&len| Axis::fixed(len)).collect();
        if open {
            axes[0] = program.dim(&format!("n{index}"), 200)?;
        }
        program.input(&format!("in{index}"), inputs[index].dtype(), &axes)
    };
    let image = build(&[], |program| {
        let values = (0..inputs.len()).map(|index| declare(program, index));
        let values = values.collect::<graflow_core::Result<Vec<Value>>>()?;
        let y = program.add("node", find(name).unwrap(), &values, attributes)?;
        Ok(program.output("y", y[0])?)
    });
    image.and_then(|image| run(&image, inputs)).unwrap_err().to_string()
}

#[test]
fn mistakes_are_named_when_compiling_or_else_when_running() {
    type Mistake<'a> = (&'a str, &'a [&'a [usize]], &'a [(&'a str, Attr<'a>)], &'a str);
    let mistakes: [Mistake<'_>; 10] = [
        ("linear", &[&[2, 3], &[3, 4]], &[], "expected 4, found 3"),
        ("matmul", &[&[2, 2, 3], &[2, 4, 5]], &[], "expected 3, found 4"),
        ("add", &[&[2, 3], &[4, 3]], &[], "broadcast axis: expected 2, found 4"),
        ("concat", &[&[2, 3], &[4, 3]], &[("axis", 1.into())], "axis"),
        ("reshape", &[&[3, 3]], &[("shape", [-1, 2][..].into())], "elements of a reshaped tensor"),
        ("transpose", &[&[2, 3]], &[("order", [0, 0][..].into())], "names an axis twice"),
        ("squeeze", &[&[2, 3]], &[("axes", 0.into())], "expected"),
        ("narrow", &[&[2, 3]], &[("length", 3.into())], "a slice leaves its axis"),
        ("mse", &[&[3, 1], &[3]], &[], "must have the axes of x"),
        ("cast", &[&[2]], &[("to", "u8".into())], "not a whole number"),
    ];
    for ((name, shapes, attributes, cause), open) in
        mistakes.into_iter().flat_map(|m| [(m, false), (m, true)])
    {
        let inputs: Vec<_> = shapes.iter().map(|shape| array(shape, false)).collect();
        let message = refusal(name, &inputs, attributes, open);
        assert!(message.contains("\"node\"") && message.contains(cause), "{name}: {message}");
    }
    let wide = Array::from_slice(&[100], &Vec::from_iter(157..257i32)).unwrap();
    let message = refusal("cast", &[wide], &[("to", "u8".into())], true);
    assert!(message.ends_with("index 99: cast: 256 does not fit uint8"), "{message}");
    let labels = Array::from_slice(&[1], &[3u32]).unwrap();
    let message = refusal("cross_entropy", &[array(&[1, 3], true), labels], &[], true);
    assert!(message.contains("row 0: label: 3 is out of range"), "{message}");
}
