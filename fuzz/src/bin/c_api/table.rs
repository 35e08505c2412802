//! How the lists of calls are written. See [`argument`](super::caller::argument) for the notation.

use super::api::*;
use super::caller::Caller;

/// Makes one call, perhaps after others that it needs, and tells whether it succeeded.
pub type Call = fn(&Caller<'_>) -> bool;

impl Caller<'_> {
    /// Notes a call that succeeded, and tells whether it did.
    pub fn note(&self, function: &'static str, status: graflow_status) -> bool {
        assert_ne!(status, GRAFLOW_ERROR_INTERNAL, "{function}");
        self.succeeded.borrow_mut().extend((status == GRAFLOW_OK).then_some(function));
        status == GRAFLOW_OK
    }

    /// As [`note`](Self::note), and checks that the error agrees with the status.
    pub fn check(
        &self,
        function: &'static str,
        status: graflow_status,
        error: &graflow_error,
    ) -> bool {
        let explained = error.status == status && error.message[0] != 0;
        assert!((status == GRAFLOW_OK || explained) && error.message.contains(&0), "{function}");
        self.note(function, status)
    }
}

macro_rules! call {
    ($caller:ident, $function:ident($($argument:tt),*)) => {{
        let mut error = std::mem::zeroed::<graflow_error>();
        let status = $function($(super::caller::argument!($caller, $argument),)* &mut error);
        $caller.check(stringify!($function), status, &error)
    }};
}

/// Each entry is some `let`s in braces, or none, and then a call.
macro_rules! systems {
    ($c:ident, $held:ident, $counts:tt, $bytes:tt;
     $([$($({ $($before:tt)* })? $function:ident $arguments:tt;)*])*) => {
        #[allow(unused_variables)]
        pub const SYSTEMS: &[&[super::table::Call]] = &[$(&[$(|$c| unsafe {
            let super::caller::Sizes { counts: $counts, bytes: $bytes } = $c.sizes.get();
            let $held = $c.held;
            $($($before)*)?
            call!($c, $function $arguments)
        }),*]),*];
    };
}

pub(super) use {call, systems};
