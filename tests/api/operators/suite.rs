//! Running an area's cases, and checking that they reach all of its operators.

use super::case::{Case, Recipe};
use super::{gradients, promises};
use graflow::{Buffer, Result};
use graflow_core::ops;
use std::cell::RefCell;
use std::collections::BTreeSet;

pub struct Suite {
    area: &'static str,
    reached: RefCell<BTreeSet<String>>,
}

/// A case's closure.
pub type Describe<'d> = &'d dyn Fn(&mut Case<'_, '_>) -> Result;

impl Suite {
    pub fn new(area: &'static str) -> Self {
        Self { area, reached: RefCell::default() }
    }

    /// Holds the model that `describe` builds to the promises of exact size and of padding that
    /// is never data, to its expected values and gradients, and to damage in its image.
    pub fn case(&mut self, name: &str, describe: impl Fn(&mut Case<'_, '_>) -> Result) {
        println!("case {name}");
        let (tight, recipe) = self.compile(1, &describe);
        promises::check(&recipe, &tight, &self.compile(4, &describe).0);
        if recipe.differentiable {
            // The backward pass is a model too, and keeps the same promises.
            let with_gradients = |case: &mut Case<'_, '_>| {
                describe(case)?;
                gradients::add(case)
            };
            let (tight, recipe) = self.compile(1, &with_gradients);
            promises::check(&recipe, &tight, &self.compile(4, &with_gradients).0);
            gradients::check(&recipe, &tight);
        }
    }

    /// Fails if some operator of the area was in no case.
    pub fn finish(self) {
        let operators = ops::AREAS.iter().find(|area| area.0 == self.area).unwrap().1;
        let names = operators.iter().map(|operator| operator.name());
        let missed: Vec<_> = names.filter(|&name| !self.reached.borrow().contains(name)).collect();
        assert!(missed.is_empty(), "no case for {missed:?}");
    }

    /// Compiles a case with its dims' capacities `room` times their full lengths.
    fn compile(&self, room: usize, describe: Describe<'_>) -> (Buffer, Recipe) {
        let mut recipe = None;
        let image = graflow::model::build(&[], |program| {
            let mut case = Case { program, recipe: Recipe::default(), room };
            describe(&mut case)?;
            recipe = Some(case.recipe);
            program.compile()?;
            let names = program.operators().iter().map(|operator| operator.name().to_owned());
            self.reached.borrow_mut().extend(names);
            Ok(())
        });
        (image.unwrap_or_else(|error| panic!("{error}")), recipe.unwrap())
    }
}

#[test]
fn every_operator_has_its_own_name_and_is_exported_under_it() {
    use graflow_core::model::Kernel;
    let mut names = BTreeSet::new();
    macro_rules! check {
        ($name:literal, $operator:expr) => {
            assert_eq!($name, $operator.name());
            assert!(names.insert($name), "{} is listed twice", $name);
        };
    }
    graflow_core::for_each_operator!(check);
    assert_eq!(names.len(), ops::all().count());
}
