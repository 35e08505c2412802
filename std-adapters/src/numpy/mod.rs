//! numpy arrays in `.npy`, `.npz` and pickle files.
