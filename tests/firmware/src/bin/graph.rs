//! Builds a graph, edits it, compiles it, and runs and trains it, with no host and no heap.
#![no_std]
#![no_main]

use graflow_core::error::ensure;
use graflow_core::graph::{Capacity, Graph, Lowering, Pass};
use graflow_core::memory::{ALIGN, Arena, DType, Tensor};
use graflow_core::model::{Model, Session};
use graflow_core::ops::dense::{Linear, Mse, Relu, Tanh};
use graflow_core::program::{self, Program};
use graflow_core::{Cpu, Result};
use graflow_firmware::{instructions, ram, run};

const GRAPH: Capacity = Capacity::new(12, 64);
const PROGRAM: program::Capacity = program::Capacity::new(48, 1024);
const IMAGE: usize = 4096;

const X: [f32; 4] = [5.0, 1.0, 1.0, 5.0];

#[cortex_m_rt::entry]
fn main() -> ! {
    run(|| {
        let mut graph = Graph::new(ram!(Graph::bytes(GRAPH)), GRAPH)?;
        let (workspace, arena) = (ram!(Program::bytes(PROGRAM)), ram!(2048));
        let image = Arena::new(ram!(IMAGE + ALIGN), IMAGE)?.rest();
        let frame = [Tensor::from_slice(&[2, 2], &X)?, Tensor::from_slice(&[2, 1], &[11f32, 7.0])?];

        let rows = graph.add_dim("rows", 8)?;
        let x = graph.add_input("x", DType::F32, &[rows, 2.into()])?;
        let weight = graph.add_weight("w", Tensor::from_slice(&[1, 2], &[1f32, -2.0])?)?;
        let fc = graph.add_operator("fc", &Linear, &[x.into(), weight.into()], &[])?;
        let tanh = graph.add_operator("tanh", &Tanh, &[fc.into()], &[])?;
        graph.add_output("y", tanh.into())?;
        let relu = graph.add_operator("relu", &Relu, &[], &[])?;
        graph.replace(&[tanh], &[relu])?;

        let mut compile_and_run = |graph: &mut Graph<'_>, pass, inputs, runs| -> Result<[f32; 2]> {
            let mut program = Program::new(workspace, PROGRAM)?;
            graph.lower(&mut program, Lowering { pass, ..Lowering::default() })?;
            let model = Model::new(program.compile()?.write(image)?)?;
            let mut session = Session::new(model, program.operators(), arena)?;
            (0..runs).try_for_each(|_| session.run(Cpu::detect(), inputs))?;
            let y = session.output(0)?.as_slice()?;
            Ok([y[0], y[1]])
        };
        let (y, work) = instructions(|| compile_and_run(&mut graph, Pass::Forward, &frame[..1], 1));
        ensure(y? == [3.0, 0.0], "the forward pass is wrong")?;
        defmt::info!("compiled and ran in {=u32} instructions", work);

        let target = graph.add_input("target", DType::F32, &[rows, 1.into()])?;
        let loss = graph.add_operator("loss", &Mse, &[fc.into(), target.into()], &[])?.into();
        let rate = graph.add_constant("rate", Tensor::from_slice(&[], &[0.02f32])?)?.into();
        let [a, b] = compile_and_run(&mut graph, Pass::Train { loss, rate }, &frame, 100)?;
        ensure((a - 11.0).abs() < 1e-3 && (b - 7.0).abs() < 1e-3, "training missed the target")
    })
}
