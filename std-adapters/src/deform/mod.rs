//! Tracking on a host, and its files.
