//! The hetero commands.
