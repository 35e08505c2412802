//! The flow commands.
