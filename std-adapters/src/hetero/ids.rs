//! A graph's large arrays.

use crate::{Buffer, Result};
use std::ops::{Deref, DerefMut};

/// A `[u32]` in a [`Buffer`], whose huge pages make a large array much cheaper to fill and to search.
#[derive(Clone, Debug, PartialEq)]
pub struct Ids(Buffer);

impl Ids {
    pub(super) fn zeroed(len: usize) -> Result<Self> {
        Buffer::zeroed(len.saturating_mul(size_of::<u32>())).map(Self)
    }

    pub(super) fn copied(ids: &[u32]) -> Result<Self> {
        let mut copy = Self::zeroed(ids.len())?;
        copy.copy_from_slice(ids);
        Ok(copy)
    }

    pub(super) fn truncate(&mut self, len: usize) {
        self.0.truncate(len.saturating_mul(size_of::<u32>()));
    }
}

impl Deref for Ids {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        bytemuck::cast_slice(&self.0)
    }
}

impl DerefMut for Ids {
    fn deref_mut(&mut self) -> &mut [u32] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}
