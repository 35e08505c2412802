//! Everything that stops an import, gathered into one message.

use crate::{Error, ErrorKind, Result};
use graflow_core::program::Capacity;
use std::fmt::Display;

/// Past this many different causes, the rest are only counted.
const MOST_CAUSES: usize = 200;

struct Cause {
    text: String,
    first_place: String,
    places: usize,
}

#[derive(Default)]
pub(super) struct Refusals {
    causes: Vec<Cause>,
    unlisted: usize,
    kind: Option<ErrorKind>,
}

impl Refusals {
    /// The value of `result`, or `None` once its error has been noted. Only a program that has run
    /// out of room is passed on, to be tried again with more.
    pub fn note<T>(&mut self, result: Result<T>, place: impl Display) -> Result<Option<T>> {
        let error = match result {
            Ok(value) => return Ok(Some(value)),
            Err(error) => error,
        };
        if error.core().is_some_and(|cause| Capacity::new(0, 0).grown(cause).is_some()) {
            return Err(error);
        }
        if self.kind.is_none() || error.kind() == ErrorKind::Unsupported {
            self.kind = Some(error.kind());
        }
        let (text, full) = (error.to_string(), self.causes.len() == MOST_CAUSES);
        match self.causes.iter_mut().find(|cause| cause.text == text) {
            Some(cause) => cause.places += 1,
            None if full => self.unlisted += 1,
            None => self.causes.push(Cause { text, first_place: place.to_string(), places: 1 }),
        }
        Ok(None)
    }

    /// Fails if anything has been noted.
    pub fn finish(self) -> Result {
        let Some(kind) = self.kind else { return Ok(()) };
        let line = |Cause { text, first_place, places }| match places {
            1 => format!("{text} ({first_place})"),
            _ => format!("{text} ({first_place} and {} more)", places - 1),
        };
        let mut lines: Vec<_> = self.causes.into_iter().map(line).collect();
        lines.extend((self.unlisted > 0).then(|| format!("and {} more", self.unlisted)));
        let lead = if kind == ErrorKind::Unsupported { "not supported" } else { "not valid" };
        Err(Error::new(kind, format_args!("{lead}: {}", lines.join("; "))))
    }
}
