//! Models on a host.
