//! Masks and adjacency planes from `.npy` streams, one image row at a time.

use super::NodeId;
use super::ids::Ids;
use super::planes::{ROWS, Table, count_masked, normalise_mask};
use crate::error::{Error, Result, ensure, ensure_len};
use crate::io;
use crate::memory::{Access, DType};
use crate::npy::Header;
use embedded_io::{Read, Seek};

/// Bytes of a file that are on the stack at once.
const BUFFER: usize = 512;

/// Reads a mask and both adjacency tables row by row, for planes that do not fit in memory.
///
/// The mask is a `.npy` of shape (H, W) and the adjacency one of shape (2, M, K), as `graflow
/// convert` writes them. This holds only positions, so every call is given the sources.
///
/// ```
/// use embedded_io::{Read, Seek};
/// use graflow_core::{Result, flow::AdjacencyRows};
///
/// /// The first anchor of each pixel in the top row of a frame that is 160 wide.
/// fn top_row<F: Read + Seek>(mask: &mut F, adjacency: &mut F) -> Result<[i16; 160]> {
///     let (mut rows, mut anchors) = (AdjacencyRows::open(mask, adjacency, 1, 0)?, [0; 160]);
///     rows.read_next(mask, adjacency, &mut [0; 160], &mut anchors, &mut [])?;
///     Ok(anchors)
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct AdjacencyRows {
    width: usize,
    height: usize,
    mask_dtype: DType,
    mask_start: usize,
    /// `neigb_id` and `value_id`, each with the offset of its first row.
    tables: [(Table, u64); 2],
    table_rows: usize,
    next_row: usize,
    next_table_row: usize,
}

impl AdjacencyRows {
    /// Reads both headers and checks the files' lengths. The counts are the planes wanted.
    pub fn open(
        mask: &mut (impl Read + Seek),
        adjacency: &mut (impl Read + Seek),
        anchors: usize,
        neighbours: usize,
    ) -> Result<Self> {
        let (mask, both) = (Header::read(mask)?, Header::read(adjacency)?);
        let [height, width] = mask.shape.fixed("axes of the mask")?;
        let [count, table_rows, columns] = both.shape.fixed("axes of the adjacency")?;
        ensure_len("tables of the adjacency", 2, count)?;
        let first = Table::new("neigb_id", both.dtype, columns, neighbours)?;
        let second = Table::new("value_id", both.dtype, columns, anchors)?;
        if first.row_bytes > BUFFER {
            return Err(Error::capacity("bytes in a row of a table", first.row_bytes, BUFFER));
        }
        let (start, bytes) = (both.start as u64, table_rows as u64 * first.row_bytes as u64);
        Ok(Self {
            width,
            height,
            mask_dtype: mask.dtype,
            mask_start: mask.start,
            tables: [(first, start), (second, start + bytes)],
            table_rows,
            next_row: 0,
            next_table_row: 0,
        })
    }

    /// The width and the height of the mask.
    pub const fn size(&self) -> [usize; 2] {
        [self.width, self.height]
    }

    /// The numbers of anchor planes and of neighbour planes.
    pub const fn planes(&self) -> [usize; 2] {
        [self.tables[1].0.planes, self.tables[0].0.planes]
    }

    /// Reads the next image row: `mask_row` gets the width's worth of 0 and 1, and `anchors` and
    /// `neighbours` that many ids for each plane in turn.
    ///
    /// Tables with too many rows are found out at the last image row. After an error the outputs
    /// are void and the position is unchanged.
    pub fn read_next<I: NodeId>(
        &mut self,
        mask: &mut (impl Read + Seek),
        adjacency: &mut (impl Read + Seek),
        mask_row: &mut [u8],
        anchors: &mut [I],
        neighbours: &mut [i32],
    ) -> Result {
        ensure(self.next_row < self.height, "every row has been read")?;
        ensure_len("pixels of the mask's row", self.width, mask_row.len())?;
        self.read_mask(mask, mask_row)?;
        let end = self.next_table_row + count_masked(mask_row);
        if end > self.table_rows || self.next_row + 1 == self.height {
            ensure_len(ROWS, end, self.table_rows)?;
        }
        self.read_table(adjacency, self.tables[0], mask_row, neighbours)?;
        self.read_table(adjacency, self.tables[1], mask_row, anchors)?;
        (self.next_row, self.next_table_row) = (self.next_row + 1, end);
        Ok(())
    }

    fn read_mask(&self, source: &mut (impl Read + Seek), row: &mut [u8]) -> Result {
        let (mut buffer, size) = ([0; BUFFER], self.mask_dtype.size());
        io::seek(source, (self.mask_start + self.next_row * self.width * size) as u64)?;
        for pixels in row.chunks_mut(BUFFER / 8) {
            let bytes = buffer.at_mut(..pixels.len() * size)?;
            io::read_bytes(source, "mask", bytes)?;
            normalise_mask(self.mask_dtype, bytes, pixels)?;
        }
        Ok(())
    }

    fn read_table<I: NodeId>(
        &self,
        source: &mut (impl Read + Seek),
        (table, start): (Table, u64),
        mask: &[u8],
        out: &mut [I],
    ) -> Result {
        ensure_len("values of the planes", mask.len().saturating_mul(table.planes), out.len())?;
        let (mut buffer, mut row) = ([0; BUFFER], self.next_table_row);
        io::seek(source, start + row as u64 * table.row_bytes as u64)?;
        let out = &mut Ids::of_mut(out);
        out.bytes.fill(0);
        let step = (BUFFER / table.row_bytes.max(1)).max(1);
        for (index, pixels) in mask.chunks(step).enumerate() {
            let rows = buffer.at_mut(..count_masked(pixels) * table.row_bytes)?;
            io::read_bytes(source, "adjacency", rows)?;
            table.spread(pixels, &mut &*rows, &mut row, out, [index * step, mask.len()])?;
        }
        Ok(())
    }
}
