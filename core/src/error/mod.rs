//! The one error type.

mod message;

pub use message::Named;
pub(crate) use message::{formatted, write_number};

/// The result of every fallible call.
pub type Result<T = (), E = Error> = core::result::Result<T, E>;

/// What went wrong. The numbers are the C status codes and never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
#[repr(u32)]
pub enum ErrorKind {
    /// The input breaks a rule, which `what` states.
    Invalid = 1,
    /// The input is legal elsewhere, but graflow does not handle it.
    Unsupported = 2,
    /// The input has `available` bytes and should have `needed`.
    Truncated = 3,
    /// The input has `available` bytes and should end after `needed`.
    TrailingBytes = 4,
    /// There is room for `available` items and `needed` are required.
    Capacity = 5,
    /// A block of memory has `available` bytes and `needed` are required.
    Memory = 6,
    /// The value `needed` is negative or not below `available`.
    OutOfRange = 7,
    /// The value `needed` does not fit an integer of `available` bits, negated if it is signed.
    DoesNotFit = 8,
    /// A count is `available` and should be `needed`.
    Mismatch = 9,
    /// A size is too large to compute with.
    Overflow = 10,
    /// An address is not a multiple of `needed`.
    Misaligned = 11,
    /// No such name or id.
    NotFound = 12,
    /// A handle refers to something that was removed.
    Stale = 13,
    /// Links that must not loop do.
    Cycle = 14,
    /// A stream or a callback failed.
    Io = 15,
    /// A bug in graflow.
    Internal = 16,
    /// A pointer from C is null.
    Null = 17,
    /// A buffer overlaps another that is written.
    Overlap = 18,
}

/// Where it went wrong. Lines count from 1 and all else from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Place {
    /// No particular place.
    Nowhere,
    /// An offset in a file.
    Byte(usize),
    /// A line of text.
    Line(usize),
    /// A row of a table.
    Row(usize),
    /// A position in a list.
    Index(usize),
    /// A pixel, as x and y.
    Pixel(u32, u32),
    /// A node of a graph or a tree.
    Node(usize),
    /// An edge of a graph.
    Edge(usize),
    /// A step of a model.
    Step(usize),
    /// A dim of a model.
    Dim(usize),
    /// An input of a model or an operator.
    Input(usize),
    /// An attribute of an operator.
    Attribute(usize),
    /// An operator that a model uses.
    Operator(usize),
}

/// A failure, small enough to return and log on a microcontroller.
///
/// ```
/// use graflow_core::{Error, Place};
///
/// let error = Error::out_of_range("edge end", 40, 24).at(Place::Edge(3));
/// assert_eq!(error.to_string(), "edge 3: edge end: 40 is out of range: must be at least 0 and below 24");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
// Of all orders of the fields, this one takes the least flash to pass up through `Result`s.
#[repr(C)]
pub struct Error {
    /// The amount required, or the offending value.
    pub needed: i64,
    /// The amount on hand, or the limit.
    pub available: i64,
    /// The thing at fault or, for [`ErrorKind::Invalid`], the broken rule.
    pub what: &'static str,
    /// The kind of failure, which gives `needed` and `available` their meaning.
    pub kind: ErrorKind,
    /// Where the fault is.
    pub place: Place,
}

/// An integer that an error can report. Values above `i64::MAX` saturate.
pub trait Amount: TryInto<i64> + Copy {
    /// The value as the error stores it.
    #[inline]
    fn amount(self) -> i64 {
        self.try_into().unwrap_or(i64::MAX)
    }
}

impl<T: TryInto<i64> + Copy> Amount for T {}

macro_rules! plain_errors {
    ($($name:ident => $kind:ident,)*) => {$(
        #[doc = concat!("An [`ErrorKind::", stringify!($kind), "`] error.")]
        #[inline]
        pub const fn $name(what: &'static str) -> Self {
            Self { kind: ErrorKind::$kind, what, place: Place::Nowhere, needed: 0, available: 0 }
        }
    )*};
}

macro_rules! counted_errors {
    ($($name:ident($needed:ident, $available:ident) => $kind:ident,)*) => {$(
        #[doc = concat!("An [`ErrorKind::", stringify!($kind), "`] error.")]
        #[inline]
        pub fn $name(what: &'static str, $needed: impl Amount, $available: impl Amount) -> Self {
            let (needed, available) = ($needed.amount(), $available.amount());
            Self { kind: ErrorKind::$kind, what, place: Place::Nowhere, needed, available }
        }
    )*};
}

impl Error {
    plain_errors! {
        invalid => Invalid,
        unsupported => Unsupported,
        overflow => Overflow,
        not_found => NotFound,
        stale => Stale,
        cycle => Cycle,
        io => Io,
        internal => Internal,
        null => Null,
        overlap => Overlap,
    }

    counted_errors! {
        truncated(needed, available) => Truncated,
        trailing_bytes(expected, found) => TrailingBytes,
        capacity(needed, capacity) => Capacity,
        memory(needed, available) => Memory,
        out_of_range(value, limit) => OutOfRange,
        mismatch(expected, found) => Mismatch,
    }

    /// An [`ErrorKind::DoesNotFit`] error for the integer type `T`.
    #[inline]
    pub fn does_not_fit<T: TryFrom<i64>>(what: &'static str, value: impl Amount) -> Self {
        let bits = 8 * size_of::<T>() as i64;
        let available = if T::try_from(-1).is_ok() { -bits } else { bits };
        let needed = value.amount();
        Self { kind: ErrorKind::DoesNotFit, what, place: Place::Nowhere, needed, available }
    }

    /// An [`ErrorKind::Misaligned`] error.
    #[inline]
    pub const fn misaligned(what: &'static str, alignment: usize) -> Self {
        Self { kind: ErrorKind::Misaligned, needed: alignment as i64, ..Self::invalid(what) }
    }

    /// The same error at `place`.
    #[inline]
    #[must_use]
    pub const fn at(self, place: Place) -> Self {
        Self { place, ..self }
    }

    /// Pairs the error with the name of its place, for display.
    pub const fn named(self, name: &str) -> Named<'_> {
        Named { error: self, name, node: "" }
    }
}

/// Fails with [`ErrorKind::Invalid`] unless `holds`.
#[inline]
pub fn ensure(holds: bool, broken_rule: &'static str) -> Result {
    if holds { Ok(()) } else { Err(Error::invalid(broken_rule)) }
}

/// Fails with [`ErrorKind::Mismatch`] unless the counts agree.
#[inline]
pub fn ensure_len(what: &'static str, expected: usize, found: usize) -> Result {
    if expected == found { Ok(()) } else { Err(Error::mismatch(what, expected, found)) }
}

/// Converts between integer types, or fails with [`ErrorKind::DoesNotFit`].
#[inline]
pub fn narrow<T, S>(what: &'static str, value: S) -> Result<T>
where
    T: TryFrom<S> + TryFrom<i64>,
    S: Amount,
{
    T::try_from(value).map_err(|_| Error::does_not_fit::<T>(what, value))
}
