//! Text from files on its way in, and on its way out to a terminal or a drawing.

use std::io::Read;

/// Reads `source` as UTF-8, honouring and dropping a UTF-8 or UTF-16 byte order mark.
pub fn decode(source: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(source)
}

/// `text` with control and direction-changing characters escaped, so a terminal only shows it.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// A quoted Graphviz label that shows each of `lines` literally.
///
/// ```
/// assert_eq!(graflow::text::dot_label(["say \"hi\"", "a&b"]), r#""say \"hi\"\na&amp;b""#);
/// ```
pub fn dot_label<S: AsRef<str>>(lines: impl IntoIterator<Item = S>) -> String {
    // Graphviz expands both backslash sequences and HTML entities in a plain label.
    let escape = |line: S| {
        printable(line.as_ref()).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
    };
    format!("\"{}\"", lines.into_iter().map(escape).collect::<Vec<_>>().join("\\n"))
}
