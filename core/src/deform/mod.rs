//! Non-rigid tracking with a deformation graph.
