//! A model file of any kind, on its way to an image.

use super::description::Description;
use super::inputs::{Declared, Length};
use super::{Arrays, Runner, arrange_inputs, build, read_weights, unknown};
use crate::onnx::Import;
use crate::{Array, Buffer, Context, Cpu, Error, Result, file};
use graflow_core::model::{Axis, DimWriter, Kernel, MAGIC, Model};
use graflow_core::program::{Operator, Program, Value};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// A model that is not compiled yet. Each file format is one implementation.
pub(crate) trait Definition {
    /// The inputs. Their axes name the caller's dims.
    fn inputs(&self) -> &[Declared];

    /// The capacities that the file itself gives.
    fn capacities(&self) -> Capacities;

    /// Adds the calls and outputs, given a value for each input and the user's own operators.
    fn define<'a>(
        &self,
        program: &mut Program<'a>,
        inputs: &[Value],
        operators: &[&'a dyn Operator],
    ) -> Result;

    /// Fails for what is wrong whatever the capacities.
    fn check(&self) -> Result {
        Ok(())
    }

    /// Makes an input a constant.
    fn bind(&mut self, _input: &str, _array: Array) -> Result {
        Err(Error::invalid("only an ONNX model's inputs can be bound"))
    }

    /// Makes a dim a constant.
    fn fix(&mut self, _dim: &str, _length: usize) -> Result {
        Err(Error::invalid("only an ONNX model's dims can be fixed"))
    }
}

pub(crate) type Capacities = BTreeMap<String, usize>;

enum Kind {
    Image(Buffer),
    Definition(Box<dyn Definition>),
}

/// A description, an ONNX model or an image, and the choices with which to compile it.
///
/// A dim's capacity comes from the first of these that has one: [`set_capacity`](Self::set_capacity),
/// [`calibrate`](Self::calibrate), the file, [`fit`](Self::fit).
///
/// ```
/// use graflow::{core::model::Model, model::Source};
///
/// let text = r#"{
///     "version": 1,
///     "inputs": {"x": {"shape": ["rows", 3]}},
///     "nodes": [{"name": "y", "op": "identity", "inputs": "x"}],
///     "outputs": ["y"]
/// }"#;
/// let mut source = Source::describe(text, vec![])?;
/// source.set_capacity("rows", 100);
/// let image = source.compile()?;
/// assert!(Model::new(&image)?.arena_bytes(1) > 100 * 3 * 4);
/// # Ok::<(), graflow::Error>(())
/// ```
pub struct Source<'o> {
    kind: Kind,
    chosen: Capacities,
    /// The capacities of the dims that are not `chosen`.
    defaults: Capacities,
    weights_file: Option<PathBuf>,
    operators: &'o [&'o dyn Operator],
}

impl<'o> Source<'o> {
    /// Reads an image, an ONNX model, or a description and the weights file that it names.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, &[])
    }

    /// As [`open`](Self::open), with weights from these files instead, if there are any. An array
    /// in a later file takes the place of one in an earlier file.
    pub fn open_with(path: impl AsRef<Path>, weights: &[PathBuf]) -> Result<Self> {
        let path = path.as_ref();
        if file::extension(path) == "onnx" {
            if !weights.is_empty() {
                return Err(Error::invalid("an ONNX model has its own weights")).in_file(path);
            }
            let folder = std::path::absolute(path).in_file(path)?.parent().map(Path::to_owned);
            let import = Import::parse(file::read(path)?.into(), folder).in_file(path)?;
            return Ok(Self::new(Kind::Definition(Box::new(import))));
        }
        let bytes = file::read_aligned(path)?;
        if bytes.starts_with(&MAGIC) || file::extension(path) == "gfm" {
            Model::new(&bytes).in_file(path)?;
            if !weights.is_empty() {
                return Err(Error::invalid("an image has its weights built in")).in_file(path);
            }
            return Ok(Self::new(Kind::Image(bytes)));
        }
        let mut description = Description::decode(&bytes).in_file(path)?;
        let own = description.weights_file().filter(|_| weights.is_empty());
        let own = own.map(|name| path.parent().unwrap_or(path).join(name));
        for file in weights.iter().chain(&own) {
            description.add_weights(read_weights(file)?);
        }
        Ok(Self { weights_file: own, ..Self::new(Kind::Definition(Box::new(description))) })
    }

    /// Parses a description whose weights are already in memory. It reads no file.
    pub fn describe(text: &str, weights: Arrays) -> Result<Self> {
        let mut description = Description::parse(text)?;
        description.add_weights(weights);
        Ok(Self::new(Kind::Definition(Box::new(description))))
    }

    /// Parses an ONNX model that is in memory. It reads no file, so it refuses external data.
    pub fn onnx(bytes: Vec<u8>) -> Result<Self> {
        Ok(Self::new(Kind::Definition(Box::new(Import::parse(bytes.into(), None)?))))
    }

    fn new(kind: Kind) -> Self {
        let defaults = match &kind {
            Kind::Image(_) => Capacities::new(),
            Kind::Definition(definition) => definition.capacities(),
        };
        Self { kind, chosen: Capacities::new(), defaults, weights_file: None, operators: &[] }
    }

    /// Lets nodes name the caller's own operators, which win over built-in ones.
    pub fn set_operators(&mut self, operators: &'o [&'o dyn Operator]) {
        self.operators = operators;
    }

    /// Sets the capacity of a dim of the inputs, or lowers that of one that a node makes.
    pub fn set_capacity(&mut self, dim: &str, capacity: usize) {
        self.chosen.insert(dim.into(), capacity);
    }

    /// Makes an input of an ONNX model a constant. The image no longer has that input.
    pub fn bind(&mut self, input: &str, array: Array) -> Result {
        self.definition_mut()?.bind(input, array)
    }

    /// Gives a dim of an ONNX model's inputs one length for every frame.
    pub fn fix(&mut self, dim: &str, length: usize) -> Result {
        self.definition_mut()?.fix(dim, length)
    }

    /// The dims of the inputs that have no capacity yet.
    pub fn open_dims(&self) -> Vec<String> {
        let mut open = Vec::new();
        for length in self.inputs().iter().flat_map(|input| &input.shape) {
            if let Length::Dim(dim) = length
                && !(self.chosen.contains_key(dim) || self.defaults.contains_key(dim))
                && !open.contains(dim)
            {
                open.push(dim.clone());
            }
        }
        open
    }

    /// The weights file that the description named, if that was read.
    pub fn weights_file(&self) -> Option<&PathBuf> {
        self.weights_file.as_ref()
    }

    /// The names of the inputs.
    pub fn input_names(&self) -> Result<Vec<String>> {
        Ok(match &self.kind {
            Kind::Image(image) => {
                Model::new(image)?.inputs().map(|port| port.name.into()).collect()
            }
            Kind::Definition(_) => self.inputs().iter().map(|input| input.name.clone()).collect(),
        })
    }

    /// Gives each of the [`open_dims`](Self::open_dims) the length that it has in `frame`.
    pub fn fit(&mut self, frame: &Arrays) -> Result {
        for (dim, length) in self.lengths(frame)? {
            self.defaults.entry(dim).or_insert(length);
        }
        Ok(())
    }

    /// Runs `count` sample frames, and sets each dim's capacity to its greatest length in any of
    /// them plus `headroom` percent. `sample` gives a frame and a name for it in errors.
    pub fn calibrate(
        &mut self,
        cpu: Cpu<'_>,
        count: usize,
        mut sample: impl FnMut(usize) -> Result<(String, Arrays)>,
        headroom: usize,
    ) -> Result {
        let definition = self.definition()?;
        let mut peaks = Capacities::new();
        for index in 0..count {
            let (name, frame) = sample(index)?;
            let measure = || -> Result {
                // Sized for this frame alone, with each node's dims at their safe bounds.
                let image = self.build(definition, self.lengths(&frame)?)?;
                let model = Model::new(&image)?;
                let inputs = arrange_inputs(&model, frame)?;
                let kernels: Vec<_> = self.operators.iter().map(|&op| op as &dyn Kernel).collect();
                let mut runner = Runner::with_kernels(model, cpu.workers(), &kernels)?;
                let mut session = runner.session();
                session.run(cpu, &inputs.iter().map(Array::view).collect::<Vec<_>>())?;
                for (dim, &length) in model.dims().zip(session.peaks()) {
                    if dim.writer != DimWriter::Derived {
                        let peak = peaks.entry(dim.name.into()).or_default();
                        *peak = (length as usize).max(*peak);
                    }
                }
                Ok(())
            };
            measure().within(name)?;
        }
        let roomy = |peak: usize| peak + peak.saturating_mul(headroom).div_ceil(100);
        self.defaults.extend(peaks.into_iter().map(|(dim, peak)| (dim, roomy(peak))));
        Ok(())
    }

    /// The image.
    pub fn compile(&self) -> Result<Buffer> {
        // Nobody should look for capacities only to be refused once they have them.
        if !self.open_dims().is_empty() {
            self.definition()?.check()?;
        }
        match &self.kind {
            Kind::Image(image) if self.chosen.is_empty() => Ok(image.clone()),
            _ => self.build(self.definition()?, self.defaults.clone()),
        }
    }

    fn definition(&self) -> Result<&dyn Definition> {
        match &self.kind {
            Kind::Image(_) => {
                Err(Error::invalid("an image's capacities were fixed when it was made"))
            }
            Kind::Definition(definition) => Ok(&**definition),
        }
    }

    fn definition_mut(&mut self) -> Result<&mut dyn Definition> {
        match &mut self.kind {
            Kind::Image(_) => Err(Error::invalid("an image's inputs were fixed when it was made")),
            Kind::Definition(definition) => Ok(&mut **definition),
        }
    }

    fn inputs(&self) -> &[Declared] {
        self.definition().map_or(&[], Definition::inputs)
    }

    /// The length that `frame` gives each of the caller's dims.
    fn lengths(&self, frame: &Arrays) -> Result<Capacities> {
        let mut lengths = Capacities::new();
        for input in self.inputs() {
            for (axis, &length) in input.shape.iter().zip(&**frame[input.find(frame)?].1.shape()) {
                if let Length::Dim(dim) = axis {
                    lengths.entry(dim.clone()).or_insert(length);
                }
            }
        }
        Ok(lengths)
    }

    fn build(&self, definition: &dyn Definition, mut capacities: Capacities) -> Result<Buffer> {
        capacities.extend(self.chosen.clone());
        let limits: Vec<_> = capacities.iter().map(|(dim, &most)| (&**dim, most)).collect();
        let image = build(&limits, |program| {
            let declare = |input| declare(program, input, &capacities).within(input);
            let inputs = definition.inputs().iter().map(declare).collect::<Result<Vec<_>>>()?;
            definition.define(program, &inputs, self.operators)
        })?;
        let dims = Model::new(&image)?.dims().filter(|dim| dim.writer != DimWriter::Derived);
        let dims: std::collections::BTreeSet<_> = dims.map(|dim| dim.name).collect();
        match capacities.keys().find(|&dim| !dims.contains(&**dim)) {
            Some(stray) => Err(unknown("dim", stray, dims)),
            None => Ok(image),
        }
    }
}

fn declare(program: &mut Program<'_>, input: &Declared, capacities: &Capacities) -> Result<Value> {
    let axis = |length: &Length| match length {
        Length::Fixed(length) => Ok(Axis::fixed(*length)),
        Length::Dim(dim) => match (program.find_dim(dim), capacities.get(dim)) {
            (Some(axis), _) => Ok(axis),
            (None, Some(&most)) => program.dim(dim, most).within(format_args!("dim \"{dim}\"")),
            (None, None) => Err(Error::invalid(format_args!(
                "the dim \"{dim}\" has no capacity: give one (--cap {dim}=N), or calibrate"
            ))),
        },
    };
    let axes = input.shape.iter().map(axis).collect::<Result<Vec<_>>>()?;
    Ok(program.input(&input.name, input.dtype, &axes)?)
}
