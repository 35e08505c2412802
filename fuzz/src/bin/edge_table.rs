//! Any text parses as an edge list or fails cleanly.
#![no_main]

use graflow::hetero::parse_table;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    for separator in *b",\t" {
        if let Ok(graph) = parse_table(&String::from_utf8_lossy(data), separator) {
            graflow_fuzz::use_graph(&graph);
        }
    }
});
