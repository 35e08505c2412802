//! The hetero operators.

operators!($ hetero_operators in hetero {});
