//! The tree commands.

use crate::Folder;
use graflow::core::memory::Element;
use graflow::{Array, numpy};
use serde_json::json;

fn array<T: Element>(shape: &[usize], values: &[T]) -> Array {
    Array::from_slice(shape, values).unwrap()
}

fn save(folder: &Folder, name: &str, arrays: &[(&str, Array)]) {
    let views = arrays.iter().map(|(name, array)| (*name, array.view()));
    numpy::write_npz(folder.path(name), views).unwrap();
}

fn load(folder: &Folder, file: &str, name: &str) -> Array {
    numpy::choose(numpy::read_npz(folder.path(file)).unwrap(), name).unwrap()
}

#[test]
fn trace_reads_every_format() {
    let folder = Folder::new();
    folder.ok("convert @tree/text/binary.txt TREE.GFT");
    let expected = json!({"path": [[4, 5], [195, 4], [270, 3], [113, 2], [256, 1]]});
    assert_eq!(folder.ok("tree trace @tree/text/binary.txt 4"), expected);
    assert_eq!(folder.ok("tree trace TREE.GFT 4"), expected);
    assert_eq!(folder.ok("tree trace @tree/pb/full.pb 96")["path"][1], json!([329, 4]));
    assert!(folder.fails("tree trace TREE.GFT 13").contains("an inner node's"));
    assert!(folder.fails("tree trace @tree/text_odd/parent_cycle.txt 7").contains("txt: line 4"));
}

#[test]
fn a_conversion_that_would_lose_data_says_what() {
    let folder = Folder::new();
    assert!(folder.fails("convert @tree/pb/full.pb a.txt").contains("probabilities, names;"));
    assert!(folder.fails("convert @tree/text/binary.txt a.pb").contains("embeddings"));
    assert!(folder.fails("convert @tree/text/four_fields.txt a.pb").contains("in the last layer"));
    assert!(
        folder
            .fails("convert @tree/text/ragged.txt a.pb --save-embeddings t.npz")
            .contains("last layer")
    );
    folder.ok("convert @tree/pb/full.pb a.txt --discard names,probabilities");
    folder.ok("convert a.txt a.pb");
    assert_eq!(folder.ok("tree trace a.pb 96"), folder.ok("tree trace @tree/pb/full.pb 96"));
}

#[test]
fn embeddings_leave_for_a_table_and_come_back() {
    let folder = Folder::new();
    folder.ok("convert @tree/text/binary.txt dump.txt --embeddings @tree/text/binary.table.npz");
    let read = |name| std::fs::read(folder.path(name)).unwrap();
    assert_eq!(read("dump.txt"), include_bytes!("../../../tests/data/tree/text/binary.dump.txt"));
    folder.ok("convert dump.txt a.pb --save-embeddings table.npz");
    folder.ok("convert a.pb a.gft --embeddings table.npz");
    let search = |tree| folder.ok(&format!("tree search {tree} --query -1,0,0.5"));
    assert_eq!(search("a.gft"), search("dump.txt"));
    assert!(
        folder
            .fails("convert @tree/pb/full.pb b.gft --embeddings table.npz")
            .contains("no row for the id")
    );
}

#[test]
fn a_built_tree_is_searched() {
    let folder = Folder::new();
    let embeddings = array(&[5, 2], &[1.0f64, 0.0, 0.0, 1.0, -1.0, 0.0, 0.0, -1.0, 2.0, 0.0]);
    save(
        &folder,
        "items.npz",
        &[("ids", array(&[5], &[5i64, 6, 7, 8, 9])), ("embeddings", embeddings.clone())],
    );
    assert_eq!(folder.ok("tree build items.npz -o t.gft")["nodes_by_layer"], json!([1, 2, 4, 5]));
    let found = folder.ok("tree search t.gft --query 1,0.5 --top 2 --exclude 5");
    assert_eq!(found["results"], json!([{"ids": [9, 6], "scores": [2.0, 0.5]}]));

    save(&folder, "users.npz", &[("q", array(&[2, 2], &[0.0f32, 1.0, -1.0, 0.0]))]);
    folder.ok("tree search t.gft --queries users.npz --top 1 -o hits.npz");
    assert_eq!(load(&folder, "hits.npz", "ids"), array(&[2, 1], &[6u64, 7]));
    assert!(folder.fails("tree search t.gft --query 1,2,3,4").contains("have 2 values"));
    assert!(folder.fails("tree search @tree/pb/full.pb --query 1").contains("no embeddings"));

    save(&folder, "misnamed.npz", &[("item", array(&[5], &[5i64; 5])), ("embeddings", embeddings)]);
    assert!(folder.fails("tree build misnamed.npz -o u.gft").contains("no array \"ids\""));
    save(&folder, "kinds.npz", &[("categories", array(&[4], &[1i32, 0, 1, 0]))]);
    folder.ok("tree build kinds.npz -o t.pb");
    let parent = |id| folder.ok(&format!("tree trace t.pb {id}"))["path"][1].clone();
    assert!(parent(0) == parent(2) && parent(0) != parent(1));
}

#[test]
fn a_model_is_the_scorer() {
    let folder = Folder::new();
    // The embeddings of the leaves 52 and 11.
    let users =
        [-2.192871f32, -0.106413, -0.57378, 2.632173, 0.215659, -1.193878, -0.244522, 0.015857];
    save(&folder, "users.npz", &[("user", array(&[2, 4], &users))]);
    let search = "tree search @tree/text/binary.txt --model @tree/scorer.json --top 1";
    let found = folder.ok(&format!("{search} --queries users.npz"));
    assert_eq!(
        (&found["results"][0]["ids"], &found["results"][1]["ids"]),
        (&json!([52]), &json!([11]))
    );
    assert!(folder.fails(&format!("{search} --query 1,2")).contains("input \"user\""));
}

#[test]
fn samples_by_layer_and_along_paths() {
    let folder = Folder::new();
    let sample = |seed| {
        folder.ok(&format!(
            "tree sample @tree/pb/full.pb --targets 96 --negatives 1,2,3 --seed {seed}"
        ))
    };
    assert_eq!((&sample(1)["count"], &sample(1)["rows"][2]), (&json!(11), &json!([329, 1])));
    assert!(sample(1) == sample(1) && sample(1) != sample(2));

    let (starts, slots) = (array(&[3], &[0i64, 2, 4]), array(&[4], &[1i64, 2, 1, 2]));
    save(
        &folder,
        "r.npz",
        &[("starts", starts), ("slots", slots), ("values", array(&[4], &[2i64, 0, 8, 3]))],
    );
    let line = "tree sample @tree/text/single.txt @tree/text_odd/crlf.txt --records r.npz";
    let found = folder.ok(&format!("{line} --sample-slot 1 --type-slot 2"));
    assert_eq!(
        (&found["starts"], &found["values"]),
        (&json!([0, 2, 4, 6]), &json!([2, 101, 8, 402, 9, 401]))
    );
    assert_eq!(folder.run(line).status.code(), Some(2));
}

#[test]
fn inspect_and_draw_know_a_tree_from_a_matrix() {
    let folder = Folder::new();
    assert_eq!(folder.ok("inspect @tree/pb/ternary.pb")["branch"], 3);
    assert_eq!(folder.ok("inspect @tree/text/single.txt")["leaves"], 1);
    std::fs::write(folder.path("camera.txt"), "5\t0\t3\t0\n0\t5\t2\t0\n0\t0\t1\t0\n0\t0\t0\t1\n")
        .unwrap();
    let output = folder.run("inspect camera.txt");
    assert!(!String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).contains("node"));

    folder.ok("draw @tree/pb/full.pb -o tree.dot");
    let dot = std::fs::read_to_string(folder.path("tree.dot")).unwrap();
    assert!(dot.matches("->").count() == 30 && dot.contains(r#"label="67\nitem67""#));
}
