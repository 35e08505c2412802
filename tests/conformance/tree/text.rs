//! The text format.

use super::through;
use crate::recorded::{arrays, id, list};
use graflow::tree::{self, Tree};
use graflow_tests::{floats, json};
use serde_json::{Value, json};
use std::path::Path;

pub fn clean(path: &Path) -> usize {
    let expected = path.with_extension("expected.json");
    if path.extension().is_none_or(|extension| extension != "txt") || !expected.exists() {
        return 0;
    }
    let (mut owned, expected) = (tree::read(path).unwrap(), json(expected));
    check(&owned.view(), &expected);
    check(&through(&owned, "tree.gft", &[]).0.view(), &expected);
    check(&through(&owned, "tree.txt", &[]).0.view(), &expected);

    if let Ok(dump) = std::fs::read_to_string(path.with_extension("dump.txt")) {
        let table = arrays(path.with_extension("table.npz"));
        let (ids, values) = (table["ids"].as_slice().unwrap(), &table["values"]);
        owned.replace_embeddings(ids, &floats(values), values.shape()[1]).unwrap();
        assert_eq!(String::from_utf8(through(&owned, "dump.txt", &[]).1).unwrap(), dump);
    }
    1
}

fn check(tree: &Tree<'_>, expected: &Value) {
    assert_eq!(tree.nodes() as u64, id(&expected["node_count"]));
    assert_eq!(tree.stated_height(), expected["tree_height"]);
    assert_eq!(tree.rows()[0], expected["root_row"]);
    let row = |node: u32| tree.rows()[node as usize];
    for (&node, expected) in tree.row_nodes().iter().zip(list(&expected["rows"])) {
        let found = json!({
            "id": tree.id(node),
            "parent": tree.parent(node).map(row),
            "height": tree.heights()[node as usize],
            "children": tree.children(node).map(row).collect::<Vec<_>>(),
            "embedding_bits": bytemuck::cast_slice::<f32, u32>(tree.embedding(node).unwrap()),
        });
        assert_eq!(&found, expected);
    }
    for (id, expected) in expected["trace_back"].as_object().unwrap() {
        let path = tree.trace_back(id.parse().unwrap()).ok().map(Vec::from_iter);
        assert_eq!(&json!(path), expected, "id {id}");
    }
}

/// The odd files that are accepted.
const READ: [&str; 7] = [
    "blank_last_line",
    "crlf",
    "double_space",
    "nan_inf",
    "root_first",
    "six_fields",
    "trailing_space",
];

/// The odd files that are refused, and the cause that is given.
const REFUSED: [(&str, &str); 12] = [
    ("child_list_disagrees", "its parent does not list it"),
    ("duplicate_leaf_id", "an earlier leaf has the same id"),
    ("empty", "the file is empty"),
    ("fewer_rows", "rows follow"),
    ("float_overflow", "does not fit float32"),
    ("height_overflow", "fits int16"),
    ("negative_id", "fits uint64"),
    ("parent_cycle", "forms a cycle"),
    ("parent_minus_one", "out of range"),
    ("parent_out_of_range", "out of range"),
    ("three_fields", "a row needs 4 fields"),
    ("uneven_embedding", "the embedding has"),
];

pub fn odd(path: &Path) -> usize {
    let Some(name) = path.file_name().unwrap().to_str().unwrap().strip_suffix(".txt") else {
        return 0;
    };
    let cause = REFUSED.iter().find(|(file, _)| *file == name).map(|&(_, cause)| cause);
    match tree::read(path) {
        Ok(owned) => {
            assert_eq!(cause, None, "must be refused");
            let (tree, again) = (owned.view(), through(&owned, "tree.txt", &[]).0);
            let bits = |tree: Tree<'_>| bytemuck::cast_slice::<_, u32>(tree.embeddings()).to_vec();
            assert_eq!((tree.ids(), bits(tree)), (again.view().ids(), bits(again.view())));
            println!("  {name}: read, {} nodes", tree.nodes());
        }
        Err(error) => {
            let message = error.to_string();
            assert!(!READ.contains(&name), "{message}");
            assert!(
                message.contains(": line ") && message.contains(cause.unwrap_or("")),
                "{message}"
            );
            println!("  {name}: refused, {}", &message[message.find("line ").unwrap()..]);
        }
    }
    1
}
