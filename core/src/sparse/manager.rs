//! The coordinate manager: sets of voxels by key, and the kernel maps between them.

use super::store::{Capacity, Ends, Links, Maps, carve, in_total};
use super::{Coords, Grid, Kernel, KernelMap, Key, Layer, Points, Real, Route, Spread, Voxels};
use super::{derive, kernel_map, origin, prune, transpose, unique, voxelize};
use crate::cpu::Cpu;
use crate::error::{Error, Result, ensure_len};
use crate::memory::Access;

/// The most maps in one union.
pub const MAX_UNION: usize = 16;

/// A layer's output voxels and its kernel map, which [`Manager::pairs`] lends.
#[derive(Clone, Copy, Debug)]
pub struct Connection {
    /// The key of the output's voxels.
    pub key: Key,
    /// The number of the kernel map. Layers that share a map get the same one.
    pub kernel_map: u64,
}

/// MinkowskiEngine's `CoordinateManager`, in the caller's memory. A failed call leaves it as it was.
///
/// ```
/// use graflow_core::Cpu;
/// use graflow_core::sparse::{Capacity, Coords, Kernel, Key, Layer, Manager};
///
/// const CAPACITY: Capacity =
///     Capacity { axes: 1, maps: 2, rows: 8, kernel_maps: 1, offsets: 2, pairs: 8, work: 4 };
/// let (cpu, mut memory) = (Cpu::detect(), [0; Manager::bytes(CAPACITY)]);
/// let mut manager = Manager::new(&mut memory, CAPACITY)?;
/// let rows = Coords::new(&[0, 3, 0, -1, 0, 2], 1)?;
/// let fine = manager.insert(cpu, Key::copied(&[1], "")?, rows, &mut [], &mut [])?;
/// let down = manager.connect(cpu, Layer::Convolution, &Kernel::cube(2).stride(2), &fine, None)?;
/// assert_eq!(down.key.to_string(), "coordinate map key:[2]");
/// assert_eq!(manager.coords(&down.key)?.values(), [0, -2, 0, 2]);
/// assert_eq!(manager.pairs(down.kernel_map)?.offset(1)?, (&[1, 0][..], &[0, 1][..]));
/// # Ok::<(), graflow_core::Error>(())
/// ```
pub struct Manager<'a> {
    maps: Maps<'a>,
    links: Links<'a>,
    scratch: &'a mut [u8],
    work: usize,
    /// How often it was cleared. It is the top half of a kernel map's number.
    sweep: u32,
}

impl<'a> Manager<'a> {
    /// The memory that [`new`](Self::new) needs.
    pub const fn bytes(capacity: Capacity) -> usize {
        capacity.bytes()
    }

    /// An empty manager.
    pub fn new(memory: &'a mut [u8], capacity: Capacity) -> Result<Self> {
        let (maps, links, scratch) = carve(memory, capacity)?;
        Ok(Self { maps, links, scratch, work: capacity.work, sweep: 0 })
    }

    /// Forgets every map, in constant time.
    pub fn clear(&mut self) {
        self.maps.clear();
        self.links.clear();
        self.sweep = self.sweep.wrapping_add(1);
    }

    /// The number of spatial axes.
    pub const fn axes(&self) -> usize {
        self.maps.axes
    }

    /// Every map's key, in the order in which the maps were made.
    pub fn keys(&self) -> impl Iterator<Item = Key> + Clone {
        self.maps.keys()
    }

    /// The rows of a map.
    pub fn coords(&self, key: &Key) -> Result<Coords<'_>> {
        self.maps.get(self.maps.find(key)?)
    }

    /// The kernel map of a [`Connection`] made since the last [`clear`](Self::clear).
    pub fn pairs(&self, kernel_map: u64) -> Result<KernelMap<'_>> {
        let link = (kernel_map >> 32 == self.sweep.into()).then_some(kernel_map as u32 as usize);
        link.and_then(|link| self.links.get(link).ok()).ok_or(Error::stale("kernel map"))
    }

    /// Stores the distinct `rows`, numbered by first occurrence, under `key` or, if that is taken,
    /// under a numbered id. The two maps are as in [`Voxels`].
    pub fn insert(
        &mut self,
        cpu: Cpu<'_>,
        key: Key,
        rows: Coords<'_>,
        unique_index: &mut [u32],
        inverse_map: &mut [u32],
    ) -> Result<Key> {
        ensure_len("spatial axes", self.axes(), rows.axes())?;
        rows.ensure_on_grid(key.get()?.0)?;
        self.ensure_work(rows.len())?;
        self.add(key.unused(&|key| self.maps.has(key))?, |_, scratch, coords| {
            unique(cpu, &[rows], scratch, Voxels { coords, unique_index, inverse_map })
        })
    }

    /// As [`insert`](Self::insert), for the voxels that hold `points`, at tensor stride 1.
    pub fn voxelize<T: Real>(
        &mut self,
        cpu: Cpu<'_>,
        points: Points<'_, T>,
        grid: &Grid,
        unique_index: &mut [u32],
        inverse_map: &mut [u32],
    ) -> Result<Key> {
        ensure_len("spatial axes", self.axes(), grid.axes)?;
        self.ensure_work(points.values.len().checked_div(points.columns).unwrap_or(0))?;
        let key = Key::copied([1; 4].at(..grid.axes)?, "")?.unused(&|key| self.maps.has(key))?;
        self.add(key, |_, scratch, coords| {
            voxelize(cpu, points, grid, scratch, Voxels { coords, unique_index, inverse_map })
        })
    }

    /// The map that is `stride` times coarser than `key`, which is made if it is absent.
    pub fn stride(&mut self, cpu: Cpu<'_>, key: &Key, stride: &[u32]) -> Result<Key> {
        ensure_len("axes of the stride", self.axes(), stride.len())?;
        let mut kernel = Kernel::cube(1);
        kernel.stride.iter_mut().zip(stride).for_each(|(to, &from)| *to = from);
        let input = self.maps.find(key)?;
        let route = Route::new(Layer::Convolution, &kernel, key, None, &|key| self.maps.has(key))?;
        route
            .spread
            .map_or(Ok(route.key), |spread| self.derive(cpu, input, &spread, route.key, None))
    }

    /// A new map of the rows of `key` for which `keep` is not 0, in their order. `kept` receives
    /// their old row numbers, and has room for as many.
    pub fn prune(&mut self, key: &Key, keep: &[u8], kept: &mut [u32]) -> Result<Key> {
        let (span, axes) = (self.maps.span(self.maps.find(key)?)?, self.axes());
        self.add(key.pruned(&|key| self.maps.has(key))?, |all, _, coords| {
            prune(Coords::new(all.at(span)?, axes)?, keep.iter().map(|&k| k != 0), coords, kept)
        })
    }

    /// A new map of the rows of all `keys`, by first occurrence. `inverse_map` receives the new
    /// row of each old one, map after map, unless it is empty.
    pub fn union(&mut self, cpu: Cpu<'_>, keys: &[Key], inverse_map: &mut [u32]) -> Result<Key> {
        let (mut spans, mut rows, axes) = (heapless::Vec::<_, MAX_UNION>::new(), 0, self.axes());
        for key in keys {
            let full = Error::capacity("maps of a union", keys.len(), MAX_UNION);
            spans.push(self.maps.span(self.maps.find(key)?)?).map_err(|_| full)?;
            rows = self.coords(key)?.len().saturating_add(rows);
        }
        self.ensure_work(rows)?;
        self.add(
            Key::merged(keys.iter().map(Key::tensor_stride), &|key| self.maps.has(key))?,
            |all, scratch, coords| {
                let mut parts = [Coords::new(&[], axes)?; MAX_UNION];
                for (part, span) in parts.iter_mut().zip(&spans) {
                    *part = Coords::new(all.at(span.clone())?, axes)?;
                }
                let out = Voxels { coords, unique_index: &mut [], inverse_map };
                unique(cpu, parts.at(..spans.len())?, scratch, out)
            },
        )
    }

    /// The map with a row `[batch, 0, ..]` for each batch in the manager, ascending. It is made
    /// anew only if a batch has been added.
    pub fn origin(&mut self, cpu: Cpu<'_>) -> Result<Key> {
        let (axes, before) = (self.axes(), self.maps.len());
        let key = Key::copied([0; 4].at(..axes)?, "")?;
        let old = self.keys().filter(|old| old.tensor_stride() == key.tensor_stride()).last();
        if let Some(old) = old {
            // Only an insertion since then can have added a batch.
            let known = self.coords(&old)?;
            let mut later = (self.maps.find(&old)?..before).map(|map| self.maps.get(map));
            let is_known = |row: &[i32]| super::rows::find_batch(known, row).is_some();
            if later.all(|map| map.is_ok_and(|map| map.rows().all(is_known))) {
                return Ok(old);
            }
        }
        self.add(key.unused(&|key| self.maps.has(key))?, |all, scratch, coords| {
            origin(cpu, &[Coords::new(all, axes)?], scratch, coords)
        })
    }

    /// Finds or makes the output voxels and the kernel map of a layer on `input`. With `onto`,
    /// the output voxels are those.
    pub fn connect(
        &mut self,
        cpu: Cpu<'_>,
        layer: Layer,
        kernel: &Kernel,
        input: &Key,
        onto: Option<&Key>,
    ) -> Result<Connection> {
        let (from, before) = (self.maps.find(input)?, self.maps.len());
        let route = Route::new(layer, kernel, input, onto, &|key| self.maps.has(key));
        // Borrowed where it lies, to spare the stack a copy.
        let route = route.as_ref().map_err(|error| *error)?;
        let to = if route.spread.is_some() { before } else { self.maps.find(&route.key)? };
        let (window, transposed) = (route.window, route.transposed.into());
        let ends = Ends { input: from as u32, output: to as u32, window, transposed };
        if let Some(spread) = &route.spread {
            self.derive(cpu, from, spread, route.key, route.spread_gives_pairs().then_some(ends))?;
        }
        let link = self.links.find(&ends).map_or_else(|| self.link(cpu, ends), Ok);
        let link = link.inspect_err(|_| self.maps.truncate(before))?;
        Ok(Connection { key: route.key, kernel_map: u64::from(self.sweep) << 32 | link as u64 })
    }

    fn ensure_work(&self, rows: usize) -> Result {
        if rows <= self.work { Ok(()) } else { Err(Error::capacity("work", rows, self.work)) }
    }

    /// Adds the map that `fill(stored values, scratch, room)` writes and counts.
    fn add(
        &mut self,
        key: Key,
        fill: impl FnOnce(&[i32], &mut [u8], &mut [i32]) -> Result<usize>,
    ) -> Result<Key> {
        let used = self.maps.rows;
        let (all, room) = self.maps.room()?;
        let rows =
            fill(all, self.scratch, room).map_err(|error| in_total(error, "voxels", used))?;
        self.maps.add(key, rows)
    }

    #[inline(never)]
    fn derive(
        &mut self,
        cpu: Cpu<'_>,
        input: usize,
        spread: &Spread,
        key: Key,
        ends: Option<Ends>,
    ) -> Result<Key> {
        self.ensure_work(self.maps.get(input)?.len().saturating_mul(spread.fanout()))?;
        let (span, axes) = (self.maps.span(input)?, self.axes());
        let (rows, pairs) = (self.maps.rows, self.links.pairs);
        let (all, coords) = self.maps.room()?;
        let room = match ends {
            Some(ends) => Some(self.links.room(ends.window.volume(), None)?.0),
            None => None,
        };
        let made =
            derive(cpu, Coords::new(all.at(span)?, axes)?, spread, self.scratch, coords, room);
        let (coords, map) =
            made.map_err(|e| in_total(in_total(e, "voxels", rows), "pairs", pairs))?;
        let (rows, pairs) = (coords.len(), map.map_or(0, |map| map.inputs.len()));
        if let Some(ends) = ends {
            self.links.add(ends, pairs)?;
        }
        self.maps.add(key, rows)
    }

    /// Builds a kernel map between stored maps, from its opposite if that is there.
    #[inline(never)]
    fn link(&mut self, cpu: Cpu<'_>, ends: Ends) -> Result<usize> {
        let Ends { input, output, window, transposed } = ends;
        let (inputs, outputs) = (self.maps.get(input as usize)?, self.maps.get(output as usize)?);
        self.ensure_work(inputs.len().max(outputs.len()))?;
        let opposite = Ends { input: output, output: input, window, transposed: transposed ^ 1 };
        let (opposite, used) = (self.links.find(&opposite), self.links.pairs);
        let map = match self.links.room(window.volume(), opposite)? {
            (room, Some(opposite)) => transpose(cpu, opposite, outputs.len(), self.scratch, room),
            (room, None) => {
                kernel_map(cpu, inputs, outputs, &window, transposed == 1, self.scratch, room)
            }
        };
        let pairs = map.map_err(|error| in_total(error, "pairs", used))?.inputs.len();
        self.links.add(ends, pairs)
    }
}
