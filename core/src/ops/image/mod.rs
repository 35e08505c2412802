//! The image operators.

operators!($ image_operators in image {});
