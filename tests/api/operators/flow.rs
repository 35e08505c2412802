//! The functions behind these operators are compared with naive versions in `flow::operations`.

use super::{Case, Suite};
use graflow::{Array, Cpu, Result};
use graflow_core::flow::{self, Border, Flow, Image, Layout, Level, Tolerance};
use graflow_core::memory::{DType, Element};
use graflow_core::model::Axis;
use graflow_core::ops::flow::*;
use graflow_core::program::{Attr, Value};
use graflow_tests::floats;

fn fields<const N: usize>(case: &mut Case) -> Result<([Value; N], [Axis; 2])> {
    let (height, width) = (case.dim("height", 5)?, case.dim("width", 70)?);
    let fields = [(); N].map(|()| case.floats(&[2.into(), height, width]).unwrap());
    Ok((fields, [height, width]))
}

fn view(array: &Array) -> Flow<'_> {
    Flow::from_tensor(array.view(), Layout::Planar).unwrap()
}

/// Expects the first output to be what `direct` writes at some SIMD level.
fn expect<T: Element>(
    case: &mut Case,
    direct: impl Fn(Cpu<'_>, &[Array], &mut [T]) -> graflow_core::Result + 'static,
) -> Result {
    case.expect(move |inputs, outputs| {
        let found = outputs[0].as_slice::<T>().unwrap();
        assert!(Cpu::levels().any(|cpu| {
            let mut expected = vec![T::zeroed(); found.len()];
            direct(cpu, inputs, &mut expected).unwrap();
            found == expected
        }));
    });
    Ok(())
}

fn expect_warp<T: Level>(case: &mut Case, layout: Layout, border: Border) -> Result {
    expect::<T>(case, move |cpu, inputs, out| {
        let image = Image::from_tensor(inputs[1].view(), layout)?;
        flow::warp(cpu, &image, &view(&inputs[0]), border, out)
    })
}

#[test]
fn operators() {
    let (mut suite, cpu) = (Suite::new("flow"), Cpu::scalar());
    suite.case("warp of planar floats", |case| {
        let ([field], [height, width]) = fields(case)?;
        let image = case.floats(&[3.into(), height, width])?;
        case.add(&FlowWarp, &[image, field], &[])?;
        expect_warp::<f32>(case, Layout::Planar, Border::Zeros)
    });
    suite.case("warp of interleaved bytes", |case| {
        let ([field], [height, width]) = fields(case)?;
        let axes = [height, width, 3.into()];
        let image = case.input(DType::U8, &axes, |frame| frame.fill(|r| r.below(256) as u8))?;
        let settings = [("layout", "hwc".into()), ("border", "nearest".into())];
        case.add(&FlowWarp, &[image, field], &settings)?;
        expect_warp::<u8>(case, Layout::Interleaved, Border::Nearest)
    });
    suite.case("compose", |case| {
        let (both, _) = fields::<2>(case)?;
        case.add(&FlowCompose, &both, &[])?;
        expect(case, move |cpu, inputs, out| {
            flow::compose(cpu, &view(&inputs[0]), &view(&inputs[1]), out)
        })
    });
    suite.case("resize", |case| {
        let (field, [height, width]) = fields::<1>(case)?;
        case.add(&FlowResize, &field, &[("size", Attr::Axes(&[width, height]))])?;
        expect(case, move |cpu, inputs, out| {
            let field = view(&inputs[0]);
            flow::resize(cpu, &field, field.size().height, field.size().width, out)
        })
    });
    suite.case("consistency", |case| {
        let (both, _) = fields::<2>(case)?;
        case.add(&FlowConsistency, &both, &[("absolute", 0.3.into())])?;
        let tolerance = Tolerance { absolute: 0.3, ..Tolerance::USUAL };
        expect(case, move |cpu, inputs, out| {
            flow::consistency(cpu, &view(&inputs[0]), &view(&inputs[1]), tolerance, out)
        })
    });
    suite.case("error", |case| {
        let (both, _) = fields::<2>(case)?;
        case.add(&FlowError, &both, &[("threshold", 0.7.into())])?;
        case.expect(move |inputs, outputs| {
            let score =
                flow::endpoint_error(cpu, &view(&inputs[0]), &view(&inputs[1]), 0.7).unwrap();
            let expected = [score.mean(), score.fl(), score.accuracy(), score.pixels as f64];
            let found: Vec<f32> = outputs.iter().flat_map(floats).collect();
            assert_eq!(found, expected.map(|value| value.max(0.0) as f32));
        });
        Ok(())
    });
    suite.case("color", |case| {
        let (field, _) = fields::<1>(case)?;
        case.add(&FlowColor, &field, &[])?;
        expect(case, move |cpu, inputs, out| {
            flow::color_wheel(cpu, &view(&inputs[0]), None, out).map(drop)
        })
    });
    suite.finish();
}
