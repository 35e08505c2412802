//! Every recorded operation, on the first graph of its file.

use super::{split, structure};
use crate::recorded::{list, number, numbers};
use graflow::core::hetero::{Direction, Edge, Graph, Nodes};
use graflow::core::kernels::segment::Reduction;
use graflow::hetero::{GraphFile, HeteroGraph, Subgraph};
use graflow::{Cpu, Result, file};
use graflow_tests::{assert_close, json};
use serde_json::{Value, json};
use std::path::Path;

pub fn check(path: &Path) -> usize {
    if file::extension(path) != "bin" {
        return 0;
    }
    let (case, graphs) =
        (json(path.with_extension("json")), GraphFile::open(path).unwrap().graphs().unwrap());
    for op in list(&case["ops"]) {
        let (name, args, expected) = (op["op"].as_str().unwrap(), &op["args"], &op["result"]);
        if name == "message_passing" {
            messages(&graphs[0], args, expected).unwrap();
            continue;
        }
        let found =
            run(&graphs, name, args).unwrap_or_else(|error| panic!("{name} {args}: {error}"));
        match expected.as_object() {
            Some(fields) => fields
                .iter()
                .for_each(|(key, value)| assert_eq!(found[key], *value, "{key} of {name} {args}")),
            None => assert_eq!(found, *expected, "{name} {args}"),
        }
    }
    list(&case["ops"]).len()
}

fn run(graphs: &[HeteroGraph], name: &str, args: &Value) -> Result<Value> {
    let graph = &graphs[0];
    let view = graph.fully_indexed(Cpu::detect())?;
    let at = args["rel"].as_u64().unwrap_or(0) as usize;
    let lists = |key: &str| list(&args[key]).iter().map(numbers).collect::<Vec<_>>();
    let labels = if args["relabel"] == false { Nodes::Preserve } else { Nodes::Relabel };
    let direction =
        if matches!(name, "in_edges" | "to_csc") { Direction::In } else { Direction::Out };
    let (pairs, mut found) =
        (numbers(&args["src"]).into_iter().zip(numbers(&args["dst"])), Vec::new());
    Ok(match name {
        "is_multigraph" => view
            .is_multigraph(&mut vec![0xFF; Graph::is_multigraph_bytes(view.size().nodes)])?
            .into(),
        "has_nodes" => {
            let has =
                |id: &Value| view.has_node(number(&args["ntype"]), id.as_i64().unwrap()).unwrap();
            list(&args["ids"]).iter().map(has).collect()
        }
        "degrees" => {
            let relation = view.relation(at)?;
            let (mut into, mut out) = (vec![9; relation.destinations], vec![9; relation.sources]);
            relation.degrees(Direction::In, &mut into)?;
            relation.degrees(Direction::Out, &mut out)?;
            json!({"in": into, "out": out})
        }
        "in_edges" | "out_edges" => {
            view.edges_of(at, direction, &numbers(&args["nodes"]), |edge| found.push(edge))?;
            edges(&found)
        }
        "to_csr" | "to_csc" => {
            let rows = view.adjacency(at, direction)?;
            json!({"indptr": rows.starts, "indices": rows.neighbours, "edge_ids": rows.edge_ids})
        }
        "find_edges" => {
            numbers(&args["edges"])
                .iter()
                .for_each(|&id| found.push(view.relation(at).unwrap().find_edge(id).unwrap()));
            edges(&found)
        }
        "edge_ids" => pairs.map(|(src, dst)| view.edge_id(at, src, dst).unwrap()).collect(),
        "edge_ids_all" => {
            for (src, dst) in pairs {
                found.extend(view.edges_between(at, src, dst)?.map(|id| Edge { src, dst, id }));
            }
            edges(&found)
        }
        "add_self_loop" => structure(&graph.add_self_loops(at)?),
        "reverse" => structure(&graph.reverse(false)?),
        "batch" => structure(&HeteroGraph::batch(graphs)?),
        "node_subgraph" => derived(&graph.node_subgraph(Cpu::detect(), &lists("nodes"), labels)?),
        "edge_subgraph" => derived(&graph.edge_subgraph(Cpu::detect(), &lists("edges"), labels)?),
        "in_subgraph" => derived(&graph.in_subgraph(Cpu::detect(), &lists("seeds"))?),
        "khop_in_subgraph" => {
            let mut result = derived(&graph.khop_in_subgraph(
                Cpu::detect(),
                &lists("seeds"),
                number(&args["k"]),
            )?);
            let positions = |(seeds, nodes): (Vec<u32>, Vec<u32>)| {
                seeds.iter().map(|seed| nodes.binary_search(seed).unwrap()).collect::<Value>()
            };
            result["seed_positions"] = lists("seeds")
                .into_iter()
                .zip(list(&result["node_ids"]).iter().map(numbers))
                .map(positions)
                .collect();
            result
        }
        "to_block" => {
            let block = derived(
                &graph
                    .in_subgraph(Cpu::detect(), &lists("seeds"))?
                    .graph
                    .to_block(Some(&lists("seeds")))?,
            );
            let (sources, destinations) = list(&block["node_ids"]).split_at(view.size().types);
            json!({
                "src_node_ids": sources, "dst_node_ids": destinations,
                "src": block["src"], "dst": block["dst"], "frontier_edge_ids": block["edge_ids"],
            })
        }
        "to_homogeneous" | "flatten" => {
            let flat = if name == "flatten" {
                graph.flatten(&numbers(&args["rels"]))?
            } else {
                graph.to_homogeneous()?
            };
            let (mut result, types) = (derived(&flat), flat.node_types.as_deref().unwrap());
            result["node_types"] = if name == "flatten" {
                split(flat.graph.view().columns().node_starts, types)
            } else {
                types.into()
            };
            result["etype"] = flat.graph.triples()[0][1].into();
            result["edge_types"] = flat.edge_types.as_deref().into();
            result
        }
        _ => panic!("unknown operation {name}"),
    })
}

fn edges(edges: &[Edge]) -> Value {
    let column = |field: fn(&Edge) -> u32| edges.iter().map(field).collect::<Value>();
    json!({"src": column(|edge| edge.src), "dst": column(|edge| edge.dst), "edge_ids": column(|edge| edge.id)})
}

fn derived(subgraph: &Subgraph) -> Value {
    let (mut result, columns) = (structure(&subgraph.graph), subgraph.graph.view().columns());
    result["node_ids"] =
        subgraph.node_ids.as_ref().map(|ids| split(columns.node_starts, ids)).into();
    result["edge_ids"] =
        subgraph.edge_ids.as_ref().map(|ids| split(columns.edge_starts, ids)).into();
    result
}

fn messages(graph: &HeteroGraph, args: &Value, expected: &Value) -> Result {
    let flat = |rows: &Value| {
        list(rows).iter().flat_map(list).map(|v| v.as_f64().unwrap() as f32).collect::<Vec<_>>()
    };
    let incoming = graph
        .indexed(Cpu::detect(), Direction::In)?
        .adjacency(number(&args["rel"]), Direction::In)?;
    let (x, w) = (flat(&args["x"]), flat(&args["w"]));
    for (cpu, (key, expected)) in Cpu::levels()
        .flat_map(|cpu| expected.as_object().unwrap().iter().map(move |field| (cpu, field)))
    {
        let (mut found, width) = (w.clone(), list(&expected[0]).len());
        if key == "edge_softmax" {
            incoming.edge_softmax(cpu, &mut found)?;
        } else {
            let how = Reduction::ALL
                [Reduction::NAMES.iter().position(|name| key.ends_with(name)).unwrap()];
            found = vec![f32::NAN; incoming.nodes() * width];
            incoming.aggregate(
                cpu,
                how,
                &x,
                width,
                key.starts_with("u_mul_e").then_some(&w),
                &mut found,
            )?;
        }
        assert_close(&found, &flat(expected), 1e-5);
    }
    Ok(())
}
