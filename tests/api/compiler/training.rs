//! States, and gradient descent on them.

use super::toys::{KERNELS, Toy};
use super::vector;
use graflow::model::{Runner, build};
use graflow::{Buffer, Cpu, Result};
use graflow_core::memory::DType;
use graflow_core::model::Model;

/// Minimises the energy of `through(w) + w + x`.
fn descent(through: &'static Toy) -> Result<Buffer> {
    build(&[], |program| {
        let x = program.input("x", DType::F32, &[2.into()])?;
        let w = program.state("w", vector(&[1.0, -1.0]).view())?;
        let changed = program.add("middle", through, &[w], &[])?;
        let twice = program.emit(&Toy::Plus, &[changed[0], w], &[])?;
        let sum = program.emit(&Toy::Plus, &[twice, x], &[])?;
        let loss = program.emit(&Toy::Energy, &[sum], &[])?;
        let rate = program.scalar(0.0625f32)?;
        program.sgd(loss, &[w], rate)?;
        Ok(program.output("loss", loss)?)
    })
}

#[test]
fn each_run_takes_one_step_and_a_failed_run_takes_none() {
    let image = descent(&Toy::Scale).unwrap();
    let mut runner = Runner::with_kernels(Model::new(&image).unwrap(), 1, KERNELS).unwrap();
    let (mut session, x) = (runner.session(), vector(&[1.0, 7.0]));

    // The sum is 3w + x = (4, 4), so the gradient is (12, 12).
    session.run(Cpu::detect(), &[x.view()]).unwrap();
    assert_eq!(session.output(0).unwrap(), vector(&[16.0]).view());
    assert_eq!(session.state(0).unwrap(), vector(&[0.25, -1.75]).view());

    assert!(session.run(Cpu::detect(), &[vector(&[0.0]).view()]).is_err());
    assert!(session.output(0).is_err());
    assert_eq!(session.state(0).unwrap(), vector(&[0.25, -1.75]).view());

    session.set_state(0, vector(&[1.0, -1.0]).view()).unwrap();
    session.run(Cpu::detect(), &[x.view()]).unwrap();
    assert_eq!(session.output(0).unwrap(), vector(&[16.0]).view());
}

#[test]
fn an_operator_with_no_gradient_is_named_while_compiling() {
    let error = descent(&Toy::Fork).unwrap_err();
    assert_eq!(error.to_string(), r#"node "middle": operator "fork": has no gradient"#);
}

#[test]
fn states_that_swap_both_see_the_old_values() {
    let image = build(&[], |program| {
        let a = program.state("a", vector(&[1.0]).view())?;
        let b = program.state("b", vector(&[2.0]).view())?;
        program.update(a, b)?;
        Ok(program.update(b, a)?)
    })
    .unwrap();
    let mut runner = Runner::new(Model::new(&image).unwrap(), 1).unwrap();
    let mut session = runner.session();
    session.run(Cpu::detect(), &[]).unwrap();
    let states = [0, 1].map(|index| session.state(index).unwrap().as_slice::<f32>().unwrap()[0]);
    assert_eq!(states, [2.0, 1.0]);
}
