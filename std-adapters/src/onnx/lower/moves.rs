//! Operators that repeat, join, cut and pad.

use super::*;
use graflow_core::program::MAX_INPUTS;

/// A bound past the end of any axis.
const END: i64 = i32::MAX as i64;

pub fn repeat(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let (mut x, lengths) = (node.input(0)?, to.axes(node.input(1)?, "the second input")?);
    if node.operator() == "Expand" {
        return to.expand(x, &lengths);
    }
    ensure(lengths.len() == x.rank(), "there must be a number of repeats for each axis")?;
    for (axis, times) in lengths.into_iter().enumerate().filter(|&(_, times)| times != ONE) {
        let (shape, length) = (x.shape, x.shape[axis]);
        if length == ONE {
            x = to.expand(x, &spliced(&shape, axis..axis + 1, &[times]))?;
            continue;
        }
        let once = to.reshape(x, &spliced(&shape, axis..axis, &[ONE]))?;
        let copies = to.expand(once, &spliced(&shape, axis..axis, &[times]))?;
        let joined = to.product(&[times, length])?;
        x = to.reshape(copies, &spliced(&shape, axis..axis + 1, &[joined]))?;
    }
    Ok(x)
}

pub fn concat(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let parts = node.all_inputs()?;
    ensure(node.has("axis"), "axis must be given")?;
    to.concat(&parts, node.axis(parts[0], 0)?)
}

pub fn slice(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let bounds = |name: &str, at: usize| match node.ints(name)? {
        Some(bounds) => Ok(bounds.iter().map(|&bound| Size::Number(bound)).collect()),
        None => to.sizes(node.input(at)?, name),
    };
    let (mut x, starts, ends): (_, Vec<_>, _) =
        (node.input(0)?, bounds("starts", 1)?, bounds("ends", 2)?);
    let axes = to.list(node, "axes", 3)?.unwrap_or_else(|| (0..starts.len() as i64).collect());
    let steps = to.list(node, "steps", 4)?.unwrap_or_else(|| vec![1; starts.len()]);
    ensure(
        [ends.len(), axes.len(), steps.len()] == [starts.len(); 3],
        "the lists must be equally long",
    )?;
    for (at, axis) in positions(&axes, x.rank())?.into_iter().enumerate() {
        let length = x.shape[axis];
        let end = match ends[at] {
            Size::Dim(dim, 0) if dim == length && steps[at] > 0 => Size::Number(END),
            Size::Dim(dim, 1) if dim == length => Size::Number(-1),
            end => end,
        };
        x = match (starts[at], end, steps[at]) {
            (Size::Number(start), Size::Number(end), step) => {
                to.slice(x, axis, start, end, step)?
            }
            (Size::Number(start @ 0..), Size::Dim(end, 0), 1) => {
                let (start, end) = (count(start.min(END))?, to.program.minimum(length, end)?);
                let length = to.program.difference(end, start)?;
                to.narrow(x, axis, start.into(), length)?
            }
            _ => return Err(refuse("these bounds that vary (fix their dims with --fix DIM=N)")),
        };
    }
    Ok(x)
}

pub fn split(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Vec<Term>> {
    let (x, parts) = (node.input(0)?, node.proto.output.len());
    let axis = node.axis(x, 0)?;
    let lengths = match (node.optional(1), node.ints("split")?) {
        (Some(lengths), _) => to.axes(lengths, "split")?,
        (_, Some(lengths)) => {
            lengths.iter().map(|&n| count(n).map(Axis::fixed)).collect::<Result<_>>()?
        }
        _ => {
            let all = fixed(x.shape[axis], "splitting evenly")?;
            let each = all.div_ceil(parts.max(1));
            (0..parts).map(|part| each.min(all.saturating_sub(part * each)).into()).collect()
        }
    };
    ensure(lengths.len() == parts, "there must be a length for each output")?;
    let total: Option<usize> = lengths.iter().map(|length| length.as_fixed()).sum();
    if let Some((all, total)) = x.shape[axis].as_fixed().zip(total) {
        graflow_core::error::ensure_len("sum of the lengths", all, total)?;
    }
    let mut start = Axis::fixed(0);
    let mut part = |length| {
        let part = to.narrow(x, axis, start, length)?;
        start = to.program.sum(start, length)?;
        Ok(part)
    };
    lengths.into_iter().map(&mut part).collect()
}

pub fn pad(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let (x, mode) = (node.input(0)?, node.text("mode", "constant")?);
    let pads = to.list(node, "pads", 1)?.ok_or_else(|| missing("pads"))?;
    let axes = to.list(node, "axes", 3)?.unwrap_or_else(|| (0..x.rank() as i64).collect());
    ensure(pads.len() == 2 * axes.len(), "there must be two pads for each axis")?;
    let value = match node.optional(2) {
        Some(value) => to.reshape(value, &[])?,
        None => to.number(node.float("value", 0.0)?, x.dtype)?,
    };
    let (mut y, mut added) = (x, vec![[0; 2]; x.rank()]);
    for (at, axis) in positions(&axes, x.rank())?.into_iter().enumerate() {
        let [before, after] = [pads[at], pads[axes.len() + at]].map(|pad| pad.clamp(-END, END));
        y = to.slice(y, axis, -before.min(0), if after < 0 { after } else { END }, 1)?;
        let mut parts = vec![y];
        for (side, pad) in [before, after].into_iter().enumerate().filter(|&(_, pad)| pad > 0) {
            added[axis][side] = count(pad)?;
            let border = match (mode, side) {
                ("constant", _) => value,
                ("edge", 0) => to.slice(y, axis, 0, 1, 1)?,
                ("edge", _) => to.slice(y, axis, -1, END, 1)?,
                ("wrap", 0) => to.slice(y, axis, -pad, END, 1)?,
                ("wrap", _) => to.slice(y, axis, 0, pad, 1)?,
                (_, 0) => to.slice(y, axis, pad, 0, -1)?,
                _ => to.slice(y, axis, -2, -2 - pad, -1)?,
            };
            let shape = spliced(&y.shape, axis..axis + 1, &[added[axis][side].into()]);
            let border = match mode {
                "constant" | "edge" => to.expand(border, &shape)?,
                _ if border.shape[axis].as_fixed().is_some_and(|length| length != pad as usize) => {
                    return Err(refuse(format_args!("{mode} padding longer than the axis")));
                }
                // Where the axis is a dim, this checks in each frame that it was long enough.
                _ => to.reshape(border, &shape)?,
            };
            parts.insert(side * parts.len(), border);
        }
        y = to.concat(&parts, axis)?;
    }
    let adds_zeros =
        mode == "constant" && to.filling(value) == Some(0.0) && pads.iter().all(|&pad| pad >= 0);
    Ok(if adds_zeros && y != x { to.made(y, Origin::Padded(x, added)) } else { y })
}

impl Lowering<'_, '_> {
    pub fn concat(&mut self, parts: &[Term], axis: usize) -> Result<Term> {
        let alike = parts.iter().all(|part| part.rank() == parts[0].rank());
        ensure(alike, "the inputs must have the same number of axes")?;
        if let [only] = parts {
            return Ok(*only);
        }
        if parts.len() > MAX_INPUTS {
            let groups = parts.chunks(MAX_INPUTS).map(|group| self.concat(group, axis));
            let groups = groups.collect::<Result<Vec<_>>>()?;
            return self.concat(&groups, axis);
        }
        let small: Vec<_> = parts.iter().map(|&part| self.unexpanded(part)).collect();
        let order = self.common_order(&small);
        let values =
            parts.iter().map(|&part| self.arranged(part, order)).collect::<Result<Vec<_>>>()?;
        let stored = Term { order, ..parts[0] }.stored(axis) as i32;
        let term = self.emit(&dense::Concat, &values, &[("axis", stored.into())], order)?;
        Ok(self.made(term, Origin::Concat(axis, parts.to_vec())))
    }

    /// `x[start:end:step]` on one axis, as in Python.
    pub fn slice(&mut self, x: Term, axis: usize, start: i64, end: i64, step: i64) -> Result<Term> {
        let whole = x.shape[axis].as_fixed().map_or(END, |length| length as i64);
        if (start, step) == (0, 1) && end >= whole {
            return Ok(x);
        }
        let [start, end, step] = [start, end, step].map(|n| n.clamp(-END - 1, END) as i32);
        let axis = x.stored(axis) as i32;
        let cut = [("starts", start), ("ends", end), ("steps", step), ("axes", axis)];
        self.map(&dense::Slice, x, &cut.map(|(name, value)| (name, value.into())))
    }

    pub fn narrow(&mut self, x: Term, axis: usize, start: Axis, length: Axis) -> Result<Term> {
        let (axis, start, length) = (x.stored(axis) as i32, [start], [length]);
        let part =
            [("axis", axis.into()), ("start", start[..].into()), ("length", length[..].into())];
        self.map(&dense::Narrow, x, &part)
    }
}
