//! Tree files and owned trees.
