//! Intrinsics as a text matrix.

use crate::{Context, Error, Result, file};
use graflow_core::flow::Intrinsics;
use std::path::Path;

/// Reads a 3x3 or 4x4 camera matrix, one row a line, as `numpy.savetxt` writes it.
pub fn read_intrinsics(path: impl AsRef<Path>) -> Result<Intrinsics> {
    parse_intrinsics(&file::read_text(&path)?).in_file(&path)
}

/// Reads the text of a camera matrix. Numbers may be separated by spaces, commas or semicolons,
/// and `#` starts a comment.
///
/// ```
/// let camera = graflow::flow::parse_intrinsics("500 0 320\n0 510 240\n0 0 1\n")?;
/// assert_eq!(camera.to_array(), [500.0, 510.0, 320.0, 240.0]);
/// # Ok::<(), graflow::Error>(())
/// ```
pub fn parse_intrinsics(text: &str) -> Result<Intrinsics> {
    let mut rows = Vec::new();
    for (index, line) in text.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
        let row = parse_row(line).within(format_args!("line {}", index + 1))?;
        rows.extend(Some(row).filter(|row| !row.is_empty()));
    }
    if !(3..=4).contains(&rows.len()) {
        let message = format_args!("a camera matrix has 3 or 4 rows, not {}", rows.len());
        return Err(Error::invalid(message));
    }
    if rows.iter().any(|row| row.len() != rows[0].len()) {
        return Err(Error::invalid("the rows of a camera matrix must be equally long"));
    }
    let (&[fx, 0.0, cx, ..], &[0.0, fy, cy, ..], &[0.0, 0.0, 1.0, ..]) =
        (&*rows[0], &*rows[1], &*rows[2])
    else {
        return Err(Error::invalid(
            "a camera matrix's rows start `fx 0 cx`, `0 fy cy` and `0 0 1`",
        ));
    };
    let intrinsics = Intrinsics { fx, fy, cx, cy };
    intrinsics.check()?;
    Ok(intrinsics)
}

/// Writes a 4x4 camera matrix.
pub fn write_intrinsics(path: impl AsRef<Path>, intrinsics: Intrinsics) -> Result {
    let Intrinsics { fx, fy, cx, cy } = intrinsics;
    file::write(path, format!("{fx} 0 {cx} 0\n0 {fy} {cy} 0\n0 0 1 0\n0 0 0 1\n").as_bytes())
}

fn parse_row(line: &str) -> Result<Vec<f32>> {
    let numbers = line.split('#').next().unwrap_or_default();
    // One kind of separator a line, or `320,5` would pass for two numbers.
    let separator = [';', ','].into_iter().find(|&separator| numbers.contains(separator));
    let words = numbers.split(|c: char| separator.map_or(c.is_whitespace(), |own| c == own));
    let words = words.map(|word| word.trim().trim_matches('"'));
    let parse = |word: &str| {
        let cause = format_args!("\"{word:.40}\" is not a number with a point for decimals");
        word.parse().map_err(|_| Error::invalid(cause))
    };
    let row: Vec<f32> = words.filter(|word| !word.is_empty()).map(parse).collect::<Result<_>>()?;
    match row.len() {
        0 | 3 | 4 => Ok(row),
        count => Err(Error::invalid(format_args!(
            "expected 3 or 4 numbers, with a point for decimals, but found {count}"
        ))),
    }
}
