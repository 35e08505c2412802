use super::{floats, image, leaves};
use graflow::core::random::Random;
use graflow::tree::{Grouping, Items, OwnedTree, Tree};
use graflow::{Cpu, ErrorKind, Threads};
use graflow_tests::{assert_close, seeded};
use proptest::prelude::*;

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn a_built_tree_is_balanced_and_the_same_at_every_level(seed: u64, count in 1..90usize, width in 1..20usize) {
        let embeddings = floats(&mut Random::new(seed), count * width);
        let ids: Vec<_> = (0..count as u64).map(|item| 3 * item).collect();
        let (items, grouping) = (Items { ids: &ids, embeddings: &embeddings, width }, Grouping::Clusters { seed });
        let mut memory = vec![0xFF; Items::tree_bytes(count, width)];
        let mut scratch = vec![0xFF; Items::scratch_bytes(count, width)];
        let short = items.build(Cpu::scalar(), grouping, &mut memory[1..], &mut scratch);
        prop_assert_eq!(short.unwrap_err().kind, ErrorKind::Memory);
        let images: Vec<_> = Cpu::levels().map(|cpu| image(&items.build(cpu, grouping, &mut memory, &mut scratch).unwrap())).collect();
        prop_assert!(images.iter().all(|image| *image == images[0]));

        let tree = Tree::load(&images[0]).unwrap();
        let last = tree.layers() - 1;
        prop_assert!(tree.layer(last).eq(leaves(&tree)) && tree.leaves() == count);
        for (&id, embedding) in ids.iter().zip(embeddings.chunks(width)) {
            prop_assert_eq!(tree.embedding(tree.leaf(id).unwrap()), Some(embedding));
        }
        for node in 0..tree.layer(last).start {
            let (first, second) = (tree.children(node).start, tree.children(node).end - 1);
            prop_assert!(tree.descendants(first, last).len().abs_diff(tree.descendants(second, last).len()) <= 1);
            let pairs = tree.embedding(first).unwrap().iter().zip(tree.embedding(second).unwrap());
            assert_close(tree.embedding(node).unwrap(), &Vec::from_iter(pairs.map(|(a, b)| (a + b) / 2.0)), 1e-6);
            prop_assert_eq!(tree.id(node), Some(ids[count - 1] + 1 + tree.codes()[node as usize]));
        }
    }
}

#[test]
fn threads_build_the_same_tree() {
    let mut random = Random::new(1);
    for (count, workers) in [(4096, 2), (9001, 5)] {
        let ids: Vec<u64> = (0..count).collect();
        let embeddings: Vec<f32> = (0..19 * count).map(|_| random.unit()).collect();
        let items = Items { ids: &ids, embeddings: &embeddings, width: 19 };
        let threads = Threads::new(workers).unwrap();
        let [serial, split] = [Cpu::detect(), threads.cpu()]
            .map(|cpu| OwnedTree::build(cpu, &items, Grouping::Clusters { seed: 3 }).unwrap());
        assert!(image(&serial.view()) == image(&split.view()));
    }
}

#[test]
fn clusters_become_subtrees() {
    let (ids, random) = (Vec::from_iter(0..256), &mut Random::new(0));
    let centres = [[-9.0, -2.0], [-9.0, 2.0], [9.0, -2.0], [9.0, 2.0]];
    let embeddings: Vec<_> =
        (0..512).map(|at| centres[at / 2 % 4][at % 2] + random.unit()).collect();
    let items = Items { ids: &ids, embeddings: &embeddings, width: 2 };
    let owned = OwnedTree::build(Cpu::detect(), &items, Grouping::Clusters { seed: 5 }).unwrap();
    let tree = owned.view();
    let leaves = &tree.ids()[tree.layer(8).start as usize..];
    assert!(leaves.chunks(64).all(|ids| ids.iter().all(|id| id % 4 == ids[0] % 4)));
}

#[test]
fn categories_give_the_codes_of_paddlerec() {
    // Sorted, the ids are 40 | 10 || 50 | 20 30. First halves go right, and single leaves down left.
    let items = Items { ids: &[10, 20, 30, 40, 50], embeddings: &[], width: 0 };
    let grouping = Grouping::Categories(&[0, 7, 7, -3, 0]);
    let owned = OwnedTree::build(Cpu::detect(), &items, grouping).unwrap();
    let tree = owned.view();
    let code = |id| tree.codes()[tree.leaf(id).unwrap() as usize];
    assert_eq!([40, 10, 50, 20, 30].map(code), [13, 11, 9, 8, 7]);
}

#[test]
fn items_that_make_no_tree_are_refused() {
    let refusal = |ids, embeddings| {
        let (items, grouping) =
            (Items { ids, embeddings, width: 1 }, Grouping::Clusters { seed: 0 });
        OwnedTree::build(Cpu::detect(), &items, grouping).unwrap_err().to_string()
    };
    assert_eq!(refusal(&[], &[]), "a tree needs at least one node");
    assert_eq!(refusal(&[1, 2, 1], &[0.0; 3]), "row 2: an earlier leaf has the same id");
    assert_eq!(refusal(&[1, 2], &[0.0, f32::NAN]), "row 1: an embedding must be finite");
    assert!(refusal(&[1, u64::MAX], &[0.0; 2]).contains("no room"));
}
