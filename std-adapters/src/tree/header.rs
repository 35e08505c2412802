//! A tree image as a C header, for flash.

use crate::{Buffer, Result};
use graflow_core::tree::Tree;
use std::io::Write;

/// Writes the array `NAME_tree`, and macros for the figures that size static buffers.
pub(super) fn write_header(tree: &Tree<'_>, name: &str, out: &mut impl Write) -> Result {
    let mut image = Buffer::zeroed(tree.image_bytes())?;
    tree.write_image(&mut &mut *image)?;
    let mut name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_") + "_tree";
    if !name.starts_with(char::is_alphabetic) || name.to_lowercase().starts_with("graflow") {
        name.insert_str(0, "items_");
    }
    let upper = name.to_uppercase();
    writeln!(out, "/* A graflow tree, for graflow_tree_open. Generated. Do not edit. */")?;
    writeln!(out, "#ifndef {upper}_GFT_H\n#define {upper}_GFT_H\n")?;
    for (label, number) in [
        ("BYTES", image.len()),
        ("NODES", tree.nodes()),
        ("LEAVES", tree.leaves()),
        ("LAYERS", tree.layers()),
        ("FANOUT", tree.fanout()),
        ("WIDTH", tree.width()),
    ] {
        writeln!(out, "#define {upper}_{label} {number}u")?;
    }
    writeln!(out, "\n#if defined(_MSC_VER)\n__declspec(align(64))\n#else")?;
    writeln!(out, "__attribute__((aligned(64)))\n#endif")?;
    writeln!(out, "static const unsigned char {name}[{upper}_BYTES] = {{")?;
    for row in image.chunks(24) {
        row.iter().try_for_each(|byte| write!(out, "{byte},"))?;
        writeln!(out)?;
    }
    Ok(writeln!(out, "}};\n\n#endif")?)
}
