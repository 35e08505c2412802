//! No bytes make the readers of flow, graphs or intrinsics panic, and a stream agrees with a slice.
#![no_main]

use graflow::flow::{FlowField, parse_intrinsics};
use graflow_core::flow::{Frame, FrameCapacity};

const ROOM: FrameCapacity =
    FrameCapacity { pixels: 0, edges: 64, nodes: 64, ..FrameCapacity::DEFAULT };

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    for extension in ["oflow", "flo", "pfm", "png", "npy", "npz"] {
        if let Ok(field) = FlowField::parse(extension, data.to_vec()) {
            assert_eq!(field.view().size(), field.size());
            FlowField::from_view(&field.view()).unwrap();
        }
    }
    let _ = parse_intrinsics(&String::from_utf8_lossy(data));
    let mut memory = [0; Frame::<i16>::bytes(ROOM)];
    let mut graph = Frame::<i16>::new(&mut memory, ROOM).unwrap().graph;
    assert_eq!(graph.load(data).is_ok(), graph.read(&mut &*data).is_ok());
});
