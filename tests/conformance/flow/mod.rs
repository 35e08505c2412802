//! The flow cases.
