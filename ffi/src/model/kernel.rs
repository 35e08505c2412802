//! Kernels and operators as C sees them, and the symbols of the built-in ones.

use super::callback::Loan;
use super::step::graflow_step;
use crate::args::Args;
use crate::status::{GRAFLOW_ERROR_NULL, graflow_error, graflow_status, report};
use core::ffi::{c_char, c_void};
use graflow_core::model::{Kernel, Step};
use graflow_core::program::Operator;
use graflow_core::{Error, Result, for_each_operator};

/// The run-time half of an operator. A session is given a table of these, so firmware links only
/// those that it lists. Each built-in one is exported as `graflow_kernel_NAME`; declare it as
/// `extern const graflow_kernel graflow_kernel_linear;`, with C linkage.
#[repr(C)]
pub struct graflow_kernel {
    /// The name by which images refer to it.
    pub name: *const c_char,
    /// Computes one step through the `graflow_step_*` calls. Any status but `GRAFLOW_OK` ends the
    /// run.
    pub forward: Option<
        unsafe extern "C" fn(context: *mut c_void, step: *mut graflow_step) -> graflow_status,
    >,
    /// Passed to `forward`.
    pub context: *mut c_void,
}

// SAFETY: a kernel is only read, and its context is the caller's to guard.
unsafe impl Sync for graflow_kernel {}

impl Kernel for graflow_kernel {
    fn name(&self) -> &str {
        // SAFETY: the caller vouches for the pointers of the kernels that it passes.
        unsafe { Args::default().text("name", self.name) }.unwrap_or_default()
    }

    #[inline]
    fn forward(&self, step: &mut Step<'_>) -> Result {
        let forward = self.forward.ok_or(Error::null("forward of a kernel"))?;
        Loan::lend(step, |step| unsafe { forward(self.context, step.cast()) })
    }
}

/// The compile-time half of an operator, for graphs. Each built-in one is exported as
/// `graflow_op_NAME`; declare it as `extern const graflow_operator graflow_op_linear;`, with C
/// linkage. `graflow operators` lists their ports and attributes. One from
/// `graflow_operator_define` borrows its memory and what its definition points to. Threads may
/// share either.
#[derive(Clone, Copy)]
pub struct graflow_operator {
    pub(crate) operator: &'static dyn Operator,
}

/// The `forward` of every built-in kernel, whose context is its `&dyn Kernel`.
unsafe extern "C" fn builtin(context: *mut c_void, step: *mut graflow_step) -> graflow_status {
    match unsafe {
        (context.cast::<&dyn Kernel>().as_ref(), step.cast::<Loan<'_, Step<'_>>>().as_mut())
    } {
        (Some(kernel), Some(loan)) => loan.work(|step| kernel.forward(step)),
        _ => GRAFLOW_ERROR_NULL,
    }
}

/// cbindgen:ignore
const BUILTINS: usize = {
    let mut count = 0;
    macro_rules! count {
        ($name:literal, $operator:path) => {
            count += 1
        };
    }
    for_each_operator!(count);
    count
};

/// cbindgen:ignore
const TABLES: ([Option<&graflow_kernel>; BUILTINS], [Option<&graflow_operator>; BUILTINS]) = {
    let (mut kernels, mut operators, mut count) = ([None; BUILTINS], [None; BUILTINS], 0);
    macro_rules! export {
        ($name:literal, $operator:path) => {{
            #[unsafe(export_name = concat!("graflow_op_", $name))]
            static OPERATOR: graflow_operator = graflow_operator { operator: &$operator };
            static CONTEXT: &dyn Kernel = &$operator;
            #[unsafe(export_name = concat!("graflow_kernel_", $name))]
            static KERNEL: graflow_kernel = graflow_kernel {
                name: concat!($name, "\0").as_ptr().cast(),
                forward: Some(builtin),
                context: (&raw const CONTEXT).cast_mut().cast(),
            };
            (kernels[count], operators[count]) = (Some(&KERNEL), Some(&OPERATOR));
            count += 1;
        }};
    }
    for_each_operator!(export);
    assert!(count == BUILTINS);
    (kernels, operators)
};

// Apart, so that the kernels do not link the compiler.
/// cbindgen:ignore
static KERNELS: [Option<&graflow_kernel>; BUILTINS] = TABLES.0;
/// cbindgen:ignore
static OPERATORS: [Option<&graflow_operator>; BUILTINS] = TABLES.1;

/// The table of every built-in kernel, and its length in `count`. Calling this links them all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_builtin_kernels(
    count: *mut usize,
) -> *const *const graflow_kernel {
    let _ = unsafe { Args::default().put("count", count, BUILTINS) };
    KERNELS.as_ptr().cast()
}

/// Finds a built-in operator by a name that is known only at run time. Calling this links them all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_operator_find(
    name: *const c_char,
    op: *mut *const graflow_operator,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let args = &mut Args::default();
            let name = args.text("name", name)?;
            let found = OPERATORS.iter().flatten().find(|known| known.operator.name() == name);
            args.put("op", op, *found.ok_or(Error::not_found("operator"))?)
        })
    }
}
