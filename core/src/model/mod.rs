//! The model image and the executor.
