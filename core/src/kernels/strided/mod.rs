//! Copies that rearrange a tensor.
//!
//! A [`View`] says where each element of a transposed, sliced or broadcast tensor is stored.
//! [`read`] makes it dense, and [`write()`] puts dense values into it, which is how tensors are joined.

mod view;
mod walk;

pub use view::{View, broadcast};
pub(crate) use walk::Walk;

use crate::cpu::SMALL;
use crate::error::{Error, Result, ensure_len};
use crate::memory::{Access, copy};

/// The side of the squares in which a transpose is done, so that both tensors stay in the cache.
const SQUARE: usize = 8;

const OUTSIDE: Error = Error::invalid("a view reaches outside its tensor");

/// Copies the elements that `view` selects from `values` into `out`, row-major.
///
/// ```
/// use graflow_core::kernels::strided::{View, read};
/// use graflow_core::memory::Shape;
///
/// let transposed = View::dense(Shape::new(&[2, 3])?)?.permute(&[1, 0])?;
/// let mut out = [0; 6];
/// read(&transposed, &[1, 2, 3, 4, 5, 6], &mut out)?;
/// assert_eq!(out, [1, 4, 2, 5, 3, 6]);
/// # Ok::<(), graflow_core::Error>(())
/// ```
pub fn read<T: Copy>(view: &View, values: &[T], out: &mut [T]) -> Result {
    ensure_len("elements of a view", view.shape().elements()?, out.len())?;
    transfer(view, values, &View::dense(*view.shape())?, out)
}

/// Copies row-major `values` to the elements of `out` that `view` selects.
pub fn write<T: Copy>(view: &View, values: &[T], out: &mut [T]) -> Result {
    ensure_len("elements of a view", view.shape().elements()?, values.len())?;
    transfer(&View::dense(*view.shape())?, values, view, out)
}

/// Copies between two views of one shape, whose elements are `size` bytes each at any address.
pub fn transfer_bytes(
    size: usize,
    from: &View,
    values: &[u8],
    to: &View,
    out: &mut [u8],
) -> Result {
    match size {
        1 => transfer(from, values, to, out),
        2 => transfer(from, values.as_chunks::<2>().0, to, out.as_chunks_mut().0),
        4 => transfer(from, values.as_chunks::<4>().0, to, out.as_chunks_mut().0),
        8 => transfer(from, values.as_chunks::<8>().0, to, out.as_chunks_mut().0),
        _ => Err(Error::unsupported("element size")),
    }
}

#[inline(never)]
fn transfer<T: Copy>(from: &View, values: &[T], to: &View, out: &mut [T]) -> Result {
    let mut walk = Walk::new([from, to])?;
    let (len, [from_step, to_step]) = walk.run();
    if from_step <= 1 && to_step == 1 {
        for [from, to] in walk {
            let out = out.at_mut(to..to.wrapping_add(len))?;
            match from_step {
                0 => out.fill(*values.at(from)?),
                _ => copy(out, values.at(from..from.wrapping_add(len))?)?,
            }
        }
        return Ok(());
    }
    let (rows, [from_down, to_down]) = walk.take_plane();
    let transposes = !SMALL && from_down == 1 && to_step == 1;
    let [high, wide] = [rows, len].map(|len| if transposes { len - len % SQUARE } else { 0 });
    for [from, to] in walk {
        let place = |row: usize, column: usize| {
            let at = |start: usize, down: usize, step: usize| {
                start.wrapping_add(row.wrapping_mul(down)).wrapping_add(column.wrapping_mul(step))
            };
            [at(from, from_down, from_step), at(to, to_down, to_step)]
        };
        for row in (0..high / SQUARE).map(|row| row * SQUARE) {
            for column in (0..wide / SQUARE).map(|column| column * SQUARE) {
                let [from, to] = place(row, column);
                square((values, from, from_step), (out, to, to_down)).ok_or(OUTSIDE)?;
            }
        }
        // What the squares leave is copied along its longer side.
        for (rows, columns) in [(0..high, wide..len), (high..rows, 0..len)] {
            let down = rows.len() > columns.len();
            for line in if down { columns.clone() } else { rows.clone() } {
                let ([from, to], count, [from_step, to_step]) = match down {
                    true => (place(rows.start, line), rows.len(), [from_down, to_down]),
                    false => (place(line, columns.start), columns.len(), [from_step, to_step]),
                };
                strand((values, from, from_step), (out, to, to_step), count).ok_or(OUTSIDE)?;
            }
        }
    }
    Ok(())
}

/// Copies `count` values. Each side is a slice, a first position and a step.
#[inline(never)]
fn strand<T: Copy>(
    (values, mut from, from_step): (&[T], usize, usize),
    (out, mut to, to_step): (&mut [T], usize, usize),
    count: usize,
) -> Option<()> {
    for _ in 0..count {
        *out.get_mut(to)? = *values.get(from)?;
        (from, to) = (from.wrapping_add(from_step), to.wrapping_add(to_step));
    }
    Some(())
}

/// Transposes one square. Each side is a slice, a first position and the step between rows.
#[inline(never)]
fn square<T: Copy>(
    (values, from, from_step): (&[T], usize, usize),
    (out, to, to_step): (&mut [T], usize, usize),
) -> Option<()> {
    let mut rows = [values.first_chunk::<SQUARE>()?; SQUARE];
    for (index, row) in rows.iter_mut().enumerate() {
        *row = values.get(from.wrapping_add(index.wrapping_mul(from_step))..)?.first_chunk()?;
    }
    (0..SQUARE).try_for_each(|index| {
        let out = out.get_mut(to.wrapping_add(index.wrapping_mul(to_step))..)?;
        *out.first_chunk_mut::<SQUARE>()? = core::array::from_fn(|row| rows[row][index]);
        Some(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::Shape;
    use crate::testing::seeded;
    use proptest::{collection::vec, prelude::*};

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn a_sliced_transposed_broadcast_view_selects_by_coordinates(
            lens in vec(prop_oneof![1..4usize, 15..20usize], 3),
            order in Just([0usize, 1, 2]).prop_shuffle(),
            (axis, step, repeats) in (0..3usize, prop_oneof![-2..0isize, 1..3isize], 0..3usize),
        ) {
            let values: Vec<usize> = (0..lens.iter().product()).collect();
            let start = if step < 0 { lens[axis] - 1 } else { 0 };
            let mut kept = lens.clone();
            kept[axis] = lens[axis].div_ceil(step.unsigned_abs());
            let [a, b, c] = order.map(|axis| kept[axis]);
            let view = View::dense(Shape::new(&lens)?)?.slice(axis, start, step, kept[axis])?;
            let view = view.permute(&order)?.expand(Shape::new(&[repeats, a, b, c])?)?;

            let expected: Vec<usize> = (0..repeats * a * b * c).map(|i| {
                let mut at = [0; 3];
                [at[order[0]], at[order[1]], at[order[2]]] = [i / c / b % a, i / c % b, i % c];
                at[axis] = start.wrapping_add_signed(at[axis] as isize * step);
                (at[0] * lens[1] + at[1]) * lens[2] + at[2]
            }).collect();
            let mut out = vec![usize::MAX; expected.len()];
            read(&view, &values, &mut out)?;
            prop_assert_eq!(&out, &expected);

            let mut back = vec![usize::MAX; values.len()];
            write(&view, &out, &mut back)?;
            back.retain(|&value| value != usize::MAX);
            out.sort();
            out.dedup();
            prop_assert_eq!(back, out);
        }
    }

    #[test]
    fn impossible_views_are_refused() {
        let shape = |lens: &[usize]| Shape::new(lens).unwrap();
        let view = View::dense(shape(&[2, 3])).unwrap();
        assert!(view.permute(&[0, 0]).is_err() && view.permute(&[0]).is_err());
        assert!(view.slice(1, 1, 2, 2).is_err() && view.slice(1, 0, -1, 2).is_err());
        assert!(view.expand(shape(&[3])).is_err() && view.expand(shape(&[4, 3])).is_err());
        assert_eq!(broadcast(&[4, 1, 0], &[3, 1]), Ok(shape(&[4, 3, 0])));
        assert!(broadcast(&[2], &[3]).is_err());
    }
}
