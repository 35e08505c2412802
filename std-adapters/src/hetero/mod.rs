//! Heterograph files and owned graphs.
