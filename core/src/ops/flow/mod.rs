//! The flow operators.

operators!($ flow_operators in flow {});
