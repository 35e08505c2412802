//! The opgraph cases.
