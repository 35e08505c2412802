//! The layers' own values are compared with DGL's and PyG's in the conformance suite.

use super::segment::reduced;
use super::{Case, Suite};
use graflow::hetero::{HeteroGraph, Subgraph};
use graflow::{Array, Cpu, Result};
use graflow_core::hetero::{Fanout, Nodes};
use graflow_core::memory::DType;
use graflow_core::model::Axis;
use graflow_core::ops::hetero::*;
use graflow_core::ops::segment::{Gather, Relation};
use graflow_core::program::{Attr, Operator, Value};
use graflow_tests::{assert_close, floats, integers};

/// Features of width 3, the ends of the edges, and the number of nodes.
fn graph(case: &mut Case<'_, '_>, nodes: usize, edges: usize) -> Result<([Value; 3], Axis)> {
    let (nodes, edges) = (case.dim("nodes", nodes)?, case.dim("edges", edges)?);
    Ok((
        [case.floats(&[nodes, 3.into()])?, case.ids(&[edges], nodes)?, case.ids(&[edges], nodes)?],
        nodes,
    ))
}

type Layer = (
    &'static dyn Operator,
    &'static [(&'static str, &'static [usize])],
    &'static [(&'static str, Attr<'static>)],
);

const LAYERS: [Layer; 7] = [
    (&DglGraphConv, &[("weight", &[3, 3]), ("bias", &[3])], &[]),
    (&PygGcnConv, &[("lin.weight", &[3, 3]), ("bias", &[3])], &[]),
    (&DglSageConv, &[("fc_neigh.weight", &[3, 3])], &[("aggregator_type", Attr::Text("gcn"))]),
    (&DglSageConv, &[("fc_neigh.weight", &[3, 3]), ("fc_self.weight", &[3, 3])], &[]),
    (&PygSageConv, &[("lin_l.weight", &[3, 3]), ("lin_r.weight", &[3, 3])], &[]),
    (
        &DglGatConv,
        &[("fc.weight", &[3, 3]), ("attn_l", &[1, 3, 1]), ("attn_r", &[1, 3, 1])],
        &[("residual", Attr::Flag(true))],
    ),
    (
        &PygGatConv,
        &[("lin.weight", &[6, 3]), ("att_src", &[1, 2, 3]), ("att_dst", &[1, 2, 3])],
        &[("concat", Attr::Flag(false))],
    ),
];

fn layer(
    case: &mut Case<'_, '_>,
    (operator, weights, attributes): Layer,
    data: [Value; 3],
) -> Result<Value> {
    let mut inputs = data.to_vec();
    for port in &operator.signature().inputs[3..] {
        let shape = weights.iter().find(|weight| weight.0 == port.name);
        inputs.push(shape.map_or(Ok(Value::NONE), |(_, shape)| case.weights(shape))?);
    }
    let y = case.program.emit(operator, &inputs, attributes)?;
    Ok(case.program.emit(&graflow_core::ops::dense::Flatten, &[y], &[])?)
}

fn ids(array: &Array) -> Vec<u32> {
    array.as_slice().unwrap().to_vec()
}

#[test]
fn operators() {
    let mut suite = Suite::new("hetero");
    for kind in LAYERS {
        suite.case(kind.0.name(), |case| {
            let (data, _) = graph(case, 5, 9)?;
            let y = layer(case, kind, data)?;
            case.output(y)?;
            case.differentiable()
        });
        suite.case("two layers on a neighbourhood equal them on the graph", |case| {
            neighbourhood(case, kind)
        });
    }
    suite.case("typed layers", |case| {
        let ([x, src, dst], _) = graph(case, 5, 200)?;
        let types = case.ids(&case.program.ty(src)?.shape, 2.into())?;
        let values: Vec<f32> = (0..12).map(|at| at as f32 / 8.0).collect();
        let (none, weight) =
            (Value::NONE, case.program.constant(Array::from_slice(&[2, 6], &values)?.view())?);
        let attributes = [("mean", true.into()), ("num_bases", 3.into())];
        let y = case.program.emit(
            &DglRelGraphConv,
            &[x, src, dst, types, none, none, weight],
            &attributes,
        )?;
        case.add(&DglHeteroGraphConv, &[y, y, y], &[("aggregate", "mean".into())])?;
        case.expect(move |inputs, outputs| {
            let (x, [src, dst, types]) =
                (floats(&inputs[0]), [1, 2, 3].map(|at| integers(&inputs[at])));
            let message = |e: usize, c: usize| {
                x[src[e] as usize * 3 + c / 2] * values[types[e] as usize * 6 + c]
            };
            assert_close(
                &floats(&outputs[0]),
                &reduced("mean", &dst, [x.len() / 3, 6], message),
                1e-5,
            );
        });
        Ok(())
    });
    for dtype in [DType::U8, DType::F32] {
        suite.case("sparse and full rows of wide features", |case| wide_features(case, dtype));
    }
    suite.case("subgraphs", subgraphs);
    suite.finish();
}

fn neighbourhood(case: &mut Case<'_, '_>, kind: Layer) -> Result {
    let ([x, src, dst], nodes) = graph(case, 30, 50)?;
    let seeds = case.dim("seeds", 3)?;
    let seeds = case.ids(&[seeds], nodes)?;
    let [starts, neighbours, _] = Relation::emit(case.program, [src, dst], [nodes; 2])?;
    let [out_starts, ..] = Relation::emit(case.program, [dst, src], [nodes; 2])?;
    let near = case.program.emit_all(
        &Neighbourhood,
        &[seeds, starts, neighbours, out_starts],
        &[("hops", 2.into())],
    )?;
    let few = case.program.emit(&Gather, &[x, near[0]], &[])?;
    for (x, ends, rows) in [(x, [src, dst], seeds), (few, [near[1], near[2]], near[4])] {
        let nodes = case.program.ty(x)?.shape[0];
        let looped = case.program.emit_all(&SelfLoops, &ends, &[("nodes", [nodes][..].into())])?;
        let hidden = layer(case, kind, [x, ends[0], ends[1]])?;
        let y = layer(case, kind, [hidden, looped[0], looped[1]])?;
        case.add(&Gather, &[y, rows], &[])?;
    }
    case.expect(|_, outputs| assert_eq!(outputs[0], outputs[1]));
    Ok(())
}

fn wide_features(case: &mut Case<'_, '_>, dtype: DType) -> Result {
    let (nodes, picks) = (case.dim("nodes", 9)?, case.dim("picks", 130)?);
    let x = case.input(dtype, &[nodes, 141.into()], move |frame| {
        let mut at = 0;
        let values = frame.fill(|random| {
            at += 1;
            let share = [0, 5, 90][(at - 1) / 141 % 3];
            if random.below(100) < share { 1 + random.below(200) as u8 } else { 0 }
        });
        values.convert(dtype).unwrap()
    })?;
    let (rows, weight) = (case.ids(&[picks], nodes)?, case.weights(&[141, 5])?);
    case.add(&ProjectFeatures, &[x, weight, rows], &[("normalize", true.into())])?;
    let chosen = case.program.emit(&Gather, &[x, rows], &[])?;
    let chosen = case.program.emit(&NormalizeRows, &[chosen], &[])?;
    case.add(&graflow_core::ops::dense::Linear, &[chosen, weight], &[("layout", "in_out".into())])?;
    case.expect(|_, outputs| assert_close(&floats(&outputs[0]), &floats(&outputs[1]), 1e-5));
    Ok(())
}

fn subgraphs(case: &mut Case<'_, '_>) -> Result {
    let ([_, src, dst], nodes) = graph(case, 12, 30)?;
    let seeds = case.dim("seeds", 4)?;
    let seeds = case.input(DType::U32, &[seeds], |frame| {
        let mut next = frame.shape[0] as u32;
        frame.fill(|_| {
            next -= 1;
            2 * next
        })
    })?;
    let [a, b, c] = Relation::emit(case.program, [src, dst], [nodes; 2])?;
    let [d, e, f] = Relation::emit(case.program, [dst, src], [nodes; 2])?;
    case.add(&NodeSubgraph, &[seeds, d, e, f], &[])?;
    case.add(&EdgeSubgraph, &[seeds, src, dst], &[("nodes", [nodes][..].into())])?;
    case.add(&KhopSubgraph, &[seeds, a, b, c, d, e, f], &[("hops", 1.into())])?;
    case.add(&SampleNeighbours, &[seeds, a, b, c], &[("fanout", 2.into()), ("seed", 7.into())])?;
    case.expect(|inputs, outputs| {
        let graph =
            HeteroGraph::homogeneous(inputs[0].shape()[0], &ids(&inputs[1]), &ids(&inputs[2]))
                .unwrap();
        let seeds = [ids(&inputs[3])];
        let expected = [
            graph.node_subgraph(Cpu::detect(), &seeds, Nodes::Relabel),
            graph.edge_subgraph(Cpu::detect(), &seeds, Nodes::Relabel),
            graph.khop_in_subgraph(Cpu::detect(), &seeds, 1),
            graph.sample_neighbours(Cpu::detect(), &seeds, Fanout::Distinct(2), 7),
        ];
        let columns = |Subgraph { graph, node_ids, edge_ids, .. }| {
            let columns = graph.view().columns();
            [Some(columns.src), Some(columns.dst), edge_ids.as_deref(), node_ids.as_deref()]
                .map(|ids| ids.map(<[u32]>::to_vec))
        };
        let expected: Vec<_> =
            expected.into_iter().flat_map(|part| columns(part.unwrap())).flatten().collect();
        assert_eq!(outputs.iter().map(ids).collect::<Vec<_>>(), expected);
    });
    Ok(())
}
