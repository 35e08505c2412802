//! The small pieces that DGL's files are made of: magic numbers, strings and arrays.

use crate::error::{Error, Place, Result, narrow};
use crate::io::write_bytes;
use crate::memory::{Cursor, DType, Shape, Tensor};

pub const FILE: u64 = 0xDD2E_4FF0_46B4_A13F;
pub const HETERO: u64 = 0xDD58_9FBE_3522_4ABF;
pub const META: u64 = 0xDD3C_5FFE_2004_6ABF;
pub const UNIT: u64 = 0xDD2E_60F0_F6B4_A127;
pub const CSR: u64 = 0xDD6C_D312_05DF_F127;
pub const COO: u64 = 0xDD61_FFD3_05DF_F127;
const ARRAY: u64 = 0xDD5E_40F0_96B4_A13F;

/// The size of a file's header, most of which is unused.
pub const HEADER: usize = 4096;

/// DLPack's type code for each dtype. A boolean is stored as a `u8`.
const fn code(dtype: DType) -> u8 {
    match dtype {
        DType::I8 | DType::I16 | DType::I32 | DType::I64 => 0,
        DType::U8 | DType::U16 | DType::U32 | DType::U64 | DType::Bool => 1,
        DType::F16 | DType::F32 | DType::F64 => 2,
        DType::Bf16 => 4,
        DType::Complex64 => 5,
    }
}

/// Gives an error that has no place that of `cursor`.
pub fn here<T>(cursor: &Cursor<'_>, result: Result<T>) -> Result<T> {
    result.map_err(|e| if e.place == Place::Nowhere { e.at(cursor.place()) } else { e })
}

/// A word that must be `expected`.
pub fn magic(cursor: &mut Cursor<'_>, what: &'static str, expected: u64) -> Result {
    let place = cursor.place();
    if cursor.read::<u64>(what)? == expected {
        Ok(())
    } else {
        Err(Error::not_found(what).at(place))
    }
}

/// A count that a graph's `u32` ids can reach.
pub fn count(cursor: &mut Cursor<'_>, what: &'static str) -> Result<usize> {
    let start = *cursor;
    Ok(here(&start, narrow::<u32, _>(what, cursor.read::<i64>(what)?))? as usize)
}

/// A count that must be `expected`.
pub fn exactly(cursor: &mut Cursor<'_>, what: &'static str, expected: usize) -> Result {
    let (place, found) = (cursor.place(), cursor.read::<u64>(what)?);
    if found == expected as u64 {
        Ok(())
    } else {
        Err(Error::mismatch(what, expected, found).at(place))
    }
}

pub fn text<'a>(cursor: &mut Cursor<'a>, what: &'static str) -> Result<&'a str> {
    let (place, len) = (cursor.place(), cursor.read::<u64>(what)?);
    let text = core::str::from_utf8(cursor.bytes(what, len)?);
    text.map_err(|_| Error::invalid("a name must be UTF-8").at(place))
}

pub fn array<'a>(cursor: &mut Cursor<'a>, what: &'static str) -> Result<Tensor<'a>> {
    magic(cursor, "magic number of an array", ARRAY)?;
    cursor.bytes("device of an array", 16)?;
    let rank = cursor.read::<u32>("rank of an array")?;
    let place = cursor.place();
    let [kind, bits, lanes @ ..] = cursor.read::<u32>("dtype of an array")?.to_le_bytes();
    let matches = |dtype: &&DType| code(**dtype) == kind && dtype.size() * 8 == usize::from(bits);
    let dtype = DType::ALL.iter().find(matches).filter(|_| lanes == [1, 0]);
    let dtype = *dtype.ok_or(Error::unsupported("dtype of an array").at(place))?;
    let (start, mut shape) = (*cursor, Shape::default());
    for _ in 0..rank {
        let extent = cursor.read::<i64>("shape of an array")?;
        here(&start, narrow::<usize, _>("shape of an array", extent).and_then(|n| shape.push(n)))?;
    }
    let bytes = here(&start, shape.elements())?.saturating_mul(dtype.size());
    exactly(cursor, "bytes of an array", bytes)?;
    Tensor::new(dtype, shape, cursor.bytes(what, bytes as u64)?)
}

type Write<'a> = &'a mut dyn FnMut(&[u8]) -> Result;

/// A stream that is not generic, so that the writers are compiled once, or else only a count.
#[derive(Default)]
pub struct Sink<'a> {
    write: Option<Write<'a>>,
    pub written: u64,
}

impl Sink<'_> {
    /// Runs `fill` on a sink that passes its bytes to `out`.
    #[inline]
    pub fn over(
        out: &mut impl embedded_io::Write,
        fill: impl FnOnce(&mut Sink<'_>) -> Result,
    ) -> Result {
        fill(&mut Sink { write: Some(&mut |bytes| write_bytes(out, "graph", bytes)), written: 0 })
    }

    /// The bytes that `fill` would write.
    pub fn measure(fill: impl FnOnce(&mut Sink<'_>) -> Result) -> Result<u64> {
        let mut sink = Sink::default();
        fill(&mut sink).map(|()| sink.written)
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> Result {
        self.written += bytes.len() as u64;
        self.write.as_mut().map_or(Ok(()), |write| write(bytes))
    }

    pub fn words(&mut self, words: &[u64]) -> Result {
        words.iter().try_for_each(|word| self.bytes(&word.to_le_bytes()))
    }

    pub fn count(&mut self, count: usize) -> Result {
        self.words(&[count as u64])
    }

    /// One string made of `parts`.
    pub fn text<'t>(&mut self, mut parts: impl Iterator<Item = &'t str> + Clone) -> Result {
        self.count(parts.clone().map(str::len).sum())?;
        parts.try_for_each(|part| self.bytes(part.as_bytes()))
    }

    /// All of an array but its elements.
    pub fn array_header(&mut self, dtype: DType, shape: &Shape) -> Result {
        const ON_THE_CPU: u64 = 1;
        self.words(&[ARRAY, 0, ON_THE_CPU])?;
        self.bytes(&[shape.len() as u8, 0, 0, 0, code(dtype), dtype.size() as u8 * 8, 1, 0])?;
        shape.iter().try_for_each(|&extent| self.count(extent))?;
        self.count(shape.elements()?.checked_mul(dtype.size()).ok_or(Error::overflow("array"))?)
    }

    /// An array of ids, as `I32` or `I64`.
    pub fn ids(&mut self, dtype: DType, ids: &[u32]) -> Result {
        self.array_header(dtype, &Shape::new(&[ids.len()])?)?;
        if self.write.is_none() {
            self.written += ids.len() as u64 * dtype.size() as u64;
            return Ok(());
        }
        let mut buffer = [0u8; 512];
        for ids in ids.chunks(64) {
            if dtype == DType::I64 {
                let words = buffer.as_chunks_mut().0.iter_mut();
                words.zip(ids).for_each(|(word, &id)| *word = u64::from(id).to_le_bytes());
            } else {
                let words = buffer.as_chunks_mut().0.iter_mut();
                words.zip(ids).for_each(|(word, &id)| *word = id.to_le_bytes());
            }
            self.bytes(buffer.get(..ids.len() * dtype.size()).ok_or(Error::internal("ids"))?)?;
        }
        Ok(())
    }
}
