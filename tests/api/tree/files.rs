use super::image;
use graflow::tree::{self, Data, Format, read_protobuf, read_text};
use graflow::{Result, file};
use graflow_tests::data;
use std::fmt::Write;

const CLEAN: &str = "3\t2\n7\t1 2\t2\t\t2\n8\t3 4\t2\t\t2\n9\t5 6\t\t0 1\t1\n";

fn refusal(result: Result<tree::OwnedTree>) -> String {
    result.unwrap_err().to_string()
}

#[test]
fn text_as_people_save_it_reads_as_the_clean_file_does() {
    let utf16: Vec<u8> =
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\t\t\n\n"),
        CLEAN.replace(' ', "   ").replace('\t', " \t "),
        format!("\u{feff}{CLEAN} \n\n"),
        CLEAN.trim_end().into(),
    ];
    let read = |bytes: &[u8]| image(&read_text(bytes).unwrap().view());
    for bytes in texts.iter().map(String::as_bytes).chain([&utf16[..]]) {
        assert_eq!(read(bytes), read(CLEAN.as_bytes()));
    }
}

#[test]
fn bad_text_names_its_line() {
    for (from, to, message) in [
        (
            "3\t2\n",
            "1000000000000000000\n",
            "line 1: the node count \"1000000000000000000\" is not",
        ),
        ("3\t2\n", "2000000000\n", "line 1: 2000000000 nodes are declared, but 3 rows follow"),
        ("\t1\n", "\t1\n5\t1 2\t2\t\n", "line 5: a row more than the 3 declared"),
        ("\n", "\r", "line 1: the lines end in CR alone"),
        ("0 1", "0 3", "line 4: the child \"3\" is out of range"),
        ("0 1", "0 1 1", "line 4: it lists a child twice"),
        ("0 1", "0 1 2", "line 4: it lists a child whose parent is another row"),
        ("3 4", "3,4", "line 3: the embedding value \"3,4\" is not a number"),
        ("8\t", "\n\n7\t", "line 5: an earlier leaf has the same id"),
    ] {
        let error = refusal(read_text(CLEAN.replacen(from, to, 1).as_bytes()));
        assert!(error.starts_with(message), "{error}");
    }
}

#[test]
fn floats_are_rounded_once() {
    // Each is within an f64's precision of the midpoint between two f32 values.
    let words =
        "1.00000005960464477539062500001 1.0000001788139343261718749999 7.0064923216240854e-46";
    let words = format!("{words} -{} -0.25", words.replace(' ', " -"));
    let owned = read_text(format!("1\n5\t{words}\t\t").as_bytes()).unwrap();
    let expected: Vec<f32> = words.split(' ').map(|word| word.parse().unwrap()).collect();
    assert_eq!(owned.view().embeddings(), expected);
}

#[test]
fn a_chain_a_million_deep_needs_no_stack() {
    const DEPTH: usize = 1_000_000;
    let mut text = format!("{DEPTH}\n0\t1\t1\t\n");
    (1..DEPTH - 1).for_each(|row| writeln!(text, "{row}\t1\t{}\t{}", row + 1, row - 1).unwrap());
    write!(text, "{}\t1\t\t{}", DEPTH - 1, DEPTH - 2).unwrap();
    let owned =
        tree::OwnedTree::from_image(image(&read_text(text.as_bytes()).unwrap().view())).unwrap();
    let tree = owned.view();
    assert_eq!(tree.trace_back(0).unwrap().last(), Some((DEPTH as u64 - 1, 1)));
    assert_eq!(tree::Search::new(&tree, &[1], 1).unwrap().by_dot_product(&[2.0]).unwrap()[0].id, 0);
    assert!(tree.fill_codes(&mut vec![0; DEPTH]).unwrap_err().what.contains("too deep"));
}

#[test]
fn paddles_files_are_written_back_byte_for_byte() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["full.pb", "partial.pb", "ternary.pb"] {
        let (original, copy) = (data("tree/pb").join(name), folder.path().join(name));
        tree::write(&copy, &tree::read(&original).unwrap().view(), &[]).unwrap();
        assert!(file::read(copy).unwrap() == file::read(original).unwrap(), "{name}");
    }
}

#[test]
fn a_cut_or_altered_protobuf_file_never_panics() {
    let mut bytes = file::read(data("tree/pb/full.pb")).unwrap();
    assert!((0..bytes.len()).all(|len| read_protobuf(&bytes[..len]).is_err()));
    assert!(refusal(read_protobuf(&bytes[..30])).starts_with("byte 27: record: truncated"));
    assert!(refusal(read_protobuf(&bytes[..27])).contains("no .tree_meta"));
    assert!(read_protobuf(&*[&bytes[..], &[0; 9]].concat()).is_ok());
    assert!(
        refusal(read_protobuf(&*[&bytes[..], &[0, 0, 0, 0, 1]].concat())).contains("more data")
    );
    for (at, change) in (0..bytes.len()).flat_map(|at| [(at, 1), (at, 0x80)]) {
        bytes[at] ^= change;
        if let Ok(owned) = read_protobuf(&*bytes) {
            tree::Tree::load(&image(&owned.view())).unwrap();
        }
        bytes[at] ^= change;
    }
}

#[test]
fn xdl_nodes_keep_their_embeddings_categories_and_data() {
    let record = |key: &[u8], value: &[u8]| {
        let (k, v) = (key.len() as u8, value.len() as u8);
        [&[k + v + 4, 0, 0, 0, 10, k], key, &[18, v], value].concat()
    };
    let node = |code: u64, id: u8, rest: &[u8]| {
        record(&code.to_be_bytes(), &[&[8, id, 0x15, 0, 0, 0, 0x40], rest].concat())
    };
    let file = [
        record(b".tree_meta", b"\x08\x02\x12\x0dPart_\0\0\0\0\0\0\0\x01"),
        node(2, 7, b"\x18\x05\x20\x01\x2d\0\0\x80\x3f\x32\x02hi"),
        node(0, 9, b"\x18\x00\x20\x00\x2a\x04\0\0\0\x3f"),
        record(b"Part_\0\0\0\0\0\0\0\x01", b""),
    ];
    let owned = read_protobuf(&*file.concat()).unwrap();
    let tree = owned.view();
    assert_eq!(
        (tree.ids(), tree.codes(), tree.categories()),
        (&[9, 7][..], &[0, 2][..], &[0, 5][..])
    );
    assert_eq!((tree.embeddings(), tree.names().get(1)), (&[0.5, 1.0][..], Ok(&b"hi"[..])));
    assert_eq!(Format::Protobuf.losses(&tree), [Data::Embeddings, Data::Categories]);
    assert_eq!(
        Format::Text.losses(&tree),
        [Data::Probabilities, Data::Categories, Data::Names, Data::Codes]
    );
}
