//! The steps that make kernel maps.

use super::{coords, coords_type, counted, from_words, kernel_map, rows_attribute};
use crate::error::{Result, ensure_len};
use crate::memory::DType;
use crate::model::Step;
use crate::program::{Attribute, AttributeKind, Infer, Operator, Port};
use crate::sparse::{self, Pairs, Spread, Window};

/// Declares a kernel map of `volume` offsets and at most `bound` pairs.
fn declare_map(node: &mut Infer<'_, '_>, volume: usize, bound: usize) -> Result {
    let pairs = node.new_dim("pairs", bound)?;
    node.output(DType::U32, &[volume.saturating_add(1).into()])?;
    node.output(DType::U32, &[pairs])?;
    node.output(DType::U32, &[pairs])
}

/// The room of the kernel map in the outputs from `first` on.
fn room<'s>(step: &mut Step<'s>, first: usize) -> Result<Pairs<'s>> {
    let (inputs, outputs) = (step.output_room(first + 1)?, step.output_room(first + 2)?);
    Ok(Pairs { starts: step.output(first)?, inputs, outputs })
}

kernel! {
    /// The voxels that a [`Spread`] makes and, with `pairs`, the kernel map to them.
    DeriveVoxels = "derive_voxels", |step| {
        let (spread, inputs) = (from_words(step.attributes(), 0)?, coords(step, 0)?);
        let pairs = step.attributes().flag(1)?.then(|| room(step, 1)).transpose()?;
        let made = sparse::derive(step.cpu(), inputs, &spread, step.scratch()?, step.output_room(0)?, pairs);
        if made.is_err_and(|error| error.what == "pairs") {
            return step.set_dim(1, counted(made.map(|_| 0), "pairs")?);
        }
        step.set_dim(0, counted(made.map(|(coords, _)| coords.len()), "voxels")?)?;
        made?.1.map_or(Ok(()), |map| step.set_dim(1, map.inputs.len()))
    }
}

impl Operator for DeriveVoxels {
    signature!(
        [Port::data("coords")],
        ["coords", "starts", "inputs", "outputs"],
        [
            Attribute::required("spread", AttributeKind::Ints),
            Attribute::flag("pairs", true),
            Attribute::int("bound", i32::MAX),
        ]
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let ((rows, width), attributes) = (coords_type(node, 0)?, node.attributes());
        let spread: Spread = from_words(attributes, 0)?;
        spread.check()?;
        let (rows, fanout) = (node.capacity(rows), spread.fanout());
        let reached = rows.saturating_mul(fanout);
        let voxels = node.new_dim("voxels", reached.min(attributes.count(2)?))?;
        node.scratch(sparse::derive_bytes(rows, fanout))?;
        node.output(DType::I32, &[voxels, width.into()])?;
        let volume = spread.window().volume();
        let bound = reached.min(node.capacity(voxels).saturating_mul(volume));
        if attributes.flag(1)? { declare_map(node, volume, bound) } else { Ok(()) }
    }
}

kernel! {
    /// The kernel map of a [`Window`] between two sets of voxels.
    SearchPairs = "search_pairs", |step| {
        let (window, transposed) = (from_words(step.attributes(), 0)?, step.attributes().flag(1)?);
        let (cpu, inputs, outputs) = (step.cpu(), coords(step, 0)?, coords(step, 1)?);
        let map = sparse::kernel_map(cpu, inputs, outputs, &window, transposed, step.scratch()?, room(step, 0)?);
        step.set_dim(0, counted(map.map(|map| map.inputs.len()), "pairs")?)
    }
}

impl Operator for SearchPairs {
    signature!(
        [Port::data("from"), Port::data("to")],
        ["starts", "inputs", "outputs"],
        [Attribute::required("window", AttributeKind::Ints), Attribute::flag("transposed", false)]
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let ((inputs, width), (outputs, other)) = (coords_type(node, 0)?, coords_type(node, 1)?);
        ensure_len("columns of the coordinates", width, other)?;
        let window: Window = from_words(node.attributes(), 0)?;
        let (inputs, outputs, volume) =
            (node.capacity(inputs), node.capacity(outputs), window.volume());
        node.scratch(sparse::kernel_map_bytes(inputs, outputs))?;
        declare_map(node, volume, inputs.min(outputs).saturating_mul(volume))
    }
}

kernel! {
    /// A kernel map with its two sides swapped. `rows` is the length of the old input side.
    TransposePairs = "transpose_pairs", |step| {
        let rows = step.length(rows_attribute(step.attributes(), 0)?)?;
        sparse::transpose(step.cpu(), kernel_map(step, 0)?, rows, step.scratch()?, room(step, 0)?).map(drop)
    }
}

impl Operator for TransposePairs {
    signature!(
        [Port::data("starts"), Port::data("inputs"), Port::data("outputs")],
        ["starts", "inputs", "outputs"],
        [super::ROWS]
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let rows = node.capacity(rows_attribute(node.attributes(), 0)?);
        node.scratch(sparse::transpose_bytes(rows))?;
        (0..3).try_for_each(|port| node.output(DType::U32, &node.typed::<1>(port, DType::U32)?))
    }
}
