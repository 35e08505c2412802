//! numpy's `.npy` format: a text header, then the elements.
//!
//! ```
//! use graflow_core::{memory::Tensor, npy};
//!
//! let tensor = Tensor::from_slice(&[2, 2], &[1i16, 2, 3, 4])?;
//! let mut file = [0; 128 + 8];
//! npy::write(&mut &mut file[..], tensor)?;
//! assert_eq!(npy::view(&file)?, tensor);
//! # Ok::<(), graflow_core::Error>(())
//! ```

use crate::error::{Error, Result, ensure};
use crate::io;
use crate::memory::{Access, DType, MAX_RANK, Padded, Shape, Tensor};
use core::ops::Range;
use embedded_io::{Read, Seek, Write};

/// The first bytes of every `.npy` file.
pub const MAGIC: &[u8; 6] = b"\x93NUMPY";

/// How many bytes [`Header::length`] looks at.
pub const PREFIX_BYTES: usize = 12;

/// The longest header that [`header`] builds.
pub const MAX_WRITTEN_HEADER: usize = 256;

const MALFORMED: &str = "the .npy header is malformed";
const TOO_LONG: &str = "the size of an axis in the .npy shape overflows";
const TOO_MANY_AXES: &str = "an array may have at most 6 axes";
const _: () = assert!(MAX_RANK == 6);

/// numpy's letter for the kind of each type that it shares with graflow.
const KINDS: [(u8, DType); 13] = [
    (b'b', DType::Bool),
    (b'u', DType::U8),
    (b'u', DType::U16),
    (b'u', DType::U32),
    (b'u', DType::U64),
    (b'i', DType::I8),
    (b'i', DType::I16),
    (b'i', DType::I32),
    (b'i', DType::I64),
    (b'f', DType::F16),
    (b'f', DType::F32),
    (b'f', DType::F64),
    (b'c', DType::Complex64),
];

/// The type that numpy writes as a kind and a size, such as `i4`.
pub fn dtype(code: &[u8]) -> Result<DType> {
    let named = |&&(kind, dtype): &&(u8, DType)| code == [kind, b'0' + dtype.size() as u8];
    KINDS.iter().find(named).map(|entry| entry.1).ok_or(Error::unsupported("dtype"))
}

/// What a `.npy` file says about its elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// The type of the elements.
    pub dtype: DType,
    /// The length of each axis.
    pub shape: Shape,
    /// Whether the first axis varies fastest.
    pub fortran_order: bool,
    /// Whether the most significant byte comes first.
    pub big_endian: bool,
    /// The offset of the first element.
    pub start: usize,
}

impl Header {
    /// The length of the whole header, from a file's first [`PREFIX_BYTES`].
    pub fn length(prefix: &[u8]) -> Result<usize> {
        Ok(Self::text(prefix)?.end)
    }

    /// Parses the header at the front of `file`.
    pub fn parse(file: &[u8]) -> Result<Self> {
        let range = Self::text(file)?;
        let (start, short) = (range.end, Error::truncated(".npy header", range.end, file.len()));
        let mut text = Text(file.get(range).ok_or(short)?);
        let (mut shape, mut fault) = (Shape::default(), MALFORMED);
        let found = text.dictionary(&mut shape, &mut fault);
        let (descr, fortran_order) = found.ok_or(Error::invalid(fault))?;
        let (&order, code) = descr.split_first().ok_or(Error::unsupported("dtype with fields"))?;
        Ok(Self { dtype: dtype(code)?, shape, fortran_order, big_endian: order == b'>', start })
    }

    /// Reads the header of a stream whose elements [`view`] would accept, and checks its length.
    pub fn read(source: &mut (impl Read + Seek)) -> Result<Self> {
        let (length, mut buffer) = (io::rewind(source)?, [0; MAX_WRITTEN_HEADER]);
        let front = buffer.at_mut(..length.min(MAX_WRITTEN_HEADER as u64) as usize)?;
        io::read_bytes(source, ".npy header", front)?;
        Self::parse_plain(front, length)
    }

    /// Fails unless a file of `length` bytes holds exactly the header and its elements.
    pub fn check_length(&self, length: u64) -> Result {
        let elements = self.shape.elements()?.checked_mul(self.dtype.size());
        let needed = elements.and_then(|bytes| bytes.checked_add(self.start));
        io::check_length(".npy file", needed.ok_or(Error::overflow(".npy shape"))? as u64, length)
    }

    fn parse_plain(front: &[u8], length: u64) -> Result<Self> {
        let header = Self::parse(front)?;
        header.check_length(length)?;
        if header.fortran_order || header.big_endian {
            return Err(Error::unsupported("Fortran or big-endian order: use `graflow convert`"));
        }
        Ok(header)
    }

    /// Where the header's text is.
    fn text(file: &[u8]) -> Result<Range<usize>> {
        let short = Error::truncated(".npy header", PREFIX_BYTES, file.len());
        let [magic @ .., version, _, a, b, c, d] =
            *file.first_chunk::<PREFIX_BYTES>().ok_or(short)?;
        ensure(magic == *MAGIC, "this is not a .npy file")?;
        let (start, length) = match version {
            1 => (10, u16::from_le_bytes([a, b]).into()),
            2 | 3 => (12, u32::from_le_bytes([a, b, c, d]) as usize),
            _ => return Err(Error::unsupported(".npy version")),
        };
        Ok(start..start.saturating_add(length))
    }
}

/// Views a whole `.npy` file in place, at any address. It must be row-major and little-endian.
pub fn view(file: &[u8]) -> Result<Tensor<'_>> {
    let header = Header::parse_plain(file, file.len() as u64)?;
    Ok(Tensor::measured(header.dtype, header.shape, file.get(header.start..).unwrap_or_default()))
}

/// Writes `tensor` as a `.npy` file whose elements start on a multiple of 64 bytes.
pub fn write(sink: &mut impl Write, tensor: Tensor<'_>) -> Result {
    let mut buffer = [0; MAX_WRITTEN_HEADER];
    io::write_bytes(sink, ".npy header", header(tensor, &mut buffer)?)?;
    io::write_bytes(sink, ".npy elements", tensor.bytes())
}

/// The header that [`write()`] puts before the elements of `tensor`, built in `buffer`.
pub fn header<'a>(tensor: Tensor<'_>, buffer: &'a mut [u8]) -> Result<&'a [u8]> {
    let (kind, dtype) = *KINDS
        .iter()
        .find(|entry| entry.1 == tensor.dtype())
        .ok_or(Error::unsupported("dtype for numpy"))?;
    let order = if dtype.size() == 1 { b'|' } else { b'<' };
    let mut text = Padded::new(".npy header", buffer);
    text.extend_from_slice(MAGIC)?;
    text.extend_from_slice(b"\x01\0\0\0{'descr': '")?;
    text.extend_from_slice(&[order, kind, b'0' + dtype.size() as u8])?;
    text.extend_from_slice(b"', 'fortran_order': False, 'shape': (")?;
    for &axis in tensor.shape().iter() {
        let mut rest = axis;
        for digit in text.grow(axis.checked_ilog10().unwrap_or(0) as usize + 1)?.iter_mut().rev() {
            (*digit, rest) = (b'0' + (rest % 10) as u8, rest / 10);
        }
        text.extend_from_slice(b", ")?;
    }
    text.extend_from_slice(b"), }")?;
    let length = (text.len() + 1).next_multiple_of(64);
    text.grow(length - 1 - text.len())?.fill(b' ');
    text.push(b'\n')?;
    let text = text.into_slice();
    if let Some(low_byte) = text.get_mut(8) {
        *low_byte = (length - 10) as u8;
    }
    Ok(text)
}

/// The unread part of the Python literal in a header.
struct Text<'a>(&'a [u8]);

impl<'a> Text<'a> {
    /// The `descr`, which is empty if it lists fields, and the `fortran_order`. A failure that
    /// has a better cause than bad syntax leaves it in `fault`.
    #[inline(never)]
    fn dictionary(
        &mut self,
        shape: &mut Shape,
        fault: &mut &'static str,
    ) -> Option<(&'a [u8], bool)> {
        let (mut descr, mut fortran_order, mut has_shape) = (None, None, None);
        self.eat(b"{")?;
        while self.eat(b"}").is_none() {
            let mut key = Text(self.quoted()?);
            let mut is = |word: &[u8]| key.eat(word).is_some();
            self.eat(b":")?;
            if is(b"descr") {
                if key.0.is_empty() && self.eat(b"[").is_some() {
                    return Some((b"", false));
                }
                descr = self.quoted();
            } else if is(b"shape") {
                has_shape = Some(self.shape(shape, fault)?);
            } else if is(b"fortran_order") {
                fortran_order = Some(self.eat(b"False").is_none());
                if fortran_order == Some(true) {
                    self.eat(b"True")?;
                }
            }
            key.0.is_empty().then_some(())?;
            self.eat(b",");
        }
        has_shape.and(descr).zip(fortran_order)
    }

    /// Skips spaces, and then `word` if it comes next.
    #[inline(never)]
    fn eat(&mut self, word: &[u8]) -> Option<()> {
        self.take_while(|next| next <= b' ');
        after(self.0, word).map(|rest| self.0 = rest)
    }

    fn take_while(&mut self, keep: impl Fn(u8) -> bool) -> &'a [u8] {
        let count = self.0.iter().take_while(|&&byte| keep(byte)).count();
        self.0.split_off(..count).unwrap_or_default()
    }

    #[inline(never)]
    fn quoted(&mut self) -> Option<&'a [u8]> {
        let quote = [b"'", b"\""].into_iter().find(|quote| self.eat(*quote).is_some())?;
        let word = self.take_while(|next| next != quote[0]);
        self.eat(quote).map(|()| word)
    }

    fn shape(&mut self, shape: &mut Shape, fault: &mut &'static str) -> Option<()> {
        self.eat(b"(")?;
        while self.eat(b")").is_none() {
            let digits =
                Some(self.take_while(|next| next.is_ascii_digit())).filter(|d| !d.is_empty())?;
            let add = |n: usize, digit: &u8| n.checked_mul(10)?.checked_add((digit & 15).into());
            let length = digits.iter().try_fold(0, add).ok_or(TOO_LONG);
            let pushed = length.and_then(|length| shape.push(length).map_err(|_| TOO_MANY_AXES));
            pushed.map_err(|cause| *fault = cause).ok()?;
            // Python 2 marks a long integer.
            self.eat(b"L");
            self.eat(b",");
        }
        Some(())
    }
}

/// `strip_prefix` without `memcmp`, which a device would link for this alone.
#[inline(never)]
pub(crate) fn after<'a>(bytes: &'a [u8], prefix: &[u8]) -> Option<&'a [u8]> {
    let (front, rest) = bytes.split_at_checked(prefix.len())?;
    front.iter().zip(prefix).all(|(a, b)| a == b).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ErrorKind, testing::seeded};
    use proptest::{collection::vec, prelude::*};

    fn file(text: &str, elements: &[u8]) -> Vec<u8> {
        [MAGIC, &[1, 0, text.len() as u8, 0][..], text.as_bytes(), elements].concat()
    }

    #[test]
    fn other_writers_spellings_are_read() {
        let bytes = file(r#"{"shape":(1L,2L),"fortran_order":False,"descr":"|u1"}"#, &[7, 8]);
        assert_eq!(view(&bytes), Tensor::from_slice(&[1, 2], &[7u8, 8]));
    }

    #[test]
    fn what_cannot_be_viewed_in_place_is_refused() {
        for (descr, order) in [("'>i2'", "False"), ("'<i2'", "True"), ("'|O'", "False")] {
            let text = format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': ()}}");
            assert_eq!(view(&file(&text, &[0, 0])).unwrap_err().kind, ErrorKind::Unsupported);
        }
    }

    #[test]
    fn a_bad_header_is_refused_for_its_own_fault() {
        for (entry, fault) in [
            ("'descr': [('x', '<f4')]", "dtype with fields"),
            ("'shape': [2]", MALFORMED),
            ("'description': [2]", MALFORMED),
            ("'shape': (2, x)", MALFORMED),
            ("'shape': (0, 99999999999999999999)", TOO_LONG),
            ("'shape': (1, 1, 1, 1, 1, 1, 1)", TOO_MANY_AXES),
        ] {
            let text = format!("{{{entry}, 'descr': '|u1', 'fortran_order': False}}");
            assert_eq!(view(&file(&text, &[])).unwrap_err().what, fault, "{entry}");
        }
    }

    proptest! {
        #![proptest_config(seeded(64))]

        #[test]
        fn a_file_round_trips_and_no_other_length_loads(axes in vec(0..12usize, 0..4), kind in 0..13usize) {
            let (dtype, shape) = (KINDS[kind].1, Shape::new(&axes).unwrap());
            let elements = vec![1; shape.elements().unwrap() * dtype.size()];
            let tensor = Tensor::new(dtype, shape, &elements).unwrap();
            let mut bytes = vec![0; 129 + elements.len()];
            write(&mut &mut bytes[..], tensor).unwrap();
            let end = bytes.len() - 1;
            prop_assert_eq!(view(&bytes[..end]), Ok(tensor));
            prop_assert_eq!(view(&bytes).unwrap_err().kind, ErrorKind::TrailingBytes);
            for cut in (0..128).chain([end - 1]) {
                prop_assert_eq!(view(&bytes[..cut]).unwrap_err().kind, ErrorKind::Truncated);
            }
        }
    }
}
