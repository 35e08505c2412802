//! Any Paddle or XDL file is refused or gives a tree whose image passes every check.
#![no_main]

use graflow::tree::{OwnedTree, read_protobuf};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Ok(owned) = read_protobuf(data) {
        let mut image = graflow::Buffer::zeroed(owned.view().image_bytes()).unwrap();
        owned.view().write_image(&mut &mut *image).unwrap();
        OwnedTree::from_image(image).unwrap();
    }
});
