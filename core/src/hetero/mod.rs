//! Heterogeneous graphs.
