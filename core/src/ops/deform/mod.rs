//! The deform operators.

operators!($ deform_operators in deform {});
