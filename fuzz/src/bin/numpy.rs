//! No bytes make the readers of pickles, arrays, archives or checkpoints panic.
#![no_main]

use graflow::{flow::AdjacencyFile, numpy};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Ok(view) = graflow_core::npy::view(data) {
        assert_eq!(numpy::parse_npy(data).unwrap().view(), view);
    }
    let _ = (numpy::parse_npy(data), numpy::parse_npz(data), numpy::parse_pickle(data));
    let _ = (numpy::parse_state_dict(data), AdjacencyFile::parse(data));
});
