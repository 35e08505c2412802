//! MinkowskiEngine and spconv: keys, clouds, and layers through the manager and through models.

mod clouds;
mod keys;
mod manager;
mod models;

use crate::recorded::{arrays, list, text};
use graflow::Array;
use graflow_core::sparse::{Capacity, Coords, Manager};
use graflow_tests::{Cases, json};
use serde_json::Value;
use std::path::Path;

fn coords(array: &Array) -> Coords<'_> {
    Coords::new(array.as_slice().unwrap(), array.shape()[1] - 1).unwrap()
}

/// Row numbers in the lexicographic order that the cases use.
fn sorted(coords: Coords<'_>) -> Vec<usize> {
    let mut order: Vec<_> = (0..coords.len()).collect();
    order.sort_by_key(|&row| coords.row(row).unwrap());
    order
}

fn reordered<T: Copy>(values: &[T], order: &[usize]) -> Vec<T> {
    let width = values.len().checked_div(order.len()).unwrap_or(0);
    order.iter().flat_map(|row| &values[row * width..][..width]).copied().collect()
}

/// Runs `work` on a manager, with whatever capacities its errors ask for.
fn with_manager(axes: usize, work: impl Fn(&mut Manager<'_>) -> graflow_core::Result) {
    let mut capacity =
        Capacity { axes, maps: 64, rows: 1, kernel_maps: 64, offsets: 1 << 16, pairs: 1, work: 1 };
    loop {
        let mut memory = graflow::Buffer::zeroed(Manager::bytes(capacity)).unwrap();
        let Err(error) = work(&mut Manager::new(&mut memory, capacity).unwrap()) else { return };
        let field = match error.what {
            "voxels" => &mut capacity.rows,
            "pairs" => &mut capacity.pairs,
            "work" => &mut capacity.work,
            _ => panic!("{error}"),
        };
        *field = 8 * error.needed as usize;
    }
}

fn layers(case: &Path, params: &Value) {
    let steps = match &params["steps"] {
        Value::String(path) => json(case.join(path)),
        steps => steps.clone(),
    };
    let steps = list(steps.get("steps").unwrap_or(&steps));
    let (inputs, expected) =
        (arrays(case.join(text(&params["inputs"]))), arrays(case.join("expected.npz")));
    let found = models::run(case, params, steps, &inputs);
    let is_network = steps.len() > 40;
    models::check(&found, &expected, if is_network { 2e-4 } else { 1e-5 });
    if steps[0].get("spatial_shape").is_none() {
        manager::check(params, steps, &inputs, &found, &expected);
    }
}

#[test]
fn sparse() {
    let mut cases = Cases::new("sparse");
    cases.each("", |case| {
        let path = case.join("params.json");
        let params = if path.exists() { json(path) } else { return 0 };
        match () {
            _ if params.get("keys").is_some() => {
                keys::check(&params, &json(case.join("expected.json")))
            }
            _ if params.get("cloud").is_some() => clouds::check(case, &params),
            _ => layers(case, &params),
        }
        1
    });
    cases.finish();
}
