//! The sparse operators. `docs/sparse.md` lists the layers.
//!
//! A sparse tensor is its features, `[voxels, channels]`. The dim of the rows stands for the set
//! of voxels, so dense operators apply as they are. Layers find coordinates and kernel maps
//! through that dim, and expand into steps that make those once.

/// Declares a layer with one output, which expands into other operators.
macro_rules! layer {
    (
        $(#[$doc:meta])* $type:ident = $name:literal, $ports:expr, $attributes:expr,
        |$program:ident, $call:ident| $emit:expr
    ) => {
        kernel!($(#[$doc])* $type = $name);

        impl Operator for $type {
            signature!($ports, ["y"], $attributes);

            fn expand<'a>(&self, $program: &mut Program<'a>, $call: &Call<'a>) -> Result<Option<Outputs>> {
                $emit.map(|y| Some(y.into()))
            }
        }
    };
}

mod convolve;
mod global;
mod maps;
mod minkowski;
mod ports;
mod rows;
mod sets;
mod spconv;
mod tensors;
mod voxels;

pub use convolve::ConvolvePairs;
pub use global::*;
pub use maps::{DeriveVoxels, SearchPairs, TransposePairs};
pub use minkowski::*;
use ports::*;
pub use rows::{BatchRows, CombineRows, InterpolateRows, PoolRows, TakeRows};
pub use sets::NameVoxels;
pub use spconv::*;
pub use tensors::{Devoxelize, SparseTensor, VoxelCoords, Voxelize};
pub use voxels::{OriginVoxels, PointVoxels, PruneVoxels, UniqueVoxels};

operators!($ sparse_operators in sparse {
    "voxelize" => Voxelize,
    "sparse_tensor" => SparseTensor,
    "devoxelize" => Devoxelize,
    "voxel_coords" => VoxelCoords,
    "minkowski_conv" => MinkowskiConv,
    "minkowski_conv_transpose" => MinkowskiConvTranspose,
    "minkowski_generative_conv_transpose" => MinkowskiGenerativeConvTranspose,
    "minkowski_channelwise_conv" => MinkowskiChannelwiseConv,
    "minkowski_pool" => MinkowskiPool,
    "minkowski_pool_transpose" => MinkowskiPoolTranspose,
    "minkowski_global_pool" => MinkowskiGlobalPool,
    "minkowski_broadcast" => MinkowskiBroadcast,
    "minkowski_instance_norm" => MinkowskiInstanceNorm,
    "minkowski_prune" => MinkowskiPrune,
    "minkowski_union" => MinkowskiUnion,
    "minkowski_interpolate" => MinkowskiInterpolate,
    "spconv_subm_conv" => SpconvSubmConv,
    "spconv_conv" => SpconvConv,
    "spconv_conv_transpose" => SpconvConvTranspose,
    "spconv_inverse_conv" => SpconvInverseConv,
    "spconv_max_pool" => SpconvMaxPool,
    "name_voxels" => NameVoxels,
    "point_voxels" => PointVoxels,
    "unique_voxels" => UniqueVoxels,
    "origin_voxels" => OriginVoxels,
    "prune_voxels" => PruneVoxels,
    "derive_voxels" => DeriveVoxels,
    "search_pairs" => SearchPairs,
    "transpose_pairs" => TransposePairs,
    "convolve_pairs" => ConvolvePairs,
    "pool_rows" => PoolRows,
    "take_rows" => TakeRows,
    "batch_rows" => BatchRows,
    "combine_rows" => CombineRows,
    "interpolate_rows" => InterpolateRows,
});
