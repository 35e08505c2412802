//! Where the elements of a rearranged tensor are stored.

use crate::error::{Error, Result, ensure, ensure_len};
use crate::memory::{Access, MAX_RANK, Shape};

/// A shape, and the position of each of its elements in some slice.
///
/// ```
/// use graflow_core::kernels::strided::View;
/// use graflow_core::memory::Shape;
///
/// // The columns of a matrix, last first.
/// let view = View::dense(Shape::new(&[2, 3])?)?.slice(1, 2, -1, 3)?;
/// assert_eq!(**view.shape(), [2, 3]);
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct View {
    shape: Shape,
    pub(super) start: usize,
    /// Steps backwards wrap around.
    pub(super) steps: [usize; MAX_RANK],
}

impl View {
    /// The elements from position `start` on, `steps` apart along each axis, as in numpy or
    /// DLPack. All must lie within a slice of `len` elements.
    pub fn new(shape: Shape, start: usize, steps: [isize; MAX_RANK], len: usize) -> Result<Self> {
        let mut ends = [Some(start); 2];
        for (&count, step) in shape.iter().zip(steps) {
            let last = isize::try_from(count.saturating_sub(1)).ok();
            let reach = last.and_then(|last| last.checked_mul(step));
            let end = &mut ends[usize::from(step > 0)];
            *end = end.zip(reach).and_then(|(end, reach)| end.checked_add_signed(reach));
        }
        let inside = ends.iter().all(|end| end.is_some_and(|end| end < len));
        ensure(inside || shape.elements()? == 0, "a view reaches outside its tensor")?;
        Ok(Self { shape, start, steps: steps.map(isize::cast_unsigned) })
    }

    /// A row-major tensor.
    pub fn dense(shape: Shape) -> Result<Self> {
        shape.elements()?;
        let (mut steps, mut step) = ([0; MAX_RANK], 1usize);
        for (slot, &len) in steps.iter_mut().zip(&*shape).rev() {
            (*slot, step) = (step, step.wrapping_mul(len));
        }
        Ok(Self { shape, start: 0, steps })
    }

    /// The length of each axis.
    #[inline]
    pub const fn shape(&self) -> &Shape {
        &self.shape
    }

    /// Axis `i` of the result is axis `order[i]` of this view.
    pub fn permute(&self, order: &[usize]) -> Result<Self> {
        ensure_len("axes of a permutation", self.shape.len(), order.len())?;
        let complete = (0..order.len()).all(|axis| order.contains(&axis));
        ensure(complete, "a permutation must name every axis once")?;
        let mut view = *self;
        for ((len, step), &axis) in view.shape.iter_mut().zip(&mut view.steps).zip(order) {
            (*len, *step) = (*self.shape.at(axis)?, *self.steps.at(axis)?);
        }
        Ok(view)
    }

    /// Keeps `count` positions of `axis`: `start`, `start + step` and so on.
    pub fn slice(&self, axis: usize, start: usize, step: isize, count: usize) -> Result<Self> {
        let mut view = *self;
        let len = view.shape.get_mut(axis);
        let len = len.ok_or(Error::out_of_range("axis", axis, self.shape.len()))?;
        if let Some(last) = count.checked_sub(1) {
            let last = isize::try_from(last).ok().and_then(|last| last.checked_mul(step));
            let last = last.and_then(|last| start.checked_add_signed(last));
            ensure(last.is_some_and(|last| last.max(start) < *len), "a slice leaves its axis")?;
        }
        *len = count;
        let old = view.steps.at_mut(axis)?;
        view.start = view.start.wrapping_add(start.wrapping_mul(*old));
        *old = old.wrapping_mul(step.cast_unsigned());
        Ok(view)
    }

    /// Repeats axes of length 1, and adds axes in front, to reach `shape`.
    pub fn expand(&self, shape: Shape) -> Result<Self> {
        ensure(shape.len() >= self.shape.len(), "broadcasting cannot remove axes")?;
        let mut steps = [0; MAX_RANK];
        let old = self.shape.iter().zip(&self.steps).rev();
        for ((&len, step), (&old_len, &old_step)) in shape.iter().zip(&mut steps).rev().zip(old) {
            if old_len != 1 {
                ensure_len("length of a broadcast axis", len, old_len)?;
                *step = old_step;
            }
        }
        Ok(Self { shape, start: self.start, steps })
    }
}

/// The shape to which two shapes broadcast, by numpy's rule.
pub fn broadcast(a: &[usize], b: &[usize]) -> Result<Shape> {
    let (long, short) = if a.len() < b.len() { (b, a) } else { (a, b) };
    let mut shape = Shape::new(long)?;
    for (len, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        match (*len, other) {
            (1, _) => *len = other,
            (_, 1) => {}
            _ => ensure_len("length of a broadcast axis", *len, other)?,
        }
    }
    Ok(shape)
}
