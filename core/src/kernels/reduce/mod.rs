//! Sums, extremes, softmax and norms along an axis.
