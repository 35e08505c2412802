//! Writes small ONNX models from text.

use graflow::model::{Runner, Source};
use graflow::{Array, Buffer, Cpu, Result};
use graflow_core::memory::DType;
use graflow_core::model::Model;
use prost::encoding::{bytes, float, int64};

/// A protobuf message, field by field.
#[derive(Clone, Default)]
pub struct Message(pub Vec<u8>);

impl Message {
    pub fn int(mut self, tag: u32, value: i64) -> Self {
        int64::encode(tag, &value, &mut self.0);
        self
    }

    pub fn bytes(mut self, tag: u32, value: impl AsRef<[u8]>) -> Self {
        bytes::encode(tag, &value.as_ref().to_vec(), &mut self.0);
        self
    }

    fn float(mut self, tag: u32, value: f32) -> Self {
        float::encode(tag, &value, &mut self.0);
        self
    }
}

pub const FLOAT: i64 = 1;
pub const LONG: i64 = 7;

/// A graph under construction.
#[derive(Clone, Default)]
pub struct Graph(Message);

impl Graph {
    /// `axes` are lengths and dims, such as `N 3`.
    pub fn input(self, name: &str, code: i64, axes: &str) -> Self {
        let axis = |axis: &str| match axis.parse() {
            Ok(length) => Message::default().int(1, length),
            Err(_) => Message::default().bytes(2, axis),
        };
        let shape = axes
            .split_whitespace()
            .fold(Message::default(), |shape, own| shape.bytes(1, axis(own).0));
        let ty = Message::default().bytes(1, Message::default().int(1, code).bytes(2, shape.0).0);
        Self(self.0.bytes(11, Message::default().bytes(1, name).bytes(2, ty.0).0))
    }

    /// An initializer. `data` adds its values.
    pub fn tensor(
        self,
        name: &str,
        code: i64,
        shape: &[usize],
        data: impl Fn(Message) -> Message,
    ) -> Self {
        let tensor =
            shape.iter().fold(Message::default(), |tensor, &length| tensor.int(1, length as i64));
        Self(self.0.bytes(5, data(tensor.int(2, code).bytes(8, name)).0))
    }

    pub fn weights(self, name: &str, array: &Array) -> Self {
        let code = if array.dtype() == DType::F32 { FLOAT } else { LONG };
        self.tensor(name, code, array.shape(), |tensor| tensor.bytes(9, array.view().bytes()))
    }

    /// One node on each line: `OUTPUT OPERATOR INPUT.. NAME=VALUE..`. An input may be `-`, which is
    /// left out, or a constant: `1.5`, `2`, `[2,3]` or `[1.0,2.0]`.
    pub fn nodes(mut self, text: &str) -> Self {
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            let mut words = line.split_whitespace();
            let mut node =
                Message::default().bytes(2, words.next().unwrap()).bytes(4, words.next().unwrap());
            for word in words {
                node = match word.split_once('=') {
                    Some((name, value)) => node.bytes(5, attribute(value).bytes(1, name).0),
                    None if word == "-" => node.bytes(1, ""),
                    None => node.bytes(1, word),
                };
                if let Some(array) = literal(word) {
                    self = self.weights(word, &array);
                }
            }
            self.0 = self.0.bytes(1, node.0);
        }
        self
    }

    /// An If with only its `then` branch.
    pub fn when(self, condition: &str, output: &str, then: Self) -> Self {
        let branch = Message::default().bytes(1, "then_branch").int(20, 5).bytes(6, then.finish());
        let node = Message::default().bytes(1, condition).bytes(2, output).bytes(4, "If");
        Self(self.0.bytes(1, node.bytes(5, branch.0).0))
    }

    /// The graph whose one output is `y`.
    fn finish(self) -> Vec<u8> {
        self.0.bytes(12, Message::default().bytes(1, "y").0).0
    }

    pub fn file(self, opset: i64) -> Vec<u8> {
        Message::default().bytes(7, self.finish()).bytes(8, Message::default().int(2, opset).0).0
    }

    /// Compiles it with room for 50 in every dim.
    pub fn compile(self) -> Result<Buffer> {
        compile(Source::onnx(self.file(20))?)
    }
}

pub fn compile(mut source: Source<'_>) -> Result<Buffer> {
    source.open_dims().iter().for_each(|dim| source.set_capacity(dim, 50));
    source.compile()
}

fn literal(word: &str) -> Option<Array> {
    let items: Vec<_> = word.trim_matches(['[', ']']).split(',').collect();
    let shape = &[items.len()][..usize::from(word.starts_with('['))];
    let ints: Option<Vec<i64>> = items.iter().map(|item| item.parse().ok()).collect();
    let floats: Option<Vec<f32>> = items.iter().map(|item| item.parse().ok()).collect();
    ints.map(|ints| Array::from_slice(shape, &ints))
        .or(floats.map(|floats| Array::from_slice(shape, &floats)))?
        .ok()
}

fn attribute(value: &str) -> Message {
    let new = Message::default();
    let Some(array) = literal(value) else { return new.int(20, 3).bytes(4, value) };
    match (array.as_slice::<i64>(), array.shape().len()) {
        (Ok(ints), 0) => new.int(20, 2).int(3, ints[0]),
        (Ok(ints), _) => ints.iter().fold(new.int(20, 7), |list, &int| list.int(8, int)),
        _ => new.int(20, 1).float(2, value.parse().unwrap()),
    }
}

/// The one output of an image.
pub fn run(image: &[u8], inputs: &[&Array]) -> Result<Array> {
    let inputs: Vec<_> = inputs.iter().map(|array| array.view()).collect();
    Ok(Runner::new(Model::new(image)?, 1)?.run(Cpu::detect(), &inputs)?.remove(0))
}

/// The operator of each step.
pub fn steps(image: &[u8]) -> Vec<&str> {
    Model::new(image).unwrap().steps().map(|step| step.operator).collect()
}

/// Floats between -1 and 1.
pub fn noise(shape: &[usize]) -> Array {
    let mut random = graflow_core::random::Random::new(shape.iter().sum::<usize>() as u64);
    let values: Vec<_> = (0..shape.iter().product()).map(|_| 2.0 * random.unit() - 1.0).collect();
    Array::from_slice(shape, &values).unwrap()
}
