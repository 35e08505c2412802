//! The one error type.

use core::fmt::{self, Write};

/// The result of every fallible call.
pub type Result<T = (), E = Error> = core::result::Result<T, E>;

/// What went wrong. The numbers are the C status codes and never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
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
pub struct Error {
    /// The kind of failure, which gives `needed` and `available` their meaning.
    pub kind: ErrorKind,
    /// The thing at fault or, for [`ErrorKind::Invalid`], the broken rule.
    pub what: &'static str,
    /// Where the fault is.
    pub place: Place,
    /// The amount required, or the offending value.
    pub needed: i64,
    /// The amount on hand, or the limit.
    pub available: i64,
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

/// An error with the name of the node, step, dim or input at which it happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Named<'a> {
    /// The error.
    pub error: Error,
    /// The name of its place. If empty, the place is shown by number.
    pub name: &'a str,
    /// The node of a model within which it happened, or nothing.
    pub node: &'a str,
}

impl From<Error> for Named<'_> {
    fn from(error: Error) -> Self {
        error.named("")
    }
}

impl From<Named<'_>> for Error {
    fn from(named: Named<'_>) -> Self {
        named.error
    }
}

impl core::error::Error for Named<'_> {}

impl fmt::Display for Named<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Error { kind, what, place, needed, available } = self.error;
        if !self.node.is_empty() {
            fill(f, "node \"$\": ", self.node, &[])?;
        }
        let (unit, number) = match place {
            Place::Nowhere | Place::Pixel(..) => ("", 0),
            Place::Byte(at) => ("byte", at),
            Place::Line(at) => ("line", at),
            Place::Row(at) => ("row", at),
            Place::Index(at) => ("index", at),
            Place::Node(at) => ("node", at),
            Place::Edge(at) => ("edge", at),
            Place::Step(at) => ("step", at),
            Place::Dim(at) => ("dim", at),
            Place::Input(at) => ("input", at),
            Place::Attribute(at) => ("attribute", at),
            Place::Operator(at) => ("operator", at),
        };
        f.write_str(unit)?;
        match place {
            Place::Nowhere => {}
            Place::Pixel(x, y) => fill(f, "pixel (#, #): ", "", &[x.into(), y.into()])?,
            _ if self.name.is_empty() => fill(f, " #: ", "", &[number.amount()])?,
            _ => fill(f, " \"$\": ", self.name, &[])?,
        }
        let signed = kind == ErrorKind::DoesNotFit && available < 0;
        let template = match kind {
            ErrorKind::Invalid => "$",
            ErrorKind::Unsupported => "unsupported $",
            ErrorKind::Truncated => "$: truncated: needs # bytes, has #",
            ErrorKind::TrailingBytes => "$: trailing bytes: expected # bytes, has #",
            ErrorKind::Capacity => "$: needs #, but the capacity is #",
            ErrorKind::Memory => "$: too small: needs # bytes, has #",
            ErrorKind::OutOfRange => "$: # is out of range: must be at least 0 and below #",
            ErrorKind::DoesNotFit if signed => "$: # does not fit int#",
            ErrorKind::DoesNotFit => "$: # does not fit uint#",
            ErrorKind::Mismatch => "$: expected #, found #",
            ErrorKind::Misaligned => "$: must be aligned to # bytes",
            ErrorKind::Overflow => "$: size overflow",
            ErrorKind::NotFound => "$: not found",
            ErrorKind::Stale => "$: stale handle",
            ErrorKind::Cycle => "$: forms a cycle",
            ErrorKind::Null => "$: null pointer",
            ErrorKind::Overlap => "$: overlaps another buffer",
            ErrorKind::Io => "$: input or output failed",
            ErrorKind::Internal => "$: internal error, please report it",
        };
        fill(
            f,
            template,
            what,
            &[needed, if signed { available.wrapping_neg() } else { available }],
        )
    }
}

/// Writes an ASCII template with `text` for `$` and the next of `numbers` for each `#`. This takes
/// far less flash than a `write!` for each message.
#[inline(never)]
fn fill(f: &mut fmt::Formatter<'_>, template: &str, text: &str, numbers: &[i64]) -> fmt::Result {
    let mut numbers = numbers.iter();
    template.bytes().try_for_each(|byte| match byte {
        b'$' => f.write_str(text),
        b'#' => numbers.next().map_or(Ok(()), |&number| fmt::Display::fmt(&Number(number), f)),
        _ => f.write_char(byte.into()),
    })
}

/// Prints without `core`'s integer formatting, whose padding code is large and can panic, and
/// without 64-bit division, which a device does in software.
pub(crate) struct Number(pub i64);

impl fmt::Display for Number {
    #[inline(never)]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 < 0 {
            f.write_char('-')?;
        }
        let (mut rest, mut units) = (self.0.unsigned_abs(), heapless::Vec::<u64, 19>::new());
        let mut unit = 1;
        // 10^19 is above every magnitude, and still fits.
        while unit <= rest.max(1) && units.push(unit).is_ok() {
            unit *= 10;
        }
        while let Some(unit) = units.pop() {
            let mut digit = b'0';
            while rest >= unit {
                (rest, digit) = (rest - unit, digit + 1);
            }
            f.write_char(digit.into())?;
        }
        Ok(())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.named("").fmt(f)
    }
}

impl core::error::Error for Error {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn narrowing_names_the_type() {
        let error = narrow::<i16, _>("edge end", 40_000u32).unwrap_err();
        assert_eq!(error.to_string(), "edge end: 40000 does not fit int16");
        let error = narrow::<u32, _>("id", -1i64).unwrap_err();
        assert_eq!(error.to_string(), "id: -1 does not fit uint32");
    }

    #[test]
    fn a_name_replaces_the_number_of_the_place() {
        let error = Error::capacity("length", 9, 0).at(Place::Dim(2));
        assert_eq!(error.to_string(), "dim 2: length: needs 9, but the capacity is 0");
        assert!(error.named("nodes").to_string().starts_with("dim \"nodes\": length"));
    }

    #[test]
    fn numbers_print_as_core_prints_them() {
        for value in [0, 1, 7, -10, 1009, i64::MAX, i64::MIN] {
            assert_eq!(Number(value).to_string(), value.to_string());
        }
    }
}
