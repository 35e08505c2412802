//! The one matrix multiply.
