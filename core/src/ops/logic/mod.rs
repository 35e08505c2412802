//! The logic operators.

operators!($ logic_operators in logic {});
