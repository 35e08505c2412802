//! The tree cases.
