//! Einstein summation, as sums and matrix products from left to right.

use super::*;

/// A tensor with a letter for each axis.
struct Operand {
    term: Term,
    letters: Vec<u8>,
}

pub fn einsum(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let (equation, terms) = (node.text("equation", "")?.replace(' ', ""), node.all_inputs()?);
    let times = |text: &[u8], letter: u8| text.iter().filter(|&&own| own == letter).count();
    // With no arrow, the result has the letters that occur once, in the order of their codes.
    let once = (b'A'..=b'z').filter(|&letter| times(equation.as_bytes(), letter) == 1);
    let (inputs, result): (_, Vec<u8>) = match equation.split_once("->") {
        Some((inputs, result)) => (inputs, result.into()),
        None => (&*equation, once.collect()),
    };
    let inputs: Vec<_> = inputs.split(',').map(str::as_bytes).collect();
    let is_plain =
        |text: &[u8]| text.iter().all(|&own| own.is_ascii_alphabetic() && times(text, own) == 1);
    if !(inputs.iter().all(|text| is_plain(text)) && is_plain(&result)) {
        return Err(refuse(format_args!("equation {equation}")));
    }
    let ranks_agree = inputs.iter().map(|text| text.len()).eq(terms.iter().map(Term::rank));
    ensure(ranks_agree, "the equation must have a letter for each axis")?;

    // The last operand that has each letter. The result counts as one after them all.
    let mut last = [0; 128];
    for (at, text) in inputs.iter().chain([&&*result]).enumerate() {
        text.iter().for_each(|&letter| last[usize::from(letter)] = at);
    }
    let mut so_far = Operand { term: terms[0], letters: inputs[0].into() };
    for at in 1..terms.len() {
        let next = Operand { term: terms[at], letters: inputs[at].into() };
        so_far = contract(to, so_far, next, |letter| last[usize::from(letter)] > at)?;
    }
    so_far.only(to, &result)
}

/// The product of two operands, summed over the letters that nothing later `needs`.
fn contract(
    to: &mut Lowering<'_, '_>,
    a: Operand,
    b: Operand,
    needs: impl Fn(u8) -> bool,
) -> Result<Operand> {
    let pick = |own: &Operand, other: &Operand, shared: bool, needed: bool| -> Vec<u8> {
        let fits =
            |letter: &u8| other.letters.contains(letter) == shared && needs(*letter) == needed;
        own.letters.iter().copied().filter(fits).collect()
    };
    let (batch, summed) = (pick(&a, &b, true, true), pick(&a, &b, true, false));
    let (rows, columns) = (pick(&a, &b, false, true), pick(&b, &a, false, true));
    // An operand as a stack of matrices, and the lengths of the axes that make its two sides.
    let mut matrices = |x: &Operand, down: &[u8], across: &[u8]| {
        let term = x.only(to, &[&batch, down, across].concat())?;
        let (stack, sides) = term.shape.split_at(batch.len());
        let (down, across) = sides.split_at(down.len());
        let shape = [stack, &[to.product(down)?, to.product(across)?]].concat();
        Ok::<_, Error>((to.reshape(term, &shape)?, [down.to_vec(), across.to_vec()]))
    };
    let ((a, [down, _]), (b, [_, across])) =
        (matrices(&a, &rows, &summed)?, matrices(&b, &summed, &columns)?);
    let product = linear::multiply(to, a, b)?;
    let term = to.reshape(product, &[&product.shape[..batch.len()], &down, &across].concat())?;
    Ok(Operand { term, letters: [batch, rows, columns].concat() })
}

impl Operand {
    /// The axes with these letters, in this order, summed over the others.
    fn only(&self, to: &mut Lowering<'_, '_>, letters: &[u8]) -> Result<Term> {
        let (kept, summed): (Vec<_>, Vec<_>) =
            (0..self.letters.len()).partition(|&at| letters.contains(&self.letters[at]));
        let place = |letter: &u8| kept.iter().position(|&at| self.letters[at] == *letter);
        let axes: Option<Vec<_>> = letters.iter().map(place).collect();
        let sum = to.reduce(&dense::ReduceSum, self.term, &summed, false)?;
        to.transpose(sum, &axes.ok_or(Error::invalid("the result has a letter that no input has"))?)
    }
}
