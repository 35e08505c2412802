//! Compiling without sizing the compiler's memory.

use crate::{Buffer, Result};
use graflow_core::program::{Capacity, Program};
use std::marker::PhantomData;

/// Enough for most models. Pages that are never touched cost nothing.
const FIRST_TRY: Capacity = Capacity::new(2048, 16 << 20);

/// Compiles the program that `define` describes, and returns its image.
///
/// `capacities` overrides those of dims by name. If the program outgrows its memory, `define` is
/// called again with more, so it must pass on the program's errors with their cause, as `?` and
/// [`Context`](crate::Context) do. An error that comes straight from the program gets the names of
/// its node and port.
///
/// ```
/// use graflow::core::{memory::DType, model::Model};
///
/// let image = graflow::model::build(&[("rows", 50)], |program| {
///     let rows = program.dim("rows", 10)?;
///     let x = program.input("x", DType::F32, &[rows, 3.into()])?;
///     Ok(program.output("y", x)?)
/// })?;
/// assert_eq!(Model::new(&image)?.dims().next().unwrap().capacity, 50);
/// # Ok::<(), graflow::Error>(())
/// ```
pub fn build<'c>(
    capacities: &'c [(&'c str, usize)],
    mut define: impl for<'a> FnMut(&mut Scoped<'a, 'c>) -> Result,
) -> Result<Buffer> {
    with_program(capacities, |program| {
        define(program)?;
        let compiled = program.compile()?;
        let mut image = Buffer::zeroed(compiled.image_bytes())?;
        compiled.write(&mut image)?;
        Ok(image)
    })
}

/// As [`build`], for any other use of a program, such as inferring shapes.
pub fn with_program<'c, T>(
    capacities: &'c [(&'c str, usize)],
    mut work: impl for<'a> FnMut(&mut Scoped<'a, 'c>) -> Result<T>,
) -> Result<T> {
    let mut capacity = FIRST_TRY;
    loop {
        let mut memory = Buffer::zeroed(Program::bytes(capacity))?;
        let mut scoped =
            Scoped { program: Program::new(&mut memory, capacity)?, outlives: PhantomData };
        scoped.set_capacities(capacities);
        let error = match work(&mut scoped) {
            Ok(result) => return Ok(result),
            Err(error) => error,
        };
        let Some(cause) = error.core() else { return Err(error) };
        match capacity.grown(cause) {
            Some(larger) => capacity = larger,
            None if error.to_string() == cause.to_string() => {
                return Err(scoped.explain(cause).into());
            }
            None => return Err(error),
        }
    }
}

/// A [`Program`], to which it derefs, that can hold operators borrowed for `'c`.
pub struct Scoped<'a, 'c> {
    program: Program<'a>,
    /// Tells the borrow checker that `'c` outlives `'a`.
    outlives: PhantomData<&'a &'c ()>,
}

impl<'a> std::ops::Deref for Scoped<'a, '_> {
    type Target = Program<'a>;

    fn deref(&self) -> &Program<'a> {
        &self.program
    }
}

impl std::ops::DerefMut for Scoped<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.program
    }
}
