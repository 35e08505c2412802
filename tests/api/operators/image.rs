use super::Suite;
use graflow_core::ops::image::{GridSample, Resize};
use graflow_tests::{assert_close, floats};

/// The weight of a sample at `distance`, from the textbook formulas.
fn weight(mode: &str, distance: f32) -> f32 {
    match (mode, distance.abs()) {
        ("nearest", d) => f32::from(d < 0.5),
        ("linear", d) => (1.0 - d).max(0.0),
        (_, d @ ..1.0) => 1.25 * d.powi(3) - 2.25 * d * d + 1.0,
        (_, d @ ..2.0) => -0.75 * (d.powi(3) - 5.0 * d * d + 8.0 * d - 4.0),
        _ => 0.0,
    }
}

fn resize(suite: &mut Suite, mode: &'static str, to: usize, antialias: bool) {
    const FROM: usize = 7;
    suite.case(&format!("resize {mode} to {to}"), |case| {
        let lines = case.dim("lines", 40)?;
        let x = case.floats(&[lines, FROM.into(), 3.into()])?;
        let attributes = [
            ("axis", 1.into()),
            ("size", (to as i32).into()),
            ("mode", mode.into()),
            ("antialias", antialias.into()),
        ];
        case.add(&Resize, &[x], &attributes)?;
        case.expect(move |inputs, outputs| {
            let (x, step) = (floats(&inputs[0]), FROM as f32 / to as f32);
            let sample = |at: usize| {
                let (line, centre) = (at / 3 / to, ((at / 3 % to) as f32 + 0.5) * step - 0.5);
                let weight = |tap: i32| {
                    weight(mode, (tap as f32 - centre) / if antialias { step } else { 1.0 })
                };
                let value = |tap: i32| {
                    x[(line * FROM + tap.clamp(0, FROM as i32 - 1) as usize) * 3 + at % 3]
                };
                (-9..16).map(|tap| weight(tap) * value(tap)).sum::<f32>()
                    / (-9..16).map(weight).sum::<f32>()
            };
            assert_close(
                &floats(&outputs[0]),
                &Vec::from_iter((0..x.len() / FROM * to).map(sample)),
                1e-5,
            );
        });
        Ok(())
    });
}

fn grid_sample(suite: &mut Suite, mode: &'static str, padding: &'static str) {
    const SIDES: [i32; 2] = [5, 4];
    suite.case(&format!("grid_sample {mode} {padding}"), |case| {
        let images = case.dim("images", 3)?;
        let x = case.floats(&[images, 4.into(), 5.into(), 2.into()])?;
        let grid = case.floats_in(&[images, 6.into(), 3.into(), 2.into()], -1.6..1.6)?;
        case.add(&GridSample, &[x, grid], &[("mode", mode.into()), ("padding", padding.into())])?;
        case.expect(move |inputs, outputs| {
            let (x, grid) = (floats(&inputs[0]), floats(&inputs[1]));
            let taps = |position: usize, axis: usize| {
                let (side, at) = (SIDES[axis], grid[2 * position + axis]);
                let centre = ((at + 1.0) * side as f32 - 1.0) / 2.0;
                (-4..9).filter_map(move |tap: i32| {
                    let pixel = match padding {
                        "border" => tap.clamp(0, side - 1),
                        "reflection" => {
                            tap.rem_euclid(2 * side).min((-1 - tap).rem_euclid(2 * side))
                        }
                        _ => tap,
                    };
                    (0..side)
                        .contains(&pixel)
                        .then(|| (pixel as usize, weight(mode, tap as f32 - centre)))
                })
            };
            let sample = |at: usize| {
                let (image, mut sum) = (at / 36, 0.0);
                for (row, down) in taps(at / 2, 1) {
                    for (column, along) in taps(at / 2, 0) {
                        sum += down * along * x[((image * 4 + row) * 5 + column) * 2 + at % 2];
                    }
                }
                sum
            };
            assert_close(&floats(&outputs[0]), &Vec::from_iter((0..grid.len()).map(sample)), 1e-5);
        });
        Ok(())
    });
}

#[test]
fn operators() {
    let mut suite = Suite::new("image");
    for mode in ["linear", "nearest", "cubic"] {
        resize(&mut suite, mode, 15, false);
        resize(&mut suite, mode, 3, mode != "nearest");
        ["zeros", "border", "reflection"]
            .into_iter()
            .for_each(|padding| grid_sample(&mut suite, mode, padding));
    }
    suite.finish();
}
