//! An ONNX file as a model that can be compiled.

use super::refusals::Refusals;
use super::term::Lowering;
use super::walk::Walk;
use super::{proto, refuse, tensor};
use crate::model::{Capacities, Declared, Definition, Length, unknown};
use crate::{Array, Context, Error, Result};
use graflow_core::memory::DType;
use graflow_core::program::{Operator, Program, Value};
use prost::Message;
use prost::bytes::Bytes;
use std::collections::HashSet;
use std::path::PathBuf;

const NEWEST_OPSET: i64 = 24;

pub(crate) struct Import {
    graph: proto::Graph,
    opset: i64,
    /// Where external data may be.
    folder: Option<PathBuf>,
    inputs: Vec<Declared>,
    /// The inputs that cannot be declared, and why.
    refused: Vec<(String, Error)>,
    bound: Vec<(String, Array)>,
}

impl Import {
    pub fn parse(bytes: Bytes, folder: Option<PathBuf>) -> Result<Self> {
        super::limits::check(&bytes)?;
        let model = proto::Model::decode(bytes).map_err(Error::invalid);
        let model = model.within("not an ONNX model, or a damaged one")?;
        let graph = model.graph.ok_or(Error::invalid("not an ONNX model: it has no graph"))?;
        // With no default opset, every node is refused by its domain.
        let own = model.opset_import.iter().find(|set| matches!(&*set.domain, "" | "ai.onnx"));
        let opset = own.map_or(0, |set| set.version);

        // Older files list their weights among the inputs.
        let weights: HashSet<_> = graph.initializer.iter().map(|tensor| &tensor.name).collect();
        let (mut inputs, mut refused) = (Vec::new(), Vec::new());
        for input in graph.input.iter().filter(|input| !weights.contains(&input.name)) {
            match declare(input) {
                Ok(input) => inputs.push(input),
                Err(error) => refused.push((input.name.clone(), error)),
            }
        }
        Ok(Self { graph, opset, folder, inputs, refused, bound: Vec::new() })
    }

    /// Lowers the graph. The inputs that have no value are unknown, so what depends on them is
    /// only checked by name.
    fn lower(&self, program: &mut Program<'_>, inputs: &[Value]) -> Result {
        let mut refusals = Refusals::default();
        if self.opset > NEWEST_OPSET {
            let newer = Err::<(), _>(refuse(format_args!("opset {}", self.opset)));
            refusals.note(newer, format_args!("the newest is {NEWEST_OPSET}"))?;
        }
        for (name, error) in &self.refused {
            refusals.note(Err::<(), _>(error.clone()), format_args!("input \"{name}\""))?;
        }
        let is_ids = |&input: &Value| {
            program.ty(input).is_ok_and(|ty| matches!(ty.dtype, DType::I32 | DType::I64))
        };
        let takes_ids = inputs.iter().any(is_ids);
        let lowering = Lowering::new(program, takes_ids);
        let mut walk = Walk::new(lowering, refusals, self.opset, self.folder.as_deref());
        self.refused.iter().for_each(|(name, _)| walk.define(name, None));
        for (at, input) in self.inputs.iter().enumerate() {
            let term = inputs.get(at).map(|&value| walk.lowering.term(value)).transpose()?;
            walk.define(&input.name, term);
        }
        for (name, array) in &self.bound {
            let term = walk.lowering.constant(array.view())?;
            walk.define(name, Some(term));
        }
        let results = walk.graph(&self.graph)?;
        let Walk { mut lowering, mut refusals, .. } = walk;
        for (output, term) in self.graph.output.iter().zip(results) {
            let add = |term: super::term::Term| {
                let declared = output.ty.as_ref().and_then(|ty| ty.tensor_type.as_ref());
                let declared = declared.map(|ty| ty.elem_type).filter(|&code| code != 0);
                if declared.map_or(Ok(term.dtype), |code| tensor::dtype(code.into()))? != term.dtype
                {
                    return Err(Error::invalid("its dtype is not the one that the nodes give"));
                }
                lowering.program.set_name(&output.name)?;
                let value = lowering.plain(term)?;
                Ok(lowering.program.output(&output.name, value)?)
            };
            refusals.note(term.map_or(Ok(()), add), format_args!("output \"{}\"", output.name))?;
        }
        refusals.finish()
    }
}

impl Definition for Import {
    fn inputs(&self) -> &[Declared] {
        &self.inputs
    }

    fn capacities(&self) -> Capacities {
        Capacities::new()
    }

    fn define<'a>(
        &self,
        program: &mut Program<'a>,
        inputs: &[Value],
        _: &[&'a dyn Operator],
    ) -> Result {
        self.lower(program, inputs)
    }

    fn check(&self) -> Result {
        crate::model::with_program(&[], |program| self.lower(program, &[]))
    }

    fn bind(&mut self, name: &str, array: Array) -> Result {
        let names = || self.inputs.iter().map(|input| &input.name);
        let at =
            names().position(|own| own == name).ok_or_else(|| unknown("input", name, names()))?;
        let input = &self.inputs[at];
        let arrays = vec![(name.to_owned(), array.convert(input.dtype).within(input)?)];
        input.find(&arrays)?;
        self.bound.extend(arrays);
        self.inputs.remove(at);
        Ok(())
    }

    fn fix(&mut self, dim: &str, length: usize) -> Result {
        let axes = self.inputs.iter_mut().flat_map(|input| &mut input.shape);
        let mut others = Vec::new();
        let mut found = false;
        for axis in axes {
            match axis {
                Length::Dim(own) if own == dim => (*axis, found) = (Length::Fixed(length), true),
                Length::Dim(own) if !others.contains(own) => others.push(own.clone()),
                _ => {}
            }
        }
        if found { Ok(()) } else { Err(unknown("dim", dim, others)) }
    }
}

fn declare(input: &proto::ValueInfo) -> Result<Declared> {
    let ty = input.ty.as_ref().and_then(|ty| ty.tensor_type.as_ref());
    let ty = ty.ok_or(refuse("a sequence, map, optional or sparse tensor"))?;
    let dtype = tensor::dtype(ty.elem_type.into())?;
    let axes = &ty.shape.as_ref().ok_or(refuse("an input of unknown rank"))?.dim;
    if axes.len() > graflow_core::memory::MAX_RANK {
        return Err(refuse(format_args!("an input with {} axes", axes.len())));
    }
    let length = |(at, axis): (usize, &proto::Dimension)| {
        match (axis.dim_value.and_then(|length| length.try_into().ok()), &*axis.dim_param) {
            (Some(length), _) => Length::Fixed(length),
            // These say only that the length varies, not that it is another axis's too.
            (None, "" | "?" | "-1" | "None") => Length::Dim(format!("{}_{at}", input.name)),
            (None, name) => Length::Dim(name.into()),
        }
    };
    Ok(Declared {
        name: input.name.clone(),
        dtype,
        shape: axes.iter().enumerate().map(length).collect(),
    })
}
