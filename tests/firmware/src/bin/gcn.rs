//! A trained GCN classifies single nodes of a graph that stays in flash, as the DGL file it came in.
#![no_std]
#![no_main]

use graflow_core::error::ensure;
use graflow_core::hetero::Owner;
use graflow_core::hetero::dgl::{File, Format};
use graflow_core::memory::{Access, LeSlice, Tensor};
use graflow_core::model::{Kernel, Model, Session};
use graflow_core::ops::{dense, hetero, segment};
use graflow_core::{Cpu, Error, Result};
use graflow_firmware::{flash, instructions, ram, run, stack_bytes};

const RAM: usize = 192 * 1024;
const ARENA: usize = 128 * 1024;
const KERNELS: &[&dyn Kernel] = &[
    &hetero::Neighbourhood,
    &hetero::SelfLoops,
    &hetero::ProjectFeatures,
    &hetero::DegreeScale,
    &segment::Relation,
    &segment::Aggregate,
    &segment::Gather,
    &dense::Linear,
];

#[cortex_m_rt::entry]
fn main() -> ! {
    run(classify)
}

/// The features, and the three arrays that the neighbourhoods are found in.
#[inline(never)]
fn open(file: &[u8]) -> Result<[Tensor<'_>; 4]> {
    let graph = File::new(file)?.graph(0)?;
    let relation = graph.relations().next().ok_or(Error::not_found("relation"))??;
    let arrays = |format| {
        let matrix = relation.matrices().find(|matrix| matrix.format == format);
        matrix.ok_or(Error::not_found("format"))?.arrays()
    };
    let ([in_starts, in_neighbours, _], [out_starts, ..]) =
        (arrays(Format::Csc)?, arrays(Format::Csr)?);
    let features = graph.attributes().features(Owner::Nodes(0))?.get("feat")?;
    Ok([features, in_starts, in_neighbours, out_starts])
}

fn classify() -> Result {
    let [features, in_starts, in_neighbours, out_starts] =
        open(flash(c"target/generated/gcn/graph.bin")?)?;
    let model = Model::new(flash(c"target/generated/gcn/gcn.gfm")?)?;
    let host = flash(c"target/generated/gcn/logits.npy")?;
    let mut session = Session::new(model, KERNELS, ram!(ARENA)).map_err(|named| named.error)?;
    let (nodes, mut total, mut most) = (*features.shape().at(0)?, 0, 0);
    for node in 0..nodes {
        let seed = [node as u32];
        let inputs =
            [Tensor::from_slice(&[1], &seed)?, features, in_starts, in_neighbours, out_starts];
        let (result, count) =
            instructions(|| session.run(Cpu::detect(), &inputs).map_err(|named| named.error));
        result?;
        (total, most) = (total + count / 40, most.max(count));
        let found = session.output(0)?.as_slice::<f32>()?;
        // The host's rows are at the end of its file.
        let expected = host.at(host.len().wrapping_sub((nodes - node) * found.len() * 4)..)?;
        let pairs = found.iter().zip(LeSlice::<f32>::new(expected).iter());
        ensure(
            pairs.clone().all(|(a, b)| (a - b).abs() <= 1e-4),
            "a logit differs from the host's",
        )?;
        let best = pairs
            .clone()
            .fold((f32::MIN, 0.0), |best, (&a, b)| if a > best.0 { (a, b) } else { best });
        ensure(pairs.clone().all(|(_, b)| b <= best.1), "the class differs from the host's")?;
    }
    let (arena, mean) = (model.arena_bytes(1), total / nodes.max(1) as u32 * 40);
    defmt::info!(
        "{=usize} nodes, each in {=u32} instructions and at most {=u32}",
        nodes,
        mean,
        most
    );
    defmt::info!("an arena of {=usize} bytes", arena);
    ensure(ARENA + stack_bytes() + 1024 <= RAM, "more than 192 KiB of RAM was used")
}
