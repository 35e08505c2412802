//! The track commands.
