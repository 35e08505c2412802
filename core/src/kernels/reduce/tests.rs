use super::*;
use crate::Cpu;
use crate::testing::{dirty, seeded};
use proptest::{collection::vec, prelude::*};

/// A tensor of few distinct values, so that there are ties.
fn tensor() -> impl Strategy<Value = (Along, Vec<f32>)> {
    let len = prop_oneof![1..20usize, 250..270usize];
    let inner = prop_oneof![Just(1usize), Just(1), 0..4usize, Just(67)];
    (prop_oneof![0..3usize, Just(70)], len, inner, any::<u16>()).prop_map(
        |(outer, len, inner, seed)| {
            let outer = if inner > 1 { outer.min(2) } else { outer };
            let values =
                (0..outer * len * inner).map(|i| (i + usize::from(seed)) * 7919 % 1009 % 23);
            (Along { outer, len, inner }, values.map(|value| value as f32 * 0.5 - 5.0).collect())
        },
    )
}

fn lines(along: Along, values: &[f32]) -> Vec<Vec<f32>> {
    let Along { outer, len, inner } = along;
    let line =
        |l: usize| (0..len).map(|i| values[(l / inner * len + i) * inner + l % inner]).collect();
    (0..outer * inner).map(line).collect()
}

fn close(ours: f32, exact: f64) -> bool {
    (f64::from(ours) - exact).abs() <= 5e-6 * (1.0 + exact.abs())
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn reductions_agree_with_plain_loops(axes in vec((prop_oneof![0..4usize, Just(21)], any::<bool>()), 0..4)) {
        let shape = Shape::collect(axes.iter().map(|axis| axis.0))?;
        let kept = Shape::collect(axes.iter().map(|&(len, keep)| if keep { len } else { 1 }))?;
        let values: Vec<f32> = (0..shape.elements()?).map(|i| [1.0, -1.0, 2.0, 0.5, -1.0][i * i % 7 % 5]).collect();
        let mut groups = vec![vec![]; kept.elements()?];
        for (mut i, &value) in values.iter().enumerate() {
            let (mut group, mut step) = (0, 1);
            for (&len, &kept) in shape.iter().zip(&*kept).rev() {
                (group, step, i) = (group + i % len % kept * step, step * kept, i / len);
            }
            groups[group].push(value);
        }
        type Exact = fn(&Vec<f32>) -> f32;
        let cases: [(Reduction, Exact); 4] = [
            (Reduction::Sum, |group| group.iter().sum()),
            (Reduction::Mean, |group| group.iter().sum::<f32>() / group.len() as f32),
            (Reduction::Max, |group| group.iter().fold(f32::NEG_INFINITY, |a, &b| a.max(b))),
            (Reduction::Min, |group| group.iter().fold(f32::INFINITY, |a, &b| a.min(b))),
        ];
        let product: (Reduction, Exact) = (Reduction::Product, |group| group.iter().product());
        for (reduction, exact) in cases.into_iter().chain((values.len() < 100).then_some(product)) {
            for cpu in Cpu::levels() {
                let mut out = vec![7.0; groups.len()];
                reduce(cpu, reduction, &values, &shape, &kept, &mut out)?;
                for (ours, exact) in out.into_iter().zip(groups.iter().map(exact)) {
                    prop_assert!(ours == exact || (ours.is_nan() && exact.is_nan()), "{reduction:?}");
                }
            }
        }
    }

    #[test]
    fn softmax_and_layer_norm_follow_their_definitions((along, values) in tensor()) {
        for cpu in Cpu::levels() {
            let (mut plain, mut log) = (values.clone(), values.clone());
            softmax(cpu, along, &mut plain)?;
            log_softmax(cpu, along, &mut log)?;
            let [plain, log] = [plain, log].map(|out| lines(along, &out));
            for (index, line) in lines(along, &values).into_iter().enumerate() {
                let wide = || line.iter().map(|&x| f64::from(x));
                let shift = wide().map(f64::exp).sum::<f64>().ln();
                let mean = wide().sum::<f64>() / line.len() as f64;
                let variance = wide().map(|x| (x - mean).powi(2)).sum::<f64>() / line.len() as f64;
                let mut normed = line.clone();
                layer_norm(cpu, line.len(), 0.5, Some(&vec![2.0; line.len()]), Some(&line), &mut normed)?;
                for (i, x) in wide().enumerate() {
                    prop_assert!(close(plain[index][i], (x - shift).exp()) && close(log[index][i], x - shift));
                    prop_assert!(close(normed[i], (x - mean) / (variance + 0.5).sqrt() * 2.0 + x));
                }
            }
        }
    }

    #[test]
    fn ranks_agree_with_a_stable_sort((along, values) in tensor(), k in 0..30usize) {
        let k = k.min(along.len);
        for (order, sign) in [(Order::Greatest, -1.0f32), (Order::Least, 1.0)] {
            let count = along.outer * along.inner;
            let (mut best, mut positions, mut first) = (vec![0.0; count * k], vec![0; count * k], vec![0; count]);
            top_k(order, along, k, &values, (&mut best, &mut positions), &mut dirty(top_k_bytes(k)))?;
            arg_best(order, along, &values, &mut first)?;
            let positions: Vec<f32> = positions.iter().map(|&at| at as f32).collect();
            let [best, positions] = [best, positions].map(|out| lines(Along { len: k, ..along }, &out));
            for (index, line) in lines(along, &values).into_iter().enumerate() {
                let mut sorted: Vec<usize> = (0..line.len()).collect();
                sorted.sort_by(|&a, &b| (sign * line[a]).total_cmp(&(sign * line[b])));
                prop_assert_eq!(first[index] as usize, sorted[0]);
                prop_assert!(sorted[..k].iter().map(|&at| at as f32).eq(positions[index].clone()));
                prop_assert!(sorted[..k].iter().map(|&at| line[at]).eq(best[index].clone()));
            }
        }
    }
}

#[test]
fn nan_is_treated_as_in_numpy_and_torch() -> Result {
    let mut values = [0.0; 20];
    (values[0], values[3], values[5]) = (-0.0, f32::NAN, f32::INFINITY);
    let (shape, along, cpu) = (Shape::new(&[20])?, Along::axis(&[20], 0)?, Cpu::detect());
    for (reduction, order, top) in
        [(Reduction::Max, Order::Greatest, [3, 5]), (Reduction::Min, Order::Least, [0, 1])]
    {
        let (mut out, mut first, mut positions) = ([0.0], [0], [0; 2]);
        reduce(cpu, reduction, &values, &shape, &Shape::default(), &mut out)?;
        arg_best(order, along, &values, &mut first)?;
        top_k(
            order,
            along,
            2,
            &values,
            (&mut [0.0; 2], &mut positions),
            &mut dirty(top_k_bytes(2)),
        )?;
        assert_eq!((out[0].is_nan(), first, positions), (true, [3], top));
    }
    values[5] = 0.0;
    softmax(cpu, along, &mut values)?;
    assert!(values.iter().all(|value| value.is_nan()));
    Ok(())
}

#[test]
fn a_long_sum_stays_accurate() -> Result {
    let (values, mut out) = (vec![0.1; 1 << 20], [0.0]);
    let shape = Shape::new(&[values.len()])?;
    reduce(Cpu::detect(), Reduction::Mean, &values, &shape, &Shape::default(), &mut out)?;
    assert!((out[0] - 0.1).abs() < 2e-6, "{out:?}");
    Ok(())
}
