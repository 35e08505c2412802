//! Lending a Rust object to a C callback, and keeping the errors of the calls made on it.

use crate::args::Args;
use crate::status::{
    GRAFLOW_ERROR_MISALIGNED, GRAFLOW_ERROR_NULL, GRAFLOW_OK, callback, graflow_status,
};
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

    /// The body of a call that a callback makes.
    #[inline]
    pub unsafe fn with(
        loan: *mut Self,
        body: impl FnOnce(&mut T, &mut Args) -> Result,
    ) -> graflow_status {
        if !loan.is_aligned() {
            return GRAFLOW_ERROR_MISALIGNED;
        }
        let Some(loan) = (unsafe { loan.as_mut() }) else { return GRAFLOW_ERROR_NULL };
        match body(loan.object, &mut Args::default()) {
            Ok(()) => GRAFLOW_OK,
            Err(error) => loan.failure.insert(error).kind as graflow_status,
        }
    }
}
