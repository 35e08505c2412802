//! Building, rewiring and scheduling the graphs that `graph.py` wrote as lists of edges.

use graflow::core::graph::{Capacity, Graph, Node, Ports, Scope};
use graflow::{Buffer, Result, file};
use graflow_bench::{folder, time};
use serde_json::{Value, json};
use std::time::Instant;

/// A parent, a child and the child's port.
type Edge = [usize; 3];

fn connect(graph: &mut Graph<'_>, nodes: &[Node], edges: &[Edge]) -> Result {
    for &[parent, child, port] in edges {
        graph.connect(nodes[parent].output(0), nodes[child].input(port))?;
    }
    Ok(())
}

fn main() -> Result {
    for name in std::env::args().skip(2) {
        let path = folder().join(&name);
        let mut case: Value = serde_json::from_slice(&file::read(&path)?).expect("JSON");
        let [first, second] = ["build", "rewire"]
            .map(|key| serde_json::from_value::<Vec<Edge>>(case[key].take()).expect("edges"));
        let [count, inputs] = ["nodes", "inputs"].map(|key| case[key].as_u64().unwrap() as usize);
        let (ports, nodes) = (Ports::new(inputs, 0, 1), count + 1);
        let capacity =
            Capacity { nodes, ports: nodes * (inputs + 1), views: 1, ..Capacity::default() };
        let mut memory = Buffer::zeroed(Graph::bytes(capacity))?;

        // Each phase needs the one before it, so they are timed in rounds.
        let (mut build, mut rewire, mut replace) = (f64::MAX, f64::MAX, f64::MAX);
        for round in 0..3 {
            let start = Instant::now();
            let mut graph = Graph::new(&mut memory, capacity)?;
            let added = (0..count).map(|_| graph.add_node("", ports));
            let mut nodes = added.collect::<Result<Vec<_>, _>>()?;
            connect(&mut graph, &nodes, &first)?;
            build = build.min(start.elapsed().as_secs_f64());

            let start = Instant::now();
            connect(&mut graph, &nodes, &second)?;
            rewire = rewire.min(start.elapsed().as_secs_f64());

            let view = graph.add_view()?;
            nodes.iter().try_for_each(|&node| graph.view_add(view, node, false))?;
            if round == 0 {
                let mut schedule =
                    || Vec::from_iter(graph.schedule(Scope::View(view)).unwrap().map(Node::index));
                let order = schedule();
                time(&format!("{name} schedule"), schedule);
                let parents = |&node: &Node| -> Vec<_> {
                    let sources = graph.sources(node).unwrap();
                    sources.map(|source| source.map(|from| from.node.index())).collect()
                };
                let parents: Vec<_> = nodes.iter().map(parents).collect();
                let result = json!({ "order": order, "parents": parents });
                file::write(path.with_extension("out"), result.to_string().as_bytes())?;
            }

            let start = Instant::now();
            for node in &mut nodes {
                let new = graph.add_node("", ports)?;
                graph.replace(&[std::mem::replace(node, new)], &[new])?;
            }
            replace = replace.min(start.elapsed().as_secs_f64() / count as f64);
        }
        for (phase, seconds) in [("build", build), ("rewire", rewire), ("replace", replace)] {
            println!("{}", json!({ format!("{name} {phase}"): seconds }));
        }
    }
    Ok(())
}
