//! graflow's side of `dense.py`: compiled models of one dense layer, a function, or a long chain of ReLUs.

use graflow::model::{Runner, build};
use graflow::{Array, Buffer, Cpu, Result, Threads, numpy};
use graflow_bench::{folder, time};
use graflow_core::memory::DType;
use graflow_core::model::Model;
use graflow_core::ops::dense::{Exp, Linear, Pow, Relu, Tanh};
use graflow_core::program::Operator;

/// Runs of a short model that are timed together, as `dense.py` does.
fn repeats(x: &Array, weight: &Array) -> usize {
    1 + 2_000_000 / (x.shape()[0] * weight.view().len())
}

fn measure(name: &str, image: &Buffer, cpu: Cpu<'_>, x: &Array, repeats: usize) -> Result {
    let mut runner = Runner::new(Model::new(image)?, cpu.workers())?;
    let (mut session, inputs) = (runner.session(), [x.view()]);
    time(name, || (0..repeats).for_each(|_| session.run(cpu, &inputs).expect("a valid frame")));
    numpy::write_npy(folder().join("y.npy"), session.output(0)?)
}

fn main() -> Result {
    let read = |name: &str| numpy::read_npy(folder().join(name));
    let (work, x) = (std::env::args().nth(2).expect("the work"), read("x.npy")?);
    if work == "chain" {
        let image = build(&[], |program| {
            let x = program.input("x", DType::F32, &[x.shape()[0].into()])?;
            let y = (0..1000).try_fold(x, |x, _| program.emit(&Relu, &[x], &[]))?;
            Ok(program.output("y", y)?)
        })?;
        assert_eq!(Model::new(&image)?.steps().count(), 1000, "every node must run");
        return measure(&work, &image, Cpu::detect(), &x, 1);
    }
    let functions: [(_, &dyn Operator); 3] = [("Exp", &Exp), ("Tanh", &Tanh), ("Pow", &Pow)];
    if let Some(&(_, function)) = functions.iter().find(|(name, _)| *name == work) {
        let image = build(&[], |program| {
            let mut inputs = vec![program.input("x", DType::F32, &[x.shape()[0].into()])?];
            if work == "Pow" {
                inputs.push(program.scalar(2.2f32)?);
            }
            let y = program.emit(function, &inputs, &[])?;
            Ok(program.output("y", y)?)
        })?;
        return measure(&work, &image, Cpu::detect(), &x, 1);
    }
    let weight = read("weight.npy")?;
    let image = build(&[], |program| {
        let rows = program.dim("rows", x.shape()[0])?;
        let x = program.input("x", DType::F32, &[rows, x.shape()[1].into()])?;
        let weight = program.constant(weight.view())?;
        let y = program.emit(&Linear, &[x, weight], &[("layout", "in_out".into())])?;
        Ok(program.output("y", y)?)
    })?;
    let threads = Threads::new(2)?;
    let cpu = if work == "two threads" { threads.cpu() } else { Cpu::detect() };
    measure(&work, &image, cpu, &x, repeats(&x, &weight))
}
