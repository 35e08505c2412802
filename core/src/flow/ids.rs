//! Node ids of either width. Loops take them as bytes, so that firmware holds one copy of each.

use crate::error::{Error, Place};
use crate::memory::Element;

/// The type of the ids that index the node list: `i16` as UNFaceFlow has it, or `i32`.
pub trait NodeId: Element + TryFrom<i64> + Into<i32> {
    /// The low bits of `id`.
    fn wrap(id: i64) -> Self;
}

impl NodeId for i16 {
    #[inline(always)]
    fn wrap(id: i64) -> Self {
        id as i16
    }
}

impl NodeId for i32 {
    #[inline(always)]
    fn wrap(id: i64) -> Self {
        id as i32
    }
}

/// The bytes of some ids, and how many each takes.
#[derive(Debug)]
pub(super) struct Ids<B> {
    pub bytes: B,
    pub width: usize,
}

impl<'a> Ids<&'a [u8]> {
    pub fn of<I: NodeId>(ids: &'a [I]) -> Self {
        Self { bytes: bytemuck::must_cast_slice(ids), width: size_of::<I>() }
    }

    /// The id at a position.
    #[inline(always)]
    pub fn get(&self, at: usize) -> Option<i32> {
        let bytes = self.bytes.get(at.wrapping_mul(self.width)..)?;
        Some(match self.width {
            2 => i16::from_ne_bytes(*bytes.first_chunk()?).into(),
            _ => i32::from_ne_bytes(*bytes.first_chunk()?),
        })
    }
}

impl<'a> Ids<&'a mut [u8]> {
    pub fn of_mut<I: NodeId>(ids: &'a mut [I]) -> Self {
        Self { bytes: bytemuck::must_cast_slice_mut(ids), width: size_of::<I>() }
    }

    /// Stores an id, if it fits.
    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn set(&mut self, at: usize, id: i64) -> Option<()> {
        let bytes = self.bytes.get_mut(at.wrapping_mul(self.width)..)?;
        match self.width {
            2 => *bytes.first_chunk_mut()? = i16::try_from(id).ok()?.to_ne_bytes(),
            _ => *bytes.first_chunk_mut()? = i32::try_from(id).ok()?.to_ne_bytes(),
        }
        Some(())
    }

    /// Why [`set`](Self::set) refused `id`.
    pub fn too_large(&self, what: &'static str, id: i64, place: Place) -> Error {
        let error = match self.width {
            2 => Error::does_not_fit::<i16>(what, id),
            _ => Error::does_not_fit::<i32>(what, id),
        };
        error.at(place)
    }
}
