//! Any text is refused or gives a tree whose image passes every check.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Ok(tree) = graflow::tree::read_text(data) {
        graflow_fuzz::use_tree(&tree);
    }
});
