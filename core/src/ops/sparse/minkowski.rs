//! MinkowskiEngine's layers that have a kernel.

use super::convolve::convolve;
use super::rows::pool;
use super::sets::{Map, Set};
use super::{GEOMETRY, geometry};
use crate::error::{Error, Place, Result, ensure_len};
use crate::kernels::segment::Reduction;
use crate::memory::Shape;
use crate::ops::dense::reshape;
use crate::program::{Attribute, Call, Operator, Outputs, Port, Program, Value};
use crate::sparse::{Layer, Route};

const ONTO: usize = 1;
const KERNEL: usize = 2;

pub(super) const MODE: Attribute = Attribute::choice("mode", &["max", "avg", "sum"]);
pub(super) const MODES: [Reduction; 3] = [Reduction::Max, Reduction::Mean, Reduction::Sum];

#[inline(never)]
fn route(program: &Program<'_>, call: &Call<'_>, input: &Set, layer: Layer) -> Result<Route> {
    let onto = call.optional(ONTO).map(|_| Set::of(program, call, ONTO)?.key(program));
    let onto = onto.as_ref().map(|key| key.as_ref().map_err(|error| *error)).transpose()?;
    let (kernel, key) = (geometry(call.attributes(), input.axes), input.key(program));
    let (kernel, key) = (kernel.as_ref().map_err(|e| *e)?, key.as_ref().map_err(|e| *e)?);
    Route::new(layer, kernel, key, onto, &Set::taken(program))
}

/// The voxels of a layer's output, its number of offsets, and its kernel map unless that would
/// only join each row to itself.
#[inline(never)]
fn connect(
    program: &mut Program<'_>,
    call: &Call<'_>,
    layer: Layer,
) -> Result<(Set, usize, Option<Map>)> {
    let input = Set::of(program, call, 0)?;
    // Borrowed where it lies, since a copy would be on the stack too.
    let route = route(program, call, &input, layer);
    let route = route.as_ref().map_err(|error| *error)?;
    let output = match &route.spread {
        Some(spread) => {
            let coords = input.derive(program, spread, route.spread_gives_pairs(), usize::MAX)?;
            Set::name(program, coords, &route.key, &[], None)?
        }
        None => Set::with_key(program, &route.key).ok_or(Error::internal("set of voxels"))?,
    };
    let volume = route.window.volume();
    let moves = volume > 1 || output.coords != input.coords;
    let map = moves.then(|| input.map_to(program, &output, &route.window, route.transposed));
    Ok((output, volume, map.transpose()?))
}

/// `rank` is that of the kernel: 3, or 2 if it is channelwise.
fn convolution(
    program: &mut Program<'_>,
    call: &Call<'_>,
    layer: Layer,
    rank: usize,
) -> Result<Value> {
    let (output, volume, map) = connect(program, call, layer)?;
    let weight = stacked(program, call, volume, rank)?;
    let bias = call.optional(KERNEL + 1).unwrap_or(Value::NONE);
    convolve(program, [call.input(0)?, weight, bias], map, &output)
}

/// The kernel, with an axis for its `volume` offsets.
#[inline(never)]
fn stacked(
    program: &mut Program<'_>,
    call: &Call<'_>,
    volume: usize,
    rank: usize,
) -> Result<Value> {
    let weight = call.input(KERNEL)?;
    let shape = program.ty(weight)?.shape;
    let place = |error: Error| error.at(Place::Input(KERNEL));
    if volume == 1 && shape.len() + 1 == rank {
        let stack = Shape::collect([1.into()].into_iter().chain(shape.iter().copied()))?;
        reshape(program, weight, &stack)
    } else {
        ensure_len("number of axes", rank, shape.len()).map_err(place)?;
        let found = shape.first().map_or(0, |&offsets| program.capacity(offsets));
        ensure_len("offsets for this kernel_size", volume, found).map_err(place).and(Ok(weight))
    }
}

fn pooling(
    program: &mut Program<'_>,
    call: &Call<'_>,
    layer: Layer,
    how: Reduction,
) -> Result<Value> {
    match connect(program, call, layer)? {
        (output, _, Some([_, from, to])) => {
            pool(program, how, &[call.input(0)?, to, from], output.rows)
        }
        _ => call.input(0),
    }
}

const POOLED: [Port; 2] = [Port::data("x"), Port::data("onto").optional()];
const WEIGHTED: [Port; 4] =
    [POOLED[0], POOLED[1], Port::parameter("kernel"), Port::parameter("bias").optional()];
const PLAIN: [Attribute; 3] = [GEOMETRY[0], GEOMETRY[1], GEOMETRY[2]];

layer! {
    /// `MinkowskiConvolution`. With `onto`, the output lies on the voxels of that tensor.
    MinkowskiConv = "minkowski_conv", WEIGHTED,
    [PLAIN[0], PLAIN[1], PLAIN[2], Attribute::flag("expand_coordinates", false)],
    |program, call| {
        let layer = if call.attributes().flag(3)? { Layer::Expanding } else { Layer::Convolution };
        convolution(program, call, layer, 3)
    }
}

layer! {
    /// `MinkowskiConvolutionTranspose`.
    MinkowskiConvTranspose = "minkowski_conv_transpose", WEIGHTED, PLAIN,
    |program, call| convolution(program, call, Layer::Transposed, 3)
}

layer! {
    /// `MinkowskiGenerativeConvolutionTranspose`.
    MinkowskiGenerativeConvTranspose = "minkowski_generative_conv_transpose", WEIGHTED, PLAIN,
    |program, call| convolution(program, call, Layer::Generative, 3)
}

layer! {
    /// `MinkowskiChannelwiseConvolution`.
    MinkowskiChannelwiseConv = "minkowski_channelwise_conv", WEIGHTED, PLAIN,
    |program, call| convolution(program, call, Layer::Convolution, 2)
}

layer! {
    /// `MinkowskiMaxPooling`, `MinkowskiAvgPooling` or `MinkowskiSumPooling`.
    MinkowskiPool = "minkowski_pool", POOLED, [PLAIN[0], PLAIN[1], PLAIN[2], MODE],
    |program, call| pooling(program, call, Layer::Pooling, call.attributes().choice(3, &MODES)?)
}

layer! {
    /// `MinkowskiPoolingTranspose`, which sums.
    MinkowskiPoolTranspose = "minkowski_pool_transpose", POOLED, PLAIN,
    |program, call| pooling(program, call, Layer::PoolingTransposed, Reduction::Sum)
}
