//! Tables with a row for each masked pixel, spread into image planes.

use super::NodeId;
use super::ids::Ids;
use crate::cpu::SMALL;
use crate::error::{Amount, Error, Place, Result, ensure, ensure_len};
use crate::memory::{Access, DType, Element, Tensor, cast_mut};

/// Pixels whose masked stretches are listed at once.
const SEGMENT: usize = 512;
/// Rows of a table that are spread together. With few, loading the next overlaps with storing these.
const BATCH: usize = 8;

/// UNFaceFlow's two tables. Row k of each belongs to the k-th masked pixel in row-major order.
#[derive(Clone, Copy, Debug)]
pub struct Adjacency<'a> {
    pub(super) neighbours: Tensor<'a>,
    pub(super) anchors: Tensor<'a>,
}

impl<'a> Adjacency<'a> {
    /// Takes `neigb_id`, which lists nearby masked pixels, and `value_id`, which lists the nodes
    /// that skin a pixel. They hold integers of any type, or whole floats.
    pub fn new(neighbours: Tensor<'a>, anchors: Tensor<'a>) -> Result<Self> {
        ensure_len("axes of neigb_id", 2, neighbours.shape().len())?;
        ensure_len("axes of value_id", 2, anchors.shape().len())?;
        Ok(Self { neighbours, anchors })
    }

    /// Takes both tables from one array of shape (2, M, K).
    pub fn from_stacked(both: Tensor<'a>) -> Result<Self> {
        let stacked = matches!(**both.shape(), [2, _, _]);
        let pair = Some(both).filter(|_| stacked).map(|both| both.halves());
        let [neighbours, anchors] =
            pair.ok_or(Error::invalid("the adjacency is not a pair: its shape must be (2, M, K)"))?;
        Ok(Self { neighbours, anchors })
    }

    /// `neigb_id` and `value_id`.
    pub const fn tables(&self) -> [Tensor<'a>; 2] {
        [self.neighbours, self.anchors]
    }
}

/// Writes column c of `table` to the masked pixels of plane c of `out`, and 0 to the others.
///
/// `mask` is true where it is not 0, and `out` holds `planes` planes of its length. `what` names
/// the table in an error, after which `out` is void.
///
/// ```
/// use graflow_core::{flow::fill_planes, memory::Tensor};
///
/// let table = Tensor::from_slice(&[2, 2], &[5u8, 6, 7, 8])?;
/// let mut planes = [9i16; 2 * 3];
/// fill_planes("value_id", &[1, 0, 1], table, 2, &mut planes)?;
/// assert_eq!(planes, [5, 0, 7, 6, 0, 8]);
/// # Ok::<(), graflow_core::Error>(())
/// ```
pub fn fill_planes<I: NodeId>(
    what: &'static str,
    mask: &[u8],
    table: Tensor<'_>,
    planes: usize,
    out: &mut [I],
) -> Result {
    ensure_len("values of the planes", mask.len().saturating_mul(planes), out.len())?;
    fill_ids(what, mask, &table, planes, &mut Ids::of_mut(out))
}

/// As [`fill_planes`], into the front of `out`.
#[inline(never)]
pub(super) fn fill_ids(
    what: &'static str,
    mask: &[u8],
    table: &Tensor<'_>,
    planes: usize,
    out: &mut Ids<&mut [u8]>,
) -> Result {
    let [rows, columns] = table.shape().fixed(what)?;
    ensure_len(ROWS, count_masked(mask), rows)?;
    let layout = Table::new(what, table.dtype(), columns, planes)?;
    let (mut row, mut rows) = (0, table.bytes());
    out.bytes.at_mut(..mask.len() * planes * out.width)?.fill(0);
    for (index, segment) in mask.chunks(SEGMENT).enumerate() {
        layout.spread(segment, &mut rows, &mut row, out, [index * SEGMENT, mask.len()])?;
    }
    Ok(())
}

pub(super) const ROWS: &str = "rows != masked pixel count";

#[inline(never)]
pub(super) fn count_masked(mask: &[u8]) -> usize {
    // A byte-wide sum compiles to the fewest vector instructions.
    let count =
        |part: &[u8]| part.iter().fold(0u8, |n, &pixel| n.wrapping_add((pixel != 0).into()));
    mask.chunks(128).map(|part| usize::from(count(part))).sum()
}

/// How a table is stored, and how much of it is wanted.
#[derive(Clone, Copy, Debug)]
pub(super) struct Table {
    what: &'static str,
    dtype: DType,
    pub row_bytes: usize,
    pub planes: usize,
}

impl Table {
    pub fn new(what: &'static str, dtype: DType, columns: usize, planes: usize) -> Result<Self> {
        if columns < planes {
            return Err(Error::mismatch("too few columns", planes, columns));
        }
        if matches!(dtype, DType::F16 | DType::Bf16 | DType::Complex64) {
            return Err(Error::unsupported("dtype for ids"));
        }
        Ok(Self { what, dtype, row_bytes: columns.saturating_mul(dtype.size()), planes })
    }

    /// Fills the masked pixels of `mask`, which has at most [`SEGMENT`], in every plane from the
    /// front of `rows`, and moves that and its number `first_row` on. The pixels begin at `start` in
    /// planes of `length`.
    pub fn spread(
        &self,
        mask: &[u8],
        rows: &mut &[u8],
        first_row: &mut usize,
        out: &mut Ids<&mut [u8]>,
        [start, length]: [usize; 2],
    ) -> Result {
        let count = count_masked(mask);
        let rows =
            rows.split_off(..count * self.row_bytes).ok_or(Error::internal("rows of a table"))?;
        // Unrolled, the quick loops would take kilobytes of a device's flash.
        let quick = match (self.dtype, out.width) {
            _ if SMALL => None,
            (DType::I32, 2) => self.by_runs::<i32, i16>(mask, rows, out, [start, length]),
            (DType::I32, _) => self.by_runs::<i32, i32>(mask, rows, out, [start, length]),
            (DType::I64, 2) => self.by_runs::<i64, i16>(mask, rows, out, [start, length]),
            (DType::I64, _) => self.by_runs::<i64, i32>(mask, rows, out, [start, length]),
            _ => None,
        };
        for plane in (0..self.planes).filter(|_| quick.is_none()) {
            let first = plane * length + start;
            let masked = (first..).zip(mask).filter(|&(_, &masked)| masked != 0);
            for (row, (at, _)) in masked.enumerate() {
                let place = Place::Row(*first_row + row);
                let bytes = rows.get(row * self.row_bytes + plane * self.dtype.size()..);
                let id = bytes.and_then(|bytes| integer(self.dtype, bytes));
                let id = id.ok_or(Error::invalid("an id is not a whole number").at(place))?;
                out.set(at, id).ok_or_else(|| out.too_large(self.what, id, place))?;
            }
        }
        *first_row += count;
        Ok(())
    }

    /// Spreads the types that numpy gives ids by default. Says only whether every id fitted.
    #[inline(never)]
    fn by_runs<S: Element + Into<i64>, I: NodeId>(
        &self,
        mask: &[u8],
        rows: &[u8],
        out: &mut Ids<&mut [u8]>,
        [start, length]: [usize; 2],
    ) -> Option<()> {
        let mut buffer = [[0; 2]; SEGMENT / 2];
        let (runs, out) = (masked_runs(mask, &mut buffer), cast_mut::<I>("ids", out.bytes).ok()?);
        let (columns, mut rows, mut seen) = (self.row_bytes / size_of::<S>(), S::chunks(rows), 0);
        for &[from, to] in runs {
            for at in (from..to).step_by(BATCH) {
                let (count, first) = (usize::from(to - at).min(BATCH), start + usize::from(at));
                let (rows, out) = (rows.split_off(..count * columns)?, out.get_mut(first..)?);
                // UNFaceFlow's tables have eight columns. Known, that unrolls.
                seen |= match (count, columns) {
                    (BATCH, 8) => {
                        self.transpose::<S, I>(rows.get(..BATCH * 8)?, [BATCH, 8], out, length)
                    }
                    _ => self.transpose::<S, I>(rows, [count, columns], out, length),
                }?;
            }
        }
        (size_of::<S>() <= size_of::<I>() || seen >> (8 * size_of::<I>()) == 0).then_some(())
    }

    /// Copies `count` rows to the front of planes of `length`. Moved up by half the range of `I`, an
    /// id that fits has no bits above those of `I`; returns all bits seen so.
    #[inline(always)]
    fn transpose<S: Element + Into<i64>, I: NodeId>(
        &self,
        rows: &[S::Bytes],
        [count, columns]: [usize; 2],
        out: &mut [I],
        length: usize,
    ) -> Option<i64> {
        let mut seen = 0;
        for plane in 0..self.planes.min(columns) {
            for (row, to) in out.get_mut(plane * length..)?.get_mut(..count)?.iter_mut().enumerate()
            {
                let id: i64 = S::from_le(*rows.get(row * columns + plane)?).into();
                *to = I::wrap(id);
                seen |= id.wrapping_add(1 << (8 * size_of::<I>() - 1));
            }
        }
        Some(seen)
    }
}

/// The start and the end of each stretch of masked pixels.
#[inline(never)]
fn masked_runs<'a>(mask: &[u8], buffer: &'a mut [[u16; 2]; SEGMENT / 2]) -> &'a [[u16; 2]] {
    let (bounds, mut count, mut position) = (buffer.as_flattened_mut(), 0, 0);
    while position <= mask.len() {
        let (inside, rest) = (count % 2 == 1, mask.get(position..).unwrap_or_default());
        // Most of a mask is long stretches of 0 or of 1.
        if rest.first_chunk() == Some(&[u8::from(inside); 8]) {
            position += 8;
            continue;
        }
        if rest.first().is_some_and(|&pixel| pixel != 0) != inside {
            (bounds[count % SEGMENT], count) = (position as u16, count + 1);
        }
        position += 1;
    }
    buffer.get(..count / 2).unwrap_or_default()
}

/// The element at the front of `bytes`, if it is whole. One beyond `i64` saturates.
#[inline(never)]
fn integer(dtype: DType, bytes: &[u8]) -> Option<i64> {
    let (high, exponent_bits) = match dtype {
        DType::F32 => (u64::from(u32::from_le_bytes(*bytes.first_chunk()?)) << 32, 8),
        DType::F64 => (u64::from_le_bytes(*bytes.first_chunk()?), 11),
        DType::I8 => return Some((*bytes.first()? as i8).into()),
        DType::I16 => return Some(i16::from_le_bytes(*bytes.first_chunk()?).into()),
        DType::U16 => return Some(u16::from_le_bytes(*bytes.first_chunk()?).into()),
        DType::I32 => return Some(i32::from_le_bytes(*bytes.first_chunk()?).into()),
        DType::U32 => return Some(u32::from_le_bytes(*bytes.first_chunk()?).into()),
        DType::I64 => return Some(i64::from_le_bytes(*bytes.first_chunk()?)),
        DType::U64 => return Some(u64::from_le_bytes(*bytes.first_chunk()?).amount()),
        _ => return Some((*bytes.first()?).into()),
    };
    whole(high, exponent_bits)
}

/// The integer that an IEEE float in the high `bits` equals. Working on the bits keeps software
/// floating point out of firmware.
fn whole(bits: u64, exponent_bits: u32) -> Option<i64> {
    let bias = (1 << (exponent_bits - 1)) - 1;
    let power = (bits << 1 >> (64 - exponent_bits)) as i32 - bias;
    let digits = bits << exponent_bits | 1 << 63;
    let magnitude = match power {
        _ if bits << 1 == 0 => 0,
        0..63 if digits << (power + 1) == 0 => (digits >> (63 - power)) as i64,
        63.. if power <= bias => i64::MAX,
        _ => return None,
    };
    Some(if bits >> 63 == 1 { -magnitude } else { magnitude })
}

/// Writes 1 where an integer or boolean element is not 0, and 0 elsewhere.
#[inline(never)]
pub(super) fn normalise_mask(dtype: DType, bytes: &[u8], out: &mut [u8]) -> Result {
    let floats = dtype.is_float() || dtype == DType::Complex64;
    ensure(!floats, "a mask must hold booleans or integers")?;
    if !SMALL && dtype.size() == 1 {
        out.iter_mut().zip(bytes).for_each(|(to, &from)| *to = (from != 0).into());
    } else {
        let pixels = out.iter_mut().zip(bytes.chunks(dtype.size().max(1)));
        pixels.for_each(|(to, from)| *to = from.iter().any(|&byte| byte != 0).into());
    }
    Ok(())
}
