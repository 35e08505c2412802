//! Tests of compiler.
