//! An altered image is refused, or is a tree in which a search finds every leaf.
//!
//! The input lists changes to a sound image, whose checksum is then repaired so that they reach
//! the checks behind it. The unchecked view must survive them too.
#![no_main]

use graflow::Buffer;
use graflow::tree::Tree;
use graflow_fuzz::{edit, search_tree, tree_image};

const IMAGES: [&[u8]; 2] = [
    include_bytes!("../../../tests/data/tree/image/coded_v1.gft"),
    include_bytes!("../../../tests/data/tree/image/text_v1.gft"),
];

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let _ = Tree::load(&Buffer::from(data));
    let mut altered = Buffer::from(IMAGES[data.len() % 2]);
    edit(&mut altered, data);
    let Ok(unchecked) = Tree::reopen(&altered) else { return };
    search_tree(&unchecked);
    let sealed = tree_image(&unchecked);
    if let Some(tree) = Tree::load(&sealed).ok().filter(|tree| tree.width() > 0) {
        assert_eq!(search_tree(&tree), Some(tree.leaves()));
    }
});
