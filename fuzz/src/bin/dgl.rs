//! Any bytes open as a DGL file or fail cleanly, and a graph that loads survives being written.
#![no_main]

use graflow_core::hetero::Graph;
use graflow_core::hetero::dgl::{File, Saved, write_file};

fn check(bytes: &[u8]) -> graflow_core::Result {
    let stored = File::new(bytes)?.graph(0)?;
    let (mut memory, mut again) = (vec![0; stored.load_bytes()], Vec::new());
    let graph = stored.load(&mut memory)?;
    Graph::new(graph.columns()).unwrap();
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
        for &[low, high, value] in data.as_chunks().0 {
            let at = 4096 + usize::from(u16::from_le_bytes([low, high])) % (file.len() - 4096);
            file[at] = value;
        }
        let _ = check(&file);
    }
});
