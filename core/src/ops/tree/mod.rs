//! The tree operators.

operators!($ tree_operators in tree {});
