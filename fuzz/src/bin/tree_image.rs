//! An altered image is refused, or is a tree in which a search finds every leaf.
//!
//! The input lists changes to a sound image, whose checksum is then repaired so that they reach
//! the checks behind it. The unchecked view must survive them too.
#![no_main]

use graflow::Buffer;
use graflow::tree::{Search, Tree};

const IMAGES: [&[u8]; 2] = [
    include_bytes!("../../../tests/data/tree/image/coded_v1.gft"),
    include_bytes!("../../../tests/data/tree/image/text_v1.gft"),
];

/// How many leaves a search with no limit finds.
fn search(tree: &Tree<'_>) -> Option<usize> {
    let query = vec![1.0; tree.width().min(1000)];
    let mut search = Search::new(tree, &[1000], 1000).ok()?;
    let hits = search.by_dot_product(&query).ok()?;
    let ids: Vec<_> = hits.iter().map(|hit| hit.id).collect();
    let _ = tree.ancestors(&ids, 1, &mut vec![0; ids.len()]);
    Some(ids.iter().filter(|&&id| tree.trace_back(id).is_ok_and(|path| path.count() > 0)).count())
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let _ = Tree::load(&Buffer::from(data));
    let mut altered = Buffer::from(IMAGES[data.len() % 2]);
    for &[low, high, value] in data.as_chunks().0 {
        let at = usize::from(u16::from_le_bytes([low, high])) % altered.len();
        altered[at] = value;
    }
    let Ok(unchecked) = Tree::reopen(&altered) else { return };
    search(&unchecked);
    let mut sealed = Buffer::zeroed(unchecked.image_bytes()).unwrap();
    unchecked.write_image(&mut &mut *sealed).unwrap();
    if let Some(tree) = Tree::load(&sealed).ok().filter(|tree| tree.width() > 0) {
        assert_eq!(search(&tree), Some(tree.leaves()));
    }
});
