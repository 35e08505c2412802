//! Tests of hetero.
