//! `graflow tree sample`.

use super::arrays::{Input, save, tensor};
use crate::session::{Report, Session};
use graflow::core::error::{ensure, ensure_len};
use graflow::core::index::Groups;
use graflow::core::memory::{DType, Padded};
use graflow::core::random::Random;
use graflow::tree::{self, Feature, LayerSampler, OwnedTree, PathSampler, Tree};
use graflow::zeros;
use graflow::{Array, Context, Error, Result};
use serde_json::json;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[group(skip)]
#[command(group = clap::ArgGroup::new("source").required(true).args(["targets", "input", "records"]))]
pub struct Arguments {
    /// The tree or, with --records, the trees in the order in which ids are looked for
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Write a .npz instead of printing: rows or, with --records, starts, slots and values
    #[arg(short, long)]
    output: Option<PathBuf>,
    #[command(flatten)]
    layers: Layers,
    #[command(flatten)]
    paths: Paths,
}

#[derive(clap::Args)]
#[group(conflicts_with = "Paths")]
#[command(next_help_heading = "Negatives by layer, as rows of user ids, a node's id and a label")]
struct Layers {
    /// The ids of the target leaves
    #[arg(long, value_name = "ID,...", value_delimiter = ',')]
    targets: Vec<u64>,
    /// A .npz with targets [n] and optionally users [n, width], or a .npy of targets
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Negatives in the start layer and each later one; 1 where the list runs out
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    negatives: Vec<u32>,
    /// The sampled layer nearest the root, which is layer 0
    #[arg(long, value_name = "N", default_value_t = 1)]
    start_layer: usize,
    /// Replace each user id with that of its ancestor in the row's layer
    #[arg(long)]
    with_hierarchy: bool,
    /// The seed of the negatives
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Copies of records along their paths")]
struct Paths {
    /// A .npz in which record r is slots and values from starts[r] up to starts[r + 1]
    #[arg(long, value_name = "FILE", requires_all = ["sample_slot", "type_slot"])]
    records: Option<PathBuf>,
    /// The slot that holds the leaf's id, and in a copy the node's
    #[arg(long, value_name = "SLOT")]
    sample_slot: Option<u32>,
    /// The slot that holds the type, and in a copy (type + 1) * 100 + level
    #[arg(long, value_name = "SLOT")]
    type_slot: Option<u32>,
    /// Copy only for the levels above this one; the root's is 1
    #[arg(long, value_name = "N", default_value_t = 0)]
    above_level: u32,
}

impl Arguments {
    pub fn run(self, session: &Session) -> Result<Report> {
        let owned = self.files.iter().map(tree::read).collect::<Result<Vec<_>>>()?;
        let (trees, output) =
            (Vec::from_iter(owned.iter().map(OwnedTree::view)), self.output.as_deref());
        match (self.paths, &trees[..]) {
            (
                Paths {
                    records: Some(path),
                    sample_slot: Some(sample_slot),
                    type_slot: Some(type_slot),
                    above_level,
                },
                _,
            ) => along_paths(
                session,
                PathSampler { sample_slot, type_slot, above_level },
                &trees,
                &path,
                output,
            ),
            (_, [tree]) => self.layers.run(session, tree, &self.files[0], output),
            _ => Err(Error::invalid("negatives come from one tree; only --records takes several")),
        }
    }
}

impl Layers {
    /// The targets, and a row of user ids for each.
    fn inputs(&self) -> Result<(Array, Array)> {
        let (targets, users) = match &self.input {
            Some(path) => {
                let mut input = Input::read(path, "targets")?;
                (input.take("targets", DType::U64, 1)?, input.optional("users", DType::U64, 2)?)
            }
            None => (Array::from_slice(&[self.targets.len()], &self.targets)?, None),
        };
        let users =
            users.map_or_else(|| Array::zeroed(DType::U64, &[targets.shape()[0], 0]), Ok)?;
        Ok((targets, users))
    }

    fn run(
        &self,
        session: &Session,
        tree: &Tree<'_>,
        file: &Path,
        output: Option<&Path>,
    ) -> Result<Report> {
        let Self { negatives, start_layer, with_hierarchy, seed, .. } = self;
        let sampler =
            LayerSampler { negatives, start_layer: *start_layer, with_hierarchy: *with_hierarchy };
        let (targets, users) = self.inputs()?;
        let (targets, width) = (targets.as_slice()?, users.shape()[1]);
        let most = sampler.rows_per_target(tree).saturating_mul(targets.len());
        let mut values = zeros("sample values", most.saturating_mul(width.saturating_add(2)))?;
        let count = session.compute("sampling", || {
            let random = &mut Random::new(*seed);
            sampler
                .sample(tree, users.as_slice()?, width, targets, random, &mut values)
                .in_file(file)
        })?;
        values.truncate(count * (width + 2));
        let Some(output) = output else {
            return Ok(
                json!({ "count": count, "rows": values.chunks(width + 2).collect::<Vec<_>>() }),
            );
        };
        save(output, [("rows", tensor(&[count, width + 2], &values)?)])?;
        Ok(json!({ "count": count }))
    }
}

fn read_records(path: &Path) -> Result<(Array, Vec<Feature>)> {
    let mut input = Input::read(path, "values")?;
    let starts = input.take("starts", DType::U32, 1)?;
    let (slots, values) =
        (input.take("slots", DType::U32, 1)?, input.take("values", DType::U64, 1)?);
    let (slots, values, offsets) =
        (slots.as_slice()?, values.as_slice()?, starts.as_slice::<u32>()?);
    ensure_len("values", slots.len(), values.len()).in_file(path)?;
    let covers =
        offsets.first() == Some(&0) && offsets.last().map(|&end| end as usize) == Some(slots.len());
    ensure(covers && offsets.is_sorted(), "starts must ascend from 0 to the number of values")
        .in_file(path)?;
    let features =
        slots.iter().zip(values).map(|(&slot, &value)| Feature { slot, value }).collect();
    Ok((starts, features))
}

fn along_paths(
    session: &Session,
    sampler: PathSampler,
    trees: &[Tree<'_>],
    path: &Path,
    output: Option<&Path>,
) -> Result<Report> {
    let (starts, features) = read_records(path)?;
    let records = Groups { starts: starts.as_slice()?, items: &features };
    let layers = trees.iter().map(Tree::layers).max().unwrap_or(0);
    let (starts, copies) = session.compute("sampling", || {
        let (mut starts, mut copies, mut buffer) = (vec![0u64], Vec::<Feature>::new(), Vec::new());
        for at in 0..records.len() {
            let record = records.get(at)?;
            buffer.resize(buffer.len().max(record.len() * layers), Feature::default());
            let mut out = Padded::new("features", &mut buffer);
            let count = sampler
                .sample(trees, record, &mut out)
                .within(format_args!("record {at}"))
                .in_file(path)?;
            starts.extend((1..=count).map(|copy| (copies.len() + copy * record.len()) as u64));
            copies.extend_from_slice(&out);
        }
        Ok((starts, copies))
    })?;

    let (slots, values): (Vec<_>, Vec<_>) =
        copies.iter().map(|copy| (copy.slot, copy.value)).unzip();
    let count = starts.len() - 1;
    let Some(output) = output else {
        return Ok(json!({ "count": count, "starts": starts, "slots": slots, "values": values }));
    };
    let (slots, values) = (tensor(&[slots.len()], &slots)?, tensor(&[values.len()], &values)?);
    save(
        output,
        [("starts", tensor(&[count + 1], &starts)?), ("slots", slots), ("values", values)],
    )?;
    Ok(json!({ "count": count }))
}
