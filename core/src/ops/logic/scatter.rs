//! Writing rows into a tensor, or combining them with those it has.

use crate::cpu::SMALL;
use crate::error::{Error, Place, Result, ensure, ensure_len};
use crate::kernels::elementwise::math::{max, min};
use crate::memory::{Access, DType, Element, Shape, copy};
use crate::model::Step;
use crate::program::{Attribute, Infer, Operator, Port};

kernel! {
    /// `x` with each row of `updates` put into the row that its `u32` id names, in order.
    ///
    /// `reduce` is `replace`, for any dtype, or else `add`, `mul`, `max` or `min`, for f32 and i64,
    /// which combine the update with what the row holds. Integers wrap around.
    Scatter = "scatter", |step| forward(step)
}

const NAMES: &[&str] = &["replace", "add", "mul", "max", "min"];
const INTEGERS: &[fn(i64, i64) -> i64] =
    &[|_, new| new, i64::wrapping_add, i64::wrapping_mul, i64::max, i64::min];

impl Operator for Scatter {
    signature!(
        [Port::data("x"), Port::data("ids"), Port::data("updates")],
        ["y"],
        [Attribute::choice("reduce", NAMES)]
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let (x, [ids]) = (node.input(0)?, node.typed(1, DType::U32)?);
        let combines = node.attributes().int(0)? != 0;
        let can_combine = matches!(x.dtype, DType::F32 | DType::I64);
        ensure(can_combine || !combines, "only f32 and i64 can be combined")?;
        let (mut expected, updates) = (x.shape, node.shape(2, x.dtype)?);
        *expected.first_mut().ok_or(Error::invalid("a tensor of rows needs an axis"))? = ids;
        ensure_len("axes of the updates", expected.len(), updates.len())?;
        for (&expected, &found) in expected.iter().zip(&*updates) {
            node.same("length of an axis of the updates", expected, found)?;
        }
        node.in_place(0);
        node.output(x.dtype, &x.shape)
    }
}

fn forward(step: &mut Step<'_>) -> Result {
    let (shape, out) = (step.output_shape(0)?, step.output_bytes(0)?);
    if !step.is_in_place(0) {
        copy(out, step.tensor(0)?.bytes())?;
    }
    let (ids, updates) = (step.input::<u32>(1)?, step.tensor(2)?);
    let width = Shape::new(shape.at(1..)?)?.elements()?;
    ensure_len("elements of the updates", ids.len().saturating_mul(width), updates.len())?;
    let rows = Rows { ids, updates: updates.bytes(), width, out };
    match (step.attributes().int(0)?, updates.dtype()) {
        (0, dtype) => {
            Rows { width: width.saturating_mul(dtype.size()), ..rows }.put(|_, new: u8| new)
        }
        (1, DType::F32) => rows.put(|old: f32, new| old + new),
        (2, DType::F32) => rows.put(|old: f32, new| old * new),
        (3, DType::F32) => rows.put(max),
        (4, DType::F32) => rows.put(min),
        _ => rows.put(step.attributes().choice(0, INTEGERS)?),
    }
}

struct Rows<'a> {
    ids: &'a [u32],
    updates: &'a [u8],
    width: usize,
    out: &'a mut [u8],
}

impl Rows<'_> {
    #[inline(never)]
    fn put<T: Element>(self, combine: impl Fn(T, T) -> T) -> Result {
        match self.width {
            0 => Ok(()),
            // A loop costs more than a short row.
            1 if !SMALL => self.put_each(1, combine),
            2 if !SMALL => self.put_each(2, combine),
            width => self.put_each(width, combine),
        }
    }

    #[inline(always)]
    fn put_each<T: Element>(self, width: usize, combine: impl Fn(T, T) -> T) -> Result {
        let (out, updates) = (T::chunks_mut(self.out), T::chunks(self.updates));
        let rows = out.len() / width;
        for (at, (update, &id)) in updates.chunks_exact(width).zip(self.ids).enumerate() {
            let Ok(row) = out.row_mut(id as usize, width) else {
                return Err(Error::out_of_range("row", id, rows).at(Place::Index(at)));
            };
            for (old, &new) in row.iter_mut().zip(update) {
                *old = combine(T::from_le(*old), T::from_le(new)).to_le();
            }
        }
        Ok(())
    }
}
