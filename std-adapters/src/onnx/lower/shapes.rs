//! Operators that make constants, read shapes, or give the same elements other axes.

use super::*;
use crate::Array;

pub fn constant(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let array =
        match (node.tensor("value")?, node.floats("value_floats")?, node.ints("value_ints")?) {
            (Some(array), ..) => array,
            (_, Some(floats), _) => Array::from_slice(&[floats.len()], floats)?,
            (.., Some(ints)) => Array::from_slice(&[ints.len()], ints)?,
            _ if node.has("value_float") => return to.scalar(node.float("value_float", 0.0)?),
            _ if node.has("value_int") => return to.scalar(node.int("value_int", 0)?),
            _ => return Err(missing("a value")),
        };
    to.constant(array.view())
}

pub fn fill(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let shape = to.axes(node.input(0)?, "the shape")?;
    let value = match node.tensor("value")? {
        Some(value) => to.constant(value.reshape(&[])?.view())?,
        None => to.scalar(0f32)?,
    };
    to.expand(value, &shape)
}

pub fn identity(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    match node.optional(2) {
        Some(mode) if to.integers(mode, "training_mode")? != [0] => Err(refuse("training_mode")),
        _ => node.input(0),
    }
}

pub fn shape(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let shape = node.input(0)?.shape;
    let rank = shape.len() as i64;
    let place = |at: i64| if at < 0 { at + rank } else { at }.clamp(0, rank) as usize;
    let axes = shape.get(place(node.int("start", 0)?)..place(node.int("end", rank)?));
    let sizes: Vec<Size> = axes.unwrap_or_default().iter().map(|&axis| axis.into()).collect();
    to.sizes_term(&sizes, false, DType::I64)
}

pub fn size(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let elements = to.product(&node.input(0)?.shape)?;
    to.sizes_term(&[elements.into()], true, DType::I64)
}

pub fn range(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let [start, limit, delta] = [node.input(0)?, node.input(1)?, node.input(2)?];
    ensure(
        [start, limit, delta].iter().all(|x| x.long_axes().is_empty()),
        "the bounds must be scalars",
    )?;
    let steps = |start: f64, limit: f64, delta: f64| {
        ensure(delta != 0.0, "delta must not be 0")?;
        count(((limit - start) / delta).ceil().max(0.0) as i64).map(Axis::fixed)
    };
    let (length, is_plain) = if start.dtype == DType::F32 {
        let read = |x, what| to.floats(x, what).map(|values| f64::from(values[0]));
        (steps(read(start, "start")?, read(limit, "limit")?, read(delta, "delta")?)?, false)
    } else {
        let (start, delta) = (to.integers(start, "start")?[0], to.integers(delta, "delta")?[0]);
        let length = match to.sizes(limit, "limit")?[0] {
            Size::Number(limit) => steps(0.0, limit.saturating_sub(start) as f64, delta as f64)?,
            Size::Dim(dim, less) if delta > 0 => {
                let more = (delta - 1).saturating_sub(start).saturating_sub(less);
                let span = to.program.sum(dim, count(more.max(0))?.into())?;
                let span = to.program.difference(span, count(more.saturating_neg().max(0))?)?;
                to.program.quotient(span, count(delta)?)?
            }
            Size::Dim(..) => return Err(refuse("counting down to a dim")),
        };
        (length, (start, delta) == (0, 1))
    };
    let numbers = to.count_to(length)?;
    let numbers = to.cast(numbers, start.dtype)?;
    if is_plain {
        return Ok(numbers);
    }
    let (start, delta) = (to.reshape(start, &[])?, to.reshape(delta, &[])?);
    let scaled = to.pair("mul", numbers, delta)?;
    to.pair("add", scaled, start)
}

pub fn reshape(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let (x, copies) = (node.input(0)?, !node.flag("allowzero", false)?);
    let (mut shape, mut open) = (Shape::default(), None);
    for (at, size) in to.sizes(node.input(1)?, "the shape")?.into_iter().enumerate() {
        shape.push(match size {
            Size::Number(-1) if open.replace(at).is_none() => ONE,
            Size::Number(0) if copies => x.shape[position(at as i64, x.rank())?],
            size => to.axis(size)?,
        })?;
    }
    if let Some(at) = open {
        shape[at] = to.remainder(&x.shape, &shape)?;
    }
    to.reshape(x, &shape)
}

pub fn flatten(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let x = node.input(0)?;
    let axis = if node.int("axis", 1)? == x.rank() as i64 { x.rank() } else { node.axis(x, 1)? };
    to.matrix(x, axis)
}

pub fn squeeze(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let (x, axes) = (node.input(0)?, to.list(node, "axes", 1)?);
    if node.operator() == "Unsqueeze" {
        let axes = axes.ok_or_else(|| missing("axes"))?;
        let rank = Shape::collect(0..x.rank() + axes.len())?.len();
        let (axes, mut old) = (positions(&axes, rank)?, x.shape.iter().copied());
        let length = |at| if axes.contains(&at) { Some(ONE) } else { old.next() };
        return to.reshape(x, &Shape::collect((0..rank).filter_map(length))?);
    }
    let kept = match axes.filter(|axes| !axes.is_empty()) {
        Some(axes) => {
            let axes = positions(&axes, x.rank())?;
            (0..x.rank()).filter(|axis| !axes.contains(axis)).collect()
        }
        // The rank would depend on whether the dim is 1.
        None => x
            .shape
            .iter()
            .try_for_each(|&axis| fixed(axis, "leaving out axes").map(drop))
            .map(|()| x.long_axes())?,
    };
    to.reshape(x, &Shape::collect(kept.into_iter().map(|axis: usize| x.shape[axis]))?)
}

pub fn transpose(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let x = node.input(0)?;
    let axes = match node.ints("perm")? {
        Some(axes) => positions(axes, x.rank())?,
        None => (0..x.rank()).rev().collect(),
    };
    ensure(axes.len() == x.rank(), "perm must name every axis")?;
    to.transpose(x, &axes)
}

/// DepthToSpace and SpaceToDepth, worked with channels last, where convolutions leave them.
pub fn shuffle(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let x = node.input(0)?;
    let ([n, c, h, w], side) =
        (x.shape.fixed("axes of the input")?, count(node.int("blocksize", 0)?)?);
    let (block, is_crd) = (Axis::fixed(side), node.text("mode", "DCR")? == "CRD");
    let (split, axes, joined) = if node.operator() == "DepthToSpace" {
        let c = to.program.quotient(c, side.saturating_mul(side))?;
        let joined = [n, to.product(&[h, block])?, to.product(&[w, block])?, c];
        match is_crd {
            true => ([n, h, w, c, block, block], [0, 1, 4, 2, 5, 3], joined),
            false => ([n, h, w, block, block, c], [0, 1, 3, 2, 4, 5], joined),
        }
    } else {
        let (h, w) = (to.program.quotient(h, side)?, to.program.quotient(w, side)?);
        let axes = if is_crd { [0, 1, 3, 5, 2, 4] } else { [0, 1, 3, 2, 4, 5] };
        ([n, h, block, w, block, c], axes, [n, h, w, to.product(&[c, block, block])?])
    };
    let x = to.transpose(x, &[0, 2, 3, 1])?;
    let x = to.reshape(x, &split)?;
    let x = to.transpose(x, &axes)?;
    let x = to.reshape(x, &joined)?;
    to.transpose(x, &[0, 3, 1, 2])
}

impl Lowering<'_, '_> {
    /// `x` with the axes before `axis` as its rows and the others as its columns.
    pub fn matrix(&mut self, x: Term, axis: usize) -> Result<Term> {
        let shape = [self.product(&x.shape[..axis])?, self.product(&x.shape[axis..])?];
        self.reshape(x, &shape)
    }

    /// `x` with its first `axes` axes as one.
    pub fn rows(&mut self, x: Term, axes: usize) -> Result<Term> {
        let rows = self.product(&x.shape[..axes])?;
        self.reshape(x, &spliced(&x.shape, 0..axes, &[rows]))
    }
}
