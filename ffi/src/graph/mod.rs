//! The C interface to `graflow_core::graph`.
