//! One relation's edges as a file stores them.

use super::Disk;
use super::wire::{self, here};
use crate::Cpu;
use crate::error::{Error, Place, Result, ensure, ensure_len};
use crate::index::narrow_ids;
use crate::memory::{Access, Cursor, DType, LeSlice, Tensor};

/// How a matrix lists its edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A source and a destination for each edge.
    Coo,
    /// Grouped by source.
    Csr,
    /// Grouped by destination.
    Csc,
}

impl Format {
    /// Every format, in the order in which a file stores them.
    pub const ALL: [Self; 3] = [Self::Coo, Self::Csr, Self::Csc];

    /// DGL's name for it.
    pub const fn name(self) -> &'static str {
        ["coo", "csr", "csc"][self as usize]
    }
}

/// The arrays of a sparse matrix, in place. Their lengths are checked, and their values are not.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a> {
    /// What the arrays mean.
    pub format: Format,
    /// The number of source nodes.
    pub sources: usize,
    /// The number of destination nodes.
    pub destinations: usize,
    arrays: [Ids<'a>; 3],
}

/// An array of `I32` or `I64`, and where it is in the file.
#[derive(Clone, Copy, Debug)]
struct Ids<'a> {
    bytes: &'a [u8],
    wide: bool,
    offset: usize,
}

impl<'a> Ids<'a> {
    fn parse(cursor: &mut Cursor<'a>, what: &'static str) -> Result<Self> {
        let (start, array) = (*cursor, wire::array(cursor, what)?);
        let integers = matches!(array.dtype(), DType::I32 | DType::I64) && array.shape().len() == 1;
        here(&start, ensure(integers, "ids must be a list of int32 or int64"))?;
        let (bytes, wide) = (array.bytes(), array.dtype() == DType::I64);
        Ok(Self { bytes, wide, offset: cursor.offset() - bytes.len() })
    }

    const fn dtype(&self) -> DType {
        if self.wide { DType::I64 } else { DType::I32 }
    }

    const fn len(&self) -> usize {
        if self.wide { self.bytes.len() / 8 } else { self.bytes.len() / 4 }
    }

    const fn place(&self, at: usize) -> Place {
        Place::Byte(self.offset + at * self.dtype().size())
    }

    fn expect_len(&self, what: &'static str, len: usize) -> Result {
        ensure_len(what, len, self.len()).map_err(|error| error.at(self.place(0)))
    }

    /// One value, which must be below `limit`.
    #[inline]
    fn get(&self, what: &'static str, at: usize, limit: usize) -> Result<u32> {
        let value = match self.wide {
            true => LeSlice::<i64>::new(self.bytes).get(at),
            false => LeSlice::<i32>::new(self.bytes).get(at).map(i64::from),
        };
        match value.ok_or(Error::internal(what))? {
            value if (value as u64) < limit as u64 => Ok(value as u32),
            value => Err(Error::out_of_range(what, value, limit).at(self.place(at))),
        }
    }

    /// Every value, a piece at a time if they are on a `disk`.
    fn read(
        &self,
        what: &'static str,
        limit: usize,
        disk: &mut Option<&mut dyn Disk>,
        out: &mut [u32],
    ) -> Result {
        /// Few enough to stay in the cache from being read to being converted.
        const PIECE: usize = 1 << 14;
        let Some(disk) = disk else { return self.convert(what, limit, out) };
        let mut offset = self.offset;
        for out in out.chunks_mut(PIECE) {
            let end = offset + out.len() * self.dtype().size();
            let bytes = disk.read(offset..end)?;
            ensure_len("bytes from the disk", end - offset, bytes.len())?;
            Ids { bytes, wide: self.wide, offset }.convert(what, limit, out)?;
            offset = end;
        }
        Ok(())
    }

    /// Each value must be below `limit`, which is at most `i32::MAX`.
    fn convert(&self, what: &'static str, limit: usize, out: &mut [u32]) -> Result {
        narrow_ids(Cpu::detect(), self.dtype(), self.bytes, 0..limit as i64, out).map_err(|error| {
            let Place::Index(at) = error.place else { return error };
            Error { what, ..error.at(self.place(at)) }
        })
    }
}

/// What errors call the two arrays of a COO matrix.
pub(super) const ENDS: [&str; 2] = ["sources", "destinations"];

/// Marks an edge that was already met. No node id has this bit.
const MET: u32 = 1 << 31;

impl<'a> Matrix<'a> {
    /// Reads a matrix with its magic number, its shape and its flags.
    pub(super) fn parse(cursor: &mut Cursor<'a>, format: Format) -> Result<Self> {
        let magic = if format == Format::Coo { wire::COO } else { wire::CSR };
        wire::magic(cursor, "magic number of a matrix", magic)?;
        let columns = wire::count(cursor, "columns of a matrix")?;
        let rows = wire::count(cursor, "rows of a matrix")?;
        let matrix = Self::parse_arrays(cursor, format, Some([rows, columns]))?;
        cursor.bytes("flags of a matrix", if format == Format::Coo { 2 } else { 1 })?;
        Ok(matrix)
    }

    /// Reads the three arrays alone. With no `shape`, the matrix is square.
    pub(super) fn parse_arrays(
        cursor: &mut Cursor<'a>,
        format: Format,
        shape: Option<[usize; 2]>,
    ) -> Result<Self> {
        let [major, minor] = if format == Format::Coo { ENDS } else { ["indptr", "indices"] };
        let (major, minor) = (Ids::parse(cursor, major)?, Ids::parse(cursor, minor)?);
        let ids = Ids::parse(cursor, "edge ids")?;
        let [rows, columns] = shape.unwrap_or([major.len().saturating_sub(1); 2]);
        match format {
            Format::Coo => minor.expect_len("destinations", major.len())?,
            _ => major.expect_len("entries of indptr", rows.saturating_add(1))?,
        }
        if ids.len() > 0 {
            ids.expect_len("edge ids", minor.len())?;
        }
        let (sources, destinations) =
            if format == Format::Csc { (columns, rows) } else { (rows, columns) };
        Ok(Self { format, sources, destinations, arrays: [major, minor, ids] })
    }

    /// The number of edges.
    pub const fn edges(&self) -> usize {
        self.arrays[1].len()
    }

    /// `I32` or `I64`.
    pub const fn id_type(&self) -> DType {
        self.arrays[0].dtype()
    }

    /// The sources or else `indptr`; the destinations or else `indices`; and the id of each
    /// entry, which is empty if the ids are the positions.
    pub fn arrays(&self) -> Result<[Tensor<'a>; 3]> {
        let tensor = |ids: Ids<'a>| {
            Tensor::new(ids.dtype(), crate::memory::Shape::new(&[ids.len()])?, ids.bytes)
        };
        Ok([tensor(self.arrays[0])?, tensor(self.arrays[1])?, tensor(self.arrays[2])?])
    }

    /// Whether it lists the sources and the destinations in the order of the edges' ids.
    pub const fn is_edge_list(&self) -> bool {
        matches!(self.format, Format::Coo) && self.arrays[2].len() == 0
    }

    /// Checks every value, and writes the ends of each edge at its id.
    pub(super) fn read(
        &self,
        disk: &mut Option<&mut dyn Disk>,
        src: &mut [u32],
        dst: &mut [u32],
    ) -> Result {
        let [major, minor, _] = &self.arrays;
        if self.is_edge_list() {
            major.read("source node", self.sources, disk, src)?;
            return minor.read("destination node", self.destinations, disk, dst);
        }
        src.fill(MET);
        self.each("an edge id is used twice", &mut |id, ends| {
            *dst.at_mut(id)? = ends[1];
            Ok(core::mem::replace(src.at_mut(id)?, ends[0]) == MET)
        })
    }

    /// Checks that these are the edges that another format of the relation gave.
    pub(super) fn compare(&self, src: &mut [u32], dst: &[u32]) -> Result {
        self.each("the formats of a relation disagree about an edge", &mut |id, ends| {
            let found = [*src.at(id)?, *dst.at(id)?];
            *src.at_mut(id)? |= MET;
            Ok(found == ends)
        })?;
        src.iter_mut().for_each(|src| *src &= !MET);
        Ok(())
    }

    /// Gives `accept` the id, source and destination of every entry.
    fn each(
        &self,
        rule: &'static str,
        accept: &mut dyn FnMut(usize, [u32; 2]) -> Result<bool>,
    ) -> Result {
        let ([major, minor, ids], edges) = (&self.arrays, self.edges());
        let mut entry = |at: usize, row: u32| {
            let ends = match self.format {
                Format::Csc => [minor.get("source node", at, self.sources)?, row],
                _ => [row, minor.get("destination node", at, self.destinations)?],
            };
            let (id, blamed) = if ids.len() == 0 {
                (at, minor)
            } else {
                (ids.get("edge id", at, edges)? as usize, ids)
            };
            ensure(accept(id, ends)?, rule).map_err(|error| error.at(blamed.place(at)))
        };
        if self.format == Format::Coo {
            return (0..edges)
                .try_for_each(|at| entry(at, major.get("source node", at, self.sources)?));
        }
        let mut start = 0;
        for row in 0..major.len() {
            let end = major.get("indptr", row, edges + 1)? as usize;
            let ordered =
                end >= start && (row > 0 || end == 0) && (row + 1 < major.len() || end == edges);
            let ordered = ensure(ordered, "indptr must ascend from 0 to the number of edges");
            ordered.map_err(|error| error.at(major.place(row)))?;
            (start..end).try_for_each(|at| entry(at, row as u32 - 1))?;
            start = end;
        }
        Ok(())
    }
}
