//! The different operators that a program or a graph uses.

use super::Operator;
use crate::error::{Error, Result};

/// The most different operators that one program uses.
pub const MAX_OPERATORS: usize = 128;

/// Operators in the order of their first use, each name once.
#[derive(Default)]
pub(crate) struct Operators<'a>(heapless::Vec<&'a dyn Operator, MAX_OPERATORS>);

impl<'a> Operators<'a> {
    /// The position of `operator`, which is added if it is new.
    pub fn intern(&mut self, operator: &'a dyn Operator) -> Result<u32> {
        let name = operator.name();
        let index = self.iter().take_while(|known| known.name() != name).count();
        if index == self.len() {
            let full = Error::capacity("different operators", MAX_OPERATORS + 1, MAX_OPERATORS);
            self.0.push(operator).map_err(|_| full)?;
        }
        Ok(index as u32)
    }
}

impl<'a> core::ops::Deref for Operators<'a> {
    type Target = [&'a dyn Operator];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
