//! The hetero cases.
