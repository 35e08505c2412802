//! Arithmetic and activations, one element at a time.
