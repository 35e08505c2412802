//! Beam search by dot product.

use super::{TREE, checked_tree, tree};
use crate::error::{Place, Result, ensure, ensure_len};
use crate::layout;
use crate::memory::{Access, DType};
use crate::model::{Attributes, Step};
use crate::program::{Attribute, AttributeKind, Infer, Operator, Port};
use crate::tree::{Beam, Hit};

kernel! {
    /// [`Beam::search_each`] for `queries` (`f32 [n, width]`), with the attributes `widths` and `top`.
    ///
    /// `ids` (`u64`) and `scores` are `[n, top]`, best first. `counts` (`u32 [n]`) says how many of each
    /// row are hits; the rest have the id 0 and the score minus infinity.
    TreeBeamSearch = "tree_beam_search", |step| forward(step)
}

layout! {
    struct Scratch(queries, top) {
        hits: [Hit; queries, top],
    }
}

fn settings(attributes: Attributes<'_>) -> Result<(Beam<'_>, usize)> {
    let widths = attributes.ints(0)?;
    let beam = ensure(widths.iter().all(|&width| width >= 0), "must not be negative")
        .and_then(|()| Beam::new(bytemuck::must_cast_slice(widths)));
    Ok((beam.map_err(|error| error.at(Place::Attribute(0)))?, attributes.count(1)?))
}

impl Operator for TreeBeamSearch {
    signature!(
        [Port::data("queries"), TREE],
        ["ids", "scores", "counts"],
        [Attribute::required("widths", AttributeKind::Ints), Attribute::int("top", 10)]
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let ([queries, width], tree) = (node.typed(0, DType::F32)?, checked_tree(node)?);
        ensure(tree.width() > 0, "has no embeddings").map_err(|e| e.at(Place::Input(1)))?;
        node.same("floats in a query", tree.width().into(), width)?;
        let (beam, top) = settings(node.attributes())?;
        node.worker_scratch(Beam::scratch_bytes(beam.batch(&tree), top))?;
        node.scratch(Scratch::bytes(node.capacity(queries), top))?;
        node.output(DType::U64, &[queries, top.into()])?;
        node.output(DType::F32, &[queries, top.into()])?;
        node.output(DType::U32, &[queries])
    }
}

fn forward(step: &mut Step<'_>) -> Result {
    let ((beam, top), tree) = (settings(step.attributes())?, tree(step)?);
    let [queries, width] = step.input_shape(0)?.fixed("axes of the queries")?;
    ensure_len("floats in a query", tree.width(), width)?;
    let Scratch { hits } = Scratch::carve(step.scratch()?, queries, top)?;
    beam.search_each(step.cpu(), &tree, step.input(0)?, None, top, hits, step.worker_scratch())?;

    let (ids, scores) = (step.output::<u64>(0)?, step.output::<f32>(1)?);
    for ((id, score), hit) in ids.iter_mut().zip(scores).zip(&*hits) {
        (*id, *score) = (hit.id, hit.score);
    }
    for (query, count) in step.output::<u32>(2)?.iter_mut().enumerate() {
        *count = Hit::found(hits.row(query, top)?).len() as u32;
    }
    Ok(())
}
