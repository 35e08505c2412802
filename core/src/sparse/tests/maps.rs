use super::*;
use crate::testing::{Backwards, dirty, seeded};
use crate::{Cpu, Error, Place};
use std::collections::{BTreeMap, BTreeSet};

fn cell(window: &Window, anchor: &[i32], offset: usize) -> Vec<i32> {
    let axes = anchor[1..].iter().zip(window.taps).zip(window.offset(offset));
    let axes = axes.map(|((value, taps), shift)| value * taps.scale + shift as i32);
    [anchor[0]].into_iter().chain(axes).collect()
}

fn naive(
    inputs: &[Vec<i32>],
    outputs: &[Vec<i32>],
    window: &Window,
    transposed: bool,
) -> Vec<[usize; 3]> {
    let (anchors, cells) = if transposed { (inputs, outputs) } else { (outputs, inputs) };
    let cells: BTreeMap<_, _> = cells.iter().zip(0..).collect();
    let mut pairs = vec![];
    for offset in 0..window.volume() {
        for (a, anchor) in anchors.iter().enumerate() {
            if let Some(&c) = cells.get(&cell(window, anchor, offset)) {
                pairs.push(if transposed { [offset, c, a] } else { [offset, a, c] });
            }
        }
    }
    pairs.sort();
    pairs
}

fn window(kernel: &Kernel, axes: usize, dense: bool) -> Window {
    if dense { Window::dense(kernel, axes) } else { Window::minkowski(kernel, &[1; 4][..axes]) }
        .unwrap()
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn a_search_finds_every_pair(
        (mut inputs, axes) in rows(), kernel in kernels(), [dense, transposed, same, sorted] in any::<[bool; 4]>(),
    ) {
        if sorted {
            inputs.sort_by_key(|row| (row[0], row.iter().rev().copied().collect::<Vec<_>>()));
        }
        let outputs: Vec<_> = if same { inputs.clone() } else { inputs.iter().rev().step_by(2).cloned().collect() };
        let window = window(&kernel, axes, dense);
        let expected = naive(&inputs, &outputs, &window, transposed);
        let (from, to) = (inputs.concat(), outputs.concat());
        let (from, to) = (Coords::new(&from, axes).unwrap(), Coords::new(&to, axes).unwrap());
        let scratch = &mut dirty(kernel_map_bytes(from.len(), to.len()));
        for cpu in Cpu::levels() {
            let mut room = Room::new(window.volume(), expected.len());
            let map = kernel_map(cpu, from, to, &window, transposed, scratch, room.pairs()).unwrap();
            prop_assert_eq!(&triples(map), &expected);

            let mut room = Room::new(window.volume(), expected.len());
            let back = transpose(cpu, map, from.len(), &mut dirty(transpose_bytes(from.len())), room.pairs());
            prop_assert_eq!(triples(back.unwrap()), naive(&outputs, &inputs, &window, !transposed));

            if let Some(less) = expected.len().checked_sub(1).map(|most| most * (1 + usize::from(dense)) / 2) {
                let mut room = Room::new(window.volume(), less);
                let error = kernel_map(cpu, from, to, &window, transposed, scratch, room.pairs());
                prop_assert_eq!(error, Err(Error::capacity("pairs", expected.len(), less)));
            }
        }
    }

    #[test]
    fn derived_voxels_are_those_that_a_window_reaches(
        (inputs, axes) in rows(), kernel in kernels(), [dense, transposed] in any::<[bool; 2]>(),
    ) {
        let window = window(&kernel, axes, dense);
        let grid = if dense { [1; 4] } else { kernel.stride };
        let spread = Spread::new(window, transposed, &grid).unwrap();
        let mut reached = BTreeSet::new();
        for (input, offset) in inputs.iter().flat_map(|row| (0..window.volume()).map(move |n| (row, n))) {
            let mut voxel = cell(&window, input, offset);
            if !transposed {
                for axis in 0..axes {
                    voxel[axis + 1] = (input[axis + 1] - window.offset(offset)[axis] as i32) / window.taps[axis].scale;
                }
            }
            let on_grid = voxel[1..].iter().zip(grid).all(|(value, grid)| value % grid as i32 == 0);
            if on_grid && (transposed || cell(&window, &voxel, offset) == *input) {
                reached.insert(voxel);
            }
        }
        let mut outputs: Vec<_> = reached.into_iter().collect();
        if !dense {
            outputs.sort_by_key(|row| (row[0], row.iter().rev().copied().collect::<Vec<_>>()));
        }
        let expected = naive(&inputs, &outputs, &window, transposed);
        let from = inputs.concat();
        let from = Coords::new(&from, axes).unwrap();
        let scratch = &mut dirty(derive_bytes(from.len(), spread.fanout()));
        let (mut coords, mut room) = (vec![-1; outputs.len() * (axes + 1)], Room::new(window.volume(), expected.len()));
        let (found, map) = derive(Cpu::detect(), from, &spread, scratch, &mut coords, Some(room.pairs())).unwrap();
        prop_assert_eq!(found.values(), outputs.concat());
        prop_assert_eq!(triples(map.unwrap()), expected);
        if !outputs.is_empty() {
            let error = derive(Cpu::detect(), from, &spread, scratch, &mut [], None);
            prop_assert_eq!(error, Err(Error::capacity("voxels", outputs.len(), 0)));
        }
    }
}

/// The rows of a square, in order or shuffled, of which `keep` in 8 are kept.
fn square(side: i32, keep: u32, shuffled: bool) -> Vec<Vec<i32>> {
    let mut random = crate::random::Random::new(1);
    let all = (0..side * side).map(|at| vec![0, at % side - 7, at / side]);
    let mut rows: Vec<_> = all.filter(|_| random.below(8) < keep).collect();
    for at in (1..rows.len()).filter(|_| shuffled) {
        rows.swap(at, random.below(at as u32 + 1) as usize);
    }
    rows
}

fn search(
    cpu: Cpu<'_>,
    sets: [&[Vec<i32>]; 2],
    window: &Window,
    transposed: bool,
    pairs: usize,
) -> crate::Result<Vec<[usize; 3]>> {
    let values = sets.map(|rows| rows.concat());
    let (from, to) = (Coords::new(&values[0], 2)?, Coords::new(&values[1], 2)?);
    let scratch = &mut dirty(kernel_map_bytes(from.len(), to.len()));
    let mut room = Room::new(window.volume(), pairs);
    kernel_map(cpu, from, to, window, transposed, scratch, room.pairs()).map(triples)
}

#[test]
fn voxels_that_fill_their_box_are_found_like_any_others() {
    let (inputs, mut few) = (square(30, 7, true), square(12, 5, true));
    for (kernel, dense) in [(Kernel::cube(3), false), (Kernel::cube(2).stride(2), true)] {
        let window = window(&kernel, 2, dense);
        for outputs in [&inputs, &few] {
            let expected = naive(&inputs, outputs, &window, false);
            let find = |room| search(Cpu::detect(), [&inputs, outputs], &window, false, room);
            assert_eq!(find(expected.len() + 9).unwrap(), expected);
            assert_eq!(find(expected.len()).unwrap(), expected);
            assert_eq!(find(20), Err(Error::capacity("pairs", expected.len(), 20)));
        }
    }
    few.insert(9, few[3].clone());
    for sets in [[&inputs[..], &few], [&few, &inputs], [&few, &few]] {
        let error = search(Cpu::detect(), sets, &window(&Kernel::cube(3), 2, false), false, 9999);
        assert_eq!(error.unwrap_err().to_string(), "row 9: a voxel appears twice");
    }
}

#[test]
fn threads_find_the_same_pairs() {
    let cpu = Cpu::detect().with_pool(&Backwards(3));
    for (shuffled, size, transposed) in [(true, 3, false), (false, 3, false), (true, 2, true)] {
        let (mut rows, window) = (square(1000, 1, shuffled), window(&Kernel::cube(size), 2, false));
        assert_eq!(shares(cpu, rows.len()), 3);
        let inputs = &rows[3 * usize::from(transposed)..];
        let find = |cpu, room| search(cpu, [inputs, &rows], &window, transposed, room);
        let expected = find(cpu.serial(), 3 * rows.len()).unwrap();
        for room in [3 * rows.len(), expected.len()] {
            assert!(find(cpu, room).unwrap() == expected);
        }
        assert_eq!(find(cpu, 90_000).err(), Some(Error::capacity("pairs", expected.len(), 90_000)));
        rows[100_000] = rows[5].clone();
        let error = search(cpu, [&rows, &rows], &window, transposed, 0).unwrap_err();
        assert_eq!(error.to_string(), "row 100000: a voxel appears twice");
    }
}

#[test]
fn a_voxel_that_appears_twice_is_named() {
    for far in [0, i32::MAX] {
        let values = [0, 1, 1, 1, 0, far, far, -far, 0, 1, 1, 1];
        let coords = Coords::new(&values, 3).unwrap();
        let (window, scratch) = (window(&Kernel::cube(2), 3, false), &mut dirty(1 << 16));
        let mut room = Room::new(8, 24);
        let error =
            kernel_map(Cpu::detect(), coords, coords, &window, false, scratch, room.pairs());
        assert_eq!(error.unwrap_err().to_string(), "row 2: a voxel appears twice");
        let spread = Spread::new(window, false, &[2; 3]).unwrap();
        let error =
            derive(Cpu::detect(), coords, &spread, scratch, &mut [0; 12], Some(room.pairs()))
                .unwrap_err();
        assert_eq!(error.to_string(), "row 2: a voxel appears twice");
    }
}

#[test]
fn striding_is_exact_to_the_ends_of_the_range_and_growing_past_them_is_an_error() {
    let values = [0, 16_777_219, 0, i32::MIN, 0, i32::MAX];
    let (coords, scratch) = (Coords::new(&values, 1).unwrap(), &mut dirty(1 << 16));
    let (window, room) = (window(&Kernel::cube(2), 1, false), &mut [0; 12]);
    let halve = Spread::new(window, false, &[2]).unwrap();
    let (coarse, _) = derive(Cpu::detect(), coords, &halve, scratch, room, None).unwrap();
    assert_eq!(coarse.values(), [0, i32::MIN, 0, 16_777_218, 0, i32::MAX - 1]);
    let grow = Spread::new(window, true, &[1]).unwrap();
    let error = derive(Cpu::detect(), coords, &grow, scratch, room, None).unwrap_err();
    assert_eq!(error, Error::does_not_fit::<i32>("new coordinate", 1i64 << 31).at(Place::Row(2)));
}
