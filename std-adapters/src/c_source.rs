//! The parts that generated C headers share.

use crate::Result;
use std::io::Write;

/// `name` with an underscore for each character that C does not allow.
pub fn identifier(name: &str) -> String {
    name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect()
}

/// An identifier to start a header's names with. It gets `fallback` in front if it would begin
/// with a digit, a reserved underscore or the library's own name.
pub fn stem(name: &str, fallback: &str) -> String {
    let name = identifier(name);
    let usable =
        name.starts_with(char::is_alphabetic) && !name.to_lowercase().starts_with("graflow");
    if usable { name } else { format!("{fallback}_{name}") }
}

/// Defines an aligned, constant array of `bytes`, given its name and length as `declarator`.
pub fn write_array(out: &mut dyn Write, declarator: &str, bytes: &[u8]) -> Result {
    writeln!(out, "\n#if defined(_MSC_VER)\n__declspec(align(64))\n#else")?;
    writeln!(out, "__attribute__((aligned(64)))\n#endif")?;
    writeln!(out, "static const unsigned char {declarator} = {{")?;
    for row in bytes.chunks(24) {
        row.iter().try_for_each(|byte| write!(out, "{byte},"))?;
        writeln!(out)?;
    }
    Ok(writeln!(out, "}};")?)
}
