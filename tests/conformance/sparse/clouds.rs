use super::{coords, reordered, sorted, with_manager};
use crate::recorded::{arrays, list, text};
use graflow::Cpu;
use graflow::sparse::{Cloud, Grid};
use graflow_core::sparse::{Kernel, Key, Layer};
use graflow_tests::integers;
use serde_json::Value;
use std::path::Path;

pub fn check(case: &Path, params: &Value) {
    let (cpu, expected) = (Cpu::detect(), arrays(case.join("expected.npz")));
    let columns = text(&params["format"]).strip_prefix("f32x").map(|count| count.parse().unwrap());
    let cloud = Cloud::read(case.join(text(&params["cloud"])), columns).unwrap();
    let found = cloud.voxelize(cpu, &Grid::cubes(params["voxel_size"].as_f64().unwrap())).unwrap();
    assert!(found.coords == expected["coords"], "coords");
    assert!(found.unique_index == expected["unique_index"], "unique_index");
    assert!(found.inverse_map == expected["inverse_map"], "inverse_map");

    with_manager(3, |manager| {
        let first = Key::copied(&[1; 3], "")?;
        let mut key = manager.insert(cpu, first, coords(&found.coords), &mut [], &mut [])?;
        for level in list(&params["levels"]) {
            let (stride, rows) = (key.tensor_stride()[0], manager.coords(&key)?);
            assert_eq!(
                (&level["tensor_stride"], &level["voxels"]),
                (&stride.into(), &rows.len().into())
            );
            if let Some(expected) = expected.get(&format!("s{stride}.coords")) {
                assert!(reordered(rows.values(), &sorted(rows)) == coords(expected).values());
            }
            for (name, size, step) in [("k3", 3, 1), ("k5", 5, 1), ("k2s2", 2, 2), ("k3s2", 3, 2)] {
                let name = format!("s{stride}.{name}.pair_counts");
                let Some(expected) = expected.get(&name) else { continue };
                let kernel = Kernel::cube(size).stride(step);
                let link = manager.connect(cpu, Layer::Convolution, &kernel, &key, None)?;
                let starts = manager.pairs(link.kernel_map)?.starts;
                let counts: Vec<_> =
                    starts.windows(2).map(|ends| i64::from(ends[1] - ends[0])).collect();
                assert_eq!(counts, integers(expected), "{name}");
            }
            key = manager.stride(cpu, &key, &[2; 3])?;
        }
        Ok(())
    });
}
