//! Any bytes are a PLY file or an error, and any points are voxels or an error.
#![no_main]

use graflow::sparse::{Cloud, Grid};
use graflow::{Array, Cpu};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let header = |format: &str| {
        let properties = "property float x\nproperty short y\nproperty double z\n";
        let faces = "element face 1\nproperty list uint int ids\n";
        format!("ply\nformat {format} 1.0\nelement vertex 2\n{properties}{faces}end_header\n")
    };
    let headers = [String::new(), header("ascii"), header("binary_big_endian")];
    let parsed = headers.map(|header| Cloud::parse_ply(&[header.as_bytes(), data].concat()));

    let values: Vec<_> =
        data.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
    let rows = values.len() / 3;
    let raw = Array::from_slice(&[rows, 3], &values[..3 * rows]).and_then(Cloud::new);
    for cloud in parsed.into_iter().chain([raw]).flatten() {
        let [fast, plain] =
            [Cpu::detect(), Cpu::scalar()].map(|cpu| cloud.voxelize(cpu, &Grid::cubes(0.05)).ok());
        assert_eq!(fast, plain);
    }
});
