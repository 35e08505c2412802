use super::{floats, leaves, random_tree};
use graflow::core::memory::Tensor;
use graflow::core::model::Model;
use graflow::core::random::Random;
use graflow::model::{Runner, Source};
use graflow::tree::{self, Beam, DotProduct, Hit, Scorer, Search, Tree};
use graflow::{Cpu, ErrorKind, Threads};
use graflow_tests::{assert_close, data, seeded};
use proptest::{collection::vec, prelude::*};

/// Sorts each layer in full.
fn naive(
    tree: &Tree<'_>,
    widths: &[u32],
    top: usize,
    scores: &[f32],
    allowed: &[bool],
) -> Vec<u32> {
    let best = |mut nodes: Vec<u32>, count| {
        nodes.sort_by(|&a, &b| scores[b as usize].total_cmp(&scores[a as usize]).then(a.cmp(&b)));
        nodes.truncate(count);
        nodes
    };
    let (mut nodes, mut found) = (vec![0], vec![]);
    for layer in 0..tree.layers() {
        nodes.retain(|&node| allowed[node as usize]);
        if !nodes.iter().all(|&node| tree.is_leaf(node)) {
            nodes = best(nodes, widths[layer.saturating_sub(1).min(widths.len() - 1)] as usize);
        }
        found.extend(nodes.iter().filter(|&&node| tree.is_leaf(node)));
        nodes = nodes.iter().flat_map(|&node| tree.children(node)).collect();
    }
    best(found, top)
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn a_search_agrees_with_sorting(seed: u64, nodes in 1..200usize, widths in vec(1..9u32, 1..4), top in 0..12usize) {
        let (owned, random) = (random_tree(seed, nodes, 0), &mut Random::new(seed));
        let (tree, beam) = (owned.view(), Beam::new(&widths).unwrap());
        // Few values, so that ties are common.
        let scores: Vec<_> = (0..nodes).map(|_| random.below(9) as f32 - 4.0).collect();
        let allowed: Vec<_> = (0..nodes).map(|_| random.below(12) > 0).collect();
        let expected = naive(&tree, &widths, top, &scores, &allowed);

        for cpu in Cpu::levels() {
            let mut layers = vec![];
            let mut scorer = |tree: &Tree<'_>, nodes: &[u32], out: &mut [f32]| {
                assert!(nodes.is_sorted() && nodes.len() <= beam.batch(tree));
                layers.push(tree.layer_of(nodes[0]));
                out.iter_mut().zip(nodes).for_each(|(out, &node)| *out = scores[node as usize]);
                Ok(())
            };
            let mut scratch = vec![0xFF; Beam::scratch_bytes(beam.batch(&tree), top)];
            let (mut hits, mut allows) = (vec![Hit::NONE; top], |node| allowed[node as usize]);
            let short = beam.search(cpu, &tree, &mut scorer, None, &mut hits, &mut scratch[1..]);
            prop_assert_eq!(short.unwrap_err().kind, ErrorKind::Memory);
            let found = beam.search(cpu, &tree, &mut scorer, Some(&mut allows), &mut hits, &mut scratch);
            let hit = |&node: &u32| Hit { id: tree.ids()[node as usize], node, score: scores[node as usize] };
            prop_assert_eq!(Hit::found(&hits), expected.iter().map(hit).collect::<Vec<_>>());
            prop_assert_eq!(found, Ok(expected.len()));
            prop_assert!(layers.is_sorted_by(|a, b| a < b));
        }
    }

    #[test]
    fn dot_products_have_the_same_bits_at_every_level(seed: u64, width in prop_oneof![1..70usize, Just(16), Just(32), Just(64)]) {
        let (owned, query) = (random_tree(seed, 50, width), floats(&mut Random::new(!seed), width));
        let (tree, nodes) = (owned.view(), Vec::from_iter(0..50));
        let dot = |row: &[f32]| row.iter().zip(&query).map(|(a, b)| a * b).sum();
        let score = |cpu| {
            let mut scores = [0.0; 50];
            DotProduct { cpu, query: &query }.score(&tree, &nodes, &mut scores).unwrap();
            scores
        };
        let scalar = score(Cpu::scalar());
        assert_close(&scalar, &tree.embeddings().chunks(width).map(dot).collect::<Vec<_>>(), 1e-5);
        prop_assert!(Cpu::levels().all(|cpu| score(cpu) == scalar));
    }
}

#[test]
fn threads_do_not_change_the_hits() {
    let (owned, queries) = (random_tree(3, 3000, 8), floats(&mut Random::new(0), 8 * 100));
    let (tree, beam, threads) = (owned.view(), Beam::new(&[40]).unwrap(), Threads::new(3).unwrap());
    let mut scratch = vec![0xFF; 3 * Beam::scratch_bytes(beam.batch(&tree), 5)];
    let [alone, shared] = [Cpu::detect(), threads.cpu()].map(|cpu| {
        let mut hits = vec![Hit::NONE; 500];
        beam.search_each(cpu, &tree, &queries, Some(&|node| node != 5), 5, &mut hits, &mut scratch)
            .unwrap();
        hits
    });
    assert!(alone == shared && !alone.contains(&Hit::NONE));
}

#[test]
fn a_model_scores_as_its_formula_does_whatever_its_capacity() {
    let owned = tree::read(data("tree/text/binary.txt")).unwrap();
    let (tree, user) = (owned.view(), [0.5f32, -1.0, 0.25, 2.0]);
    let distance = |node| {
        tree.embedding(node).unwrap().iter().zip(user).map(|(a, b)| (a - b).abs()).sum::<f32>()
    };
    let scores: Vec<_> = (0..tree.nodes() as u32).map(|node| -distance(node)).collect();
    let expected = naive(&tree, &[3], 4, &scores, &vec![true; tree.nodes()]);
    assert!(expected.len() > 1 && expected.len() < leaves(&tree).len());

    for capacity in [1, 4, 100] {
        let mut source = Source::open(data("tree/scorer.json")).unwrap();
        source.set_capacity("batch", capacity);
        let image = source.compile().unwrap();
        let mut runner = Runner::new(Model::new(&image).unwrap(), 1).unwrap();
        let mut search = Search::new(&tree, &[3], 4).unwrap();
        let query = [Tensor::from_slice(&[4], &user).unwrap()];
        let hits = search.by_model(&mut runner, &query, None).unwrap();
        assert_eq!(Vec::from_iter(hits.iter().map(|hit| hit.node)), expected);
        hits.iter().for_each(|hit| assert_close(&[hit.score], &[scores[hit.node as usize]], 1e-5));

        let short = [Tensor::from_slice(&[3], &user[..3]).unwrap()];
        let error = search.by_model(&mut runner, &short, None).unwrap_err().to_string();
        assert!(error.starts_with("input \"user\": length of an axis"), "{error}");
    }
}
