//! Arrays from and to Python: `.npy` and `.npz`.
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

pub use archive::MAX_EXPANSION_BYTES;
pub use files::{choose, parse_npy, parse_npz, read_npy, read_npz, write_npy, write_npz};
pub(crate) use layout::swap_bytes;
