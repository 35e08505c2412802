//! An error as a line of text.

use super::{Amount, Error, ErrorKind, Place};
use core::fmt;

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

impl Named<'_> {
    /// Hands the message to `out` piece by piece. It takes less flash than [`fmt::Display`].
    #[inline(never)]
    pub fn write(&self, out: &mut dyn FnMut(&str)) {
        let Error { kind, what, place, needed, mut available } = self.error;
        if !self.node.is_empty() {
            fill(out, "node \"$\": ", self.node, [0; 2]);
        }
        out(place.unit());
        let (template, at) = match place {
            Place::Nowhere => ("", [0; 2]),
            Place::Pixel(x, y) => (" (#, #): ", [x as usize, y as usize]),
            _ if !self.name.is_empty() => (" \"$\": ", [0; 2]),
            Place::Byte(at)
            | Place::Line(at)
            | Place::Row(at)
            | Place::Index(at)
            | Place::Node(at)
            | Place::Edge(at)
            | Place::Step(at)
            | Place::Dim(at)
            | Place::Input(at)
            | Place::Attribute(at)
            | Place::Operator(at) => (" #: ", [at, 0]),
        };
        fill(out, template, self.name, at.map(Amount::amount));
        let mut template = kind.template();
        if kind == ErrorKind::DoesNotFit && available < 0 {
            (template, available) = ("$: # does not fit int#", available.wrapping_neg());
        }
        fill(out, template, what, [needed, available]);
    }
}

// Out of line, these two compile to tables.
impl Place {
    #[inline(never)]
    fn unit(self) -> &'static str {
        match self {
            Self::Nowhere => "",
            Self::Byte(_) => "byte",
            Self::Line(_) => "line",
            Self::Row(_) => "row",
            Self::Index(_) => "index",
            Self::Pixel(..) => "pixel",
            Self::Node(_) => "node",
            Self::Edge(_) => "edge",
            Self::Step(_) => "step",
            Self::Dim(_) => "dim",
            Self::Input(_) => "input",
            Self::Attribute(_) => "attribute",
            Self::Operator(_) => "operator",
        }
    }
}

impl ErrorKind {
    #[inline(never)]
    fn template(self) -> &'static str {
        match self {
            Self::Invalid => "$",
            Self::Unsupported => "unsupported $",
            Self::Truncated => "$: truncated: needs # bytes, has #",
            Self::TrailingBytes => "$: trailing bytes: expected # bytes, has #",
            Self::Capacity => "$: needs #, but the capacity is #",
            Self::Memory => "$: too small: needs # bytes, has #",
            Self::OutOfRange => "$: # is out of range: must be at least 0 and below #",
            Self::DoesNotFit => "$: # does not fit uint#",
            Self::Mismatch => "$: expected #, found #",
            Self::Misaligned => "$: must be aligned to # bytes",
            Self::Overflow => "$: size overflow",
            Self::NotFound => "$: not found",
            Self::Stale => "$: stale handle",
            Self::Cycle => "$: forms a cycle",
            Self::Null => "$: null pointer",
            Self::Overlap => "$: overlaps another buffer",
            Self::Io => "$: input or output failed",
            Self::Internal => "$: internal error, please report it",
        }
    }
}

impl fmt::Display for Named<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatted(f, |out| self.write(out))
    }
}

/// Passes the pieces that `write` gives on to `f`.
pub(crate) fn formatted(
    f: &mut fmt::Formatter<'_>,
    write: impl FnOnce(&mut dyn FnMut(&str)),
) -> fmt::Result {
    let mut result = Ok(());
    write(&mut |text| result = result.and_then(|()| f.write_str(text)));
    result
}

/// Writes an ASCII template with `text` for `$` and the next of `numbers` for each `#`. This takes
/// far less flash than a `write!` for each message.
#[inline(never)]
fn fill(out: &mut dyn FnMut(&str), template: &str, text: &str, mut numbers: [i64; 2]) {
    for (at, byte) in template.bytes().enumerate() {
        match byte {
            b'$' => out(text),
            b'#' => {
                write_number(out, numbers[0]);
                numbers[0] = numbers[1];
            }
            _ => out(letter(template, at)),
        }
    }
}

/// Writes without `core`'s integer formatting, whose padding code is large and can panic, and
/// without 64-bit division, which a device does in software.
pub(crate) fn write_number(out: &mut dyn FnMut(&str), number: i64) {
    if number < 0 {
        out("-");
    }
    let (mut rest, mut started) = (number.unsigned_abs(), false);
    for power in (0..19).rev() {
        let (unit, mut digit) = ((0..power).fold(1u64, |unit, _| unit * 10), 0);
        while rest >= unit {
            (rest, digit) = (rest - unit, digit + 1);
        }
        started |= digit > 0 || power == 0;
        if started {
            out(letter("0123456789", digit));
        }
    }
}

#[inline(never)]
fn letter(ascii: &str, at: usize) -> &str {
    ascii.get(at..at + 1).unwrap_or_default()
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
    use crate::error::narrow;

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
            let mut text = String::new();
            write_number(&mut |piece| text += piece, value);
            assert_eq!(text, value.to_string());
        }
    }
}
