//! The JSON description of a model. `docs/models.md` is its reference.

mod attributes;
mod json;
mod node;
mod values;

use super::{Arrays, Capacities, Declared, Definition, Length, unknown};
use crate::{Array, Context, Error, Result};
use graflow_core::memory::DType;
use graflow_core::program::{Operator, Program, Value};
use serde::Deserialize;
use serde_json::Value as Json;
use std::collections::BTreeMap;
use values::Values;

/// The version of the format that this library reads.
const VERSION: u64 = 1;

/// Parsed JSON takes many times the room of its text. Large arrays belong in the weights file.
const MAX_BYTES: usize = 64 << 20;

type Object = serde_json::Map<String, Json>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: u64,
    #[serde(default, rename = "comment")]
    _comment: String,
    weights: Option<String>,
    #[serde(default)]
    unused_weights: Vec<String>,
    #[serde(default)]
    dims: BTreeMap<String, Option<usize>>,
    inputs: Object,
    #[serde(default)]
    constants: Object,
    nodes: Vec<Object>,
    outputs: Json,
    training: Option<Training>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Training {
    loss: Json,
    weights: Vec<String>,
    rate: Json,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a shape and a dtype")]
struct Input {
    dtype: Option<String>,
    shape: Vec<Json>,
}

/// A parsed description, with its weights.
pub(super) struct Description {
    file: File,
    inputs: Vec<Declared>,
    weights: BTreeMap<String, Array>,
}

impl Description {
    /// Parses the bytes of a file.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        if bytes.len() > MAX_BYTES {
            return Err(Error::past_limit("the description", MAX_BYTES >> 20, "MiB"));
        }
        let text = std::io::read_to_string(crate::text::decode(bytes));
        Self::parse(&text.map_err(|_| Error::invalid("it is neither a description nor an image"))?)
    }

    pub fn parse(text: &str) -> Result<Self> {
        json::check_keys(text)?;
        // Checked first, since a later version may have fields that this one does not know.
        let head: Object = serde_json::from_str(text).map_err(Error::invalid)?;
        match head.get("version") {
            Some(version) if *version == VERSION => {}
            Some(other) => {
                return Err(Error::unsupported(format_args!(
                    "version {other}: it must be {VERSION}"
                )));
            }
            None => return Err(Error::invalid("a model description needs \"version\": 1")),
        }
        let file: File = serde_json::from_str(text).map_err(Error::invalid)?;
        let declare = |(name, json): (&String, _)| {
            declare(name, json).within(format_args!("input \"{name}\""))
        };
        let inputs = file.inputs.iter().map(declare).collect::<Result<_>>()?;
        Ok(Self { file, inputs, weights: BTreeMap::new() })
    }

    /// The path of the weights, from the description's folder.
    pub fn weights_file(&self) -> Option<&str> {
        self.file.weights.as_deref()
    }

    pub fn add_weights(&mut self, weights: Arrays) {
        self.weights.extend(weights);
    }

    fn outputs(&self) -> Result<Vec<(&str, &Json)>> {
        let listed = |json| Some((Json::as_str(json)?, json));
        let outputs: Option<Vec<_>> = match &self.file.outputs {
            Json::Array(names) => names.iter().map(listed).collect(),
            Json::Object(fields) => Some(fields.iter().map(|(name, v)| (&**name, v)).collect()),
            _ => None,
        };
        let rule = "outputs: must list at least one name, or map new names to them";
        outputs.filter(|outputs| !outputs.is_empty()).ok_or_else(|| Error::invalid(rule))
    }
}

impl Definition for Description {
    fn inputs(&self) -> &[Declared] {
        &self.inputs
    }

    fn capacities(&self) -> Capacities {
        self.file.dims.iter().filter_map(|(dim, most)| Some((dim.clone(), (*most)?))).collect()
    }

    fn define<'a>(
        &self,
        program: &mut Program<'a>,
        inputs: &[Value],
        operators: &[&'a dyn Operator],
    ) -> Result {
        let File { constants, nodes, training, unused_weights, .. } = &self.file;
        let chosen = training.as_ref().map_or(&[][..], |training| &training.weights);
        let mut values = Values::new(&self.weights, chosen);
        for (input, &value) in self.inputs.iter().zip(inputs) {
            values.define(&input.name, value)?;
        }
        for (name, json) in constants {
            values.add_constant(program, name, json).within(format_args!("constant \"{name}\""))?;
        }
        for (index, fields) in nodes.iter().enumerate() {
            node::add(program, &mut values, operators, index, fields)?;
        }
        for (name, json) in self.outputs()? {
            let value = values.get(program, json).within(format_args!("output \"{name}\""))?;
            program.output(name, value).within(format_args!("output \"{name}\""))?;
        }
        values.check_all_used(unused_weights)?;
        if let Some(Training { loss, rate, .. }) = training {
            let loss = values.get(program, loss).within("training: loss")?;
            let rate = values.get(program, rate).within("training: rate")?;
            program.sgd(loss, &values.trained().within("training: weights")?, rate)?;
        }
        Ok(())
    }
}

fn declare(name: &str, json: &Json) -> Result<Declared> {
    let Input { dtype: dtype_name, shape } = Input::deserialize(json).map_err(Error::invalid)?;
    let shape = shape.iter().map(length).collect::<Result<_>>().within("shape")?;
    Ok(Declared { name: name.into(), dtype: dtype(dtype_name.as_deref().unwrap_or("f32"))?, shape })
}

fn length(json: &Json) -> Result<Length> {
    match (json.as_u64().and_then(|length| length.try_into().ok()), json.as_str()) {
        (Some(length), _) => Ok(Length::Fixed(length)),
        (_, Some(dim)) => Ok(Length::Dim(dim.into())),
        _ => Err(json::expected("a length or the name of a dim", json)),
    }
}

fn dtype(name: &str) -> Result<DType> {
    let found = DType::ALL.iter().find(|dtype| dtype.name() == name);
    found.copied().ok_or_else(|| unknown("dtype", name, DType::NAMES))
}
