//! The dense operators.

operators!($ dense_operators in dense {});
