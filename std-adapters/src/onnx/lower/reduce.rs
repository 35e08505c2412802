//! Reductions over axes, and the positions of extremes.

use super::*;

pub fn plain(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let (x, axes) = (node.input(0)?, axes(to, node)?);
    let (operator, operation, start): (&dyn Operator, _, _) = match node.operator() {
        "ReduceSum" => (&dense::ReduceSum, "add", 0),
        "ReduceProd" => (&dense::ReduceProd, "mul", 1),
        "ReduceMax" => {
            (&dense::ReduceMax, "max", if x.dtype == DType::Bool { 0 } else { i64::MIN })
        }
        _ => (&dense::ReduceMin, "min", i64::MAX),
    };
    let keep = node.flag("keepdims", true)?;
    if x.dtype != DType::F32 {
        let y = integers(to, x, &axes, operation, start)?;
        return if keep { Ok(y) } else { without(to, y, &axes) };
    }
    let y = to.reduce(operator, x, &axes, keep)?;
    let is_least = operation == "min" && !axes.is_empty() && axes.len() == x.rank();
    Ok(if is_least { to.made(y, Origin::Least(x)) } else { y })
}

/// Reduces integers by scattering all their rows into one.
fn integers(
    to: &mut Lowering<'_, '_>,
    x: Term,
    axes: &[usize],
    reduce: &'static str,
    start: i64,
) -> Result<Term> {
    let kept = (0..x.rank()).filter(|axis| !axes.contains(axis));
    let front = to.transpose(x, &axes.iter().copied().chain(kept).collect::<Vec<_>>())?;
    let rows = to.matrix(front, axes.len())?;
    let (updates, zero, start) = (to.cast(rows, DType::I64)?, to.scalar(0u32)?, to.scalar(start)?);
    let (ids, first) =
        (to.expand(zero, &rows.shape[..1])?, to.expand(start, &[ONE, rows.shape[1]])?);
    let y = to.scatter(Scatter { x: first, ids: ids.value, updates, reduce })?;
    let y = to.cast(y, x.dtype)?;
    let length = |axis| if axes.contains(&axis) { ONE } else { x.shape[axis] };
    to.reshape(y, &Shape::collect((0..x.rank()).map(length))?)
}

pub fn composed(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let (x, axes, keep) = (node.input(0)?, axes(to, node)?, node.flag("keepdims", true)?);
    let terms = match node.operator() {
        "ReduceMean" => return to.reduce(&dense::ReduceMean, x, &axes, keep),
        "ReduceLogSumExp" => {
            let y = log_sum_exp(to, x, &axes)?;
            return if keep { Ok(y) } else { without(to, y, &axes) };
        }
        "ReduceL1" => to.map(&dense::Abs, x, &[])?,
        "ReduceLogSum" => x,
        _ => to.pair("mul", x, x)?,
    };
    let sum = to.reduce(&dense::ReduceSum, terms, &axes, keep)?;
    match node.operator() {
        "ReduceL2" => to.map(&dense::Sqrt, sum, &[]),
        "ReduceLogSum" => to.map(&dense::Log, sum, &[]),
        _ => Ok(sum),
    }
}

fn log_sum_exp(to: &mut Lowering<'_, '_>, x: Term, axes: &[usize]) -> Result<Term> {
    let top = to.reduce(&dense::ReduceMax, x, axes, true)?;
    let top = to.map(&dense::Clip, top, &[("min", f32::MIN.into()), ("max", f32::MAX.into())])?;
    let shifted = to.pair("sub", x, top)?;
    let powers = to.map(&dense::Exp, shifted, &[])?;
    let sum = to.reduce(&dense::ReduceSum, powers, axes, true)?;
    let logarithm = to.map(&dense::Log, sum, &[])?;
    to.pair("add", logarithm, top)
}

pub fn global(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let (x, is_max) = (node.input(0)?, node.operator() == "GlobalMaxPool");
    let operator: &dyn Operator = if is_max { &dense::ReduceMax } else { &dense::ReduceMean };
    to.reduce(operator, x, &(2..x.rank()).collect::<Vec<_>>(), true)
}

pub fn position(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let (x, is_max) = (node.input(0)?, node.operator() == "ArgMax");
    let operator: &dyn Operator = if is_max { &dense::ArgMax } else { &dense::ArgMin };
    let axis = node.axis(x, 0)?;
    let y = to.map(
        operator,
        x,
        &[("axis", (x.stored(axis) as i32).into()), ("keepdims", true.into())],
    )?;
    let y = if node.flag("keepdims", true)? { y } else { without(to, y, &[axis])? };
    to.cast(y, DType::I64)
}

pub fn top_k(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Vec<Term>> {
    let x = node.input(0)?;
    let k = node.optional(1).map_or(Ok(vec![node.int("k", -1)?]), |k| to.integers(k, "k"))?;
    let attributes = [
        ("axis", (x.stored(node.axis(x, -1)?) as i32).into()),
        ("k", (count(*k.first().ok_or_else(|| missing("k"))?)? as i32).into()),
        ("largest", node.flag("largest", true)?.into()),
    ];
    let [values, positions] = to.program.emit_all(&dense::TopK, &[x.value], &attributes)?.take()?;
    let positions = to.cast(to.term_in(positions, x.order)?, DType::I64)?;
    Ok(vec![to.term_in(values, x.order)?, positions])
}

/// The axes that a Reduce node works on.
fn axes(to: &Lowering<'_, '_>, node: &Node<'_>) -> Result<Vec<usize>> {
    let (rank, axes) = (node.input(0)?.rank(), to.list(node, "axes", 1)?.unwrap_or_default());
    if axes.is_empty() && !node.flag("noop_with_empty_axes", false)? {
        return Ok((0..rank).collect());
    }
    positions(&axes, rank)
}

/// `x` without `axes`, which have length 1.
fn without(to: &mut Lowering<'_, '_>, x: Term, axes: &[usize]) -> Result<Term> {
    let kept = (0..x.rank()).filter(|axis| !axes.contains(axis));
    to.reshape(x, &Shape::collect(kept.map(|axis| x.shape[axis]))?)
}

impl<'a> Lowering<'_, 'a> {
    /// Reduces `axes` of `x`. With no axes that is `x` itself.
    pub fn reduce(
        &mut self,
        operator: &'a dyn Operator,
        x: Term,
        axes: &[usize],
        keep: bool,
    ) -> Result<Term> {
        if axes.is_empty() {
            return Ok(x);
        }
        let stored = ints(axes.iter().map(|&axis| x.stored(axis)));
        let y = self.map(operator, x, &[("axes", stored[..].into()), ("keepdims", true.into())])?;
        if keep { Ok(y) } else { without(self, y, axes) }
    }
}
