//! Matrix products, moved from edges to nodes where that is less work.

use super::*;
use graflow_core::ops::hetero::ProjectFeatures;

pub fn gemm(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let mut operand = |at: usize, flag: &str| {
        ensure(node.input(at)?.rank() == 2, "the inputs must be matrices")?;
        to.transpose(node.input(at)?, if node.flag(flag, false)? { &[1, 0] } else { &[0, 1] })
    };
    let (a, b) = (operand(0, "transA")?, operand(1, "transB")?);
    let product = multiply(to, a, b)?;
    let product = to.with_number("mul", product, node.float("alpha", 1.0)?)?;
    let beta = node.float("beta", 1.0)?;
    let Some(bias) = node.optional(2).filter(|_| beta != 0.0) else { return Ok(product) };
    let bias = to.with_number("mul", bias, beta)?;
    to.pair("add", product, bias)
}

pub fn matmul(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    multiply(to, node.input(0)?, node.input(1)?)
}

pub(super) fn multiply(to: &mut Lowering<'_, '_>, a: Term, b: Term) -> Result<Term> {
    if let ([_, width], [inputs, outputs], true) = (&*a.shape, &*b.shape, to.is_constant(b))
        && width == inputs
    {
        match to.origin(a) {
            // Narrower rows make the sum over the edges cheaper.
            Some(Origin::Messages(mut messages))
                if outputs < inputs && messages.commutes_with_linear() =>
            {
                messages.x = product(to, messages.x, b)?;
                return to.aggregate(messages);
            }
            Some(Origin::Concat(1, parts)) => {
                if let Some(term) = on_nodes(to, &parts, b)? {
                    return Ok(term);
                }
            }
            _ => {}
        }
    }
    product(to, a, b)
}

fn product(to: &mut Lowering<'_, '_>, a: Term, b: Term) -> Result<Term> {
    // The kernel reads a matrix whose last two axes are swapped as it is.
    let mut operand = |x: Term| {
        let rank = x.rank();
        let is_swapped = rank >= 2 && x.order == order((0..rank - 2).chain([rank - 1, rank - 2]));
        Ok::<_, Error>(if is_swapped { (x.value, true) } else { (to.plain(x)?, false) })
    };
    let ((a, swap_a), (b, swap_b)) = (operand(a)?, operand(b)?);
    // The features of a graph's nodes are often bags of words, which are mostly zeros.
    if to.takes_ids
        && !swap_a
        && to.program.ty(b)?.shape.len() == 2
        && let Some(y) = ProjectFeatures::emit(to.program, a, b, swap_b)?
    {
        return to.term(y);
    }
    to.emit(
        &dense::Matmul,
        &[a, b],
        &[("transpose_a", swap_a.into()), ("transpose_b", swap_b.into())],
        PLAIN,
    )
}

/// The product of `weights` and rows joined from the two ends of each edge, as in EdgeConv. Each
/// end's share is worked out once for each node, and then gathered.
fn on_nodes(to: &mut Lowering<'_, '_>, parts: &[Term], weights: Term) -> Result<Option<Term>> {
    let rows = |to: &Lowering<'_, '_>, term| match to.origin(term) {
        Some(Origin::Rows(table, ids)) if !to.is_constant(table) => Some((table, ids)),
        _ => None,
    };
    // Each gathered or other part, and the weights that it meets.
    let (mut shares, mut start) = (Vec::<(Term, Term)>::new(), 0);
    for &part in parts {
        let Some(width) = part.shape[1].as_fixed() else { return Ok(None) };
        let own = to.narrow(weights, 0, start.into(), width.into())?;
        start += width;
        let terms = match to.origin(part) {
            // Split up, a difference is only as exact as its operands are small. That loses nothing
            // if one of them is in the sum anyway.
            Some(Origin::Pair("sub", a, b))
                if [a, b].iter().all(|&end| end.shape == part.shape && rows(to, end).is_some())
                    && (parts.contains(&a) || parts.contains(&b)) =>
            {
                vec![(a, own), (b, to.map(&dense::Neg, own, &[])?)]
            }
            _ => vec![(part, own)],
        };
        for (term, own) in terms {
            match shares.iter_mut().find(|share| share.0 == term) {
                Some(share) => share.1 = to.pair("add", share.1, own)?,
                None => shares.push((term, own)),
            }
        }
    }
    // One table read at two lists of ids is a graph, which has more edges than nodes.
    let tables: Vec<_> = shares.iter().map(|share| rows(to, share.0).map(|rows| rows.0)).collect();
    let is_graph = |table: &Option<Term>| {
        table.is_some() && tables.iter().filter(|own| *own == table).count() > 1
    };
    if !tables.iter().any(is_graph) {
        return Ok(None);
    }
    let mut sum = None;
    for ((term, weights), table) in shares.into_iter().zip(&tables) {
        let share = match rows(to, term).filter(|_| is_graph(table)) {
            Some((table, ids)) => {
                product(to, table, weights).and_then(|nodes| to.gather_ids(nodes, 0, ids))?
            }
            None => product(to, term, weights)?,
        };
        sum = Some(sum.map_or(Ok(share), |sum| to.pair("add", sum, share))?);
    }
    Ok(sum)
}
