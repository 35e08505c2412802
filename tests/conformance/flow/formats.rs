//! Flow files of other programs, read and then carried through every format.

use graflow::flow::{FlowField, read_flow, write_flow};
use graflow_tests::json;
use sha2::{Digest, Sha256};
use std::path::Path;

pub fn check(file: &Path) -> usize {
    let listed = json(file.with_file_name("expected.json"));
    let Some(expected) = listed.get(file.file_name().unwrap().to_str().unwrap()) else { return 0 };
    let field = read_flow(file).unwrap();
    let found = pixels(&field);
    assert_eq!(expected["width"], field.size().width);
    assert_eq!(expected["height"], field.size().height);
    assert_eq!(expected["valid"], found.iter().flatten().count());
    let values = found.iter().flat_map(|pixel| pixel.unwrap_or_default());
    let hash = Sha256::digest(values.flat_map(f32::to_le_bytes).collect::<Vec<_>>());
    let hash: String = hash.iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(expected["sha256_hwc_f32_invalid_zero"], hash);

    let folder = tempfile::tempdir().unwrap();
    for extension in ["oflow", "flo", "pfm", "npy", "npz"] {
        let copy = folder.path().join("copy").with_extension(extension);
        write_flow(&copy, &field.view()).unwrap();
        assert!(pixels(&read_flow(&copy).unwrap()) == found, "through .{extension}");
    }
    1
}

fn pixels(field: &FlowField) -> Vec<Option<[f32; 2]>> {
    let (flow, size) = (field.view(), field.size());
    (0..size.pixels()).map(|index| flow.pixel(index % size.width, index / size.width)).collect()
}
