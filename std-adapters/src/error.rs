//! The hosted error: a kind and one line of text.

use crate::text::printable;
use graflow_core::ErrorKind;
use std::{fmt, path::Path};

/// The result of every fallible call.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// A failure, with a message that names the file, the place and the cause.
///
/// It displays as one line, with any control characters from a file escaped.
///
/// ```
/// use graflow::{Context, Error};
///
/// let error = Err::<(), _>(Error::invalid("no rows")).in_file("a.txt").unwrap_err();
/// assert_eq!(error.to_string(), "a.txt: no rows");
/// ```
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    cause: Option<graflow_core::Error>,
}

impl Error {
    /// An error of any kind.
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Details { kind, message: message.to_string(), cause: None }))
    }

    /// Input that breaks a rule. Wraps a library's error too: `.map_err(Error::invalid)`.
    pub fn invalid(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    /// Input that graflow does not handle.
    pub fn unsupported(what: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Unsupported, format_args!("unsupported {what}"))
    }

    /// Input past one of the limits in `docs/limits.md`.
    pub(crate) fn past_limit(what: &str, limit: impl fmt::Display, unit: &str) -> Self {
        Self::invalid(format_args!("{what} is past the limit of {limit} {unit}"))
    }

    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The error from [`graflow_core`] behind this one, with its numbers.
    pub fn core(&self) -> Option<graflow_core::Error> {
        self.0.cause
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&self.0.message))
    }
}

impl std::error::Error for Error {}

impl From<graflow_core::error::Named<'_>> for Error {
    fn from(named: graflow_core::error::Named<'_>) -> Self {
        let (kind, cause) = (named.error.kind, Some(named.error));
        Self(Box::new(Details { kind, message: named.to_string(), cause }))
    }
}

impl From<graflow_core::Error> for Error {
    fn from(error: graflow_core::Error) -> Self {
        error.named("").into()
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::new(ErrorKind::Io, error)
    }
}

/// Puts the place of a failure in front of its message.
pub trait Context<T>: Sized {
    /// Names a field, an array, a node or the like.
    fn within(self, place: impl fmt::Display) -> Result<T>;

    /// Names a file.
    fn in_file(self, path: impl AsRef<Path>) -> Result<T> {
        self.within(path.as_ref().display())
    }
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    fn within(self, place: impl fmt::Display) -> Result<T> {
        self.map_err(|error| {
            let mut error = error.into();
            error.0.message = format!("{place}: {}", error.0.message);
            error
        })
    }
}
