//! Retrieval trees.
