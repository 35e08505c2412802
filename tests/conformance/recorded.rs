//! Reading what a case recorded. A value of another type than expected fails the test.

use graflow::{Array, numpy};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::Path;

pub type Arrays = BTreeMap<String, Array>;

pub fn arrays(path: impl AsRef<Path>) -> Arrays {
    numpy::read_npz(path).unwrap().into_iter().collect()
}

pub fn required_list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// A list that is absent has no items.
pub fn list(value: &Value) -> &[Value] {
    if value.is_null() { &[] } else { required_list(value) }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

pub fn id(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

pub fn number(value: &Value) -> usize {
    id(value) as usize
}

pub fn ids(value: &Value) -> Vec<u64> {
    required_list(value).iter().map(id).collect()
}

pub fn numbers(value: &Value) -> Vec<u32> {
    list(value).iter().map(|item| id(item).try_into().unwrap()).collect()
}
