//! Paddle's and XDL's files, against the answers of Paddle's `TreeIndex`.

use super::through;
use crate::recorded::{id, ids, list, number};
use graflow::core::random::Random;
use graflow::tree::{self, Data, LayerSampler, Tree};
use graflow_tests::json;
use serde_json::Value;
use std::path::Path;

pub fn case(path: &Path) -> usize {
    if path.extension().is_none_or(|extension| extension != "pb") {
        return 0;
    }
    let (owned, expected) = (tree::read(path).unwrap(), json(path.with_extension("expected.json")));
    let image = through(&owned, "tree.gft", &[]).0;
    let paddle = through(&owned, "tree.pb", &[Data::Embeddings, Data::Categories]).0;
    for tree in [owned.view(), image.view(), paddle.view()] {
        check_nodes(&tree, &expected);
        check_queries(&tree, &expected);
        list(&expected["layerwise"]).iter().for_each(|samples| check_samples(&tree, samples));
    }
    1
}

fn codes(tree: &Tree<'_>, nodes: impl IntoIterator<Item = u32>) -> Vec<u64> {
    nodes.into_iter().map(|node| tree.codes()[node as usize]).collect()
}

fn check_nodes(tree: &Tree<'_>, expected: &Value) {
    assert_eq!(tree.layers(), expected["height"]);
    assert_eq!(tree.branch(), expected["branch"]);
    assert_eq!(tree.nodes(), expected["total_node_nums"]);
    assert_eq!(tree.ids().iter().max().unwrap().wrapping_add(1), expected["emb_size"]);
    let leaves = (0..).zip(tree.ids()).filter(|&(node, _)| tree.is_leaf(node));
    let mut leaves: Vec<_> = leaves.map(|(_, &id)| id).collect();
    leaves.sort();
    assert_eq!(leaves, ids(&expected["leaf_ids_sorted"]));
    for row in list(&expected["nodes"]) {
        let describe = |node| {
            (tree.id(node).unwrap(), tree.is_leaf(node), tree.probabilities()[node as usize])
        };
        let found = tree.node_with_code(id(&row[0])).map_or((0, false, 0.0), describe);
        assert_eq!(found, (id(&row[1]), row[2] == true, row[3].as_f64().unwrap() as f32));
    }
}

fn check_queries(tree: &Tree<'_>, expected: &Value) {
    for travel in list(&expected["travel"]) {
        let path = tree.path(tree.leaf(id(&travel["id"])).unwrap());
        let steps = path.len() - number(&travel["start_level"]);
        assert_eq!(codes(tree, path.take(steps)), ids(&travel["codes"]));
    }

    let (asked, unknown) = (ids(&expected["ancestor_ids"]), tree.codes().last().unwrap() + 1);
    for (layer, expected) in list(&expected["ancestor_codes_by_level"]).iter().enumerate() {
        let mut nodes = vec![0; asked.len()];
        tree.ancestors(&asked, layer, &mut nodes).unwrap();
        let code = |&node: &u32| tree.codes().get(node as usize).copied().unwrap_or(unknown);
        assert_eq!(nodes.iter().map(code).collect::<Vec<_>>(), ids(expected), "layer {layer}");
    }

    // Paddle's layers are wrong unless the tree is binary, so all are held to the definition too.
    let mut start = 0;
    for layer in 0..tree.layers() {
        let end = start * u64::from(tree.branch()) + 1;
        let within = tree.codes().iter().copied().filter(|code| (start..end).contains(code));
        assert_eq!(codes(tree, tree.layer(layer)), within.collect::<Vec<_>>());
        start = end;
    }
    for (layer, expected) in list(&expected["layer_codes"]).iter().enumerate() {
        assert_eq!(codes(tree, tree.layer(layer)), ids(expected));
    }
    for query in list(&expected["children"]) {
        let node = tree.node_with_code(id(&query["ancestor"])).unwrap_or(tree::NONE);
        let found = tree.descendants(node, number(&query["level"]));
        assert_eq!(codes(tree, found), ids(&query["codes"]));
    }
}

/// Which negatives are drawn differs from Paddle; everything else in the rows must agree.
fn check_samples(tree: &Tree<'_>, expected: &Value) {
    let negatives: Vec<_> = ids(&expected["counts"]).iter().map(|&n| n as u32).collect();
    let sampler = LayerSampler {
        negatives: &negatives,
        start_layer: number(&expected["start_level"]),
        with_hierarchy: expected["with_hierarchy"] == true,
    };
    let users: Vec<_> = list(&expected["user"]).iter().flat_map(ids).collect();
    let targets = ids(&expected["targets"]);
    let width = users.len() / targets.len();
    let mut rows = vec![0; targets.len() * sampler.rows_per_target(tree) * (width + 2)];
    let count = sampler.sample(tree, &users, width, &targets, &mut Random::new(1), &mut rows);
    assert_eq!(count.unwrap(), list(&expected["rows"]).len());

    let mut layers = (sampler.start_layer..tree.layers()).rev().cycle();
    let (mut layer, mut positive) = (0, 0);
    for (found, expected) in rows.chunks(width + 2).zip(list(&expected["rows"]).iter().map(ids)) {
        assert_eq!((&found[..width], found[width + 1]), (&expected[..width], expected[width + 1]));
        if found[width + 1] == 1 {
            (layer, positive) = (layers.next().unwrap(), expected[width]);
        }
        assert_eq!(found[width] == positive, found[width + 1] == 1);
        assert!(tree.layer(layer).any(|node| tree.id(node) == Some(found[width])));
    }
}
