//! Retrieves items from a tree with a small network as the scorer.
//!
//! Run it with `cargo run --release --example retrieve`.

use graflow::core::memory::Tensor;
use graflow::core::model::Model;
use graflow::core::random::Random;
use graflow::model::{Runner, Source};
use graflow::tree::{Grouping, Items, OwnedTree, Search};
use graflow::{Array, Cpu, Result};

const ITEMS: usize = 100_000;
const WIDTH: usize = 16;
const TOP: usize = 5;

/// The search feeds `embeddings` with a layer's candidates. The other input is the query.
const SCORER: &str = r#"{
    "version": 1,
    "dims": {"batch": 256},
    "inputs": {"embeddings": {"shape": ["batch", 16]}, "user": {"shape": [16]}},
    "nodes": [
        {"name": "gap", "op": "sub", "inputs": ["embeddings", "user"]},
        {"name": "fc1", "op": "linear", "inputs": "gap"},
        {"name": "hidden", "op": "relu", "inputs": "fc1"},
        {"name": "fc2", "op": "linear", "inputs": "hidden"}
    ],
    "outputs": ["fc2"]
}"#;

/// Stands in for a trained `state_dict`. These weights give minus the L1 distance to the user.
fn weights() -> Result<Vec<(String, Array)>> {
    let mut first = [[0.0f32; WIDTH]; 2 * WIDTH];
    for feature in 0..WIDTH {
        (first[feature][feature], first[WIDTH + feature][feature]) = (1.0, -1.0);
    }
    Ok(vec![
        ("fc1.weight".into(), Array::from_slice(&[2 * WIDTH, WIDTH], first.as_flattened())?),
        ("fc2.weight".into(), Array::from_slice(&[1, 2 * WIDTH], &[-1.0f32; 2 * WIDTH])?),
    ])
}

/// Items scattered round 500 tastes.
fn catalogue(random: &mut Random) -> Vec<f32> {
    let tastes: Vec<f32> = (0..500 * WIDTH).map(|_| random.unit()).collect();
    tastes.iter().cycle().take(ITEMS * WIDTH).map(|taste| taste + 0.2 * random.unit()).collect()
}

fn main() -> Result {
    let (ids, embeddings) = (Vec::from_iter(0..ITEMS as u64), catalogue(&mut Random::new(1)));
    let items = Items { ids: &ids, embeddings: &embeddings, width: WIDTH };
    let owned = OwnedTree::build(Cpu::detect(), &items, Grouping::Clusters { seed: 0 })?;
    let image = Source::describe(SCORER, weights()?)?.compile()?;
    let mut runner = Runner::new(Model::new(&image)?, 1)?;

    // A user who has just liked item 1234, and so should not be offered it again.
    let (tree, user) = (owned.view(), &embeddings[1234 * WIDTH..][..WIDTH]);
    let query = [Tensor::from_slice(&[WIDTH], user)?];
    for width in [100, ITEMS as u32] {
        let (widths, mut visited) = ([width], 0);
        let mut is_new = |node| {
            visited += 1;
            tree.id(node) != Some(1234)
        };
        let mut search = Search::new(&tree, &widths, TOP)?;
        let hits = search.by_model(&mut runner, &query, Some(&mut is_new))?;
        println!("A beam of {width} visits {visited} of {} nodes:", tree.nodes());
        hits.iter().for_each(|hit| println!("  item {:6}  score {:.3}", hit.id, hit.score));
    }
    Ok(())
}
