//! A tree image as a C header, for flash.

use crate::{Buffer, Result, c_source};
use graflow_core::tree::Tree;
use std::io::Write;

/// Writes the array `NAME_tree`, and macros for the figures that size static buffers.
pub(super) fn write_header(tree: &Tree<'_>, name: &str, out: &mut impl Write) -> Result {
    let mut image = Buffer::zeroed(tree.image_bytes())?;
    tree.write_image(&mut &mut *image)?;
    let name = c_source::stem(&format!("{name}_tree"), "items");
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
    c_source::write_array(out, &format!("{name}[{upper}_BYTES]"), &image)?;
    Ok(writeln!(out, "\n#endif")?)
}
