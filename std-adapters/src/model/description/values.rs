//! What the names in a description stand for.

use super::json::{self, expected};
use super::{Json, dtype, unknown};
use crate::{Array, Error, Result};
use graflow_core::memory::DType;
use graflow_core::program::{Outputs, Program, Value};
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet};

/// What torch keeps in a `state_dict` but does not train.
const STATISTICS: [&str; 3] = ["running_mean", "running_var", COUNTER];
/// Of no use after training.
const COUNTER: &str = "num_batches_tracked";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Constant {
    dtype: String,
    values: Json,
}

/// The names defined so far, and the weights behind them.
pub struct Values<'d> {
    weights: &'d BTreeMap<String, Array>,
    /// The names and prefixes of what is trained.
    chosen: &'d [String],
    defined: BTreeMap<String, Value>,
    /// Each node's outputs.
    results: BTreeMap<String, Outputs>,
    /// The weights that something has read.
    taken: BTreeMap<&'d str, Value>,
    /// The prefixes that nodes took their weights by.
    prefixes: BTreeSet<String>,
    states: Vec<(String, Value)>,
    latest: Option<Value>,
}

impl<'d> Values<'d> {
    pub fn new(weights: &'d BTreeMap<String, Array>, chosen: &'d [String]) -> Self {
        let (defined, results, taken, prefixes, states) = Default::default();
        Self { weights, chosen, defined, results, taken, prefixes, states, latest: None }
    }

    pub fn define(&mut self, name: &str, value: Value) -> Result {
        match self.defined.insert(name.into(), value) {
            Some(_) => Err(Error::invalid(format_args!("the name \"{name}\" is already taken"))),
            None => Ok(()),
        }
    }

    /// Defines `name` as the first of a node's results, and `name.port` as each.
    pub fn define_node(&mut self, name: &str, ports: &[&str], results: Outputs) -> Result {
        self.results.insert(name.into(), results);
        self.latest = results.first().copied();
        results.first().map_or(Ok(()), |&first| self.define(name, first))?;
        let mut named = ports.iter().zip(&*results);
        named.try_for_each(|(port, &value)| self.define(&format!("{name}.{port}"), value))
    }

    /// The first result of the last node so far.
    pub fn latest(&self) -> Option<Value> {
        self.latest
    }

    pub fn add_constant(&mut self, program: &mut Program<'_>, name: &str, json: &Json) -> Result {
        let (dtype, values) = match json {
            Json::Object(_) => {
                let constant = Constant::deserialize(json).map_err(Error::invalid)?;
                (dtype(&constant.dtype)?, constant.values)
            }
            _ => (DType::F32, json.clone()),
        };
        let array = match values.as_str() {
            Some(key) => self.weight(key)?.1.clone(),
            None => json::array(&values)?,
        };
        let value = self.store(program, name, &array.convert(dtype)?)?;
        if let Some(key) = values.as_str() {
            self.taken.entry(self.weight(key)?.0).or_insert(value);
        }
        self.define(name, value)
    }

    /// The value of a name, of a key of the weights, or of a number.
    pub fn get(&mut self, program: &mut Program<'_>, json: &Json) -> Result<Value> {
        match json {
            Json::String(name) => match self.defined.get(name) {
                Some(&value) => Ok(value),
                None if self.weights.contains_key(name) => self.take(program, name),
                None => {
                    let known = self.defined.keys().chain(self.weights.keys());
                    Err(unknown("input, constant, weight or earlier node", name, known))
                }
            },
            Json::Number(_) => {
                Ok(program.constant(json::array(json)?.convert(DType::F32)?.view())?)
            }
            _ => Err(expected("a name or a number", json)),
        }
    }

    /// As [`get`](Self::get), where `null` skips a port and `node.*` is all of a node's outputs.
    pub fn get_all(&mut self, program: &mut Program<'_>, json: &Json) -> Result<Vec<Value>> {
        let mut values = Vec::new();
        for item in json::items(json) {
            match item.as_str().and_then(|name| self.results.get(name.strip_suffix(".*")?)) {
                Some(results) => values.extend(&**results),
                None if item.is_null() => values.push(Value::NONE),
                None => values.push(self.get(program, item)?),
            }
        }
        Ok(values)
    }

    /// The weight or constant `prefix.port`. One that is absent is an error unless `optional`.
    pub fn parameter(
        &mut self,
        program: &mut Program<'_>,
        prefix: &str,
        port: &str,
        optional: bool,
    ) -> Result<Value> {
        self.prefixes.insert(prefix.into());
        let key = if prefix.is_empty() { port.into() } else { format!("{prefix}.{port}") };
        match (self.weights.contains_key(&key), self.defined.get(&key)) {
            (false, Some(&constant)) => Ok(constant),
            (false, None) if optional => Ok(Value::NONE),
            _ => self.take(program, &key),
        }
    }

    /// Fails if a node left some weight under its prefix unread, since the layer that was saved
    /// then computes something else.
    pub fn check_all_used(&self, unused: &[String]) -> Result {
        for key in self.weights.keys().filter(|&key| !self.taken.contains_key(&**key)) {
            let excused = key.ends_with(COUNTER) || unused.iter().any(|name| covers(name, key));
            let mut prefixes = key.rmatch_indices('.').map(|(at, _)| &key[..at]).chain([""]);
            if let Some(prefix) = prefixes.find(|&p| !excused && self.prefixes.contains(p)) {
                return Err(Error::invalid(format_args!(
                    "the node that takes the weights \"{prefix}\" has no use for \"{key}\"; \
                     if that is intended, list it in \"unused_weights\""
                )));
            }
        }
        Ok(())
    }

    /// The states that training changes.
    pub fn trained(&self) -> Result<Vec<Value>> {
        let is_read = |name: &&String| self.states.iter().any(|(key, _)| covers(name, key));
        match self.chosen.iter().find(|name| !is_read(name)) {
            Some(name) => Err(unknown("f32 weight in use under", name, self.taken.keys())),
            None if self.states.is_empty() => Err(Error::invalid("must list at least one")),
            None => Ok(self.states.iter().map(|&(_, state)| state).collect()),
        }
    }

    fn weight(&self, key: &str) -> Result<(&'d str, &'d Array)> {
        let found = self.weights.get_key_value(key).map(|(key, array)| (&**key, array));
        found.ok_or_else(|| unknown("weight", key, self.weights.keys()))
    }

    fn take(&mut self, program: &mut Program<'_>, key: &str) -> Result<Value> {
        let (key, array) = self.weight(key)?;
        if let Some(&value) = self.taken.get(key) {
            return Ok(value);
        }
        let value = match array.dtype() {
            DType::F16 | DType::Bf16 | DType::F64 => {
                self.store(program, key, &array.clone().convert(DType::F32)?)?
            }
            _ => self.store(program, key, array)?,
        };
        self.taken.insert(key, value);
        Ok(value)
    }

    /// A state if the array is to be trained, and else a constant.
    fn store(&mut self, program: &mut Program<'_>, key: &str, array: &Array) -> Result<Value> {
        let learnt = array.dtype() == DType::F32 && !STATISTICS.iter().any(|s| key.ends_with(s));
        if !(learnt && self.chosen.iter().any(|name| covers(name, key))) {
            return Ok(program.constant(array.view())?);
        }
        let state = program.state(key, array.view())?;
        self.states.push((key.into(), state));
        Ok(state)
    }
}

/// Whether `name` is `key` or one of its prefixes.
fn covers(name: &str, key: &str) -> bool {
    name.is_empty() || key.strip_prefix(name).is_some_and(|s| s.is_empty() || s.starts_with('.'))
}
