//! The tree commands.
