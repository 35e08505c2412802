//! A compiled model as the scorer of a beam search.

use crate::error::{Error, Named, Place, Result, ensure, ensure_len};
use crate::memory::{Access, DType, Tensor, copy};
use crate::model::{Kernel, Model, PortInfo, Session};
use crate::tree::{Beam, Filter, Hit, Scorer, Tree};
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
        let count = Self::query_inputs(session.model()).count();
        ensure_len("inputs in the query", count, query.len())?;
        let query = &|index| query.at(index).copied();
        self.search_with(cpu, session, query, tree, beam, filter, hits, scratch)
    }

    /// As [`search`](Self::search), asking `query` for each tensor whenever it is needed.
    // A kernel runs below this and needs most of a device's stack, so all else is out of line.
    #[allow(clippy::too_many_arguments)]
    #[inline(always)]
    pub fn search_with<'m, 'q, K: Kernel>(
        &self,
        cpu: Cpu<'_>,
        session: &mut Session<'m, K>,
        query: &dyn Fn(usize) -> Result<Tensor<'q>>,
        tree: &Tree<'_>,
        beam: &Beam<'_>,
        filter: Option<Filter<'_>>,
        hits: &mut [Hit],
        scratch: &mut [u8],
    ) -> Result<usize, Named<'m>> {
        let (batch, chunk, width) = self.sizes(tree, beam);
        let Scratch { search, embeddings, ids } =
            Scratch::carve(scratch, batch, hits.len(), chunk, width)?;
        let feed = Feed { fed: &self.fed, query, width, embeddings, ids };
        let runs = &mut Runs { cpu, session, feed, chunk, names: Default::default() };
        let found = beam.search(cpu, tree, runs, filter, hits, search);
        found.map_err(|error| Named { error, name: runs.names[0], node: runs.names[1] })
    }
}

/// Where the inputs of one run come from.
struct Feed<'s, 'q> {
    fed: &'s [Option<usize>; 3],
    query: &'s dyn Fn(usize) -> Result<Tensor<'q>>,
    width: usize,
    embeddings: &'s mut [f32],
    ids: &'s mut [u64],
}

impl Feed<'_, '_> {
    #[inline(never)]
    fn fill(&mut self, tree: &Tree<'_>, nodes: &[u32]) -> Result {
        for (at, &node) in nodes.iter().enumerate() {
            let embedding = tree.embeddings().row(node as usize, self.width)?;
            copy(self.embeddings.row_mut(at, self.width)?, embedding)?;
            if self.fed[1].is_some() {
                *self.ids.at_mut(at)? = *tree.ids().at(node as usize)?;
            }
        }
        Ok(())
    }

    fn input<'t>(&'t self, nodes: &'t [u32], index: usize) -> Result<Tensor<'t>> {
        let (count, width) = (nodes.len(), self.width);
        match self.fed.iter().position(|&at| at == Some(index)) {
            Some(0) => Tensor::from_slice(&[count, width], self.embeddings.at(..count * width)?),
            Some(1) => Tensor::from_slice(&[count], self.ids.at(..count)?),
            Some(_) => Tensor::from_slice(&[count], nodes),
            None => {
                (self.query)(index - self.fed.iter().flatten().filter(|&&at| at < index).count())
            }
        }
    }
}

/// Scores nodes by running a model on `chunk` of them at a time.
struct Runs<'s, 'm, 'q, K> {
    cpu: Cpu<'s>,
    session: &'s mut Session<'m, K>,
    feed: Feed<'s, 'q>,
    chunk: usize,
    /// A scorer's error has no room for the names in the model's, so they are kept here.
    names: [&'m str; 2],
}

impl<K: Kernel> Scorer for Runs<'_, '_, '_, K> {
    fn score(&mut self, tree: &Tree<'_>, nodes: &[u32], scores: &mut [f32]) -> Result {
        let (chunk, inputs) = (self.chunk.max(1), count_inputs(self.session.model()));
        for (nodes, scores) in nodes.chunks(chunk).zip(scores.chunks_mut(chunk)) {
            self.feed.fill(tree, nodes)?;
            let input = |index| self.feed.input(nodes, index);
            if let Err(named) = self.session.run_with(self.cpu, inputs, &input, &mut |_| {}) {
                self.names = [named.name, named.node];
                return Err(named.error);
            }
            take_scores(self.session, scores)?;
        }
        Ok(())
    }
}

#[inline(never)]
fn count_inputs(model: &Model<'_>) -> usize {
    model.inputs().count()
}

#[inline(never)]
fn take_scores(session: &Session<'_, impl Kernel>, scores: &mut [f32]) -> Result {
    let output = session.output(0)?.as_slice()?;
    ensure_len("scores from the model", scores.len(), output.len())?;
    copy(scores, output)
}
