//! graflow's side of `tree.py`: builds a tree over `items.npz`, writes it, and times its uses.

use graflow::core::random::Random;
use graflow::tree::{self, Data, Grouping, Items, LayerSampler, OwnedTree, Search, Tree};
use graflow::{Array, Cpu, Result, file, numpy};
use graflow_bench::{folder, time};
use std::collections::BTreeMap;

const TOP: usize = 10;

fn main() -> Result {
    let input: BTreeMap<_, _> = numpy::read_npz(folder().join("items.npz"))?.into_iter().collect();
    let (ids, embeddings) = (input["ids"].as_slice()?, input["embeddings"].as_slice()?);
    let items = Items { ids, embeddings, width: input["embeddings"].shape()[1] };
    let start = std::time::Instant::now();
    let owned = OwnedTree::build(Cpu::detect(), &items, Grouping::Clusters { seed: 0 })?;
    println!("{}", serde_json::json!({ "build": start.elapsed().as_secs_f64() }));

    let tree = owned.view();
    save("embeddings", &[tree.nodes(), tree.width()], tree.embeddings())?;
    save("ids", &[tree.nodes()], tree.ids())?;
    loading(&tree)?;
    training(&tree, input["targets"].as_slice()?)?;
    searching(&tree, input["queries"].as_slice()?, input["widths"].as_slice()?)
}

fn save<T: graflow::core::memory::Element>(name: &str, shape: &[usize], values: &[T]) -> Result {
    numpy::write_npy(folder().join(format!("{name}.npy")), Array::from_slice(shape, values)?.view())
}

fn loading(tree: &Tree<'_>) -> Result {
    let (paddle, text) = (folder().join("tree.pb"), folder().join("tree.txt"));
    tree::write(&paddle, tree, &[Data::Embeddings])?;
    assert_eq!(tree::read(&paddle)?.view().ids(), tree.ids());
    time("load pb", || tree::read(&paddle).unwrap());

    tree::write(&text, tree, &[])?;
    assert!(tree::read(&text)?.view().embeddings() == tree.embeddings());
    time("load text", || tree::read(&text).unwrap());

    // The floor: the same floats and nothing else, already in memory, through the same parser.
    let mut floats = String::new();
    for field in file::read_text(&text)?.lines().skip(1).filter_map(|row| row.split('\t').nth(1)) {
        floats.extend([field, " "]);
    }
    std::fs::remove_file(text)?;
    time("parse floats", || {
        let (mut values, mut rest) =
            (Vec::with_capacity(tree.embeddings().len()), floats.as_bytes());
        while let Ok((value, used)) = fast_float2::parse_partial::<f32, _>(rest) {
            values.push(value);
            rest = &rest[used + 1..];
        }
        assert_eq!(values.len(), tree.embeddings().len());
        values
    });
    Ok(())
}

fn training(tree: &Tree<'_>, targets: &[u64]) -> Result {
    let (mut nodes, mut codes) = (vec![0; targets.len()], Vec::new());
    time("ancestors", || {
        tree.ancestors(targets, 10, &mut nodes).unwrap();
        codes.clear();
        codes.extend(nodes.iter().map(|&node| tree.codes()[node as usize]));
    });
    save("ancestors", &[codes.len()], &codes)?;

    let negatives: Vec<u32> =
        (1..tree.layers()).map(|layer| if layer == 1 { 1 } else { 3 }).collect();
    let sampler = LayerSampler { negatives: &negatives, start_layer: 1, with_hierarchy: false };
    let (targets, users) = (&targets[..2000], [1; 2000]);
    let mut rows = vec![0; targets.len() * sampler.rows_per_target(tree) * 3];
    time("sample", || {
        sampler.sample(tree, &users, 1, targets, &mut Random::new(1), &mut rows).unwrap()
    });
    save("samples", &[rows.len() / 3, 3], &rows)
}

fn searching(tree: &Tree<'_>, queries: &[f32], widths: &[u32]) -> Result {
    for width in widths {
        let mut search = Search::new(tree, std::slice::from_ref(width), TOP)?;
        let mut found = Vec::new();
        time(&format!("beam {width}"), || {
            found.clear();
            for query in queries.chunks(tree.width()) {
                found.extend(search.by_dot_product(query).unwrap().iter().map(|hit| hit.id));
            }
        });
        save(&format!("beam{width}"), &[found.len() / TOP, TOP], &found)?;
    }
    Ok(())
}
