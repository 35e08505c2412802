//! Tree files and owned trees.
//!
//! ```
//! use graflow::tree::{self, Hit, Search};
//!
//! let owned = tree::read_text("3\n7\t1 0\t2\t\n8\t0 1\t2\t\n9\t0 0\t\t0 1\n".as_bytes())?;
//! let tree = owned.view();
//! assert!(tree.trace_back(8)?.eq([(8, 2), (9, 1)]));
//!
//! let mut search = Search::new(&tree, &[10], 1)?;
//! let hits = search.by_dot_product(&[0.0, 2.0])?;
//! assert_eq!(hits, [Hit { id: 8, node: 2, score: 2.0 }]);
//! # Ok::<(), graflow::Error>(())
//! ```

mod decimal;
mod draw;
mod files;
mod header;
mod loss;
mod owned;
mod protobuf;
mod search;
mod text;

pub use draw::{MAX_DRAWN_NODES, draw};
pub use files::{Format, read, write};
pub use graflow_core::tree::*;
pub use loss::Data;
pub use owned::OwnedTree;
pub use protobuf::read_protobuf;
pub use search::Search;
pub use text::read_text;
