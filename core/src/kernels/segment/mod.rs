//! Gathering rows, and reducing groups of rows.
