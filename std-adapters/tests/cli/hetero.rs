use super::Folder;
use serde_json::json;

const TYPED: &str = "@hetero/files/multi_type.bin";

#[test]
fn a_graph_survives_every_format_that_can_hold_it() {
    let folder = Folder::new();
    let whole = |file: &str| folder.ok(&format!("graph reverse {file}"));
    for name in ["multi_type_int32", "non_ascii", "isolated_type", "tiny", "no_edges"] {
        let file = format!("@hetero/files/{name}.bin");
        folder.ok(&format!("convert {file} g.npz"));
        folder.ok("convert g.npz g.BIN --formats csc");
        assert_eq!(whole("g.BIN"), whole(&file), "{name}");
    }
    assert!(folder.fails(&format!("convert {TYPED} g.csv")).contains("cannot hold the feature"));
    for output in ["g.csv", "g.tsv", "g.hgs"] {
        folder.ok(&format!("convert {TYPED} {output} --lossy"));
        assert_eq!(whole(output)["src"], whole(TYPED)["src"]);
    }
    assert!(folder.fails("draw @hetero/files/many_graphs.bin -o g.dot").contains("--graph"));
    folder.ok(&format!("draw {TYPED} --metagraph -o g.dot"));
    assert!(std::fs::read_to_string(folder.path("g.dot")).unwrap().contains(r#""user\n9 nodes""#));
}

#[test]
fn inspect_counts_by_type_and_relation() {
    let report = Folder::new().ok("inspect @hetero/files/many_hetero.bin");
    assert_eq!(report["graphs"][2]["num_nodes"], json!([5, 8, 11]));
    assert_eq!(report["graphs"][0]["relations"][1], json!(["dev", "makes", "game"]));
}

#[test]
fn an_edge_list_is_read_as_people_save_it() {
    let folder = Folder::new();
    let read = |text: &str| std::fs::write(folder.path("e.csv"), text).unwrap();
    for text in [
        "0,2.0e+00,0.5\n2,1,1",
        "\u{feff}# by hand\r\n,Target, Source ,weight\r\n\r\n0,2, 0,.5\r\n,,,\r\n1,1,2,1,\r\n",
    ] {
        read(text);
        folder.ok("convert e.csv e.bin");
        folder.ok("convert e.bin again.csv");
        assert_eq!(
            std::fs::read_to_string(folder.path("again.csv")).unwrap(),
            "src,dst,weight\n0,2,0.5\n2,1,1.0\n"
        );
    }
    read("src,dst\n\n1,-2\n");
    assert!(folder.fails("inspect e.csv").contains(r#"e.csv: line 3: "-2" is not a node id"#));
    read("src;dst\n1;2\n");
    assert!(folder.fails("convert e.csv f.bin").contains("separated by ','"));
}

#[test]
fn subgraphs_report_or_store_their_maps() {
    let folder = Folder::new();
    let near = folder.ok(&format!("graph khop {TYPED} --nodes game:1 --hops 1"));
    let nodes = |at: usize| near["node_ids"][at].to_string().replace(['[', ']'], "");
    let chosen =
        format!("--nodes dev:{} --nodes game:{} --nodes user:{}", nodes(0), nodes(1), nodes(2));
    assert_eq!(folder.ok(&format!("graph node-subgraph {TYPED} {chosen}")), near);
    folder.ok(&format!("graph sample {TYPED} {chosen} --fanout 1 --block -o block.bin"));
    let block = &folder.ok("inspect block.bin")["graphs"][0];
    assert_eq!(
        (&block["ntypes"][3], &block["edata"][0]["_ID"]["dtype"]),
        (&json!("DST/dev"), &json!("i64"))
    );
    let flat = folder.ok(&format!("graph flatten {TYPED} --relations wishes,plays"));
    assert_eq!(flat["relations"], json!([["user", "plays+wishes", "game"]]));
    assert_eq!(flat["edge_types"][0][0], 5);
    assert_eq!(folder.ok("graph batch @hetero/files/many_graphs.bin")["num_nodes"], json!([39]));
    assert_eq!(
        folder.ok(&format!("graph edges {TYPED} --nodes dev:1"))["relations"][0]["out"]["dst"],
        json!([0, 6])
    );
    assert!(
        folder
            .fails(&format!("graph edge-subgraph {TYPED} --edges follows:0"))
            .contains("dev/follows/user")
    );
    assert!(
        folder.fails(&format!("graph khop {TYPED} --nodes user:-1 --hops 1")).contains("not an id")
    );
}

#[test]
fn a_block_has_its_destinations_first_among_its_sources() {
    let folder = Folder::new();
    std::fs::write(folder.path("e.tsv"), "4\t2\n1\t2\n2\t0\n").unwrap();
    assert_eq!(folder.ok("graph block e.tsv")["node_ids"], json!([[0, 2, 4, 1], [0, 2]]));
    let block = folder.ok("graph block e.tsv --nodes 0,3,2");
    assert_eq!(block["node_ids"], json!([[0, 3, 2, 4, 1], [0, 3, 2]]));
    assert_eq!((&block["src"], &block["dst"]), (&json!([[3, 4, 2]]), &json!([[2, 2, 0]])));
    folder.fails("graph block e.tsv --nodes 2");
}

#[test]
fn inspect_hands_text_to_the_reader_that_can_name_its_fault() {
    let folder = Folder::new();
    let write = |name: &str, text: &str| std::fs::write(folder.path(name), text).unwrap();
    write("e.tsv", "4\t2\n1\t2\n");
    assert_eq!(folder.ok("inspect e.tsv")["graphs"][0]["num_edges"], json!([2]));
    write("tree.tsv", include_str!("../../../tests/data/tree/text/single.txt"));
    assert_eq!(folder.ok("inspect tree.tsv")["leaves"], 1);
    write("tree.txt", "1\n7 0.5 0\n");
    assert!(folder.fails("inspect tree.txt").contains("line 2"));
    write("empty.txt", "\n");
    assert!(folder.fails("inspect empty.txt").contains("is empty"));
    assert!(folder.ok("inspect @opgraph/models/gcn.onnx")["dims"].get("N").is_some());
}
