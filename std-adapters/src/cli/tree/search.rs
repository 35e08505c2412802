//! `graflow tree search`.

use super::arrays::{Input, save, tensor};
use crate::session::{Report, Session};
use graflow::core::memory::{DType, Shape, Tensor};
use graflow::core::model::{Model, PortInfo};
use graflow::core::ops::tree::ModelScorer;
use graflow::model::{Runner, Source};
use graflow::tree::{self, Beam, Filter, Hit, Search, Tree};
use graflow::zeros;
use graflow::{Array, Buffer, Context, Error, Result};
use serde_json::json;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

type Allows<'a> = Option<&'a (dyn Fn(u32) -> bool + Sync)>;

#[derive(clap::Args)]
pub struct Arguments {
    /// The tree: .gft, .txt or .pb
    file: PathBuf,
    /// One query, as numbers between commas
    #[arg(long, value_name = "X,Y,...", value_delimiter = ',', allow_hyphen_values = true)]
    #[arg(required_unless_present = "queries", conflicts_with = "queries")]
    query: Vec<f32>,
    /// A .npy with one query a row, or a .npz with such an array: queries, or one for each input
    /// of the model
    #[arg(long, value_name = "FILE")]
    queries: Option<PathBuf>,
    /// Nodes to keep in layer 1, layer 2, ...; the last serves all deeper layers
    /// [default: 200, or --top if that is more]
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    width: Vec<u32>,
    /// Leaves to return for each query
    #[arg(long, value_name = "K", default_value_t = 10)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    top: u32,
    /// Score with this model, whose input `embeddings`, `ids` or `nodes` gets the nodes
    /// [default: the dot product]
    #[arg(long)]
    model: Option<PathBuf>,
    /// Leaves that must not be returned
    #[arg(long, value_name = "ID,...", value_delimiter = ',')]
    exclude: Vec<u64>,
    /// Write ids, scores and counts to a .npz instead of printing them
    #[arg(short, long)]
    output: Option<PathBuf>,
}

impl Arguments {
    pub fn run(mut self, session: &Session) -> Result<Report> {
        if self.width.is_empty() {
            self.width.push(self.top.max(200));
        }
        let owned = tree::read(&self.file)?;
        let tree = owned.view();
        let top = tree.leaves().min(self.top as usize);
        let excluded: HashSet<_> = self.exclude.iter().filter_map(|&id| tree.leaf(id)).collect();
        let allows = |node| !excluded.contains(&node);
        let allows: Allows<'_> = if excluded.is_empty() { None } else { Some(&allows) };
        let hits = match &self.model {
            Some(model) => self.by_model(session, &tree, model, allows, top)?,
            None => self.by_dot_product(session, &tree, allows, top)?,
        };

        let (count, rows) = (hits.len() / top, hits.chunks(top).map(Hit::found));
        let columns = |hits: &[Hit]| -> (Vec<_>, Vec<_>) {
            hits.iter().map(|hit| (hit.id, hit.score)).unzip()
        };
        let Some(output) = &self.output else {
            let results =
                rows.map(columns).map(|(ids, scores)| json!({ "ids": ids, "scores": scores }));
            return Ok(json!({ "queries": count, "results": results.collect::<Vec<_>>() }));
        };
        let ((ids, scores), counts) =
            (columns(&hits), Vec::from_iter(rows.map(|row| row.len() as u32)));
        let (ids, scores) = (tensor(&[count, top], &ids)?, tensor(&[count, top], &scores)?);
        save(output, [("ids", ids), ("scores", scores), ("counts", tensor(&[count], &counts)?)])?;
        Ok(json!({ "queries": count, "top": top }))
    }

    /// The arrays with these names. One array serves for one name, whatever it is called.
    fn arrays(&self, names: &[&str]) -> Result<Vec<Array>> {
        let Some(path) = &self.queries else {
            graflow::core::error::ensure_len("inputs that --query gives", names.len(), 1)?;
            return Ok(vec![Array::from_slice(&[1, self.query.len()], &self.query)?]);
        };
        let mut input = Input::read(path, "queries")?;
        let alone = names.len() == 1 && input.arrays.len() == 1;
        let mut take =
            |name: &str| match input.arrays.iter().position(|(own, _)| alone || own == name) {
                Some(at) => Ok(input.arrays.remove(at).1),
                None => input.absent(name),
            };
        names.iter().map(|name| take(name)).collect()
    }

    fn in_queries<T>(&self, result: Result<T>) -> Result<T> {
        result.in_file(self.queries.as_deref().unwrap_or(Path::new("--query")))
    }

    fn by_dot_product(
        &self,
        session: &Session,
        tree: &Tree<'_>,
        allows: Allows<'_>,
        top: usize,
    ) -> Result<Vec<Hit>> {
        if tree.width() == 0 {
            let advice = "the tree has no embeddings: add them with `graflow convert --embeddings`";
            return Err(Error::invalid(advice)).in_file(&self.file);
        }
        let queries = self.arrays(&["queries"])?.remove(0);
        let queries = self.in_queries(as_queries(queries, tree.width()))?;
        let (queries, beam, cpu) = (queries.as_slice()?, Beam::new(&self.width)?, session.cpu());
        let each = Beam::scratch_bytes(beam.batch(tree), top);
        let mut scratch = Buffer::zeroed(each.saturating_mul(cpu.workers()))?;
        let mut hits = zeros("hits", (queries.len() / tree.width()).saturating_mul(top))?;
        session.compute("searching", || {
            Ok(beam.search_each(cpu, tree, queries, allows, top, &mut hits, &mut scratch)?)
        })?;
        Ok(hits)
    }

    fn by_model(
        &self,
        session: &Session,
        tree: &Tree<'_>,
        path: &Path,
        mut allows: Allows<'_>,
        top: usize,
    ) -> Result<Vec<Hit>> {
        let mut source = Source::open(path)?;
        let batch = Beam::new(&self.width)?.batch(tree);
        source.open_dims().iter().for_each(|dim| source.set_capacity(dim, batch));
        let image = source.compile().in_file(path)?;
        let model = Model::new(&image)?;
        ModelScorer::new(&model).in_file(path)?;

        let ports: Vec<_> = ModelScorer::query_inputs(&model).collect();
        let arrays = self.arrays(&Vec::from_iter(ports.iter().map(|port| port.name)))?;
        let arrays =
            arrays.into_iter().zip(&ports).map(|(array, port)| array.convert(port.ty.dtype));
        let arrays: Vec<_> = self.in_queries(arrays.collect())?;
        let count = arrays.first().and_then(|array| array.shape().first().copied()).unwrap_or(1);
        let query = |at| {
            ports.iter().zip(&arrays).map(|(port, array)| row(port, array, at, count)).collect()
        };
        let queries: Vec<Vec<_>> = self.in_queries((0..count).map(query).collect())?;

        let (mut runner, mut search) =
            (Runner::new(model, 1)?, Search::new(tree, &self.width, top)?);
        let mut hits = zeros("hits", count.saturating_mul(top))?;
        hits.fill(Hit::NONE);
        session.compute("searching", || {
            for (query, hits) in queries.iter().zip(hits.chunks_mut(top)) {
                let filter = allows.as_mut().map(|allows| allows as Filter<'_>);
                let found = search.by_model(&mut runner, query, filter).in_file(path)?;
                hits[..found.len()].copy_from_slice(found);
            }
            Ok(())
        })?;
        Ok(hits)
    }
}

/// Rows of `width` finite floats.
fn as_queries(array: Array, width: usize) -> Result<Array> {
    if !matches!(**array.shape(), [own] | [_, own] if own == width) {
        return Err(Error::invalid(format_args!(
            "the tree's embeddings have {width} values, but the queries have the shape {:?}",
            array.shape()
        )));
    }
    let array = array.convert(DType::F32)?;
    match array.as_slice::<f32>()?.iter().position(|value| !value.is_finite()) {
        Some(at) => Err(Error::invalid(format_args!("query {} is not finite", at / width))),
        None => Ok(array),
    }
}

/// Row `at` of the `count` in `array`, keeping a first axis of length 1 if the input has one.
fn row<'a>(port: &PortInfo<'_>, array: &'a Array, at: usize, count: usize) -> Result<Tensor<'a>> {
    let (mut shape, bytes) = (*array.shape(), array.view().bytes());
    if shape.first() != Some(&count) || bytes.is_empty() {
        let rule = format_args!("\"{}\" must have a row for each of {count} queries", port.name);
        return Err(Error::invalid(rule));
    }
    shape[0] = 1;
    let shape = Shape::new(&shape[usize::from(port.ty.shape.len() < shape.len())..])?;
    Ok(Tensor::new(
        array.dtype(),
        shape,
        &bytes[at * (bytes.len() / count)..][..bytes.len() / count],
    )?)
}
