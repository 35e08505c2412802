//! The model commands.
