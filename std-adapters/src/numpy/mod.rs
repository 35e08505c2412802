//! Arrays from and to Python: `.npy`, `.npz`, pickles and PyTorch checkpoints.
//!
//! Readers take either element order and either byte order, and give row-major little-endian
//! [`Array`](crate::Array)s.
//!
//! ```
//! use graflow::{Array, numpy};
//!
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("frame.npz");
//! let ids = Array::from_slice(&[3], &[4i32, 5, 6])?;
//! numpy::write_npz(&path, [("ids", ids.view())])?;
//! assert_eq!(numpy::read_npz(&path)?, [("ids".to_string(), ids)]);
//! # Ok::<(), graflow::Error>(())
//! ```

mod archive;
mod files;
mod layout;
pub(crate) mod pickle;
mod torch;

pub use archive::MAX_EXPANSION_BYTES;
pub use files::{choose, parse_npy, parse_npz, parse_pickle, read_npy, read_npz, read_pickle};
pub use files::{write_npy, write_npz};
pub(crate) use layout::swap_bytes;
pub use pickle::{MAX_PICKLE_DEPTH, MAX_PICKLE_OBJECTS};
pub use torch::{parse_state_dict, read_state_dict};
