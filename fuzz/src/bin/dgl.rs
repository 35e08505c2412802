//! Any bytes open as a DGL file or fail cleanly, and a graph that loads survives being written.
#![no_main]

use graflow::hetero::HeteroGraph;
use graflow_core::hetero::dgl::{File, Saved, write_file};

fn check(bytes: &[u8]) -> graflow_core::Result {
    let file = File::new(bytes)?;
    let offset = bytes.len().saturating_sub(usize::from(bytes[bytes.len() / 2]) * 4);
    assert!(file.ends_at(0, offset).is_none_or(|ends| ends.contains(&offset)));
    let stored = file.graph(file.graphs().saturating_sub(1))?;
    let (mut memory, mut again) = (vec![0; stored.load_bytes()], Vec::new());
    let graph = stored.load(&mut memory)?;
    graflow_fuzz::use_graph(&HeteroGraph::from_stored(&stored).unwrap());
    write_file(
        [Saved::new(graph, stored.attributes())].into_iter(),
        std::iter::empty(),
        &mut again,
    )
    .unwrap();
    let stored = File::new(&again).and_then(|file| file.graph(0)).unwrap();
    assert_eq!(stored.load(&mut vec![0; stored.load_bytes()]).unwrap().columns(), graph.columns());
    Ok(())
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let _ = check(data);
    // Random bytes rarely pass the magic numbers, so they also serve as edits to real files.
    for file in [
        &include_bytes!("../../../tests/data/hetero/files/all_formats.bin")[..],
        include_bytes!("../../../tests/data/hetero/files/version1.bin"),
    ] {
        let mut file = file.to_vec();
        graflow_fuzz::edit(&mut file[4096..], &data[..data.len().min(60)]);
        let _ = check(&file);
    }
});
