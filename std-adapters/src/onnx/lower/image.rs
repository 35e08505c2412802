//! Resizing and sampling.

use super::*;
use graflow_core::ops::image::{GridSample, Resize};

/// The new length of one axis, and the scale if one was given.
struct Change {
    axis: usize,
    length: Axis,
    scale: Option<f32>,
    region: [f32; 2],
}

pub fn resize(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    // Upsample and the first Resize have no choice of coordinates or rounding.
    let (mut x, is_old) = (node.input(0)?, node.opset < 11 || node.operator() == "Upsample");
    let coordinates = node
        .text("coordinate_transformation_mode", if is_old { "asymmetric" } else { "half_pixel" })?;
    let crops = coordinates == "tf_crop_and_resize";
    let mut changes = changes(to, node, is_old, crops)?;
    changes.retain(|change| {
        let same =
            change.length == x.shape[change.axis] && change.scale.is_none_or(|scale| scale == 1.0);
        !same || change.region != [0.0, 1.0]
    });
    // An inner axis costs most for each sample, so it goes while the tensor is smallest.
    let grows = |change: &Change| {
        change.scale.map_or(change.length > x.shape[change.axis], |scale| scale > 1.0)
    };
    changes.sort_by_key(|change| {
        let stored = x.stored(change.axis) as i32;
        (grows(change), if grows(change) { -stored } else { stored })
    });
    for Change { axis, length, scale, region } in changes {
        let exact = scale.zip(x.shape[axis].as_fixed()).map(|(scale, old)| scale * old as f32);
        if (coordinates == "align_corners" || crops)
            && exact.is_some_and(|exact| exact.fract() != 0.0)
        {
            return Err(refuse(format_args!(
                "{coordinates} with a scale that gives no whole length"
            )));
        }
        let old_rounding = if scale.is_some_and(|scale| scale < 1.0) { "ceil" } else { "floor" };
        let length = [length];
        let attributes = [
            ("axis", (x.stored(axis) as i32).into()),
            ("size", length[..].into()),
            ("scale", scale.unwrap_or(0.0).into()),
            ("mode", node.text("mode", "nearest")?.into()),
            ("coordinates", coordinates.into()),
            (
                "rounding",
                node.text(
                    "nearest_mode",
                    if is_old { old_rounding } else { "round_prefer_floor" },
                )?
                .into(),
            ),
            ("cubic", node.float("cubic_coeff_a", -0.75)?.into()),
            ("antialias", node.flag("antialias", false)?.into()),
            ("exclude_outside", node.flag("exclude_outside", false)?.into()),
            ("start", region[0].into()),
            ("end", region[1].into()),
            ("outside", node.float("extrapolation_value", 0.0)?.into()),
        ];
        x = to.map(&Resize, x, &attributes)?;
    }
    Ok(x)
}

fn changes(
    to: &mut Lowering<'_, '_>,
    node: &Node<'_>,
    is_old: bool,
    crops: bool,
) -> Result<Vec<Change>> {
    let x = node.input(0)?;
    let axes =
        node.ints("axes")?.map_or(Ok((0..x.rank()).collect()), |axes| positions(axes, x.rank()))?;
    let given = |at: usize| node.optional(at).filter(|term| *term.shape != [0.into()]);
    let scales = match (node.floats("scales")?, given(if is_old { 1 } else { 2 })) {
        (Some(scales), _) => Some(scales.to_vec()),
        (_, term) => term.map(|term| to.floats(term, "scales")).transpose()?,
    };
    let targets: Vec<(Axis, Option<f32>)> = match (scales, given(3)) {
        (Some(_), None) if crops => return Err(refuse("tf_crop_and_resize with scales")),
        (Some(scales), None) if scales.len() == axes.len() => {
            let target = |(&axis, scale): (&usize, f32)| {
                Ok((scaled(to, x.shape[axis], scale)?, Some(scale)))
            };
            axes.iter().zip(scales).map(target).collect::<Result<_>>()?
        }
        (None, Some(sizes)) if *sizes.shape == [axes.len().into()] => {
            let old: Vec<_> = axes.iter().map(|&axis| x.shape[axis]).collect();
            keeping_aspect(node, &old, &to.axes(sizes, "sizes")?)?
        }
        _ => return Err(Error::invalid("there must be a scale or else a size for each axis")),
    };
    let region = match given(1).filter(|_| crops) {
        Some(region) => to.floats(region, "roi")?,
        None => [vec![0.0; axes.len()], vec![1.0; axes.len()]].concat(),
    };
    ensure(region.len() == 2 * axes.len(), "roi must have a start and an end for each axis")?;
    let change = |(at, (length, scale))| Change {
        axis: axes[at],
        length,
        scale,
        region: [region[at], region[axes.len() + at]],
    };
    Ok(targets.into_iter().enumerate().map(change).collect())
}

/// `length * scale`, rounded down.
fn scaled(to: &mut Lowering<'_, '_>, length: Axis, scale: f32) -> Result<Axis> {
    ensure(scale > 0.0 && scale.is_finite(), "a scale must be positive")?;
    // A dim can be scaled only by a fraction that a float holds exactly.
    let divisor =
        (0..8).map(|power| 1 << power).find(|&divisor| (scale * divisor as f32).fract() == 0.0);
    match divisor.filter(|_| length.as_dim().is_some()) {
        Some(divisor) => {
            let product = to.product(&[length, count((scale * divisor as f32) as i64)?.into()])?;
            Ok(to.program.quotient(product, divisor)?)
        }
        None => Ok(count((fixed(length, "this scale")? as f32 * scale) as i64)?.into()),
    }
}

/// The lengths that `sizes` ask for under the node's policy, and their common scale if it has one.
fn keeping_aspect(
    node: &Node<'_>,
    old: &[Axis],
    sizes: &[Axis],
) -> Result<Vec<(Axis, Option<f32>)>> {
    let pick = match node.text("keep_aspect_ratio_policy", "stretch")? {
        "not_larger" => f32::min,
        "not_smaller" => f32::max,
        _ => return Ok(sizes.iter().map(|&size| (size, None)).collect()),
    };
    let length = |axis: Axis| fixed(axis, "keeping the aspect ratio").map(|length| length as f32);
    let mut scale = f32::NAN;
    for (&old, &size) in old.iter().zip(sizes) {
        scale = pick(scale, length(size)? / length(old)?);
    }
    old.iter()
        .map(|&old| Ok((count((length(old)? * scale).round() as i64)?.into(), Some(scale))))
        .collect()
}

pub fn grid_sample(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let (x, grid) = (node.input(0)?, node.input(1)?);
    ensure(grid.rank() == x.rank(), "the grid must have as many axes as the input")?;
    let (order, mode) = (channels_last(x)?, node.text("mode", "linear")?);
    let inputs = [to.arranged(x, order)?, to.plain(grid)?];
    let attributes = [
        ("mode", mode.trim_start_matches("bi").into()),
        ("padding", node.text("padding_mode", "zeros")?.into()),
        ("align_corners", node.flag("align_corners", false)?.into()),
    ];
    to.emit(&GridSample, &inputs, &attributes, order)
}
