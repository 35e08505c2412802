//! The C interface to `graflow_core::flow`.
