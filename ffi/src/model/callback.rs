//! Lending a Rust object to a C callback, and keeping the errors of the calls made on it.

use crate::args::Args;
use crate::status::{GRAFLOW_OK, callback, graflow_status};
use graflow_core::{Error, Result};

/// What the pointer that a callback is given leads to.
pub(super) struct Loan<'l, T> {
    object: &'l mut T,
    failure: Option<Error>,
}

impl<T> Loan<'_, T> {
    /// Runs the callback. If it fails, the error is that of its last failed call, if it had one.
    #[inline]
    pub fn lend(object: &mut T, call: impl FnOnce(*mut Loan<'_, T>) -> graflow_status) -> Result {
        let mut loan = Loan { object, failure: None };
        let status = call(&mut loan);
        callback("a custom operator", status).map_err(|error| loan.failure.unwrap_or(error))
    }

    /// Works on the object, and keeps any error.
    #[inline]
    pub fn work(&mut self, body: impl FnOnce(&mut T) -> Result) -> graflow_status {
        match body(self.object) {
            Ok(()) => GRAFLOW_OK,
            Err(error) => self.failure.insert(error).kind as graflow_status,
        }
    }

    /// The body of a call that a callback makes.
    pub unsafe fn with(
        loan: *mut Self,
        body: impl FnOnce(&mut T, &mut Args) -> Result,
    ) -> graflow_status {
        let args = &mut Args::default();
        match unsafe { args.get_mut("step", loan) } {
            Ok(loan) => loan.work(|object| body(object, args)),
            Err(error) => error.kind as graflow_status,
        }
    }
}
