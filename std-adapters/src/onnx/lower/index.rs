//! Operators that read or write at indices.

use super::*;

pub fn gather(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let (x, indices) = (node.input(0)?, node.input(1)?);
    let axis = node.axis(x, 0)?;
    if node.operator() == "Gather" {
        return to.gather(x, axis, indices);
    }
    ensure(indices.rank() == x.rank(), "the indices must have as many axes as the data")?;
    if let Some(line) = to.one_line(x, axis, indices)? {
        return to.gather(x, axis, line);
    }
    let (positions, flat) = (to.locate_elements(x, axis, indices)?, to.rows(x, x.rank())?);
    to.call(&segment::Gather, &[flat, positions], &[])
}

pub fn gather_nd(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let (x, indices, batch) = (node.input(0)?, node.input(1)?, count(node.int("batch_dims", 0)?)?);
    if let (0, [entries @ .., ONE], 1..) = (batch, &*indices.shape, x.rank()) {
        let indices = to.reshape(indices, entries)?;
        return to.gather(x, 0, indices);
    }
    let (rows, positions) = to.locate_rows(x, batch, indices)?;
    to.call(&segment::Gather, &[rows, positions], &[])
}

pub fn scatter_elements(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let (x, indices, updates) = (node.input(0)?, node.input(1)?, node.input(2)?);
    let (axis, reduce) = (node.axis(x, 0)?, reduction(node)?);
    ensure(
        [indices.rank(), updates.rank()] == [x.rank(); 2],
        "the inputs must have equally many axes",
    )?;
    let Some(line) = to.one_line(x, axis, indices)? else {
        let (positions, flat) = (to.locate_elements(x, axis, indices)?, to.rows(x, x.rank())?);
        let (ids, updates) = (to.rows(positions, x.rank())?, to.rows(updates, x.rank())?);
        let y = to.scatter(Scatter { x: flat, ids: ids.value, updates, reduce })?;
        return to.reshape(y, &x.shape);
    };
    let mut swapped: Vec<_> = (0..x.rank()).collect();
    swapped.swap(0, axis);
    let (x, updates) = (to.transpose(x, &swapped)?, to.transpose(updates, &swapped)?);
    let ids = to.ids(line, x.shape[0])?;
    let y = to.scatter(Scatter { x, ids, updates, reduce })?;
    to.transpose(y, &swapped)
}

pub fn scatter_nd(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let (x, indices, updates) = (node.input(0)?, node.input(1)?, node.input(2)?);
    let (rows, positions) = to.locate_rows(x, 0, indices)?;
    ensure(updates.rank() >= positions.rank(), "the updates have too few axes")?;
    let (ids, updates) =
        (to.rows(positions, positions.rank())?, to.rows(updates, positions.rank())?);
    let y = to.scatter(Scatter { x: rows, ids: ids.value, updates, reduce: reduction(node)? })?;
    to.reshape(y, &x.shape)
}

/// The node's reduction by its name in [`logic::Scatter`].
fn reduction(node: &Node<'_>) -> Result<&'static str> {
    let name = node.text("reduction", "none")?;
    Ok(["add", "mul", "max", "min"].into_iter().find(|&own| own == name).unwrap_or("replace"))
}

pub fn nonzero(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let x = node.input(0)?;
    if x.rank() == 0 {
        return Err(refuse("a scalar"));
    }
    let (mut rest, mut coordinates) = (to.nonzero(x)?, Vec::new());
    rest = to.with_rank(rest, 2)?;
    for &length in x.shape[1..].iter().rev() {
        let length = to.sizes_term(&[length.into()], true, DType::I64)?;
        coordinates.insert(0, to.pair("rem", rest, length)?);
        rest = to.pair("div", rest, length)?;
    }
    coordinates.insert(0, rest);
    to.concat(&coordinates, 0)
}

pub fn compress(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let (x, kept) = (node.input(0)?, to.nonzero(node.input(1)?)?);
    let x = if node.has("axis") { x } else { to.rows(x, x.rank())? };
    to.gather(x, node.axis(x, 0)?, kept)
}

pub fn one_hot(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let (indices, values) = (elementwise::convert(to, node.input(0)?, DType::I64)?, node.input(2)?);
    let depth = elementwise::convert(to, node.input(1)?, DType::I64)?;
    let (&[length], true) = (&*to.axes(depth, "depth")?, *values.shape == [2.into()]) else {
        return Err(Error::invalid("there must be one depth and two values"));
    };
    let (axis, depth) =
        (position(node.int("axis", -1)?, indices.rank() + 1)?, to.reshape(depth, &[])?);
    let (negative, wrapped) =
        (to.compare_with("less", indices, 0.0)?, to.pair("add", indices, depth)?);
    let indices = to.select(negative, wrapped, indices)?;
    let indices = to.reshape(indices, &spliced(&indices.shape, axis..axis, &[ONE]))?;
    let classes = to.count_to(length)?;
    let classes =
        to.reshape(classes, &spliced(&vec![ONE; indices.rank()], axis..axis + 1, &[length]))?;
    let (off, on) = (to.slice(values, 0, 0, 1, 1)?, to.slice(values, 0, 1, 2, 1)?);
    let hot = to.compare("equal", indices, classes)?;
    to.select(hot, on, off)
}

pub fn triangle(to: &mut Lowering<'_, '_>, node: &Node<'_>) -> Result<Term> {
    let x = node.input(0)?;
    let &[height, width] =
        x.shape.last_chunk().ok_or(Error::invalid("the input needs two axes"))?;
    let (rows, columns) = (to.count_to(height)?, to.count_to(width)?);
    let mut diagonal = to.reshape(rows, &[height, ONE])?;
    if let Some(shift) = node.optional(1) {
        let shift = to.reshape(shift, &[])?;
        diagonal = to.pair("add", diagonal, shift)?;
    }
    let test = if node.flag("upper", true)? { "greater_equal" } else { "less_equal" };
    let (kept, zero) = (to.compare(test, columns, diagonal)?, to.number(0.0, x.dtype)?);
    to.select(kept, x, zero)
}

impl Lowering<'_, '_> {
    /// ONNX's indices as `u32` ids below `length`.
    fn ids(&mut self, indices: Term, length: Axis) -> Result<Value> {
        let (of, row) = match self.origin(indices) {
            Some(Origin::Widened(ids)) => return self.plain(ids),
            Some(Origin::Row(matrix, row)) => (matrix, row),
            _ => (indices, -1),
        };
        let length = [length];
        let attributes = [("below", length[..].into()), ("wrap", true.into()), ("row", row.into())];
        Ok(self.call(&segment::Ids, &[of], &attributes)?.value)
    }

    fn gather(&mut self, x: Term, axis: usize, indices: Term) -> Result<Term> {
        let ids = self.ids(indices, x.shape[axis])?;
        if indices.rank() == 1 {
            return self.gather_ids(x, axis, ids);
        }
        let row = (indices.rank() == 0).then(|| self.integers(indices, "").ok()).flatten();
        let (flat, shape) = (self.term(ids)?, spliced(&x.shape, axis..axis + 1, &indices.shape));
        let flat = self.rows(flat, flat.rank())?;
        let gathered = self.gather_ids(x, axis, flat.value)?;
        let y = self.reshape(gathered, &shape)?;
        Ok(match (row.as_deref(), axis, x.rank()) {
            (Some(&[row @ 0..0x7FFF_FFFF]), 0, 2) => self.made(y, Origin::Row(x, row as i32)),
            _ => y,
        })
    }

    /// Takes the entries of `axis` at a vector of `u32` ids.
    pub fn gather_ids(&mut self, x: Term, axis: usize, ids: Value) -> Result<Term> {
        let stored = [("axis", (x.stored(axis) as i32).into())];
        let y = self.emit(&segment::Gather, &[x.value, ids], &stored, x.order)?;
        Ok(if axis == 0 { self.made(y, Origin::Rows(x, ids)) } else { y })
    }

    /// The vector that element-wise `indices` repeat, if they take whole slices of `x`.
    fn one_line(&mut self, x: Term, axis: usize, indices: Term) -> Result<Option<Term>> {
        let small = self.with_rank(self.unexpanded(indices), x.rank())?;
        let repeats = |at: usize| match at == axis {
            true => small.shape[at] == indices.shape[at],
            false => small.shape[at] == ONE && indices.shape[at] == x.shape[at],
        };
        (0..x.rank()).all(repeats).then(|| self.reshape(small, &[indices.shape[axis]])).transpose()
    }

    fn locate(&mut self, shape: &[Axis], axis: usize, indices: Term) -> Result<Term> {
        let indices = self.cast(indices, DType::I64)?;
        self.call(
            &logic::Locate,
            &[indices],
            &[("shape", shape.into()), ("axis", (axis as i32).into())],
        )
    }

    /// Where element-wise `indices` along `axis` point in `x` laid flat.
    fn locate_elements(&mut self, x: Term, axis: usize, indices: Term) -> Result<Term> {
        let indices = self.reshape(indices, &[&indices.shape[..], &[ONE]].concat())?;
        self.locate(&x.shape, axis, indices)
    }

    /// `x` as the rows that tuples of `indices` name, after `batch` axes, and where they point.
    fn locate_rows(&mut self, x: Term, batch: usize, indices: Term) -> Result<(Term, Term)> {
        let last = *indices.shape.last().ok_or(Error::invalid("the indices need an axis"))?;
        let axes = batch + fixed(last, "coordinates")?;
        ensure(axes <= x.rank(), "the indices have more coordinates than the data has axes")?;
        Ok((self.rows(x, axes)?, self.locate(&x.shape[..axes], batch, indices)?))
    }

    /// The i64 positions at which `x`, laid flat, is not 0.
    fn nonzero(&mut self, x: Term) -> Result<Term> {
        let mask = self.cast(x, DType::Bool)?;
        let mask = self.plain(mask)?;
        let positions = match self.program.constant_tensor(mask) {
            // Found now, their number is a constant and not a dim.
            Some(mask) => {
                let found = mask.bytes().iter().zip(0u32..).filter(|(holds, _)| **holds != 0);
                let found: Vec<_> = found.map(|(_, position)| position).collect();
                self.constant(graflow_core::memory::Tensor::from_slice(&[found.len()], &found)?)?
            }
            None => self.emit(&logic::Nonzero, &[mask], &[], PLAIN)?,
        };
        self.cast(positions, DType::I64)
    }
}
