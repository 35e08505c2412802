//! An operator written in C, which makes its calls in a sound order, with any arguments.

use super::api::*;
use super::caller::Caller;
use super::table::call;
use std::ffi::c_void;
use std::mem::zeroed;
use std::ptr::{null, null_mut};

/// Makes a call from a callback, which returns if that fails.
macro_rules! step {
    ($caller:ident, $function:ident $arguments:tt) => {
        let status = $function $arguments;
        if !$caller.note(stringify!($function), status) {
            return status;
        }
    };
}

impl Caller<'_> {
    /// Mostly 0.
    fn position(&self) -> usize {
        if self.choices.byte() < 230 { 0 } else { self.any() }
    }

    /// A result of a callback's call. It never lies in the memory of the call that is running.
    fn result<T>(&self, own: &mut T) -> *mut T {
        self.handle(own)
    }

    /// A size that a host can allocate.
    fn modest(&self) -> usize {
        self.choices.pick(&[8, 0, 1, 999, usize::MAX])
    }

    /// The kernel `custom`, which borrows this caller.
    pub fn kernel(&self) -> *const graflow_kernel {
        let (name, context) = (c"custom".as_ptr(), std::ptr::from_ref(self).cast_mut().cast());
        self.guarded(&[graflow_kernel { name, forward: Some(forward), context }])
    }

    /// Defines the operator `custom`, or gives null.
    pub unsafe fn custom(&self) -> *const graflow_operator {
        let (c, mut operator) = (self, null());
        let counts = [(); 4].map(|()| c.choices.pick(&[1, 2, 0, 9, 17]));
        let names = |count| c.repeat(&[c"x".as_ptr(), c"weight".as_ptr()], &[count]);
        let attribute = |name: &std::ffi::CStr, kind| graflow_attribute {
            name: name.as_ptr(),
            kind: kind ^ c.position() as u32,
            ..unsafe { zeroed() }
        };
        let attributes =
            [attribute(c"size", GRAFLOW_ATTRIBUTE_INT), attribute(c"a", GRAFLOW_ATTRIBUTE_FLOAT)];
        let definition = c.copy(&[graflow_operator_definition {
            kernel: c.handle(c.kernel().cast_mut()),
            infer: (c.choices.byte() < 255).then_some(infer),
            inputs: names(counts[0]),
            input_count: counts[0],
            parameter_count: c.position(),
            outputs: names(counts[1]),
            output_count: counts[1],
            attributes: c.repeat(&attributes, &[counts[2] + 1]),
            attribute_count: counts[2] + 1,
            gradient: if c.any() { c.builtin() } else { null() },
        }]);
        // Nothing else may be given this memory, since an operator cannot tell if it is stale.
        let bytes = GRAFLOW_OPERATOR_BYTES - c.position().min(1);
        let memory = c.allocate(bytes).cast();
        unsafe { call!(c, graflow_operator_define(memory, bytes, definition, (&mut operator))) };
        operator
    }
}

unsafe extern "C" fn infer(context: *mut c_void, node: *mut graflow_infer) -> graflow_status {
    unsafe {
        let (c, mut ty) = (&*context.cast::<Caller<'_>>(), zeroed::<graflow_type>());
        step!(c, graflow_infer_input(c.handle(node), c.position(), c.result(&mut ty)));
        let mut size = 0;
        step!(c, graflow_infer_int(node, c.position(), c.result(&mut size)));
        step!(c, graflow_infer_float(node, c.position() ^ 1, c.result(&mut 0.0)));
        step!(c, graflow_infer_capacity(node, ty.axes[0] ^ c.position() as u32, &mut 0));
        step!(c, graflow_infer_scratch(node, c.modest()));
        step!(c, graflow_infer_in_place(node, 0));
        if size == 1 {
            step!(c, graflow_infer_view(node, c.position()));
        }
        if !c.any::<bool>() {
            step!(c, graflow_infer_dim(node, c.any(), c.modest(), &mut ty.axes[0]));
        }
        for _ in 0..c.choices.pick(&[1, 1, 2, 0, 9]) {
            let (dtype, rank) = (ty.dtype ^ c.position() as u32, ty.rank ^ c.position() as u32);
            step!(c, graflow_infer_output(node, &graflow_type { dtype, rank, ..ty }));
        }
        c.position() as graflow_status
    }
}

unsafe extern "C" fn forward(context: *mut c_void, step: *mut graflow_step) -> graflow_status {
    unsafe {
        let (c, mut data, mut count) = (&*context.cast::<Caller<'_>>(), null_mut(), 0);
        let mut in_place = false;
        step!(c, graflow_step_is_in_place(step, 0, &mut in_place));
        if !in_place {
            step!(c, graflow_step_input(c.handle(step), c.position(), c.result(&mut zeroed())));
        }
        step!(c, graflow_step_int(step, c.position(), c.result(&mut 0)));
        step!(c, graflow_step_float(step, c.position() ^ 1, c.result(&mut 0.0)));
        step!(c, graflow_step_scratch(step, c.result(&mut data), c.result(&mut count)));
        data.cast::<u8>().write_bytes(0xFF, count);
        if !c.any::<bool>() {
            step!(c, graflow_step_set_dim(step, c.position(), c.any()));
        }
        for _ in 0..1 + c.position().min(1) {
            step!(c, graflow_step_output(step, c.position(), &mut data, &mut count));
            data.cast::<u8>().write_bytes(c.any(), count);
        }
        c.position() as graflow_status
    }
}
