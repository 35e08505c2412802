//! No bytes make the readers of pickles, arrays, archives or checkpoints panic, nor the conversion
//! of what they read.
#![no_main]

use graflow::{flow::AdjacencyFile, numpy};
use graflow_core::memory::DType;
use std::io::{Cursor, Write};
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

/// A checkpoint with good checksums around any pickle.
fn checkpoint(pickle: &[u8]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Stored);
    let order: &[u8] = if pickle.len().is_multiple_of(2) { b"big" } else { b"little" };
    let entries = [("data.pkl", pickle), ("byteorder", order), ("data/0", &[1; 96])];
    for (name, bytes) in entries {
        zip.start_file(format!("a/{name}"), options).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Ok(view) = graflow_core::npy::view(data) {
        assert_eq!(numpy::parse_npy(data).unwrap().view(), view);
    }
    if let Ok(tables) = AdjacencyFile::parse(data) {
        let _ = graflow::flow::stack_adjacency(tables.view().unwrap());
    }
    let read = [
        numpy::parse_npy(data).map(|array| vec![(String::new(), array)]),
        numpy::parse_npz(data),
        numpy::parse_pickle(data),
        numpy::parse_state_dict(data),
        numpy::parse_state_dict(&checkpoint(data)),
    ];
    let arrays = read.into_iter().flatten().flatten().map(|(_, array)| array);
    for array in arrays.filter(|array| array.view().len() < 1000).take(10) {
        let floats = array.clone().convert(DType::F32);
        if let Ok(integers) = array.convert(DType::I16) {
            let (floats, integers) = (floats.unwrap(), integers.as_slice::<i16>().unwrap());
            let exact: Vec<_> = integers.iter().map(|&value| f32::from(value)).collect();
            assert_eq!(floats.as_slice::<f32>().unwrap(), exact);
        }
    }
});
