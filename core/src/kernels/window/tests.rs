use super::*;
use crate::Cpu;
use crate::kernels::elementwise::Activation;
use crate::testing::{dirty, seeded, whole};
use proptest::prelude::*;

/// Small whole numbers, whose sums are exact in any order.
fn slide(longest: usize) -> impl Strategy<Value = Slide> {
    (0..=longest, 1..4usize, 1..4usize, 1..3usize, [0..3usize, 0..3usize]).prop_map(
        |(input, taps, stride, dilation, pads)| {
            let slide = Slide { input, output: 0, taps, stride, dilation, pads };
            let output = (input + pads[0] + pads[1] + stride).saturating_sub(slide.span()) / stride;
            Slide { output, ..slide }
        },
    )
}

fn window() -> impl Strategy<Value = Window> {
    let depth = prop_oneof![3 => Just(Slide::UNIT), 1 => slide(3)];
    let point = Slide { input: 5, output: 5, ..Slide::UNIT };
    let axes =
        prop_oneof![9 => (depth, slide(6), slide(30)), 1 => Just((Slide::UNIT, point, point))];
    (1..3usize, axes).prop_map(|(batch, axes)| Window { batch, axes: axes.into() })
}

fn pixels(window: &Window) -> [usize; 2] {
    let count = |length: fn(&Slide) -> usize| window.axes.iter().map(length).product::<usize>();
    [count(|axis| axis.input), count(|axis| axis.output)].map(|count| count * window.batch)
}

/// Every `(input pixel, tap, output pixel)` that the window joins.
fn links(window: &Window) -> Vec<[usize; 3]> {
    let along = |axis: Slide| {
        let all = (0..axis.output).flat_map(move |o| (0..axis.taps).map(move |tap| (tap, o)));
        all.filter_map(move |(tap, o)| {
            let i = (o * axis.stride + tap * axis.dilation).checked_sub(axis.pads[0])?;
            (i < axis.input).then_some([i, tap, o])
        })
    };
    let ([d, h, w], mut links) = (window.axes, Vec::new());
    for (image, z) in (0..window.batch).flat_map(|image| along(d).map(move |z| (image, z))) {
        for (y, x) in along(h).flat_map(|y| along(w).map(move |x| (y, x))) {
            let input = ((image * d.input + z[0]) * h.input + y[0]) * w.input + x[0];
            let output = ((image * d.output + z[2]) * h.output + y[2]) * w.output + x[2];
            links.push([input, (z[1] * h.taps + y[1]) * w.taps + x[1], output]);
        }
    }
    links
}

fn channels() -> impl Strategy<Value = [usize; 3]> {
    prop_oneof![
        (1..3usize, 1..10usize, 1..20usize).prop_map(Into::into),
        (1..45usize).prop_map(|groups| [groups, 1, 1]),
    ]
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn convolution_matches_the_naive_sum(
        window in window(),
        [groups, each_in, each_out] in channels(),
        transposed: bool,
    ) {
        let (inputs, outputs) = (groups * each_in, groups * each_out);
        let [from, to] = if transposed { [1, 0] } else { [0, 1] }.map(|side| pixels(&window)[side]);
        let (x, bias) = (whole(from * inputs, 1), whole(outputs, 2));
        let weights = whole(window.taps() * each_in * outputs, 3);
        let mut expected = bias.repeat(to);
        for [i, tap, o] in links(&window) {
            let (i, o) = if transposed { (o, i) } else { (i, o) };
            for (out, own) in (0..outputs).flat_map(|out| (0..each_in).map(move |own| (out, own))) {
                let input = out / each_out * each_in + own;
                let pair = if transposed { input * each_out + out % each_out } else { out * each_in + own };
                expected[o * outputs + out] += x[i * inputs + input] * weights[pair * window.taps() + tap];
            }
        }
        expected.iter_mut().for_each(|value| *value = value.max(0.0));

        let mut job = Convolution::new(window, &weights, inputs, outputs);
        (job.groups, job.bias, job.activation) = (groups, Some(&bias[..]), Activation::Relu);
        let mut packed = weights.clone();
        job.pack(transposed, &mut packed, &mut weights.clone()).unwrap();
        job.weights = &packed;
        for cpu in Cpu::levels() {
            let mut out = vec![f32::NAN; expected.len()];
            match transposed {
                true => job.run_transposed(cpu, &x, &mut out).unwrap(),
                false => job.run(cpu, &x, &mut out, &mut dirty(job.worker_bytes())).unwrap(),
            }
            prop_assert_eq!(&out, &expected);
        }
    }

    #[test]
    fn pooling_matches_the_naive_fold(window in window(), channels in 1..45usize) {
        let [from, to] = pixels(&window);
        let x = whole(from * channels, 4);
        let mut under = vec![Vec::new(); to * channels];
        for [i, _, o] in links(&window) {
            (0..channels).for_each(|c| under[o * channels + c].push(x[i * channels + c]));
        }
        for pooling in [Pooling::Max, Pooling::Average, Pooling::PaddedAverage] {
            let fold = |values: &Vec<f32>| match pooling {
                Pooling::Max => values.iter().copied().fold(f32::NEG_INFINITY, f32::max),
                Pooling::Average => values.iter().sum::<f32>() / values.len().max(1) as f32,
                Pooling::PaddedAverage => values.iter().sum::<f32>() / window.taps() as f32,
            };
            for cpu in Cpu::levels() {
                let mut out = vec![f32::NAN; under.len()];
                pool(cpu, &window, pooling, channels, &x, &mut out).unwrap();
                prop_assert_eq!(out, under.iter().map(fold).collect::<Vec<_>>());
            }
        }
    }
}
