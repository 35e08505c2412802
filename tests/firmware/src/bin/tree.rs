//! Searches trees that stay in flash, by dot product and with a compiled network.
#![no_std]
#![no_main]

use graflow_core::error::ensure;
use graflow_core::memory::{Aligned, Tensor};
use graflow_core::model::{Kernel, Model, Session};
use graflow_core::ops::{dense, tree::ModelScorer};
use graflow_core::tree::{Beam, DotProduct, Grouping, Hit, Items, Tree};
use graflow_core::{Cpu, Result, random::Random};
use graflow_firmware::{flash, instructions, ram, run, stack_below};

/// Linked into the program's own flash.
static SMALL: &Aligned<[u8]> = &Aligned(*include_bytes!("../../../data/tree/image/text_v1.gft"));

#[cortex_m_rt::entry]
fn main() -> ! {
    run(|| {
        by_dot_product()?;
        build()?;
        by_network()
    })
}

/// Fails if any call so far went more than 4 KiB below the caller's own frame.
#[inline(always)]
fn check_stack(label: &str) -> Result {
    let stack = stack_below();
    defmt::info!("{=str}: at most {=usize} bytes of stack", label, stack);
    ensure(stack <= 4096, "a call used more than 4 KiB of stack")
}

/// 16,384 items in external flash. The hits must have the very bits that the host got.
#[inline(never)]
fn by_dot_product() -> Result {
    const WIDTH: u32 = 50;
    const TOP: usize = 10;
    const SCRATCH: usize = Beam::scratch_bytes(2 * WIDTH as usize, TOP);
    let image = flash(c"target/generated/tree/items.gft")?;
    let (tree, count) = instructions(|| Tree::load(image));
    defmt::info!("checked {=usize} bytes of tree in {=u32} instructions", image.len(), count);

    let (tree, beam, cpu) = (tree?, Beam::new(&[WIDTH])?, Cpu::detect());
    let query = bytemuck::cast_slice(flash(c"target/generated/tree/query.f32")?);
    let (mut hits, scratch) = ([Hit::NONE; TOP], ram!(SCRATCH));
    let (found, count) = instructions(|| {
        beam.search(cpu, &tree, &mut DotProduct { cpu, query }, None, &mut hits, scratch)
    });
    defmt::info!("searched in {=u32} instructions and {=usize} bytes of RAM", count, SCRATCH);

    let ids: &[u64] = bytemuck::cast_slice(flash(c"target/generated/tree/ids.u64")?);
    let scores: &[f32] = bytemuck::cast_slice(flash(c"target/generated/tree/scores.f32")?);
    let same = hits.iter().map(|hit| (&hit.id, &hit.score)).eq(ids.iter().zip(scores));
    ensure(found? == TOP && same, "the hits differ from the host's")?;
    check_stack("load and search")?;
    ensure(tree.trace_back(hits[0].id)?.count() == 15, "the path has the wrong length")
}

/// The network scores by distance, so a user who equals a leaf finds that leaf.
#[inline(never)]
fn by_network() -> Result {
    const KERNELS: &[&dyn Kernel] = &[&dense::Sub, &dense::Linear];
    let (tree, model) =
        (Tree::load(&SMALL.0)?, Model::new(flash(c"target/generated/tree/scorer.gfm")?)?);
    let mut session = Session::new(model, KERNELS, ram!(4096)).map_err(|named| named.error)?;
    let user = tree.leaf(11).and_then(|leaf| tree.embedding(leaf)).unwrap_or_default();
    let (query, beam, mut hits) =
        ([Tensor::from_slice(&[4], user)?], Beam::new(&[8])?, [Hit::NONE]);
    ModelScorer::new(&model)?
        .search(Cpu::detect(), &mut session, &query, &tree, &beam, None, &mut hits, ram!(2048))
        .map_err(|named| named.error)?;
    check_stack("search with a network")?;
    ensure(hits[0].id == 11 && hits[0].score == 0.0, "the network found another item")
}

#[inline(never)]
fn build() -> Result {
    const ITEMS: usize = 32;
    let mut random = Random::new(0);
    let ids: [u64; ITEMS] = core::array::from_fn(|item| item as u64);
    let embeddings: [f32; ITEMS] = core::array::from_fn(|item| item as f32 + random.unit());
    let (memory, scratch) =
        (ram!(Items::tree_bytes(ITEMS, 1)), ram!(Items::scratch_bytes(ITEMS, 1)));
    let items = Items { ids: &ids, embeddings: &embeddings, width: 1 };
    let tree = items.build(Cpu::detect(), Grouping::Clusters { seed: 0 }, memory, scratch)?;
    check_stack("build")?;
    let leaves = &tree.ids()[ITEMS - 1..];
    ensure(leaves.chunks(2).all(|pair| pair[0] ^ pair[1] == 1), "neighbours are not siblings")
}
