//! A function of two tensors, with broadcasting.

use crate::cpu::{Cpu, SMALL};
use crate::error::{Result, ensure_len};
use crate::kernels::strided::{View, Walk};
use crate::memory::{Access, Shape};

/// A row-major tensor that is read.
#[derive(Clone, Copy, Debug)]
pub struct Operand<'a, T> {
    /// The elements.
    pub values: &'a [T],
    /// The length of each axis.
    pub shape: &'a Shape,
}

impl<T> Operand<'_, T> {
    fn view(&self, shape: &Shape) -> Result<View> {
        ensure_len("elements of a tensor", self.shape.elements()?, self.values.len())?;
        View::dense(*self.shape)?.expand(*shape)
    }
}

/// `out = f(a, b)`, with `a` and `b` broadcast to `shape`. With no `a` it is `out = f(out, b)`.
///
/// ```
/// use graflow_core::kernels::elementwise::{Operand, combine};
/// use graflow_core::{Cpu, memory::Shape};
///
/// let mut out = [1.0, 2.0, 3.0, 4.0];
/// let column = Operand { values: &[10.0, 20.0], shape: &Shape::new(&[2, 1])? };
/// combine(Cpu::detect(), None, column, &Shape::new(&[2, 2])?, &mut out, |a, b| a + b)?;
/// assert_eq!(out, [11.0, 12.0, 23.0, 24.0]);
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[inline(never)]
pub fn combine<T: Copy>(
    cpu: Cpu<'_>,
    a: Option<Operand<'_, T>>,
    b: Operand<'_, T>,
    shape: &Shape,
    mut out: &mut [T],
    f: impl Fn(T, T) -> T,
) -> Result {
    let walk = plan(a, b, shape, out.len())?;
    let (len, [a_step, b_step]) = walk.run();
    let (a, b) = (a.map(|a| a.values), b.values);
    cpu.vectorize(
        #[inline(always)]
        || {
            for [i, j] in walk {
                let Some(run) = out.split_off_mut(..len) else { break };
                match (a, a_step, b_step) {
                    (None, _, 0) if !SMALL => {
                        let b = *b.at(j)?;
                        update(run, |out, _| f(out, b), [])?;
                    }
                    (None, _, 1) if !SMALL => update(run, |out, [b]| f(out, b), [b.at(j..)?])?,
                    (Some(a), 1, 0) if !SMALL => {
                        let b = *b.at(j)?;
                        update(run, |_, [a]| f(a, b), [a.at(i..)?])?;
                    }
                    (Some(a), 1, 1) if !SMALL => {
                        update(run, |_, [a, b]| f(a, b), [a.at(i..)?, b.at(j..)?])?;
                    }
                    (Some(a), 0, 1) if !SMALL => {
                        let a = *a.at(i)?;
                        update(run, |_, [b]| f(a, b), [b.at(j..)?])?;
                    }
                    _ => {
                        for (k, out) in run.iter_mut().enumerate() {
                            let a = a.map_or(Ok(&*out), |a| a.at(i + k * a_step))?;
                            *out = f(*a, *b.at(j + k * b_step)?);
                        }
                    }
                }
            }
            Ok(())
        },
    )
}

#[inline(never)]
fn plan<T>(
    a: Option<Operand<'_, T>>,
    b: Operand<'_, T>,
    shape: &Shape,
    len: usize,
) -> Result<Walk<2>> {
    ensure_len("elements of a tensor", shape.elements()?, len)?;
    let b = b.view(shape)?;
    Walk::new([&a.map_or(Ok(b), |a| a.view(shape))?, &b])
}

/// `out[i] = f(out[i], the i-th of each source)`.
#[inline(always)]
fn update<T: Copy, const N: usize>(
    out: &mut [T],
    f: impl Fn(T, [T; N]) -> T,
    mut sources: [&[T]; N],
) -> Result {
    for source in &mut sources {
        *source = source.at(..out.len())?;
    }
    for i in 0..out.len() {
        out[i] = f(out[i], core::array::from_fn(|source| sources[source][i]));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::strided::read;
    use crate::testing::seeded;
    use proptest::{collection::vec, prelude::*};

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn broadcasting_equals_expanding_first(
            axes in vec((prop_oneof![0..4usize, 17..19usize], any::<[bool; 2]>()), 0..4),
            dropped in 0..3usize,
        ) {
            let shape = Shape::collect(axes.iter().map(|axis| axis.0))?;
            let [(a_shape, a, full_a), (b_shape, b, full_b)] = [0, 1].map(|side| {
                let lens = axes.iter().map(|&(len, kept)| if kept[side] { len } else { 1 });
                let own = Shape::collect(lens.skip(side * dropped)).unwrap();
                let values: Vec<i32> = (0..own.elements().unwrap() as i32).collect();
                let mut full = vec![0; shape.elements().unwrap()];
                read(&View::dense(own).unwrap().expand(shape).unwrap(), &values, &mut full).unwrap();
                (own, values, full)
            });
            let f = |a, b| a * 10_000 - b;
            let expected: Vec<i32> = full_a.iter().zip(full_b).map(|(&a, b)| f(a, b)).collect();
            let a = Operand { values: &a, shape: &a_shape };
            let b = Operand { values: &b, shape: &b_shape };
            for cpu in Cpu::levels() {
                for (a, mut out) in [(Some(a), vec![-1; expected.len()]), (None, full_a.clone())] {
                    combine(cpu, a, b, &shape, &mut out, f)?;
                    prop_assert_eq!(&out, &expected);
                }
            }
        }
    }
}
