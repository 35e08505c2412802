//! The fast paths against plain ones.

mod dense;
mod manager;
mod maps;
mod voxels;

use super::*;
use proptest::{collection::vec, prelude::*};

/// Distinct rows in a random order, and their number of axes. Some sets lie in clusters so far
/// apart that they cannot be packed.
fn rows() -> impl Strategy<Value = (Vec<Vec<i32>>, usize)> {
    (1..=4usize, prop_oneof![3 => Just(0), 1 => Just(100_000_020)]).prop_flat_map(|(axes, far)| {
        let row = (0..2, vec(-4..4, axes), -1..=1).prop_map(move |(batch, near, side)| {
            [batch * 5].into_iter().chain(near.iter().map(|v| v + side * far)).collect::<Vec<_>>()
        });
        (vec(row, 0..90).prop_map(distinct), Just(axes))
    })
}

fn distinct(rows: Vec<Vec<i32>>) -> Vec<Vec<i32>> {
    let mut seen = std::collections::BTreeSet::new();
    rows.into_iter().filter(|row| seen.insert(row.clone())).collect()
}

fn kernels() -> impl Strategy<Value = Kernel> {
    let each = |range: std::ops::Range<u32>| proptest::array::uniform4(range);
    let mixed = (each(1..4), each(1..4), each(1..3), each(0..3));
    prop_oneof![
        3 => mixed.prop_map(|(size, stride, dilation, padding)| Kernel { size, stride, dilation, padding }),
        1 => Just(Kernel::cube(3)),
        1 => Just(Kernel::cube(2).stride(2)),
    ]
}

/// Owned room for a kernel map, full of rubbish.
struct Room([Vec<u32>; 3]);

impl Room {
    fn new(volume: usize, pairs: usize) -> Self {
        Self([volume + 1, pairs, pairs].map(|len| vec![u32::MAX; len]))
    }

    fn pairs(&mut self) -> Pairs<'_> {
        let [starts, inputs, outputs] = &mut self.0;
        Pairs { starts, inputs, outputs }
    }
}

/// Every pair as offset, output row and input row.
fn triples(map: KernelMap<'_>) -> Vec<[usize; 3]> {
    let of = |n| {
        let (inputs, outputs) = map.offset(n).unwrap();
        outputs.iter().zip(inputs).map(move |(&o, &i)| [n, o as usize, i as usize])
    };
    (0..map.volume()).flat_map(of).collect()
}
