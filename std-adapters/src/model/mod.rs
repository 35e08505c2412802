//! Models on a host: descriptions, weights, compiling, running and C headers.
//!
//! [`Source`] opens any model file and compiles it to an image, and a [`Runner`] runs that.

mod build;
mod description;
mod drawing;
mod graph;
mod header;
mod inputs;
mod runner;
mod source;
mod weights;

pub use build::{Scoped, build, with_program};
pub use drawing::{type_text, write_dot};
pub use graph::{backward, compile_graph, forward};
pub use header::write_header;
pub use inputs::arrange_inputs;
pub(crate) use inputs::{Declared, Length};
pub use runner::{Runner, kernels};
pub use source::Source;
pub(crate) use source::{Capacities, Definition};
pub use weights::read_weights;

use crate::{Array, Error, ErrorKind};

/// Arrays by name: the weights of a model, or the inputs of one frame.
pub type Arrays = Vec<(String, Array)>;

/// The error for a name that is not among `known`, of which it lists the most alike.
pub(crate) fn unknown<S: AsRef<str>>(
    what: &str,
    name: &str,
    known: impl IntoIterator<Item = S>,
) -> Error {
    const SHOWN: usize = 8;
    let mut known: Vec<S> = known.into_iter().collect();
    let mut lead = if known.is_empty() { "there are none" } else { "there are " };
    if known.len() > SHOWN {
        let likeness = |other: &str| {
            let same = |pair: &(char, char)| pair.0.eq_ignore_ascii_case(&pair.1);
            let front = name.chars().zip(other.chars()).take_while(same).count();
            front + name.chars().rev().zip(other.chars().rev()).take_while(same).count()
        };
        known.sort_by_cached_key(|other| std::cmp::Reverse(likeness(other.as_ref())));
        known.truncate(SHOWN);
        lead = "the nearest are ";
    }
    let list: Vec<_> = known.iter().map(|name| format!("\"{}\"", name.as_ref())).collect();
    Error::new(ErrorKind::NotFound, format_args!("no {what} \"{name}\"; {lead}{}", list.join(", ")))
}
