//! The name of a set of voxels.

use crate::error::{Error, Result, ensure_len, formatted, write_number};
use crate::memory::{Shape, copy};
use bytemuck::{Pod, Zeroable};
use core::fmt::{self, Write};
use core::ops::Deref;

/// The most bytes in an [`Id`].
pub const MAX_ID_BYTES: usize = 63;

/// A key that owns its stride and id, as the [`Manager`](super::Manager) hands them out.
pub type Key = CoordinateMapKey<Shape<u32>, Id>;

/// MinkowskiEngine's `CoordinateMapKey`: a tensor stride and a string id, or nothing yet.
///
/// `S` and `I` hold the stride and the id. Slices and `Vec`s have no limit on length, and
/// [`Key`] needs neither a borrow nor a heap. An unset key equals no key, not even itself.
///
/// ```
/// use graflow_core::sparse::CoordinateMapKey;
///
/// let mut key = CoordinateMapKey::<&[u32], &[u8]>::unset(4);
/// assert!(key.set(&[2, 2], b"").is_err());
/// key.set(&[2, 2, 2], b"pruned")?;
/// assert_eq!(key.to_string(), "coordinate map key:[2, 2, 2]:pruned");
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct CoordinateMapKey<S, I> {
    coordinate_size: usize,
    parts: Option<(S, I)>,
}

impl<S: Deref<Target = [u32]>, I: Deref<Target = [u8]>> CoordinateMapKey<S, I> {
    /// A key that is not set, for rows of `coordinate_size` values: a batch and the spatial axes.
    pub const fn unset(coordinate_size: usize) -> Self {
        Self { coordinate_size, parts: None }
    }

    /// A key that is set.
    pub fn new(tensor_stride: S, id: I) -> Self {
        Self { coordinate_size: tensor_stride.len() + 1, parts: Some((tensor_stride, id)) }
    }

    /// Sets the key, or sets it again. A stride of the wrong length leaves it as it was.
    pub fn set(&mut self, tensor_stride: S, id: I) -> Result {
        let what = "coordinate size of the tensor stride";
        ensure_len(what, self.coordinate_size, tensor_stride.len() + 1)?;
        self.parts = Some((tensor_stride, id));
        Ok(())
    }

    /// The tensor stride and the id, or an error if the key is not set.
    pub fn get(&self) -> Result<(&[u32], &[u8])> {
        let (stride, id) = self.parts.as_ref().ok_or(Error::invalid("the key is not set"))?;
        Ok((stride, id))
    }

    /// Whether the key is set.
    pub const fn is_set(&self) -> bool {
        self.parts.is_some()
    }

    /// The number of values in a row of coordinates.
    pub const fn coordinate_size(&self) -> usize {
        self.coordinate_size
    }

    /// The tensor stride, which is empty if the key is not set.
    pub fn tensor_stride(&self) -> &[u32] {
        self.get().unwrap_or_default().0
    }

    /// The id, which is empty if the key is not set.
    pub fn id(&self) -> &[u8] {
        self.get().unwrap_or_default().1
    }

    /// The hash that MinkowskiEngine gives on 64-bit Linux. Here it is the same on every target.
    pub fn hash(&self) -> u64 {
        let stride = self.tensor_stride();
        let stride_bytes = stride.iter().flat_map(|stride| stride.to_le_bytes());
        murmur(stride_bytes, 4 * stride.len(), 0xE17A_1465)
            ^ murmur(self.id().iter().copied(), self.id().len(), 0xC70F_6907)
    }
}

impl Key {
    /// Copies a stride and an id.
    pub fn copied(tensor_stride: &[u32], id: impl AsRef<[u8]>) -> Result<Self> {
        super::coords::ensure_axes(tensor_stride.len())?;
        Ok(Self::new(Shape::new(tensor_stride)?, Id::new(id.as_ref())?))
    }

    /// This key if it is not `taken`, and else the first free one of `ID-00001`, `ID-00002` and
    /// so on. An empty id gives `00001`.
    #[inline(never)]
    pub fn unused(self, taken: &dyn Fn(&Self) -> bool) -> Result<Self> {
        let (mut key, mut number) = (self, 0u32);
        while taken(&key) {
            number += 1;
            if number > 99_999 {
                return Err(Error::capacity("maps of one id", number, 99_999));
            }
            let (mut suffix, mut rest) = (*b"-00000", number);
            for digit in suffix.iter_mut().skip(1).rev() {
                (*digit, rest) = (b'0' + (rest % 10) as u8, rest / 10);
            }
            let [_, digits @ ..] = &suffix;
            let suffix = if self.id().is_empty() { &digits[..] } else { &suffix };
            key.set(Shape::new(self.tensor_stride())?, Id::new(self.id())?.extended(suffix)?)?;
        }
        Ok(key)
    }
}

impl<S, I, T, J> PartialEq<CoordinateMapKey<T, J>> for CoordinateMapKey<S, I>
where
    S: Deref<Target = [u32]>,
    I: Deref<Target = [u8]>,
    T: Deref<Target = [u32]>,
    J: Deref<Target = [u8]>,
{
    fn eq(&self, other: &CoordinateMapKey<T, J>) -> bool {
        matches!((self.get(), other.get()), (Ok(ours), Ok(theirs)) if ours == theirs)
    }
}

impl<S: Deref<Target = [u32]>, I: Deref<Target = [u8]>> fmt::Display for CoordinateMapKey<S, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("coordinate map key:")?;
        for (axis, &stride) in self.tensor_stride().iter().enumerate() {
            f.write_str(if axis == 0 { "[" } else { ", " })?;
            formatted(f, |out| write_number(out, stride.into()))?;
        }
        f.write_str(if self.tensor_stride().is_empty() { "" } else { "]" })?;
        f.write_str(if self.id().is_empty() { "" } else { ":" })?;
        for chunk in self.id().utf8_chunks() {
            f.write_str(chunk.valid())?;
            if !chunk.invalid().is_empty() {
                f.write_char(char::REPLACEMENT_CHARACTER)?;
            }
        }
        Ok(())
    }
}

/// Up to [`MAX_ID_BYTES`] bytes, held in place.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Id {
    bytes: [u8; MAX_ID_BYTES],
    len: u8,
}

impl Id {
    /// Copies `bytes`.
    pub fn new(bytes: &[u8]) -> Result<Self> {
        Self::zeroed().extended(bytes)
    }

    fn extended(mut self, more: &[u8]) -> Result<Self> {
        let (start, end) = (self.len(), self.len() + more.len());
        let full = Error::capacity("bytes of a map's id", end, MAX_ID_BYTES);
        copy(self.bytes.get_mut(start..end).ok_or(full)?, more)?;
        Ok(Self { len: end as u8, ..self })
    }
}

impl Deref for Id {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.bytes.get(..self.len.into()).unwrap_or_default()
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", self.escape_ascii())
    }
}

/// MurmurHash64A of `len` bytes.
fn murmur(mut bytes: impl Iterator<Item = u8>, len: usize, seed: u64) -> u64 {
    let scramble = |value: u64| value.wrapping_mul(0xC6A4_A793_5BD1_E995);
    let fold = |value: u64| value ^ (value >> 47);
    let mut state = seed ^ scramble(len as u64);
    for index in 0..len.div_ceil(8) {
        let word = u64::from_le_bytes([(); 8].map(|()| bytes.next().unwrap_or(0)));
        let whole = index < len / 8;
        state = scramble(state ^ if whole { scramble(fold(scramble(word))) } else { word });
    }
    fold(scramble(fold(state)))
}
