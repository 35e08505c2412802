//! Retrieval trees, against naive versions on random shapes.

mod build;
mod files;
mod image;
mod queries;
mod sampling;
mod search;

use graflow::Buffer;
use graflow::core::random::Random;
use graflow::tree::{Links, NONE, OwnedTree, Rows, Tree};

fn floats(random: &mut Random, count: usize) -> Vec<f32> {
    (0..count).map(|_| 2.0 * random.unit() - 1.0).collect()
}

/// The parents of a ragged tree whose rows are in no order.
fn random_parents(random: &mut Random, nodes: usize) -> Vec<u32> {
    let mut rows: Vec<u32> = (0..nodes as u32).collect();
    (1..nodes).for_each(|at| rows.swap(at, random.below(at as u32 + 1) as usize));
    // Some trees start as complete binary ones, which have paths of their own in the code.
    let (mut parents, complete) = (vec![NONE; nodes], random.below(2 * nodes as u32) as usize);
    for at in 1..nodes {
        let parent = if at < complete { (at - 1) / 2 } else { random.below(at as u32) as usize };
        parents[rows[at] as usize] = rows[parent];
    }
    parents
}

fn id_of_row(row: usize) -> u64 {
    (row as u64).wrapping_mul(0x2545_F491_4F6C_DD1D)
}

pub fn random_tree(seed: u64, nodes: usize, width: usize) -> OwnedTree {
    let random = &mut Random::new(seed);
    let (parents, embeddings) = (random_parents(random, nodes), floats(random, nodes * width));
    let ids: Vec<_> = (0..nodes).map(id_of_row).collect();
    let rows = Rows { embeddings: &embeddings, width, ..Rows::new(&ids, Links::Parents(&parents)) };
    OwnedTree::from_rows(&rows).unwrap()
}

pub fn image(tree: &Tree<'_>) -> Buffer {
    let mut image = Buffer::zeroed(tree.image_bytes()).unwrap();
    let mut rest = &mut *image;
    tree.write_image(&mut rest).unwrap();
    assert!(rest.is_empty());
    image
}

fn leaves(tree: &Tree<'_>) -> Vec<u32> {
    (0..tree.nodes() as u32).filter(|&node| tree.is_leaf(node)).collect()
}
