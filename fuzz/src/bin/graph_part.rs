//! Any bytes are either refused as each of NeuralTracking's files, or are its header and its array.
#![no_main]

use graflow::deform::GraphPart;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    for array in GraphPart::ALL.iter().filter_map(|part| part.parse(data).ok()) {
        let values = array.view().bytes();
        assert!(data.ends_with(values) && matches!(data.len() - values.len(), 4 | 8 | 12));
    }
});
