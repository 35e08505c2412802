//! The sparse product against a naive loop.

use super::*;
use crate::index::group_by;
use crate::random::Random;
use crate::testing::seeded;
use proptest::{collection::vec, prelude::*};

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn matches_a_naive_loop(
        edges in vec((0..7u32, 0..5u32), 0..30),
        run in prop_oneof![1..10usize, 1..140usize],
        heads in 0..3usize,
        how in prop::sample::select(Reduction::ALL),
    ) {
        let (width, mut random) = (run * heads.max(1), Random::new(1));
        let mut floats = |n| (0..n).map(|_| random.unit() - 0.5).collect::<Vec<f32>>();
        let (x, values) = (floats(7 * width), floats(edges.len() * heads));
        let keys: Vec<u32> = edges.iter().map(|edge| edge.1).collect();
        let (mut starts, mut order) = ([0; 6], keys.clone());
        let by_edge = group_by(Cpu::scalar(), "key", &keys, &mut starts, &mut order).unwrap();
        let items: Vec<u32> = by_edge.items.iter().map(|&edge| edges[edge as usize].0).collect();
        let weights = (heads > 0).then_some(Weights { values: &values, heads, rows: Some(by_edge.items) });
        let expected: Vec<f32> = (0..5 * width).map(|at| {
            let (group, column) = (by_edge.get(at / width).unwrap(), at % width);
            let messages = group.iter().map(|&edge| {
                let factor = values.get(edge as usize * heads + column / run).unwrap_or(&1.0);
                x[edges[edge as usize].0 as usize * width + column] * factor
            });
            match how {
                Reduction::Sum => messages.sum(),
                Reduction::Mean => messages.sum::<f32>() / group.len().max(1) as f32,
                Reduction::Max => messages.reduce(f32::max).unwrap_or(0.0),
                Reduction::Min => messages.reduce(f32::min).unwrap_or(0.0),
            }
        }).collect();
        for cpu in Cpu::levels() {
            let (groups, mut out) = (Groups { items: &items, ..by_edge }, vec![f32::NAN; 5 * width]);
            reduce_groups(cpu, how, groups, &x, width, weights, &mut out).unwrap();
            prop_assert_eq!(&out, &expected);
        }
    }
}

#[test]
fn nan_and_infinity_survive_and_a_bad_row_is_refused() {
    let (x, mut out) = ([f32::NAN, f32::NEG_INFINITY, 1.0, f32::NEG_INFINITY], [0.0; 2]);
    let mut run = |items| {
        let groups = Groups { starts: &[0, 2], items };
        reduce_groups(Cpu::detect(), Reduction::Max, groups, &x, 2, None, &mut out).map(|()| out)
    };
    assert!(matches!(run(&[0, 1]), Ok([nan, f32::NEG_INFINITY]) if nan.is_nan()));
    assert_eq!(run(&[0, 2]), Err(Error::out_of_range("row", 2, 2)));
}
