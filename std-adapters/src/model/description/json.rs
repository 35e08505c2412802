//! What descriptions need from JSON beyond `serde_json`.

use crate::{Array, Error, Result};
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value as Json;
use std::collections::HashSet;
use std::fmt;

/// The error for a value of the wrong kind.
pub fn expected(what: &str, found: &Json) -> Error {
    Error::invalid(format_args!("expected {what}, found {:.60}", found.to_string()))
}

/// A list's items, or any other value as a list of one.
pub fn items(json: &Json) -> &[Json] {
    json.as_array().map_or(std::slice::from_ref(json), |items| items)
}

/// A number, or lists of them nested to any depth, as `i64` if all are integers and else `f64`.
pub fn array(json: &Json) -> Result<Array> {
    let (mut shape, mut level) = (Vec::new(), vec![json]);
    while let Some(Json::Array(first)) = level.first() {
        let row = |json: &&'_ Json| json.as_array().is_some_and(|row| row.len() == first.len());
        if !level.iter().all(row) {
            return Err(Error::invalid("the lists must have equal lengths"));
        }
        shape.push(first.len());
        level = level.into_iter().flat_map(items).collect();
    }
    let integer = |json: &&Json| json.as_i64().or(json.as_bool().map(i64::from));
    if let Some(integers) = level.iter().map(integer).collect::<Option<Vec<_>>>() {
        return Array::from_slice(&shape, &integers);
    }
    let float = |json: &&Json| json.as_f64().ok_or_else(|| expected("a number", json));
    Array::from_slice(&shape, &level.iter().map(float).collect::<Result<Vec<_>>>()?)
}

/// Fails if an object has one key twice, where `serde_json` would silently keep the last.
pub fn check_keys(text: &str) -> Result {
    // The library's message for its limit does not say what that is.
    let name_limit = |error: serde_json::Error| {
        error
            .to_string()
            .replace("recursion limit exceeded", "nesting past the limit of 127 levels")
    };
    serde_json::from_str::<UniqueKeys>(text).map(drop).map_err(name_limit).map_err(Error::invalid)
}

struct UniqueKeys;

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! accept {
    ($($visit:ident($($type:ty)?)),*) => {$(
        fn $visit<E>(self $(, _: $type)?) -> Result<Self, E> {
            Ok(self)
        }
    )*};
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = Self;

    accept!(visit_unit(), visit_bool(bool), visit_str(&str));
    accept!(visit_u64(u64), visit_i64(i64), visit_f64(f64));

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Self, A::Error> {
        let mut seen = HashSet::<String>::new();
        while let Some(key) = fields.next_key()? {
            if let Some(key) = seen.replace(key) {
                return Err(de::Error::custom(format_args!("\"{key}\" is given twice")));
            }
            fields.next_value::<Self>()?;
        }
        Ok(self)
    }
}
