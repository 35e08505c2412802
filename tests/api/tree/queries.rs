use super::{id_of_row, image, leaves, random_parents, random_tree};
use graflow::ErrorKind;
use graflow::core::random::Random;
use graflow::tree::{Links, NONE, OwnedTree, Rows, Tree};
use graflow_tests::seeded;
use proptest::prelude::*;

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn every_query_agrees_with_the_table_of_parents(seed: u64, nodes in 1..70usize) {
        let parents = random_parents(&mut Random::new(seed), nodes);
        let ids: Vec<_> = (0..nodes).map(id_of_row).collect();
        let rows = Rows::new(&ids, Links::Parents(&parents));
        let (mut memory, mut scratch) = (vec![0xFF; rows.tree_bytes() + 1], vec![0xFF; Rows::scratch_bytes(nodes)]);
        prop_assert_eq!(rows.build(&mut memory[2..], &mut scratch).unwrap_err().kind, ErrorKind::Memory);
        prop_assert_eq!(rows.build(&mut memory, &mut scratch[1..]).unwrap_err().kind, ErrorKind::Memory);
        let image = image(&rows.build(&mut memory[1..], &mut scratch).unwrap());
        let tree = Tree::load(&image).unwrap();

        // Each row's path from the root.
        let up = |&row: &usize| Some(parents[row] as usize).filter(|_| parents[row] != NONE);
        let path = |row| std::iter::successors(Some(row), up).collect::<Vec<_>>().into_iter().rev().collect();
        let paths: Vec<Vec<_>> = (0..nodes).map(path).collect();
        let node = |row: usize| tree.row_nodes()[row];
        let is_leaf = |row: usize| !parents.contains(&(row as u32));
        for row in 0..nodes {
            let trace = paths[row].iter().zip(1..99).map(|(&row, level)| (ids[row], level));
            let trace = is_leaf(row).then(|| trace.rev().collect());
            prop_assert_eq!(tree.trace_back(ids[row]).ok().map(Vec::from_iter), trace);
            let children = (0..nodes).filter(|&child| parents[child] as usize == row);
            prop_assert!(tree.children(node(row)).eq(children.map(node)));
            for layer in 0..=tree.layers() {
                let below = |&other: &usize| paths[other].len() == layer + 1 && paths[other].contains(&row);
                let mut below: Vec<_> = (0..nodes).filter(below).map(node).collect();
                below.sort();
                prop_assert!(tree.descendants(node(row), layer).eq(below));
            }
        }
        for layer in 0..tree.layers() {
            let mut found = vec![0; nodes];
            tree.ancestors(&ids, layer, &mut found).unwrap();
            let ancestor = |row: usize| paths[row].get(layer).filter(|_| is_leaf(row)).map_or(NONE, |&row| node(row));
            prop_assert!(found.into_iter().eq((0..nodes).map(ancestor)));
        }
    }

    #[test]
    fn codes_give_the_same_tree_in_any_order(seed: u64, nodes in 1..60usize) {
        let owned = random_tree(seed, nodes, 0);
        let (tree, mut codes) = (owned.view(), vec![0; nodes]);
        tree.fill_codes(&mut codes).unwrap();
        let ids: Vec<_> = tree.row_nodes().iter().map(|&node| tree.ids()[node as usize]).collect();
        let shuffled: Vec<_> = tree.row_nodes().iter().map(|&node| codes[node as usize]).collect();
        let links = Links::Codes { branch: tree.branch(), codes: &shuffled, is_leaf: &[] };
        let image = image(&OwnedTree::from_rows(&Rows::new(&ids, links)).unwrap().view());
        let again = Tree::load(&image).unwrap();
        prop_assert_eq!((again.ids(), again.codes()), (tree.ids(), &codes[..]));
        prop_assert_eq!(leaves(&again), leaves(&tree));
    }
}

#[test]
fn ids_that_share_a_bucket_are_still_found() {
    // The inverse of the multiplier that scrambles ids, so that these scramble to 0, 1, 2, ...
    let ids: Vec<_> =
        (0..100_000u64).rev().map(|n| n.wrapping_mul(0xF1DE_83E1_9937_733D)).collect();
    assert_eq!(ids[ids.len() - 2].wrapping_mul(0x9E37_79B9_7F4A_7C15), 1);
    let mut parents = vec![0; ids.len()];
    parents[0] = NONE;
    let owned = OwnedTree::from_rows(&Rows::new(&ids, Links::Parents(&parents))).unwrap();
    let tree = owned.view();
    assert!((1..).zip(&ids[1..]).all(|(node, &id)| tree.leaf(id) == Some(node)));
    assert_eq!(tree.leaf(ids[0]), None);
}

#[test]
fn broken_links_name_their_row() {
    let codes = |codes, is_leaf| Links::Codes { branch: 2, codes, is_leaf };
    for (links, message) in [
        (Links::Parents(&[NONE, 0, NONE, 0]), "row 2: a second root"),
        (Links::Parents(&[NONE, 2, 3, 3]), "row 3: parent: forms a cycle"),
        (Links::Parents(&[NONE, 0, 4, 0]), "row 2: parent: 4 is out of range"),
        (codes(&[0, 1, 2, 2], &[]), "row 3: the code appears twice"),
        (codes(&[0, 1, 5, 3], &[]), "row 2: its parent is missing"),
        (codes(&[1, 2, 3, u64::MAX], &[]), "row 0: its parent is missing"),
        (codes(&[0, 1, 2, 3], &[false, true, true, true]), "row 1: it is marked as a leaf"),
        (codes(&[0, 1, 2, 3], &[false, false, false, true]), "row 2: it has no children"),
    ] {
        let error = OwnedTree::from_rows(&Rows::new(&[1, 2, 3, 4], links)).unwrap_err().to_string();
        assert!(error.starts_with(message), "{error}");
    }
}

#[test]
fn a_table_that_will_not_do_leaves_the_embeddings_alone() {
    let mut tree = OwnedTree::from_rows(&Rows::new(&[7, 9], Links::Parents(&[1, NONE]))).unwrap();
    tree.replace_embeddings(&[7, 9, 7], &[1.0, 2.0, 1.0], 1).unwrap();
    let mut refusal =
        |ids, values| tree.replace_embeddings(ids, values, 1).unwrap_err().to_string();
    assert_eq!(refusal(&[9], &[3.0]), "the table has no row for the id 7");
    assert!(
        refusal(&[7, 9, 7], &[1.0, 2.0, 3.0]).starts_with("row 2: the table gives this id two")
    );
    assert_eq!(tree.view().embeddings(), [2.0, 1.0]);
}
