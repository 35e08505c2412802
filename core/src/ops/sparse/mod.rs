//! The sparse operators.

operators!($ sparse_operators in sparse {});
