//! Every operation against a naive version in `f64`, at every SIMD level and in every layout.

use graflow::core::flow::{self, Border, Flow, INVALID, Image, Layout, Level, Size, Tolerance};
use graflow::{Cpu, Threads, flow::FlowField};
use graflow_tests::{assert_close, seeded};
use proptest::{collection::vec, prelude::*, sample::select};

#[derive(Clone, Debug)]
struct Grid<T>(Vec<T>, Size, Layout);

impl<T: Level> Grid<T> {
    /// Without the first column, so that rows are not dense.
    fn view(&self) -> Image<'_, T> {
        let whole = Image::new(&self.0, self.1, self.2).unwrap();
        whole.crop(1, 0, self.1.width - 1, self.1.height).unwrap()
    }
}

fn grid<T: Level>(
    value: impl Strategy<Value = T> + Clone,
    channels: impl Strategy<Value = usize>,
) -> impl Strategy<Value = Grid<T>> {
    let layout = select(vec![Layout::Planar, Layout::Interleaved]);
    (2..140usize, 1..12usize, channels, layout).prop_flat_map(
        move |(width, height, channels, layout)| {
            let size = Size { width, height, channels };
            vec(value.clone(), size.values()).prop_map(move |values| Grid(values, size, layout))
        },
    )
}

fn motion() -> impl Strategy<Value = Grid<f32>> {
    prop_oneof![rough(), smooth()]
}

fn unusual() -> impl Strategy<Value = f32> + Clone {
    select(vec![INVALID, f32::NAN, 3e9, -70.0])
}

fn rough() -> impl Strategy<Value = Grid<f32>> {
    let whole = select(vec![-1.0, 0.0, 1.0]);
    grid(prop_oneof![30 => -1.5..1.5f32, 10 => whole, 1 => unusual()], Just(2))
}

/// Slow waves with a few odd values. Some fields are in quarters, and so land on whole pixels.
fn smooth() -> impl Strategy<Value = Grid<f32>> {
    let odd = grid(prop_oneof![150 => Just(0.0), 1 => unusual()], Just(2));
    (odd, 0.0..0.15f32, 0.0..2.5f32, any::<bool>()).prop_map(|(mut grid, pace, reach, quarters)| {
        let [step, row, plane] = grid.1.strides(grid.2);
        for ((x, y), c) in positions(grid.1).flat_map(|at| [(at, 0), (at, 1)]) {
            let wave = reach * (pace * x as f32 + (y + 2 * c) as f32).sin();
            let wave = if quarters { (4.0 * wave).round() / 4.0 } else { wave };
            grid.0[x * step + y * row + c * plane] += wave;
        }
        grid
    })
}

fn positions(size: Size) -> impl Iterator<Item = (usize, usize)> + Clone {
    (0..size.pixels()).map(move |index| (index % size.width, index / size.width))
}

/// The weighted sum of the pixels that have weight, if `get` has them all.
fn bilinear(x: f64, y: f64, get: impl Fn(i64, i64) -> Option<f32>) -> Option<f32> {
    let taps =
        |at: f64| [0.0, 1.0].map(|step| (at.floor() + step, 1.0 - (at.floor() + step - at).abs()));
    let pairs = taps(x).into_iter().flat_map(|x| taps(y).map(|y| (x.0, y.0, x.1 * y.1)));
    let weighted = pairs.filter(|tap| tap.2 > 0.0);
    let terms = weighted.map(|(x, y, weight)| Some(weight * f64::from(get(x as i64, y as i64)?)));
    terms.sum::<Option<f64>>().map(|sum| sum as f32)
}

fn sample(field: &Flow<'_>, x: f64, y: f64) -> Option<[f32; 2]> {
    let get = |c: usize| bilinear(x, y, |x, y| Some(field.pixel::<2>(x as usize, y as usize)?[c]));
    Some([get(0)?, get(1)?])
}

fn target(field: &Flow<'_>, (x, y): (usize, usize)) -> Option<(f64, f64)> {
    field.pixel(x, y).map(|[u, v]| (x as f64 + f64::from(u), y as f64 + f64::from(v)))
}

fn planar(pixels: impl Iterator<Item = Option<[f32; 2]>> + Clone) -> Vec<f32> {
    (0..2).flat_map(|c| pixels.clone().map(move |pixel| pixel.map_or(INVALID, |p| p[c]))).collect()
}

fn check_warp<T: Level>(image: &Image<'_, T>, field: &Flow<'_>, fill: T, tolerance: f32) {
    let Size { width, height, channels } = image.size();
    let size = Size { channels, ..field.size() };
    for (cpu, border) in
        Cpu::levels().flat_map(|cpu| [(cpu, Border::Zeros), (cpu, Border::Nearest)])
    {
        let mut out = vec![fill; size.values()];
        flow::warp(cpu, image, field, border, &mut out).unwrap();
        let out = Image::new(&out, size, image.layout()).unwrap();
        for (at, channel) in positions(size).flat_map(|at| (0..channels).map(move |c| (at, c))) {
            let get = |mut x: i64, mut y: i64| {
                if border == Border::Nearest {
                    (x, y) = (x.clamp(0, width as i64 - 1), y.clamp(0, height as i64 - 1));
                }
                Some(image.get(x as usize, y as usize, channel).map_or(0.0, Into::into))
            };
            let expected = target(field, at).and_then(|(x, y)| bilinear(x, y, get)).unwrap_or(0.0);
            let found: f32 = out.get(at.0, at.1, channel).unwrap().into();
            assert!((found - expected).abs() <= tolerance, "{at:?}: {found} for {expected}");
        }
    }
}

fn check_resize(field: &Flow<'_>, width: usize, height: usize) {
    let (old, new) = (field.size(), Size::new(width, height, 2));
    // In single precision, which decides whether a pixel has any weight.
    let source = |at: usize, old: usize, new: usize| {
        let centre = (at as f32 + 0.5) * (old as f32 / new as f32) - 0.5;
        f64::from(centre.clamp(0.0, old as f32 - 1.0))
    };
    let (across, down) = (width as f32 / old.width as f32, height as f32 / old.height as f32);
    let expected = planar(positions(new).map(|(x, y)| {
        let [u, v] = sample(field, source(x, old.width, width), source(y, old.height, height))?;
        Some([u * across, v * down])
    }));
    for cpu in Cpu::levels() {
        let mut out = vec![f32::NAN; expected.len()];
        flow::resize(cpu, field, width, height, &mut out).unwrap();
        assert_close(&out, &expected, 1e-4 * across.max(down).max(1.0));
    }
}

#[test]
fn resize_matches_across_strips_of_columns() {
    let value = |i: usize| if i % 997 == 5 { INVALID } else { (i % 89) as f32 / 16.0 };
    let values: Vec<_> = (0..4001 * 3 * 2).map(value).collect();
    let field = Flow::new(&values, Size::new(4001, 3, 2), Layout::Planar).unwrap();
    for width in [1, 3, 1280, 2001, 2500, 4000, 4001, 4002, 6001, 9000] {
        check_resize(&field, width, 2);
        check_resize(&field, width, 4);
    }
}

/// Values of 3e9 are invalid, as in a `.flo` file.
fn limited(grid: &Grid<f32>) -> Flow<'_> {
    grid.view().with_limit(1e9)
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn warp_matches(floats in grid(-1.0..1.0f32, 1..10usize), bytes in grid(any::<u8>(), 1..10usize), field in motion()) {
        check_warp(&floats.view(), &field.view(), f32::NAN, 1e-6);
        check_warp(&bytes.view(), &limited(&field), 0xFF, 0.5001);
        check_warp(&floats.view().channel(0).unwrap(), &field.view().with_limit(1.2), f32::NAN, 1e-6);
    }

    #[test]
    fn compose_and_consistency_match(first in motion(), second in motion(), kind in 0..4) {
        let tame = Grid(second.0.iter().map(|&v| if v == 3e9 { f32::INFINITY } else { v }).collect(), second.1, second.2);
        // Every other column is neither planar nor, if the field is, interleaved.
        let ([step, row, plane], size) = (second.view().strides(), second.view().size());
        let apart = Flow::strided(second.view().bytes(), Size { width: size.width / 2, ..size }, [2 * step, row, plane]);
        let (first, second) = (limited(&first), match kind {
            0 => limited(&second),
            1 => apart.unwrap().with_limit(1e9),
            _ => tame.view(),
        });
        let pairs = positions(first.size()).map(|at| {
            let (x, y) = target(&first, at)?;
            Some((first.pixel::<2>(at.0, at.1)?, sample(&second, x, y)?))
        });
        let sums = planar(pairs.clone().map(|pair| pair.map(|(a, b)| [a[0] + b[0], a[1] + b[1]])));
        for cpu in Cpu::levels() {
            let (mut out, mut agree) = (vec![f32::NAN; sums.len()], vec![9; sums.len() / 2]);
            flow::compose(cpu, &first, &second, &mut out).unwrap();
            assert_close(&out, &sums, 1e-4);
            flow::consistency(cpu, &first, &second, Tolerance::USUAL, &mut agree).unwrap();
            for (pair, agree) in pairs.clone().zip(agree) {
                let square = |u: f32, v: f32| u * u + v * v;
                let slack = pair.map_or(-1.0, |([u, v], [a, b])| 0.01 * (square(u, v) + square(a, b)) + 0.5 - square(u + a, v + b));
                prop_assert!(slack.abs() < 1e-4 || agree == u8::from(slack > 0.0));
            }
        }
    }

    #[test]
    fn resize_matches(field in motion(), width in 1..300usize, height in 1..30usize) {
        check_resize(&limited(&field), width, height);
    }

    #[test]
    fn the_score_matches(a in motion(), b in motion()) {
        let size = Size::new(a.1.width.min(b.1.width) - 1, a.1.height.min(b.1.height), 2);
        let [ours, truth] = [&a, &b].map(|grid| limited(grid).crop(0, 0, size.width, size.height).unwrap());
        let mut expected = flow::Score::default();
        for (x, y) in positions(size) {
            let Some([u, v]) = truth.pixel(x, y) else { continue };
            let Some([a, b]) = ours.pixel(x, y) else { expected.missing += 1; continue };
            let error = (a - u).hypot(b - v);
            let (within, outliers) = ((error <= 1.1).into(), (error > 1.1f32.max(0.05 * u.hypot(v))).into());
            expected += flow::Score { sum: error.into(), pixels: 1, within, outliers, missing: 0 };
        }
        // Dense rows are joined into one.
        let dense = [ours, truth].map(|field| FlowField::from_view(&field).unwrap());
        let pairs = [[ours, truth], [dense[0].view(), truth], [dense[0].view(), dense[1].view()]];
        for (cpu, [ours, truth]) in Cpu::levels().flat_map(|cpu| pairs.map(|pair| (cpu, pair))) {
            let found = flow::endpoint_error(cpu, &ours, &truth, 1.1).unwrap();
            prop_assert_eq!(flow::Score { sum: expected.sum, ..found }, expected);
            assert_close(&[found.sum as f32], &[expected.sum as f32], 1e-5);
        }
    }
}

#[test]
fn the_wheel_paints_invalid_flow_black_and_darkens_flow_past_the_maximum() {
    let values = [0.0, 0.0, 2.0, 0.0, 8.0, 0.0, 1.0, f32::NAN];
    let field = Flow::new(&values, Size::new(4, 1, 2), Layout::Interleaved).unwrap();
    let mut rgb = [9; 12];
    assert_eq!(flow::color_wheel(Cpu::detect(), &field, None, &mut rgb), Ok(8.0));
    flow::color_wheel(Cpu::detect(), &field, Some(4.0), &mut rgb).unwrap();
    assert_eq!(rgb, [255, 255, 255, 255, 127, 127, 191, 0, 0, 0, 0, 0]);
}

#[test]
fn threads_change_nothing_and_empty_fields_work() {
    let threads = Threads::new(3).unwrap();
    for size in [Size::new(700, 501, 2), Size::new(0, 5, 2), Size::new(5, 0, 2)] {
        let values: Vec<f32> = (0..size.values()).map(|i| (i % 89) as f32 / 16.0 - 2.0).collect();
        let field = Flow::new(&values, size, Layout::Planar).unwrap();
        let [serial, parallel] = [Cpu::detect(), threads.cpu()].map(|cpu| {
            let (mut composed, mut warped) = (values.clone(), values.clone());
            let mut rgb = vec![0; 3 * size.pixels()];
            flow::compose(cpu, &field, &field, &mut composed).unwrap();
            flow::warp(cpu, &field, &field, Border::Nearest, &mut warped).unwrap();
            flow::color_wheel(cpu, &field, None, &mut rgb).unwrap();
            let mut resized = vec![0.0; 4 * size.values()];
            flow::resize(cpu, &field, 2 * size.width, 2 * size.height, &mut resized).unwrap();
            let mut shrunk = vec![0.0; 2 * (size.width * 9 / 10) * (size.height * 9 / 10)];
            flow::resize(cpu, &field, size.width * 9 / 10, size.height * 9 / 10, &mut shrunk)
                .unwrap();
            let other = Flow::new(&warped, size, Layout::Planar).unwrap();
            let score = flow::endpoint_error(cpu, &field, &other, 9.0).unwrap();
            (composed, warped, rgb, score, resized, shrunk)
        });
        assert!(serial == parallel && serial.3.within == size.pixels() as u64);
    }
}
