//! What a manager keeps: maps and kernel maps, appended to pools in the caller's memory.

use super::coords::{Coords, MAX_AXES, ensure_axes};
use super::key::{Id, Key};
use super::pairs::{KernelMap, Pairs};
use super::window::Window;
use super::{derive_bytes, kernel_map_bytes, unique_bytes};
use crate::error::{Error, ErrorKind, Result, ensure_len};
use crate::memory::{Access, Padded, Shape};
use bytemuck::{Pod, Zeroable};

/// How much a [`Manager`](super::Manager) can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capacity {
    /// Spatial axes, from 1 to 4.
    pub axes: usize,
    /// Coordinate maps.
    pub maps: usize,
    /// Rows of all maps together.
    pub rows: usize,
    /// Kernel maps.
    pub kernel_maps: usize,
    /// Offsets of all kernel maps together.
    pub offsets: usize,
    /// Pairs of all kernel maps together.
    pub pairs: usize,
    /// The most rows that one call reads: points, the parts of a union, or a map. A layer that
    /// creates voxels counts each row once for every voxel that it can reach.
    pub work: usize,
}

impl Capacity {
    const fn scratch(&self) -> usize {
        const fn max(a: usize, b: usize) -> usize {
            if a > b { a } else { b }
        }
        let layers = max(kernel_map_bytes(self.work, self.work), derive_bytes(self.work, 1));
        max(layers, unique_bytes(max(self.rows, self.work)))
    }

    pub(super) const fn bytes(&self) -> usize {
        let Self { axes, maps, rows, kernel_maps, offsets, pairs, .. } = *self;
        Storage::bytes(axes, maps, rows, kernel_maps, offsets, pairs, self.scratch())
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct MapRecord {
    stride: [u32; MAX_AXES],
    id: Id,
    first_row: u32,
    rows: u32,
}

/// What makes two kernel maps the same. The maps go by their positions.
#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Ends {
    pub input: u32,
    pub output: u32,
    pub window: Window,
    pub transposed: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct LinkRecord {
    ends: Ends,
    first_start: u32,
    first_pair: u32,
    pairs: u32,
}

crate::layout! {
    struct Storage(axes, maps, rows, links, offsets, pairs, scratch) {
        maps: [MapRecord; maps],
        coords: [i32; rows, axes + 1],
        links: [LinkRecord; links],
        starts: [u32; offsets + links],
        inputs: [u32; pairs],
        outputs: [u32; pairs],
        scratch: [u8; scratch],
    }
}

pub(super) fn carve(
    memory: &mut [u8],
    capacity: Capacity,
) -> Result<(Maps<'_>, Links<'_>, &mut [u8])> {
    let Capacity { axes, maps, rows, kernel_maps, offsets, pairs, .. } = capacity;
    ensure_axes(axes)?;
    let Storage { maps, coords, links, starts, inputs, outputs, scratch } =
        Storage::carve(memory, axes, maps, rows, kernel_maps, offsets, pairs, capacity.scratch())?;
    crate::error::narrow::<i32, _>("capacity", rows.max(pairs).max(starts.len()))?;
    let maps = Maps { axes, records: Padded::new("maps", maps), coords, rows: 0 };
    let records = Padded::new("kernel maps", links);
    Ok((maps, Links { records, starts, inputs, outputs, used_starts: 0, pairs: 0 }, scratch))
}

/// Turns an error about the free end of a pool of `what` into one about the whole pool.
pub(super) fn in_total(error: Error, what: &str, used: usize) -> Error {
    if error.kind != ErrorKind::Capacity || error.what != what {
        return error;
    }
    let [needed, available] =
        [error.needed, error.available].map(|n| n.saturating_add(used as i64));
    Error { needed, available, ..error }
}

pub(super) struct Maps<'a> {
    pub axes: usize,
    records: Padded<'a, MapRecord>,
    coords: &'a mut [i32],
    pub rows: usize,
}

impl Maps<'_> {
    pub fn clear(&mut self) {
        self.records.truncate(0);
        self.rows = 0;
    }

    pub fn keys(&self) -> impl Iterator<Item = Key> + Clone {
        let key = |record: &MapRecord| {
            Some(Key::new(Shape::new(record.stride.get(..self.axes)?).ok()?, record.id))
        };
        self.records.iter().filter_map(key)
    }

    pub fn find(&self, key: &Key) -> Result<usize> {
        let (stride, id) = key.get()?;
        ensure_len("axes of a key", self.axes, stride.len())?;
        let same = |record: &MapRecord| record.stride.starts_with(stride) && *record.id == *id;
        self.records.iter().position(same).ok_or(Error::not_found("coordinate map"))
    }

    pub fn has(&self, key: &Key) -> bool {
        self.find(key).is_ok()
    }

    pub fn len(&self) -> usize {
        self.records.len()
    }

    /// The rows of one map, by number, within those of all.
    pub fn span(&self, map: usize) -> Result<core::ops::Range<usize>> {
        let (record, width) = (self.records.at(map)?, self.axes + 1);
        let first = record.first_row as usize * width;
        Ok(first..first + record.rows as usize * width)
    }

    pub fn get(&self, map: usize) -> Result<Coords<'_>> {
        Coords::new(self.coords.at(self.span(map)?)?, self.axes)
    }

    /// The values of every map, and the room for a new one, which must have a record free.
    pub fn room(&mut self) -> Result<(&[i32], &mut [i32])> {
        if self.len() == self.records.capacity() {
            return Err(Error::capacity("maps", self.len() + 1, self.len()));
        }
        let parts = self.coords.split_at_mut_checked(self.rows * (self.axes + 1));
        parts.map(|(used, free)| (&*used, free)).ok_or(Error::internal("rows of the maps"))
    }

    /// Keeps the first `rows` rows of the room as a map.
    pub fn add(&mut self, key: Key, rows: usize) -> Result<Key> {
        let stride = core::array::from_fn(|axis| key.tensor_stride().get(axis).map_or(0, |&s| s));
        let (id, first_row) = (Id::new(key.id())?, self.rows as u32);
        self.records.push(MapRecord { stride, id, first_row, rows: rows as u32 })?;
        self.rows += rows;
        Ok(key)
    }

    /// Forgets the maps after the first `len`.
    pub fn truncate(&mut self, len: usize) {
        self.rows = self.records.get(len).map_or(self.rows, |record| record.first_row as usize);
        self.records.truncate(len);
    }
}

pub(super) struct Links<'a> {
    records: Padded<'a, LinkRecord>,
    starts: &'a mut [u32],
    inputs: &'a mut [u32],
    outputs: &'a mut [u32],
    used_starts: usize,
    pub pairs: usize,
}

impl Links<'_> {
    pub fn clear(&mut self) {
        self.records.truncate(0);
        (self.used_starts, self.pairs) = (0, 0);
    }

    pub fn find(&self, ends: &Ends) -> Option<usize> {
        self.records.iter().position(|record| record.ends == *ends)
    }

    pub fn get(&self, link: usize) -> Result<KernelMap<'_>> {
        view(self.records.at(link)?, self.starts, self.inputs, self.outputs)
    }

    /// The room for a new kernel map of `volume` offsets, and the stored one `beside`, if any.
    pub fn room(
        &mut self,
        volume: usize,
        beside: Option<usize>,
    ) -> Result<(Pairs<'_>, Option<KernelMap<'_>>)> {
        let (count, most) = (self.records.len(), self.records.capacity());
        if count == most {
            return Err(Error::capacity("kernel maps", count + 1, most));
        }
        let (needed, capacity) = (self.used_starts - count + volume, self.starts.len() - most);
        if needed > capacity {
            return Err(Error::capacity("offsets", needed, capacity));
        }
        let broken = Error::internal("pools of the kernel maps");
        let starts = self.starts.split_at_mut_checked(self.used_starts).ok_or(broken)?;
        let inputs = self.inputs.split_at_mut_checked(self.pairs).ok_or(broken)?;
        let outputs = self.outputs.split_at_mut_checked(self.pairs).ok_or(broken)?;
        let stored = match beside {
            Some(link) => Some(view(self.records.at(link)?, starts.0, inputs.0, outputs.0)?),
            None => None,
        };
        let starts = starts.1.at_mut(..=volume)?;
        Ok((Pairs { starts, inputs: inputs.1, outputs: outputs.1 }, stored))
    }

    /// Keeps the first `pairs` pairs of the room as a kernel map, and returns its position.
    pub fn add(&mut self, ends: Ends, pairs: usize) -> Result<usize> {
        let (first_start, first_pair) = (self.used_starts as u32, self.pairs as u32);
        self.records.push(LinkRecord { ends, first_start, first_pair, pairs: pairs as u32 })?;
        self.used_starts += ends.window.volume() + 1;
        self.pairs += pairs;
        Ok(self.records.len() - 1)
    }
}

fn view<'a>(
    record: &LinkRecord,
    starts: &'a [u32],
    inputs: &'a [u32],
    outputs: &'a [u32],
) -> Result<KernelMap<'a>> {
    let starts = starts.at(record.first_start as usize..)?.at(..=record.ends.window.volume())?;
    let pairs =
        |column: &'a [u32]| column.at(record.first_pair as usize..)?.at(..record.pairs as usize);
    Ok(KernelMap { starts, inputs: pairs(inputs)?, outputs: pairs(outputs)? })
}
