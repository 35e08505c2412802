use super::{Suite, expect_each};
use graflow_core::memory::DType;
use graflow_core::ops::{dense::*, find};
use graflow_core::program::Attr;
use graflow_tests::integers;

type Unary = (&'static str, &'static [(&'static str, Attr<'static>)], fn(f32) -> f32);

/// The error function, by the midpoint rule.
fn erf(x: f32) -> f32 {
    let step = f64::from(x) / 2000.0;
    let area: f64 = (0..2000).map(|i| (-((f64::from(i) + 0.5) * step).powi(2)).exp() * step).sum();
    (area * std::f64::consts::FRAC_2_SQRT_PI) as f32
}

const ANYWHERE: &[Unary] = &[
    ("relu", &[], |x| x.max(0.0)),
    ("leaky_relu", &[("slope", Attr::Float(0.2))], |x| x.max(0.2 * x)),
    ("elu", &[], |x| if x > 0.0 { x } else { x.exp_m1() }),
    ("clip", &[("min", Attr::Float(-1.0)), ("max", Attr::Float(2.0))], |x| x.clamp(-1.0, 2.0)),
    ("sigmoid", &[], |x| 1.0 / (1.0 + (-x).exp())),
    ("tanh", &[], f32::tanh),
    ("gelu", &[], |x| x * (1.0 + erf(x / 2f32.sqrt())) / 2.0),
    ("gelu_tanh", &[], |x| x * (1.0 + (0.797_884_6 * (x + 0.044_715 * x.powi(3))).tanh()) / 2.0),
    ("silu", &[], |x| x / (1.0 + (-x).exp())),
    ("softplus", &[], |x| x.exp().ln_1p()),
    ("hard_sigmoid", &[], |x| (x + 3.0).clamp(0.0, 6.0) / 6.0),
    ("hard_swish", &[], |x| x * (x + 3.0).clamp(0.0, 6.0) / 6.0),
    ("neg", &[], |x| -x),
    ("abs", &[], f32::abs),
    ("sign", &[], f32::signum),
    ("exp", &[], f32::exp),
    ("erf", &[], erf),
    ("floor", &[], f32::floor),
    ("ceil", &[], f32::ceil),
    ("round", &[], f32::round_ties_even),
];

const POSITIVE: &[Unary] = &[
    ("sqrt", &[], f32::sqrt),
    ("rsqrt", &[], |x| 1.0 / x.sqrt()),
    ("reciprocal", &[], f32::recip),
    ("log", &[], f32::ln),
];

pub fn cases(suite: &mut Suite) {
    for (list, low) in [(ANYWHERE, -4.0), (POSITIVE, 0.5)] {
        for &(name, attributes, exact) in list {
            suite.case(name, |case| {
                let rows = case.dim("rows", 7)?;
                let x = case.floats_in(&[rows, 3.into()], low..4.0)?;
                case.add(find(name).unwrap(), &[x], attributes)?;
                expect_each(case, move |inputs, at| exact(inputs[0].at(at)));
                case.differentiable()
            });
        }
    }
    suite.case("a long chain, in place and on threads", |case| {
        let rows = case.dim("rows", 120_000)?;
        let x = case.floats(&[rows])?;
        let flipped = case.program.emit(&Neg, &[x], &[])?;
        case.add(&Relu, &[flipped], &[])?;
        expect_each(case, |inputs, at| (-inputs[0].at(at)).max(0.0));
        Ok(())
    });
    arithmetic(suite);
    casts(suite);
}

fn arithmetic(suite: &mut Suite) {
    type Binary = (&'static str, fn(f32, f32) -> f32);
    const BINARY: [Binary; 7] = [
        ("add", |a, b| a + b),
        ("sub", |a, b| a - b),
        ("mul", |a, b| a * b),
        ("div", |a, b| a / b),
        ("pow", f32::powf),
        ("minimum", f32::min),
        ("maximum", f32::max),
    ];
    // Both operands broadcast, or one is a full result that can be overwritten.
    for ((name, exact), full) in
        BINARY.into_iter().flat_map(|op| [None, Some(0), Some(1)].map(|f| (op, f)))
    {
        suite.case(name, |case| {
            let rows = case.dim("rows", 5)?;
            let mut axes = [vec![rows, 1.into(), 3.into()], vec![2.into(), 1.into()]];
            full.into_iter().for_each(|port: usize| axes[port] = vec![rows, 2.into(), 3.into()]);
            let mut operands =
                [case.floats_in(&axes[0], 0.5..2.0)?, case.floats_in(&axes[1], 0.5..2.0)?];
            if let Some(port) = full {
                operands[port] = case.program.emit(&Abs, &[operands[port]], &[])?;
            }
            case.add(find(name).unwrap(), &operands, &[])?;
            expect_each(case, move |inputs, at| exact(inputs[0].at(at), inputs[1].at(at)));
            case.differentiable()
        });
    }
    for exponent in [1.0, 2.0, 3.0, 0.5, -0.5, -1.0, 1.5] {
        suite.case("a constant power", |case| {
            let rows = case.dim("rows", 5)?;
            let inputs = [case.floats_in(&[rows], 0.5..2.0)?, case.program.scalar(exponent)?];
            case.add(&Pow, &inputs, &[])?;
            expect_each(case, move |inputs, at| inputs[0].at(at).powf(exponent));
            case.differentiable()
        });
    }
    suite.case("integers wrap and keep their sign", |case| {
        let rows = case.dim("rows", 20)?;
        let draw = |random: &mut graflow_core::random::Random| random.below(u32::MAX);
        for dtype in [DType::I32, DType::U32] {
            let mut operand = || {
                case.input(dtype, &[rows], move |frame| match dtype {
                    DType::I32 => frame.fill(|random| draw(random).cast_signed()),
                    _ => frame.fill(draw),
                })
            };
            let operands = [operand()?, operand()?];
            for name in ["add", "sub", "mul", "minimum", "maximum"] {
                case.add(find(name).unwrap(), &operands, &[])?;
            }
        }
        case.expect(|inputs, outputs| {
            let exact: [fn(i64, i64) -> i64; 5] =
                [i64::wrapping_add, i64::wrapping_sub, i64::wrapping_mul, i64::min, i64::max];
            for (index, output) in outputs.iter().enumerate() {
                let [a, b] = [0, 1].map(|port| integers(&inputs[index / 5 * 2 + port]));
                let expected = a.into_iter().zip(b).map(|(a, b)| exact[index % 5](a, b) as u32);
                assert!(expected.eq(integers(output).into_iter().map(|value| value as u32)));
            }
        });
        Ok(())
    });
}

fn casts(suite: &mut Suite) {
    suite.case("cast", |case| {
        let rows = case.dim("rows", 150)?;
        let x =
            case.input(DType::I16, &[rows], |frame| frame.fill(|random| random.below(100) as i16))?;
        for to in ["bool", "f32", "u8", "i8", "u16", "u32", "i32", "u64", "i64"] {
            case.add(&Cast, &[x], &[("to", to.into())])?;
        }
        case.expect(|inputs, outputs| {
            let x = integers(&inputs[0]);
            assert!(x.iter().map(|&x| i64::from(x != 0)).eq(integers(&outputs[0])));
            outputs[1..].iter().for_each(|output| assert_eq!(integers(output), x));
        });
        Ok(())
    });
}
