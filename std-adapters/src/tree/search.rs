//! A beam search that sizes its own memory.

use crate::model::Runner;
use crate::{Buffer, Cpu, Result};
use graflow_core::memory::Tensor;
use graflow_core::ops::tree::ModelScorer;
use graflow_core::tree::{Beam, DotProduct, Filter, Hit, Scorer, Tree};

/// Repeated searches of one tree, which reuse their memory.
///
/// See the [module](super) for an example.
pub struct Search<'a> {
    cpu: Cpu<'static>,
    tree: Tree<'a>,
    beam: Beam<'a>,
    hits: Vec<Hit>,
    scratch: Buffer,
}

impl<'a> Search<'a> {
    /// Searches for up to `top` leaves, with `widths` as in [`Beam::new`].
    pub fn new(tree: &Tree<'a>, widths: &'a [u32], top: usize) -> Result<Self> {
        let (beam, top) = (Beam::new(widths)?, top.min(tree.leaves()));
        let scratch = Buffer::zeroed(Beam::scratch_bytes(beam.batch(tree), top))?;
        Ok(Self { cpu: Cpu::detect(), tree: *tree, beam, hits: vec![Hit::NONE; top], scratch })
    }

    /// The best leaves by `scorer`, best first.
    pub fn run(&mut self, scorer: &mut dyn Scorer, filter: Option<Filter<'_>>) -> Result<&[Hit]> {
        let Self { cpu, tree, beam, hits, scratch } = self;
        let found = beam.search(*cpu, tree, scorer, filter, hits, scratch)?;
        Ok(&hits[..found])
    }

    /// The best leaves by the dot product of their embeddings with `query`.
    pub fn by_dot_product(&mut self, query: &[f32]) -> Result<&[Hit]> {
        self.run(&mut DotProduct { cpu: self.cpu, query }, None)
    }

    /// The best leaves by a model, given its other inputs as `query`. See [`ModelScorer`].
    pub fn by_model(
        &mut self,
        runner: &mut Runner<'_>,
        query: &[Tensor<'_>],
        filter: Option<Filter<'_>>,
    ) -> Result<&[Hit]> {
        let Self { cpu, tree, beam, hits, scratch } = self;
        let scorer = ModelScorer::new(runner.model())?;
        let needed = scorer.scratch_bytes(tree, beam, hits.len());
        if scratch.len() < needed {
            *scratch = Buffer::zeroed(needed)?;
        }
        let session = &mut runner.session();
        let found = scorer.search(*cpu, session, query, tree, beam, filter, hits, scratch)?;
        Ok(&hits[..found])
    }
}
