//! Typed slices carved from the caller's bytes.

use crate::error::{Error, Result};
use bytemuck::Pod;

/// The alignment of every slice in an arena: one cache line, and the widest vector.
pub const ALIGN: usize = 64;

/// Aligns static data, such as a model image: `static M: &Aligned<[u8]> = &Aligned(*include_bytes!(..))`.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(64))]
pub struct Aligned<T: ?Sized>(pub T);

/// The arena bytes taken by an array of `T` with the given extents. Saturates on overflow.
pub const fn slot_bytes<T>(extents: &[usize]) -> usize {
    add_slot(0, size_of::<T>(), extents)
}

/// `total` and one more slot, for [`layout!`](crate::layout).
#[doc(hidden)]
#[cfg_attr(target_os = "none", inline(never))]
#[cfg_attr(not(target_os = "none"), inline)]
pub const fn add_slot(total: usize, item: usize, extents: &[usize]) -> usize {
    match product(item, extents).checked_next_multiple_of(ALIGN) {
        Some(bytes) => total.saturating_add(bytes),
        None => usize::MAX,
    }
}

#[inline]
const fn product(mut bytes: usize, mut extents: &[usize]) -> usize {
    while let [extent, rest @ ..] = extents {
        bytes = bytes.saturating_mul(*extent);
        extents = rest;
    }
    bytes
}

/// Views aligned bytes as native-endian values. Empty input may have any address.
#[inline]
pub fn cast<'a, T: Pod>(what: &'static str, bytes: &'a [u8]) -> Result<&'a [T]> {
    if bytes.is_empty() {
        return Ok(&[]);
    }
    bytemuck::try_cast_slice(bytes).map_err(|_| Error::misaligned(what, align_of::<T>()))
}

/// As [`cast`], to change the values.
#[inline]
pub fn cast_mut<'a, T: Pod>(what: &'static str, bytes: &'a mut [u8]) -> Result<&'a mut [T]> {
    if bytes.is_empty() {
        return Ok(&mut []);
    }
    bytemuck::try_cast_slice_mut(bytes).map_err(|_| Error::misaligned(what, align_of::<T>()))
}

/// Hands out aligned slices from the front of a block of bytes. They hold whatever the block held.
///
/// Most code declares a [`layout!`](crate::layout) and never names this type.
///
/// ```
/// use graflow_core::memory::{Arena, slot_bytes};
///
/// const BYTES: usize = Arena::SLACK + slot_bytes::<f32>(&[10, 3]);
/// let mut memory = [0; BYTES];
/// let points = Arena::new(&mut memory, BYTES)?.take::<f32>(&[10, 3])?;
/// assert_eq!(points.len(), 30);
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Arena<'a> {
    free: &'a mut [u8],
}

impl<'a> Arena<'a> {
    /// What every size includes so that the block may have any address.
    pub const SLACK: usize = ALIGN - 1;

    /// Starts carving `memory`, which must have at least `needed` bytes whatever its address.
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn new(memory: &'a mut [u8], needed: usize) -> Result<Self> {
        if needed == usize::MAX {
            return Err(Error::overflow("arena"));
        }
        if memory.len() < needed {
            return Err(Error::memory("arena", needed, memory.len()));
        }
        let skip = memory.as_ptr().addr().wrapping_neg() % ALIGN;
        Ok(Self { free: memory.get_mut(skip..).unwrap_or_default() })
    }

    /// Takes an array with the given extents, as one flat slice.
    #[inline]
    pub fn take<T: Pod>(&mut self, extents: &[usize]) -> Result<&'a mut [T]> {
        let short = Error::memory("arena", slot_bytes::<T>(extents), self.free.len());
        self.slot(extents).ok_or(short)
    }

    /// As [`take`](Self::take), for [`layout!`](crate::layout), which has checked the total.
    #[doc(hidden)]
    #[inline]
    pub fn slot<T: Pod>(&mut self, extents: &[usize]) -> Option<&'a mut [T]> {
        cast_mut("arena", self.slot_of(size_of::<T>(), extents)?).ok()
    }

    /// All that is left.
    pub fn rest(self) -> &'a mut [u8] {
        self.free
    }

    #[cfg_attr(target_os = "none", inline(never))]
    fn slot_of(&mut self, item: usize, extents: &[usize]) -> Option<&'a mut [u8]> {
        self.free.split_off_mut(..add_slot(0, item, extents))?.get_mut(..product(item, extents))
    }
}

/// Declares a struct of slices with a `const fn bytes` that measures it and a `carve` that builds
/// it, both from one list, so that they cannot disagree.
///
/// The parameters are `usize`. Extents separated by commas are multiplied with an overflow check,
/// and small sums of parameters cannot overflow. To nest a layout, give it a `[u8; Other::bytes(..)]`
/// field and carve that. A size that overflows is `usize::MAX`.
///
/// ```
/// graflow_core::layout! {
///     /// Scratch for a search.
///     struct Search(nodes, width) {
///         starts: [u32; nodes + 1],
///         scores: [f32; nodes, width],
///     }
/// }
///
/// let mut memory = [0; Search::bytes(10, 4)];
/// let search = Search::carve(&mut memory, 10, 4)?;
/// assert_eq!((search.starts.len(), search.scores.len()), (11, 40));
/// assert!(Search::carve(&mut memory[1..], 10, 4).is_err());
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[macro_export]
macro_rules! layout {
    (
        $(#[$meta:meta])*
        $vis:vis struct $name:ident($($size:ident),* $(,)?) {
            $($(#[$field_meta:meta])* $field_vis:vis $field:ident: [$type:ty; $($extent:expr),+]),+ $(,)?
        }
    ) => {
        $(#[$meta])*
        $vis struct $name<'a> {
            $($(#[$field_meta])* $field_vis $field: &'a mut [$type],)+
        }

        impl<'a> $name<'a> {
            /// The bytes that [`carve`](Self::carve) needs, at any address.
            #[cfg_attr(target_os = "none", inline(never))]
            $vis const fn bytes($($size: usize),*) -> usize {
                if false $(|| $size > usize::MAX / 16)* {
                    return usize::MAX;
                }
                let total = $crate::memory::Arena::SLACK;
                $(let total = $crate::memory::add_slot(total, size_of::<$type>(), &[$($extent),+]);)+
                total
            }

            /// Splits `memory` into the fields, which hold whatever it held.
            #[allow(clippy::too_many_arguments)]
            #[cfg_attr(target_os = "none", inline(never))]
            $vis fn carve(memory: &'a mut [u8], $($size: usize),*) -> $crate::Result<Self> {
                let mut arena = $crate::memory::Arena::new(memory, Self::bytes($($size),*))?;
                let mut slots = || Some(Self { $($field: arena.slot(&[$($extent),+])?,)+ });
                slots().ok_or($crate::Error::internal("layout"))
            }
        }
    };
}

#[cfg(test)]
mod tests {
    use crate::ErrorKind;

    layout! {
        struct Pair(n) {
            small: [u8; n],
            wide: [u64; n, 3],
        }
    }

    #[test]
    fn the_stated_size_works_at_every_address_and_one_less_never_does() {
        for n in [0, 1, 64, 65] {
            let bytes = Pair::bytes(n);
            let mut memory = vec![0; bytes + 64];
            for start in 0..64 {
                let pair = Pair::carve(&mut memory[start..][..bytes], n).unwrap();
                assert_eq!((pair.small.len(), pair.wide.len()), (n, 3 * n));
                let short = Pair::carve(&mut memory[start..][..bytes - 1], n).err().unwrap();
                assert_eq!((short.kind, short.needed), (ErrorKind::Memory, bytes as i64));
            }
        }
    }

    #[test]
    fn a_size_that_overflows_is_an_error() {
        for n in [usize::MAX, usize::MAX / 17] {
            assert_eq!(Pair::carve(&mut [], n).err().unwrap().kind, ErrorKind::Overflow);
        }
    }
}
