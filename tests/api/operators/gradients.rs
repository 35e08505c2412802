//! Gradients against finite differences, for a loss that weighs each output element differently.

use super::case::{Case, Recipe, Size};
use super::promises::{run_alone, views};
use graflow::{Array, Cpu, Result};
use graflow_core::memory::DType;
use graflow_core::model::{Kernel, Model, Step};
use graflow_core::program::{Infer, Operator, Port, Signature, Value};
use graflow_tests::floats;

/// The weight in the loss of an output's element.
fn weight(index: usize) -> f32 {
    (index as f32 * 2.4 + 1.0).sin()
}

/// The gradient of the loss at an output: its weights, in whatever shape it has in this frame.
pub struct Seed;

impl Operator for Seed {
    fn signature(&self) -> Signature<'_> {
        const { Signature { inputs: &[Port::data("like")], outputs: &["seed"], attributes: &[] } }
    }

    fn infer(&self, node: &mut Infer<'_, '_>) -> graflow_core::Result {
        node.output(DType::F32, &node.shape(0, DType::F32)?)
    }
}

impl Kernel for Seed {
    fn name(&self) -> &str {
        "seed"
    }

    fn forward(&self, step: &mut Step<'_>) -> graflow_core::Result {
        step.output(0)?.iter_mut().enumerate().for_each(|(index, seed)| *seed = weight(index));
        Ok(())
    }
}

/// Appends the gradient of each float input to the outputs.
pub fn add(case: &mut Case<'_, '_>) -> Result {
    let mut seeds = Vec::new();
    for &output in &case.recipe.outputs {
        if case.program.ty(output)?.dtype == DType::F32 {
            seeds.push((output, case.program.emit(&Seed, &[output], &[])?));
        }
    }
    let chosen: Vec<_> = case.recipe.floats.iter().map(|input| input.1).collect();
    assert!(!chosen.is_empty() && !seeds.is_empty(), "nothing to differentiate");
    let mut gradients = vec![Value::NONE; chosen.len()];
    case.program.backward(&seeds, &chosen, &mut gradients)?;
    case.recipe.checks.clear();
    gradients.into_iter().try_for_each(|gradient| {
        case.output(gradient.some().expect("every float input should reach an output"))
    })
}

pub fn check(recipe: &Recipe, image: &[u8]) {
    const STEP: f32 = 4e-3;
    const PROBES: usize = 40;
    let model = Model::new(image).unwrap();
    let forward = recipe.outputs.len() - recipe.floats.len();
    let run = |inputs: &[Array]| run_alone(model, Cpu::detect(), &views(inputs)).unwrap();
    let loss = |inputs: &[Array]| -> f64 {
        let outputs = run(inputs).into_iter().take(forward).filter(|y| y.dtype() == DType::F32);
        let terms = outputs.flat_map(|y| floats(&y).into_iter().enumerate());
        terms.map(|(index, y)| f64::from(weight(index)) * f64::from(y)).sum()
    };

    let inputs = recipe.inputs(Size::Full);
    let (outputs, middle) = (run(&inputs), loss(&inputs));
    for (&(input, _), gradient) in recipe.floats.iter().zip(&outputs[forward..]) {
        assert_eq!(gradient.shape(), inputs[input].shape(), "gradient of input {input}");
        let gradient = floats(gradient);
        for index in (0..gradient.len()).step_by((gradient.len() / PROBES) | 1) {
            let [left, right] = [-STEP, STEP].map(|step| {
                let mut moved = inputs.clone();
                moved[input].as_mut_slice::<f32>().unwrap()[index] += step;
                ((loss(&moved) - middle) / f64::from(step)) as f32
            });
            // At a kink the two sides differ, and either is a true slope.
            let slack = 3e-3 * (1.0 + left.abs());
            let between = left.min(right) - slack..=left.max(right) + slack;
            let found = gradient[index];
            assert!(between.contains(&found), "input {input}[{index}]: {found} not in {between:?}");
        }
    }
}
