//! The conv operators.

operators!($ conv_operators in conv {});
