use crate::recorded::{list, numbers, text};
use graflow_core::sparse::CoordinateMapKey;
use serde_json::{Value, json};

pub fn check(params: &Value, expected: &Value) {
    let make = |given: &Value| match given["unset_with_coordinate_size"].as_u64() {
        Some(size) => CoordinateMapKey::unset(size as usize),
        None => CoordinateMapKey::new(
            numbers(&given["tensor_stride"]),
            text(&given["string_id"]).as_bytes().to_vec(),
        ),
    };
    let keys: Vec<_> = list(&params["keys"]).iter().map(make).collect();
    let describe = |key: &CoordinateMapKey<_, _>| {
        json!({
            "is_key_set": key.is_set(),
            "coordinate_size": key.coordinate_size(),
            "tensor_stride": key.tensor_stride(),
            "to_string": key.to_string(),
            "hash_hex": format!("{:016x}", key.hash()),
            "equal_to": (0..keys.len()).filter(|&other| *key == keys[other]).collect::<Vec<_>>(),
        })
    };
    assert_eq!(keys.iter().map(describe).collect::<Value>(), expected["keys"]);
}
