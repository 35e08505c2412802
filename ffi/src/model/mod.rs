//! The C interface to `graflow_core::model`.
