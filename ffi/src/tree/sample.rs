//! Training samples.

use super::graflow_tree;
use crate::args::Args;
use crate::status::{graflow_error, graflow_status, report};
use graflow_core::Error;
use graflow_core::memory::Padded;
use graflow_core::random::Random;
use graflow_core::tree::{Feature, LayerSampler, PathSampler};

/// How to draw negatives, as in Paddle's `init_layerwise_sampler`.
#[repr(C)]
pub struct graflow_tree_sampler {
    /// How many negatives to draw in `start_layer` and each later one; 1 where the list runs out.
    pub negatives: *const u32,
    /// The length of `negatives`.
    pub negative_count: usize,
    /// The sampled layer nearest the root, usually 1.
    pub start_layer: usize,
    /// Unless 0, user ids above the target's layer become those of their ancestors, or 0.
    pub with_hierarchy: u32,
    /// The same seed gives the same rows, so change it from call to call.
    pub seed: u64,
}

/// One entry of a training record.
#[repr(C)]
pub struct graflow_tree_feature {
    /// The value.
    pub value: u64,
    /// Which field of the record it belongs to.
    pub slot: u32,
}

const _: () = assert!(size_of::<graflow_tree_feature>() == size_of::<Feature>());

/// For each of `count` target leaf ids and each layer from the leaf's up, writes a row for the node
/// on the path and then one for each negative.
///
/// `users` has `user_width` ids for each target. A row is those, the node's id, and the label 1 or
/// 0. `rows` has room for `capacity` rows. With too few, the error's `needed` says how many.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tree_sample_layers(
    tree: *const graflow_tree,
    sampler: *const graflow_tree_sampler,
    targets: *const u64,
    count: usize,
    users: *const u64,
    user_width: usize,
    rows: *mut u64,
    capacity: usize,
    row_count: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (tree, given) = (args.tree(tree)?, args.get("sampler", sampler)?);
            let sampler = LayerSampler {
                negatives: args.slice("negatives", given.negatives, given.negative_count)?,
                start_layer: given.start_layer,
                with_hierarchy: given.with_hierarchy != 0,
            };
            let targets = args.slice("targets", targets, count)?;
            let users = args.rows("users", users, count, user_width)?;
            let values = capacity.saturating_mul(user_width.saturating_add(2));
            let (rows, out) =
                (args.slice_mut("rows", rows, values)?, args.out("row_count", row_count)?);
            let random = &mut Random::new(given.seed);
            out.write(sampler.sample(tree, users, user_width, targets, random, rows)?);
            Ok::<_, Error>(())
        })
    }
}

/// Writes a copy of `record`, which has `length` features, for each node on a path whose level is
/// greater than `above_level`, leaf first.
///
/// The leaf is the value in `sample_slot`, in the first of `trees` that has it. In a copy that slot
/// holds the node's id, and `type_slot` holds (type + 1) * 100 + level. A record without the sample
/// slot, or whose id is in no tree, has no copies. `copies` has room for `capacity` features.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_tree_sample_paths(
    trees: *const *const graflow_tree,
    tree_count: usize,
    sample_slot: u32,
    type_slot: u32,
    above_level: u32,
    record: *const graflow_tree_feature,
    length: usize,
    copies: *mut graflow_tree_feature,
    capacity: usize,
    copy_count: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let trees = args.slice("trees", trees, tree_count)?;
            let record = args.slice("record", record.cast::<Feature>(), length)?;
            // One tree at a time, since a call can check only so many buffers against each other.
            for &tree in trees {
                let mut args = Args::default();
                args.tree(tree)?;
                args.slice_mut("copies", copies, capacity)?;
                args.out("copy_count", copy_count)?;
            }
            let mut copies =
                Padded::new("copies", args.slice_mut("copies", copies.cast(), capacity)?);
            let out = args.out("copy_count", copy_count)?;
            let sampler = PathSampler { sample_slot, type_slot, above_level };
            out.write(sampler.sample(
                trees.iter().filter_map(|&tree| Args::default().tree(tree).ok()),
                record,
                &mut copies,
            )?);
            Ok::<_, Error>(())
        })
    }
}
