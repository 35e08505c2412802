//! Sparse convolution against a dense one on a small grid.

use super::*;
use crate::Cpu;
use crate::testing::{dirty, seeded};

const SIDE: usize = 7;

/// A dense convolution with zero padding: the outputs, their shape, and which saw an active input.
fn dense(
    grid: &[Vec<f32>],
    kernel: &Kernel,
    weights: &[f32],
    outputs: usize,
) -> Vec<(Vec<i32>, Vec<f32>)> {
    let along = |axis: usize| {
        let [size, stride, dilation, padding] = kernel.along(axis).unwrap();
        let count = (SIDE as i64 + 2 * padding - dilation * (size - 1) - 1) / stride + 1;
        let taps =
            move |out| (0..size).map(|tap| out * stride - padding + tap * dilation).collect();
        (0..count).map(|out| (out as i32, taps(out))).collect::<Vec<(i32, Vec<i64>)>>()
    };
    let mut result = vec![];
    for (y, rows) in along(0) {
        for (x, columns) in along(1) {
            let (mut sums, mut active) = (vec![0.0; outputs], false);
            let taps =
                rows.iter().flat_map(|&row| columns.iter().map(move |&column| [row, column]));
            for (tap, at) in
                taps.enumerate().filter(|(_, at)| at.iter().all(|v| (0..SIDE as i64).contains(v)))
            {
                let values = &grid[at[0] as usize * SIDE + at[1] as usize];
                active |= !values.is_empty();
                for (input, value) in values.iter().enumerate() {
                    let row = &weights[(tap * values.len() + input) * outputs..];
                    sums.iter_mut().zip(row).for_each(|(sum, weight)| *sum += value * weight);
                }
            }
            result.extend(active.then_some((vec![0, y, x], sums)));
        }
    }
    result
}

/// Small whole numbers, whose sums are exact in any order.
fn numbers(len: usize, seed: usize) -> Vec<f32> {
    (0..len).map(|i| ((i + seed) * 7919 % 1013 % 9) as f32 - 4.0).collect()
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn a_strided_convolution_is_the_dense_one_where_it_sees_an_input(
        cells in vec(0..SIDE * SIDE, 0..40), kernel in kernels(), inputs in 1..20usize, outputs in 1..40usize,
    ) {
        let rows = distinct(cells.iter().map(|c| vec![0, (c / SIDE) as i32, (c % SIDE) as i32]).collect());
        let x = numbers(rows.len() * inputs, 1);
        let mut grid = vec![vec![]; SIDE * SIDE];
        for (row, x) in rows.iter().zip(x.chunks(inputs)) {
            grid[row[1] as usize * SIDE + row[2] as usize] = x.to_vec();
        }
        let spread = Spread::dense(&kernel, &[SIDE as u32; 2], false).unwrap();
        let volume = spread.window().volume();
        let weights = numbers(volume * inputs * outputs, 2);
        let (voxels, expected): (Vec<_>, Vec<_>) = dense(&grid, &kernel, &weights, outputs).into_iter().unzip();

        let (values, mut coords, mut room) = (rows.concat(), vec![0; 3 * voxels.len()], Room::new(volume, 400));
        let scratch = &mut dirty(derive_bytes(rows.len(), spread.fanout()));
        let from = Coords::new(&values, 2).unwrap();
        let (to, map) = derive(Cpu::detect(), from, &spread, scratch, &mut coords, Some(room.pairs())).unwrap();
        prop_assert_eq!(to.values(), voxels.concat());
        for cpu in Cpu::levels() {
            let mut out = vec![f32::NAN; to.len() * outputs];
            Convolution::new(Filter::Plain(&weights), inputs, outputs).run(cpu, map.unwrap(), &x, &mut out).unwrap();
            prop_assert_eq!(out, expected.concat());
        }
    }

    #[test]
    fn a_minkowski_convolution_is_the_dense_one_at_its_voxels(
        cells in vec(0..SIDE * SIDE, 0..40), half in [0..3u32, 0..3u32], dilation in 1..3u32, channels in 1..20usize,
    ) {
        let rows = distinct(cells.iter().map(|c| vec![0, (c / SIDE) as i32, (c % SIDE) as i32]).collect());
        let (x, bias) = (numbers(rows.len() * channels, 1), numbers(channels, 3));
        let mut grid = vec![vec![]; SIDE * SIDE];
        for (row, x) in rows.iter().zip(x.chunks(channels)) {
            grid[row[1] as usize * SIDE + row[2] as usize] = x.to_vec();
        }
        let [a, b] = half;
        let (size, padding) = ([2 * a + 1, 2 * b + 1, 1, 1], [a * dilation, b * dilation, 0, 0]);
        let kernel = Kernel { size, padding, dilation: [dilation; 4], stride: [1; 4] };
        let weights = numbers((size[0] * size[1]) as usize * channels * channels, 2);
        let all = dense(&grid, &kernel, &weights, channels);
        let at = |row: &Vec<i32>| all.iter().find(|found| found.0 == *row).unwrap().1.iter().zip(&bias).map(|(y, b)| y + b);
        let expected: Vec<f32> = rows.iter().flat_map(at).collect();

        // Here the first axis varies fastest, and the voxels sit below zero at tensor stride 4.
        let values: Vec<i32> = rows.iter().flat_map(|row| [0, 4 * row[2] - 12, 4 * row[1] - 12]).collect();
        let kernel = Kernel { size: [size[1], size[0], 1, 1], ..kernel };
        let (coords, window) = (Coords::new(&values, 2).unwrap(), Window::minkowski(&kernel, &[4, 4]).unwrap());
        for cpu in Cpu::levels() {
            let (scratch, mut room) = (&mut dirty(kernel_map_bytes(40, 40)), Room::new(window.volume(), 1000));
            let map = kernel_map(cpu, coords, coords, &window, false, scratch, room.pairs()).unwrap();
            let mut out = vec![f32::NAN; x.len()];
            let layer = Convolution::new(Filter::Plain(&weights), channels, channels);
            Convolution { bias: Some(&bias), ..layer }.run(cpu, map, &x, &mut out).unwrap();
            prop_assert_eq!(&out, &expected);
        }
    }
}

#[test]
fn rows_of_every_tile_get_their_own_sums() {
    let (rows, channels) = (5000u32, 40);
    let (inputs, outputs): (Vec<u32>, Vec<u32>) =
        (0..rows).map(|row| (rows - 1 - row, row)).unzip();
    let map = KernelMap { starts: &[0, rows], inputs: &inputs, outputs: &outputs };
    let (x, twos) = (numbers(rows as usize * channels, 0), vec![2.0; channels]);
    let mut out = vec![1.0; x.len()];
    let layer = Convolution::new(Filter::Channelwise(&twos), channels, channels);
    Convolution { accumulate: true, bias: Some(&twos), ..layer }
        .run(Cpu::detect(), map, &x, &mut out)
        .unwrap();
    assert!(x.chunks(channels).rev().flatten().map(|x| 3.0 + 2.0 * x).eq(out));
}
