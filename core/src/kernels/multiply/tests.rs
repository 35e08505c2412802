use super::tiling::{Block, Tiles};
use super::*;
use crate::testing::{Backwards, seeded, whole};
use proptest::prelude::*;
use pulp::Simd;

/// Numbers whose sums depend on their order.
fn fractions(len: usize, seed: usize) -> Vec<f32> {
    whole(len, seed).iter().map(|value| value / 7.3).collect()
}

fn rows_below(limit: usize, len: usize, seed: usize) -> Vec<u32> {
    (0..len).map(|i| ((i + seed) * 7919 % 1013 % limit) as u32).collect()
}

fn naive(job: &Multiply<'_>, x: &[f32], w: &[f32], out: &mut [f32]) {
    let (inputs, outputs) = (job.weights.inputs(), job.weights.outputs());
    for row in 0..job.rows {
        let pick = |rows: Option<&[u32]>| rows.map_or(row, |rows| rows[row] as usize);
        for column in 0..outputs {
            let x = &x[pick(job.sources) * job.x_stride..];
            let sum: f32 = (0..inputs).map(|k| x[k] * w[k * outputs + column]).sum();
            let out = &mut out[pick(job.destinations) * job.out_stride + column];
            *out =
                sum + job.bias.map_or(0.0, |b| b[column]) + if job.accumulate { *out } else { 0.0 };
            if job.activation == Activation::Relu {
                *out = out.max(0.0);
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn every_option_agrees_with_plain_loops(
        rows in prop_oneof![0..15usize, 90..110usize],
        inputs in prop_oneof![0..9usize, 3..5usize, Just(8), 60..135usize],
        outputs in prop_oneof![0..35usize, Just(8), Just(1), 9..17usize, 33..150usize],
        [gather, scatter, accumulate, biased, relu, packed] in any::<[bool; 6]>(),
        [kind, x_gap, out_gap] in [0..3usize, 0..3, 0..3],
    ) {
        let (x_stride, out_stride) = (inputs + x_gap, outputs + out_gap);
        let mut x = whole(rows * x_stride + inputs, 1);
        if kind == 1 {
            x.iter_mut().for_each(|value| *value = (*value + 7.0) * 18.0);
        }
        let unsigned: Vec<u8> = x.iter().map(|&value| value as u8).collect();
        let signed: Vec<i8> = x.iter().map(|&value| value as i8).collect();
        let (w, bias) = (whole(inputs * outputs, 2), whole(outputs, 3));
        let mut panels = vec![0.0; packed_len(inputs, outputs)];
        pack(&w, inputs, outputs, &mut panels).unwrap();
        let (sources, destinations) = (rows_below(rows + 1, rows, 4), rows_below(rows + 1, rows, 5));
        let job = Multiply {
            x: [Values::F32(&x), Values::U8(&unsigned), Values::I8(&signed)][kind],
            x_stride,
            weights: match packed {
                true => Weights::packed(&panels, inputs, outputs).unwrap(),
                false => Weights::plain(&w, inputs, outputs).unwrap(),
            },
            rows,
            sources: gather.then_some(&sources),
            destinations: scatter.then_some(&destinations),
            out_stride,
            accumulate: accumulate || (scatter && kind > 0),
            bias: biased.then_some(&bias),
            activation: if relu && !scatter { Activation::Relu } else { Activation::Identity },
        };
        let before = whole(rows * out_stride + outputs, 6);
        let mut expected = before.clone();
        naive(&job, &x, &w, &mut expected);
        for cpu in Cpu::levels() {
            let mut out = before.clone();
            job.run(cpu.with_pool(&Backwards(3)), &mut out).unwrap();
            prop_assert_eq!(&out, &expected, "{}", cpu.level());
        }
    }

    /// The tile shapes of NEON and AVX-512, on any processor.
    #[test]
    fn other_vector_widths_agree(rows in 0..20usize, depth in 0..5usize, outputs in 1..140usize) {
        let (x, w, bias) = (whole(rows * depth, 1), whole(depth * outputs, 2), whole(outputs, 3));
        let mut panels = w.clone();
        pack(&w, depth, outputs, &mut panels).unwrap();
        let weights = &Weights::packed(&panels, depth, outputs).unwrap();
        let job = Multiply { bias: Some(&bias), ..Multiply::new(Values::F32(&x), *weights, rows) };
        let [mut expected, mut narrow, mut wide] = [(); 3].map(|()| vec![0.5; rows * outputs]);
        naive(&job, &x, &w, &mut expected);
        let order: &Vec<u32> = &(0..rows as u32).collect();
        let block = Block {
            x: &x, x_stride: depth, sources: order, destinations: order, weights, first_input: 0,
            depth, bias: job.bias, accumulate: false, out_stride: outputs,
        };
        pulp::Scalar128b.vectorize(Tiles(&block, &mut narrow)).unwrap();
        prop_assert_eq!(&narrow, &expected);
        if outputs > 8 {
            pulp::Scalar512b.vectorize(Tiles(&block, &mut wide)).unwrap();
            prop_assert_eq!(&wide, &expected);
        }
    }
}

#[test]
fn bits_do_not_depend_on_rows_layout_or_threads() {
    let (rows, inputs, outputs) = (203, 150, 277);
    let (x, w) = (fractions(rows * inputs, 1), fractions(inputs * outputs, 2));
    let transposed: Vec<f32> = (0..w.len()).map(|i| w[i % inputs * outputs + i / inputs]).collect();
    let mut panels = w.clone();
    pack_transposed(&transposed, inputs, outputs, &mut panels).unwrap();
    let plain = Weights::plain(&w, inputs, outputs).unwrap();
    let packed = Weights::packed(&panels, inputs, outputs).unwrap();
    let (sources, destinations) = (rows_below(rows, rows, 1), rows_below(40, rows, 2));
    let bytes: Vec<i8> = whole(x.len(), 1).iter().map(|&value| value as i8).collect();
    for (cpu, x) in Cpu::levels().flat_map(|c| [(c, Values::F32(&x)), (c, Values::I8(&bytes))]) {
        let (mut singly, mut together) = (vec![0.0; 40 * outputs], vec![0.0; 40 * outputs]);
        for (source, destination) in sources.chunks(1).zip(destinations.chunks(1)) {
            Multiply::pairs(x, plain, source, destination).run(cpu, &mut singly).unwrap();
        }
        let job = Multiply::pairs(x, packed, &sources, &destinations);
        job.run(cpu, &mut together).unwrap();
        let mut threaded = vec![0.0; 40 * outputs];
        job.run(cpu.with_pool(&Backwards(16)), &mut threaded).unwrap();
        assert_eq!(threaded, together);
        assert!(matches!(x, Values::I8(_)) || singly == together);
    }
}

#[test]
fn rows_scattered_past_the_cache_give_the_same_sums() {
    let (rows, inputs, outputs) = (1013, 2100, 19);
    let (x, w) = (whole(rows * inputs, 1), whole(inputs * outputs, 2));
    let (sources, destinations) = (rows_below(rows, 110, 1), rows_below(40, 110, 2));
    let weights = Weights::plain(&w, inputs, outputs).unwrap();
    let job = Multiply::pairs(Values::F32(&x), weights, &sources, &destinations);
    let (mut found, mut expected) = (vec![0.0; 40 * outputs], vec![0.0; 40 * outputs]);
    job.run(Cpu::detect(), &mut found).unwrap();
    naive(&job, &x, &w, &mut expected);
    assert_eq!(found, expected);
}

#[test]
fn rows_out_of_range_are_named() {
    let (x, weights) = (Values::F32(&[0.0; 6]), Weights::plain(&[0.0; 2], 2, 1).unwrap());
    let error = |job: Multiply<'_>| job.run(Cpu::detect(), &mut [0.0; 2]).unwrap_err().to_string();
    let source = error(Multiply::pairs(x, weights, &[0, 3], &[0, 0]));
    assert!(source.starts_with("index 1: source row: 3 is out of range"), "{source}");
    assert!(error(Multiply::pairs(x, weights, &[0], &[2])).contains("destination row: 2"));
    assert!(error(Multiply::new(x, weights, 3)).contains("expected 3, found 2"));
}
