//! Beam search of a complete binary tree, against numpy in double precision.

use crate::recorded::arrays;
use graflow::Cpu;
use graflow::tree::{Beam, Hit, Links, OwnedTree, Rows};
use graflow_tests::{assert_close, floats, integers};
use std::path::Path;

pub fn case(path: &Path) -> usize {
    if path.extension().is_none_or(|extension| extension != "npz") {
        return 0;
    }
    let arrays = arrays(path);
    let (table, queries) = (&arrays["embedding_by_code"], floats(&arrays["queries"]));
    let codes: Vec<_> = (0..table.shape()[0] as u64).collect();
    let rows = Rows::new(&codes, Links::Codes { branch: 2, codes: &codes, is_leaf: &[] });
    let rows = Rows { embeddings: &floats(table), width: table.shape()[1], ..rows };
    let owned = OwnedTree::from_rows(&rows).unwrap();
    let tree = owned.view();

    let mut ran = 0;
    for (name, expected) in &arrays {
        let Some((_, width)) = name.split_once("_codes_beam") else { continue };
        let (widths, top) = ([width.parse().unwrap()], expected.shape()[1]);
        let beam = Beam::new(&widths).unwrap();
        let mut scratch = vec![0xFF; Beam::scratch_bytes(beam.batch(&tree), top)];
        for cpu in Cpu::levels() {
            let mut hits = vec![Hit::NONE; expected.view().len()];
            beam.search_each(cpu, &tree, &queries, None, top, &mut hits, &mut scratch).unwrap();
            let (ids, scores): (Vec<_>, Vec<_>) =
                hits.iter().map(|h| (h.id as i64, h.score)).unzip();
            assert_eq!(ids, integers(expected), "{name}");
            assert_close(&scores, &floats(&arrays[&name.replace("_codes_", "_scores_")]), 1e-5);
        }
        ran += 1;
    }
    ran
}
