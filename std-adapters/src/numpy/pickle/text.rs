//! The ways in which the older protocols spell numbers and bytes as text.

use super::malformed;
use crate::Result;

/// A decimal integer, which Python 2 may end with `L`.
pub(super) fn integer(line: &[u8]) -> Option<i64> {
    str::from_utf8(line.strip_suffix(b"L").unwrap_or(line)).ok()?.parse().ok()
}

/// The bytes of a Python 2 string literal.
pub(super) fn quoted(line: &[u8]) -> Result<Vec<u8>> {
    let ([b'\'', inside @ .., b'\''] | [b'"', inside @ .., b'"']) = line else {
        return Err(malformed("string"));
    };
    let (mut rest, mut bytes) = (inside, Vec::with_capacity(inside.len() / 2));
    while !rest.is_empty() {
        let byte;
        (byte, rest) = match rest {
            [b'\\', b'x', high, low, rest @ ..] => (hex(&[*high, *low])? as u8, rest),
            [b'\\', b'n', rest @ ..] => (b'\n', rest),
            [b'\\', b'r', rest @ ..] => (b'\r', rest),
            [b'\\', b't', rest @ ..] => (b'\t', rest),
            [b'\\', byte @ (b'\\' | b'\'' | b'"'), rest @ ..] => (*byte, rest),
            [] | [b'\\', ..] => return Err(malformed("escape in a string")),
            [byte, rest @ ..] => (*byte, rest),
        };
        bytes.push(byte);
    }
    Ok(bytes)
}

/// UTF-8 from Latin-1 with `\uXXXX` and `\UXXXXXXXX` escapes.
pub(super) fn raw_unicode(mut rest: &[u8]) -> Result<Vec<u8>> {
    let mut text = String::with_capacity(rest.len());
    while let [byte, after @ ..] = rest {
        let point;
        (point, rest) = match (byte, after) {
            (b'\\', [b'u', rest @ ..]) if rest.len() >= 4 => (hex(&rest[..4])?, &rest[4..]),
            (b'\\', [b'U', rest @ ..]) if rest.len() >= 8 => (hex(&rest[..8])?, &rest[8..]),
            _ => (u32::from(*byte), after),
        };
        text.push(char::from_u32(point).unwrap_or(char::REPLACEMENT_CHARACTER));
    }
    Ok(text.into_bytes())
}

/// Latin-1 from UTF-8, which is how Python 3 carries bytes in protocols 0 to 2.
pub(super) fn latin1(text: &[u8]) -> Result<Vec<u8>> {
    // Array data is too irregular for branches: every byte is stored, and a lead byte's is reused.
    let (mut bytes, mut count, mut previous, mut broken) = (vec![0; text.len()], 0, 0u8, false);
    for &byte in text {
        let follows_lead = previous >= 0xC0;
        bytes[count] = if follows_lead { previous << 6 | byte & 0x3F } else { byte };
        broken |= (follows_lead != (byte >> 6 == 2)) | (byte > 0xC3);
        count += usize::from(byte < 0xC0);
        previous = byte;
    }
    bytes.truncate(count);
    if broken || previous >= 0xC0 { Err(malformed("Latin-1 string")) } else { Ok(bytes) }
}

fn hex(digits: &[u8]) -> Result<u32> {
    let add = |number: u32, &digit| Some(number << 4 | char::from(digit).to_digit(16)?);
    digits.iter().try_fold(0, add).ok_or_else(|| malformed("escape in a string"))
}
