//! A compiled model as the scorer of a beam search.

use crate::error::{Error, Named, Place, Result, ensure, ensure_len};
use crate::memory::{Access, DType, Tensor, copy};
use crate::model::{Kernel, Model, PortInfo, Session};
use crate::tree::{Beam, Filter, Hit, Tree};
use crate::{Cpu, layout};

/// The inputs that the search fills, by name.
const FED: [&str; 3] = ["embeddings", "ids", "nodes"];

layout! {
    struct Scratch(batch, top, chunk, width) {
        search: [u8; Beam::scratch_bytes(batch, top)],
        embeddings: [f32; chunk, width],
        ids: [u64; chunk],
    }
}

/// Searches a tree with a model that rates nodes.
///
/// The search feeds the inputs named `embeddings` (`f32 [n, width]`), `ids` (`u64 [n]`) and `nodes`
/// (`u32 [n]`). The model has at least one of them, with a dim as `n`. Its other inputs are the
/// query, and its first output holds one `f32` for each node. It runs once for each scored layer,
/// or more often if the dim's capacity is below [`Beam::batch`].
///
/// ```
/// # use graflow_core::{Cpu, Result, memory::Tensor, model::*, tree::*};
/// use graflow_core::ops::tree::ModelScorer;
///
/// fn best(tree: &Tree, session: &mut Session<impl Kernel>, user: Tensor) -> Result<u64> {
///     let (scorer, beam) = (ModelScorer::new(session.model())?, Beam::new(&[50])?);
///     let (mut hits, mut scratch) = ([Hit::NONE], vec![0; scorer.scratch_bytes(tree, &beam, 1)]);
///     scorer
///         .search(Cpu::detect(), session, &[user], tree, &beam, None, &mut hits, &mut scratch)
///         .map_err(|named| named.error)?;
///     Ok(hits[0].id)
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct ModelScorer {
    /// The position among the model's inputs of each of [`FED`].
    fed: [Option<usize>; 3],
    /// The most nodes in one run.
    capacity: usize,
}

impl ModelScorer {
    /// Finds the inputs of `model` that the search feeds.
    pub fn new(model: &Model<'_>) -> Result<Self> {
        let fed = FED.map(|name| model.inputs().position(|input| input.name == name));
        let rule = "a scorer needs an input named embeddings, ids or nodes";
        ensure(fed.iter().any(Option::is_some), rule)?;
        let mut capacity = usize::MAX;
        for &index in fed.iter().flatten() {
            let dim = model.inputs().nth(index).and_then(|input| input.ty.shape.first()?.as_dim());
            let dim = dim.and_then(|dim| model.dims().nth(dim)).filter(|dim| dim.capacity > 0);
            let rule = Error::invalid("its first axis must be a dim with room for a node");
            capacity = capacity.min(dim.ok_or(rule.at(Place::Input(index)))?.capacity);
        }
        let scores = model.outputs().next().is_some_and(|output| output.ty.dtype == DType::F32);
        ensure(scores, "the first output of a scorer must be f32")?;
        Ok(Self { fed, capacity })
    }

    /// The inputs of `model` that make up a query, in the order in which a search takes them.
    pub fn query_inputs<'a>(model: &Model<'a>) -> impl Iterator<Item = PortInfo<'a>> + use<'a> {
        model.inputs().filter(|input| !FED.contains(&input.name))
    }

    /// The scratch for a search that returns up to `top` hits. The model's arena is apart from it.
    pub fn scratch_bytes(&self, tree: &Tree<'_>, beam: &Beam<'_>, top: usize) -> usize {
        let (batch, chunk, width) = self.sizes(tree, beam);
        Scratch::bytes(batch, top, chunk, width)
    }

    fn sizes(&self, tree: &Tree<'_>, beam: &Beam<'_>) -> (usize, usize, usize) {
        let (batch, [embeddings, ..]) = (beam.batch(tree), self.fed);
        (batch, batch.min(self.capacity), embeddings.map_or(0, |_| tree.width()))
    }

    /// As [`Beam::search`], with the model that `session` runs as the scorer.
    #[allow(clippy::too_many_arguments)]
    pub fn search<'m, K: Kernel>(
        &self,
        cpu: Cpu<'_>,
        session: &mut Session<'m, K>,
        query: &[Tensor<'_>],
        tree: &Tree<'_>,
        beam: &Beam<'_>,
        filter: Option<Filter<'_>>,
        hits: &mut [Hit],
        scratch: &mut [u8],
    ) -> Result<usize, Named<'m>> {
        let inputs = session.model().inputs().count();
        ensure_len(
            "inputs in the query",
            Self::query_inputs(session.model()).count(),
            query.len(),
        )?;
        let (batch, chunk, width) = self.sizes(tree, beam);
        let scratch = Scratch::carve(scratch, batch, hits.len(), chunk, width)?;

        // A scorer's error has no room for the names in the model's, so they are kept here.
        let mut failure = None;
        let mut run = |nodes: &[u32], scores: &mut [f32]| {
            let count = nodes.len();
            for (at, &node) in nodes.iter().enumerate() {
                let embedding = tree.embeddings().row(node as usize, width)?;
                copy(scratch.embeddings.row_mut(at, width)?, embedding)?;
                if self.fed[1].is_some() {
                    *scratch.ids.at_mut(at)? = *tree.ids().at(node as usize)?;
                }
            }
            let fed = [
                Tensor::from_slice(&[count, width], scratch.embeddings.at(..count * width)?)?,
                Tensor::from_slice(&[count], scratch.ids.at(..count)?)?,
                Tensor::from_slice(&[count], nodes)?,
            ];
            let input = |index: usize| match self.fed.iter().position(|&at| at == Some(index)) {
                Some(kind) => fed.at(kind).copied(),
                None => query
                    .at(index - self.fed.iter().flatten().filter(|&&at| at < index).count())
                    .copied(),
            };
            let ran = session.run_with(cpu, inputs, &input, &mut |_| {});
            ran.map_err(|named| failure.insert(named).error)?;
            let output = session.output(0)?.as_slice()?;
            ensure_len("scores from the model", count, output.len())?;
            copy(scores, output)
        };
        let mut score = |_: &Tree<'_>, nodes: &[u32], scores: &mut [f32]| {
            let mut chunks = nodes.chunks(chunk.max(1)).zip(scores.chunks_mut(chunk.max(1)));
            chunks.try_for_each(|(nodes, scores)| run(nodes, scores))
        };
        let found = beam.search(cpu, tree, &mut score, filter, hits, scratch.search);
        found.map_err(|error| failure.unwrap_or(error.into()))
    }
}
