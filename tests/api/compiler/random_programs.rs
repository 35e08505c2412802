//! Whatever is shared, folded, fused or overwritten, a program gives what plain evaluation gives.

use super::toys::Toy::{self, *};
use super::{run, vector};
use graflow::model::build;
use graflow_core::memory::DType;
use graflow_tests::{floats, seeded};
use proptest::sample::{Index, select};
use proptest::{collection::vec, prelude::*};

const TOYS: &[Toy] = &[Scale, Scale, Plus, Plus, View, Fork, Positive, Join];

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn compiled_programs_match_plain_evaluation(
        calls in vec((select(TOYS), any::<[Index; 2]>(), 0..3usize), 0..25),
        chosen in vec(any::<Index>(), 1..4),
        x in vec(-9..9i8, 0..40),
    ) {
        let x: Vec<f32> = x.into_iter().map(f32::from).collect();
        let (constant, mut expected) = (vec![1.0, -2.0, 3.0], Vec::new());
        let image = build(&[], |program| {
            let length = program.dim("length", 40)?;
            let mut known = vec![
                (program.constant(vector(&constant).view())?, constant.clone()),
                (program.input("x", DType::F32, &[length])?, x.clone()),
            ];
            for &(toy, [a, b], recent) in &calls {
                // Mostly a recent value, so that there are chains to fuse and to overwrite.
                let a = if recent > 0 { &known[known.len() - recent] } else { a.get(&known) };
                let alike = known.iter().filter(|b| toy == Join || program.ty(b.0) == program.ty(a.0));
                let b = *b.get(&alike.collect::<Vec<_>>());
                let (values, data): (Vec<_>, Vec<_>) =
                    [a, b].into_iter().take(1 + usize::from(matches!(toy, Plus | Join))).cloned().unzip();
                if data.concat().len() < 1000 {
                    let outputs = program.emit_all(TOYS.iter().find(|&&t| t == toy).unwrap(), &values, &[])?;
                    known.extend(outputs.iter().copied().zip(toy.naive(&data, 2.0)));
                }
            }
            expected.clear();
            for (value, data) in chosen.iter().map(|index| index.get(&known)).chain(known.last()) {
                program.output(&expected.len().to_string(), *value)?;
                expected.push(data.clone());
            }
            Ok(())
        }).unwrap();
        let outputs = run(&image, &[vector(&x)]).unwrap();
        prop_assert_eq!(outputs.iter().map(floats).collect::<Vec<_>>(), expected);
    }
}
