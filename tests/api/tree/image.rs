use super::{image, leaves};
use graflow::core::index::Groups;
use graflow::tree::{self, Links, OwnedTree, Rows, Search, Tree};
use graflow::{Buffer, ErrorKind, file};
use graflow_tests::data;

/// Between them, these have every section.
fn samples() -> [(&'static str, OwnedTree); 2] {
    let links = Links::Codes { branch: 3, codes: &[0, 1, 3, 4, 6], is_leaf: &[] };
    let coded = Rows {
        embeddings: &[0.0, 1.0, 2.0, 3.0, 4.0],
        width: 1,
        probabilities: &[1.0, 0.5, 0.5, 0.25, 0.25],
        categories: &[0, 0, -1, 2, 3],
        names: Groups { starts: &[0, 0, 0, 3, 3, 7], items: b"teamilk" },
        ..Rows::new(&[90, 91, 7, 8, u64::MAX], links)
    };
    let text = tree::read(data("tree/text/binary.txt")).unwrap();
    [("coded", OwnedTree::from_rows(&coded).unwrap()), ("text", text)]
}

#[test]
fn version_1_images_keep_loading() {
    for (name, expected) in samples() {
        let stored = file::read_aligned(data(&format!("tree/image/{name}_v1.gft"))).unwrap();
        assert_eq!(image(&Tree::load(&stored).unwrap()), image(&expected.view()), "{name}");
    }
}

#[test]
fn a_cut_longer_altered_or_misplaced_image_is_refused() {
    let mut image = image(&samples()[0].1.view());
    assert!((0..image.len()).all(|len| Tree::load(&image[..len]).is_err()));
    let kind = |bytes: &[u8]| Tree::load(bytes).unwrap_err().kind;
    assert_eq!(kind(&Buffer::from([&image[..], &[0]].concat())), ErrorKind::TrailingBytes);
    assert_eq!(kind(&Buffer::from([&[0; 4], &image[..]].concat())[4..]), ErrorKind::Misaligned);
    for at in 0..image.len() {
        image[at] ^= 1;
        assert!(Tree::load(&image).is_err(), "byte {at}");
        image[at] ^= 1;
    }
    image[8] = 2;
    assert_eq!(kind(&image), ErrorKind::Unsupported);
}

#[test]
fn whatever_loads_after_its_checksum_is_repaired_is_a_sound_tree() {
    let (mut loaded, mut refused) = (0, 0);
    for (_, owned) in samples() {
        let whole = image(&owned.view());
        for (at, change) in
            (0..whole.len() / 4).flat_map(|at| [1, u32::MAX, 1 << 31].map(|by| (at, by)))
        {
            let mut altered = whole.clone();
            let word = &mut bytemuck::cast_slice_mut::<_, u32>(&mut altered)[at];
            *word = word.wrapping_add(change);
            let Ok(resealed) = Tree::reopen(&altered).map(|tree| image(&tree)) else { continue };
            let Ok(tree) = Tree::load(&resealed) else {
                refused += 1;
                continue;
            };
            loaded += 1;
            for leaf in leaves(&tree) {
                assert_eq!(tree.leaf(tree.ids()[leaf as usize]), Some(leaf));
                assert_eq!(tree.path(leaf).last(), Some(0));
            }
            if tree.width() > 0 {
                let mut search = Search::new(&tree, &[99], 99).unwrap();
                let hits = search.by_dot_product(&vec![1.0; tree.width()]).unwrap();
                assert_eq!(hits.len(), tree.leaves());
            }
        }
    }
    assert!(loaded > 500 && refused > 500, "{loaded} loaded, {refused} refused");
}
