//! Any text parses as an edge list or fails cleanly.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(graph) = graflow::hetero::parse_table(text, b',') {
        graflow_core::hetero::Graph::new(graph.view().columns()).unwrap();
        graph.attributes().check(&graph.view()).unwrap();
    }
});
