//! The C interface to `graflow_core::deform`.
