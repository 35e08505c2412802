//! The sparse commands.
