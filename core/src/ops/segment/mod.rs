//! The segment operators.

operators!($ segment_operators in segment {});
