//! Makes up a citation graph of Cora's size and trains `examples/gnn/dgl_gcn.json` on it.
//!
//! `cargo run --release --example citations -- graph.bin weights.npz`

use graflow::core::hetero::Owner;
use graflow::core::{model::Model, random::Random};
use graflow::hetero::{HeteroGraph, write_graph};
use graflow::model::{Runner, Source, arrange_inputs};
use graflow::{Array, Cpu, Error, Result, numpy};
use serde_json::{Value, json};

const PAPERS: u32 = 2708;
const WORDS: u32 = 1433;
const TOPICS: u32 = 7;
/// The papers whose topic is known in training.
const KNOWN: u32 = 140;

/// Paper `p` has topic `p % 7`. Most of its citations and some of its words stay in that topic.
fn citations(random: &mut Random) -> Result<HeteroGraph> {
    let pick = |random: &mut Random, paper: u32, count: u32, share: f32| {
        let topic = if random.unit() < share { paper % TOPICS } else { random.below(TOPICS) };
        (random.unit().powi(2) * (count / TOPICS) as f32) as u32 * TOPICS + topic
    };
    let (mut src, mut dst, mut words) = (vec![], vec![], vec![0u8; (PAPERS * WORDS) as usize]);
    for paper in (0..PAPERS).cycle().take(5278) {
        let cited = pick(random, paper, PAPERS, 0.8);
        src.extend([paper, cited]);
        dst.extend([cited, paper]);
        (0..9).for_each(|_| words[(paper * WORDS + pick(random, paper, WORDS, 0.3)) as usize] = 1);
    }
    let mut graph = HeteroGraph::homogeneous(PAPERS as usize, &src, &dst)?;
    let words = Array::from_slice(&[PAPERS as usize, WORDS as usize], &words)?;
    graph.set_features(&[(Owner::Nodes(0), "feat", words.view())])?;
    Ok(graph)
}

fn main() -> Result {
    let [_, graph_path, weights_path] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err(Error::invalid("usage: citations GRAPH.bin WEIGHTS.npz"));
    };
    let (mut random, mut weights) = (Random::new(0), Vec::new());
    let graph = citations(&mut random)?;
    write_graph(graph_path, &graph, false)?;
    for (name, shape) in [("conv1", [WORDS as usize, 16]), ("conv2", [16, TOPICS as usize])] {
        let first: Vec<f32> = (0..shape[0] * shape[1]).map(|_| random.unit() - 0.5).collect();
        weights.push((format!("{name}.weight"), Array::from_slice(&shape, &first)?));
    }

    let mut description: Value =
        serde_json::from_str(include_str!("../../examples/gnn/dgl_gcn.json"))
            .map_err(Error::invalid)?;
    let (known, topics): (Vec<_>, Vec<_>) = (0..KNOWN).map(|paper| (paper, paper % TOPICS)).unzip();
    description["constants"] = json!({"known": {"dtype": "u32", "values": known}, "topics": {"dtype": "u32", "values": topics}});
    description["training"] = json!({"loss": "loss", "weights": ["conv1", "conv2"], "rate": 5});
    description["nodes"].as_array_mut().into_iter().for_each(|nodes| {
        nodes.push(json!({"name": "guesses", "op": "gather", "inputs": ["conv2", "known"]}));
        nodes.push(json!({"name": "loss", "op": "cross_entropy", "inputs": ["guesses", "topics"]}));
    });
    let image = Source::describe(&description.to_string(), weights)?.compile()?;
    let model = Model::new(&image)?;
    let inputs = arrange_inputs(&model, graph.inputs(&["feat", "src", "dst"])?)?;
    let (inputs, mut runner): (Vec<_>, _) =
        (inputs.iter().map(Array::view).collect(), Runner::new(model, 1)?);
    let mut session = runner.session();
    (0..100).try_for_each(|_| session.run(Cpu::detect(), &inputs))?;

    let logits = session.output(0)?.as_slice::<f32>()?.chunks(TOPICS as usize).zip(0..PAPERS);
    let right = logits
        .skip(KNOWN as usize)
        .filter(|(row, paper)| row.iter().all(|&logit| logit <= row[(paper % TOPICS) as usize]));
    println!("{} of {} unlabelled papers get their topic", right.count(), PAPERS - KNOWN);
    let trained =
        model.states().enumerate().map(|(at, state)| Ok((state.name, session.state(at)?)));
    numpy::write_npz(weights_path, trained.collect::<Result<Vec<_>>>()?)
}
