//! spconv's layers. They need no `indice_key`: a map is shared wherever the voxels are.

use super::convolve::convolve;
use super::rows::pool;
use super::sets::{Cover, Map, Set};
use super::{GEOMETRY, per_axis, unsigned};
use crate::error::{Error, Place, Result, ensure, ensure_len};
use crate::kernels::segment::Reduction;
use crate::memory::Access;
use crate::model::Axis;
use crate::ops::dense::{Transpose, reshape};
use crate::program::{Attribute, Call, Operator, Outputs, Port, Program, Value};
use crate::sparse::{Kernel, Key, Spread, Window};

const PORTS: [Port; 3] =
    [Port::data("x"), Port::parameter("weight"), Port::parameter("bias").optional()];
/// Version 2 stores `[outputs, k0, k1, .., inputs]`, and version 1 `[k0, k1, .., inputs, outputs]`.
const LAYOUT: Attribute = Attribute::choice("layout", &["spconv2", "spconv1"]);
const ATTRIBUTES: [Attribute; 5] = [GEOMETRY[0], GEOMETRY[1], GEOMETRY[2], GEOMETRY[3], LAYOUT];

/// Finds a layer's output voxels and its kernel map.
type Connect = fn(&mut Program<'_>, &Set, &Kernel) -> Result<(Set, Map)>;

/// A layer's voxels and its geometry. As in torch, a pooling's stride is its size unless given.
#[inline(never)]
fn input(program: &Program<'_>, call: &Call<'_>) -> Result<(Set, Kernel)> {
    let set = Set::of(program, call, 0)?;
    let each = |index, least| per_axis(unsigned(call.attributes(), index, least)?, set.axes, index);
    let as_size = call.is(&SpconvMaxPool) && call.attributes().ints(1)?.is_empty();
    let (size, stride) = (each(0, 1)?, each(usize::from(!as_size), 1)?);
    Ok((set, Kernel { size, stride, dilation: each(2, 1)?, padding: each(3, 0)? }))
}

fn convolution(
    program: &mut Program<'_>,
    call: &Call<'_>,
    strided: bool,
    connect: Connect,
) -> Result<Value> {
    let (set, kernel) = input(program, call)?;
    let (weight, is_product) = stacked(program, call, &set, &kernel, strided)?;
    let link = (!is_product).then(|| connect(program, &set, &kernel)).transpose()?;
    let values = [call.input(0)?, weight, call.optional(2).unwrap_or(Value::NONE)];
    convolve(program, values, link.map(|link| link.1), &link.map_or(set, |link| link.0))
}

/// The weights as `[offsets, inputs, outputs]`, and whether the layer is a plain product.
#[inline(never)]
fn stacked(
    program: &mut Program<'_>,
    call: &Call<'_>,
    set: &Set,
    kernel: &Kernel,
    strided: bool,
) -> Result<(Value, bool)> {
    let weight = call.input(1)?;
    let (sizes, shape) = (kernel.size.at(..set.axes)?, program.ty(weight)?.shape);
    let is_old = call.attributes().choice(4, &[false, true])?;
    let place = |error: Error| error.at(Place::Input(1));
    ensure_len("number of axes", sizes.len() + 2, shape.len()).map_err(place)?;
    let ((&[ref taps @ .., inputs, outputs], true) | (&[outputs, ref taps @ .., inputs], false)) =
        (&*shape, is_old)
    else {
        return Err(Error::internal("axes of the weights"));
    };
    let agrees = taps.iter().zip(sizes).all(|(&axis, &size)| axis == Axis::fixed(size as usize));
    ensure(agrees, "does not have this kernel_size in this layout").map_err(place)?;
    let volume = Axis::fixed(Window::dense(kernel, set.axes)?.volume());

    // spconv multiplies by the bytes of such a weight as they lie, and checkpoints depend on it.
    let keeps_rows = !strided || kernel.stride.iter().take(set.axes).all(|&stride| stride == 1);
    let is_product = volume == 1.into() && keeps_rows;
    let padded = strided && kernel.padding.iter().take(set.axes).any(|&padding| padding > 0);
    ensure(!(is_product && padded), "a kernel of size 1 and stride 1 takes no padding")?;
    let weight = if is_product || is_old {
        reshape(program, weight, &[volume, inputs, outputs])?
    } else {
        let flat = reshape(program, weight, &[outputs, volume, inputs])?;
        program.emit(&Transpose, &[flat], &[("order", [1, 2, 0][..].into())])?
    };
    Ok((weight, is_product))
}

fn submanifold(program: &mut Program<'_>, set: &Set, kernel: &Kernel) -> Result<(Set, Map)> {
    Ok((*set, set.map_to(program, set, &Window::submanifold(kernel, set.axes)?, false)?))
}

fn spread<const TRANSPOSED: bool>(
    program: &mut Program<'_>,
    set: &Set,
    kernel: &Kernel,
) -> Result<(Set, Map)> {
    let rule = "needs a spatial_shape, from its voxelize or sparse_tensor node";
    let (shape, old) = (set.shape(program)?, set.cover(program)?);
    ensure(!shape.is_empty(), rule).map_err(|error| error.at(Place::Input(0)))?;
    let spread = Spread::dense(kernel, &shape, TRANSPOSED)?;
    let mut spans = [1; _];
    let taps = kernel.size.iter().zip(kernel.dilation).zip(kernel.stride);
    for ((span, old), ((size, dilation), stride)) in
        spans.iter_mut().zip(old.spans).zip(taps).take(set.axes)
    {
        let (old, reach) = (old.saturating_sub(1), size.saturating_sub(1).saturating_mul(dilation));
        let gap = match TRANSPOSED {
            true => old.saturating_mul(stride).saturating_add(reach),
            false => old.saturating_add(reach).checked_div(stride).unwrap_or(0),
        };
        *span = gap.saturating_add(1);
    }
    let bound = spans.iter().fold(old.roots, |bound, &span| bound.saturating_mul(span as usize));
    let coords = set.derive(program, &spread, true, bound)?;
    let key = Key::copied(set.stride(program), "spconv")?.unused(&Set::taken(program))?;
    let output = Set::name(program, coords, &key, spread.shape(), Some(&Cover { spans, ..old }))?;
    Ok((output, set.map_to(program, &output, spread.window(), TRANSPOSED)?))
}

fn inverse(program: &mut Program<'_>, set: &Set, kernel: &Kernel) -> Result<(Set, Map)> {
    let absent = Error::invalid("must lie on voxels that a strided layer made").at(Place::Input(0));
    let (coords, spread, _) = set.parent(program).ok_or(absent)?;
    let volume = Window::dense(kernel, set.axes)?.volume();
    ensure_len("offsets of the layer to invert", volume, spread.window().volume())?;
    let output = Set::with_coords(program, coords).ok_or(absent)?;
    Ok((output, set.map_to(program, &output, spread.window(), !spread.is_transposed())?))
}

layer! {
    /// `SubMConv`: the output has the input's rows. Stride and padding play no part.
    SpconvSubmConv = "spconv_subm_conv", PORTS, ATTRIBUTES,
    |program, call| convolution(program, call, false, submanifold)
}

layer! {
    /// `SparseConv`: an output wherever a dense convolution would see an input.
    SpconvConv = "spconv_conv", PORTS, ATTRIBUTES,
    |program, call| convolution(program, call, true, spread::<false>)
}

layer! {
    /// `SparseConvTranspose`.
    SpconvConvTranspose = "spconv_conv_transpose", PORTS, ATTRIBUTES,
    |program, call| convolution(program, call, true, spread::<true>)
}

layer! {
    /// `SparseInverseConv`: back to the rows from which the voxels of `x` were made, along the
    /// same pairs. Only `kernel_size` and `layout` play a part.
    SpconvInverseConv = "spconv_inverse_conv", PORTS, ATTRIBUTES,
    |program, call| convolution(program, call, false, inverse)
}

layer! {
    /// `SparseMaxPool`. A negative maximum stays negative.
    SpconvMaxPool = "spconv_max_pool", [PORTS[0]],
    [GEOMETRY[0], Attribute::ints("stride", &[]), GEOMETRY[2], GEOMETRY[3]],
    |program, call| {
        let (set, kernel) = input(program, call)?;
        let (output, [_, from, to]) = spread::<false>(program, &set, &kernel)?;
        pool(program, Reduction::Max, &[call.input(0)?, to, from], output.rows)
    }
}
