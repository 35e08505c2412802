//! Any text is refused or gives a tree whose image passes every check.
#![no_main]

use graflow::tree::{OwnedTree, read_text};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Ok(owned) = read_text(data) {
        let mut image = graflow::Buffer::zeroed(owned.view().image_bytes()).unwrap();
        owned.view().write_image(&mut &mut *image).unwrap();
        OwnedTree::from_image(image).unwrap();
    }
});
