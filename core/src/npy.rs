//! numpy's `.npy` files, viewed in place.
