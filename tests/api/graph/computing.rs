//! Graphs with operators: shapes, compiling, gradients and training.

use super::{ROOMY, graph};
use graflow::model::{Runner, backward, compile_graph, forward, with_program};
use graflow::{Cpu, Result};
use graflow_core::graph::{Graph, Lowering, Node, Pass, Scope};
use graflow_core::memory::{DType, Tensor};
use graflow_core::model::{Axis, Model};
use graflow_core::ops::dense::{Concat, LeakyRelu, Linear, Mse, Neg, Relu, TopK};
use graflow_tests::{assert_close, floats};

fn tensor<'a>(shape: &[usize], values: &'a [f32]) -> Tensor<'a> {
    Tensor::from_slice(shape, values).unwrap()
}

/// `y = relu(x * [1, -2])`, with its input, layer and activation.
fn layer() -> Result<(Graph<'static>, [Node; 3])> {
    let mut graph = graph(ROOMY);
    let rows = graph.add_dim("rows", 4)?;
    let x = graph.add_input("x", DType::F32, &[rows, 2.into()])?;
    let weight = graph.add_weight("w", tensor(&[1, 2], &[1.0, -2.0]))?;
    let fc = graph.add_operator("fc", &Linear, &[x.into(), weight.into()], &[])?;
    let act = graph.add_operator("act", &Relu, &[fc.into()], &[])?;
    graph.add_output("y", act.into())?;
    Ok((graph, [x, fc, act]))
}

const X: [f32; 4] = [5.0, 1.0, 1.0, 5.0];

fn run(graph: &mut Graph<'_>) -> Result<Vec<f32>> {
    let image = compile_graph(graph, Lowering::default())?;
    let mut runner = Runner::new(Model::new(&image)?, 1)?;
    Ok(floats(&runner.run(Cpu::detect(), &[tensor(&[2, 2], &X)])?[0]))
}

#[test]
fn each_edit_shows_in_the_next_compilation() -> Result {
    let (mut graph, [_, fc, act]) = layer()?;
    assert_eq!(run(&mut graph)?, [3.0, 0.0]);
    let leaky = graph.add_operator("leaky", &LeakyRelu, &[], &[("slope", 0.5.into())])?;
    graph.replace(&[act], &[leaky])?;
    assert_eq!(run(&mut graph)?, [3.0, -4.5]);
    graph.set_attributes(leaky, &[("slope", 2.into())])?;
    assert_eq!(run(&mut graph)?, [3.0, -18.0]);
    graph.replace(&[leaky], &[])?;
    assert_eq!(run(&mut graph)?, [3.0, -9.0]);

    let view = graph.add_view()?;
    graph.view_add(view, fc, false)?;
    let bias = graph.set_constant(fc.input(2), tensor(&[1], &[10.0]))?;
    assert!(graph.view_nodes(view)?.eq([fc, bias]));
    assert_eq!(run(&mut graph)?, [13.0, 1.0]);
    Ok(())
}

#[test]
fn shapes_follow_dims_through_repeated_ports_and_several_outputs() -> Result {
    let (mut graph, [x, fc, _]) = layer()?;
    let parts = [x.into(), fc.into(), x.into()];
    let wide = graph.add_operator("wide", &Concat, &parts, &[("axis", 1.into())])?;
    let best = graph.add_operator("best", &TopK, &[wide.into()], &[("k", 3.into())])?;
    with_program(&[], |program| {
        graph.lower(program, Lowering::default())?;
        let rows = program.find_dim("rows").unwrap();
        assert_eq!(*program.ty(graph.value(wide.into())?)?.shape, [rows, 5.into()]);
        let indices = program.ty(graph.value(best.output(1))?)?;
        assert_eq!((indices.dtype, &*indices.shape), (DType::U32, &[rows, 3.into()][..]));
        Ok(())
    })
}

#[test]
fn one_node_or_a_view_runs_forward_and_backward_with_its_weights() -> Result {
    let (mut graph, [_, fc, act]) = layer()?;
    let (x, ones) = ([tensor(&[2, 2], &X)], [tensor(&[2, 1], &[1.0; 2])]);
    assert_eq!(floats(&forward(&mut graph, Scope::Node(fc), &x)?[0]), [3.0, -9.0]);

    let view = graph.add_view()?;
    [act, fc].into_iter().try_for_each(|node| graph.view_add(view, node, false))?;
    for (scope, of_x, of_w) in [
        (Scope::Node(fc), [1.0, -2.0, 1.0, -2.0], [6.0, 6.0]),
        (Scope::View(view), [1.0, -2.0, 0.0, 0.0], [5.0, 1.0]),
    ] {
        let found = backward(&mut graph, scope, &x, &ones)?;
        let found: Vec<_> = found.iter().map(|(name, array)| (&**name, floats(array))).collect();
        assert_eq!(found, [("input_0", of_x.to_vec()), ("w", of_w.to_vec())]);
    }
    Ok(())
}

#[test]
fn training_finds_the_weights() -> Result {
    let (mut graph, [_, fc, _]) = layer()?;
    let target = graph.add_input("target", DType::F32, &[Axis::dim(0), 1.into()])?;
    let loss = graph.add_operator("loss", &Mse, &[fc.into(), target.into()], &[])?.into();
    let rate = graph.add_constant("rate", tensor(&[], &[0.02]))?.into();
    let lowering = Lowering { pass: Pass::Train { loss, rate }, ..Lowering::default() };
    let image = compile_graph(&mut graph, lowering)?;
    let mut runner = Runner::new(Model::new(&image)?, 1)?;
    let mut session = runner.session();
    let frame = [tensor(&[2, 2], &X), tensor(&[2, 1], &[11.0, 7.0])];
    (0..100).try_for_each(|_| session.run(Cpu::detect(), &frame))?;
    assert_close(session.state(0)?.as_slice()?, &[2.0, 1.0], 1e-4);
    Ok(())
}

#[test]
fn errors_name_the_node() -> Result {
    let (mut graph, [_, fc, act]) = layer()?;
    let used = graph.used();
    let wrong = graph.add_operator("a", &LeakyRelu, &[], &[("slope", "big".into())]);
    assert_eq!(wrong.unwrap_err().to_string(), "attribute \"slope\": must be a number");
    assert!(graph.add_operator("a", &Neg, &[act.output(1)], &[]).is_err());
    assert_eq!(graph.used(), used);

    let message = |graph: &mut Graph<'_>, scope| {
        compile_graph(graph, Lowering { scope, ..Lowering::default() }).unwrap_err().to_string()
    };
    assert!(
        message(&mut graph, Scope::Node(act)).starts_with("node \"act\": an input is fed from")
    );
    graph.disconnect(fc.input(1))?;
    assert_eq!(message(&mut graph, Scope::All), "node \"fc\": input \"weight\": must be connected");
    let blank = graph.add_node("blank", graph.ports(fc)?)?;
    assert_eq!(message(&mut graph, Scope::Node(blank)), "node \"blank\": it has no operator");
    Ok(())
}
