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
use crate::memory::{Access, Cursor, DType, Padded, Shape, Tensor};
use embedded_io::{Read, Seek, Write};

/// The first bytes of every `.npy` file.
pub const MAGIC: &[u8; 6] = b"\x93NUMPY";

/// How many bytes [`Header::length`] looks at.
pub const PREFIX_BYTES: usize = 12;

/// The longest header that [`header`] builds.
pub const MAX_WRITTEN_HEADER: usize = 256;

const MALFORMED: Error = Error::invalid("the .npy header is malformed");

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
        let mut cursor = Cursor::new(prefix);
        let text = Self::text_length(&mut cursor)?;
        Ok(cursor.offset().saturating_add(text as usize))
    }

    /// Parses the header at the front of `file`.
    pub fn parse(file: &[u8]) -> Result<Self> {
        let mut cursor = Cursor::new(file);
        let length = Self::text_length(&mut cursor)?;
        let mut text = Text(cursor.bytes(".npy header", length.into())?);
        let (mut descr, mut fortran_order, mut shape) = (None, None, None);
        text.expect(b'{')?;
        while !text.eat(b'}') {
            let key = text.quoted()?;
            text.expect(b':')?;
            match key {
                b"descr" if text.eat(b'[') => return Err(Error::unsupported("dtype with fields")),
                b"descr" => descr = text.quoted()?.split_first(),
                b"fortran_order" => fortran_order = Some(text.boolean()?),
                b"shape" => shape = Some(text.shape()?),
                _ => return Err(MALFORMED),
            }
            text.eat(b',');
        }
        let (Some((order, code)), Some(fortran_order), Some(shape)) = (descr, fortran_order, shape)
        else {
            return Err(MALFORMED);
        };
        let (big_endian, start) = (*order == b'>', cursor.offset());
        Ok(Self { dtype: dtype(code)?, shape, fortran_order, big_endian, start })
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

    fn text_length(cursor: &mut Cursor<'_>) -> Result<u32> {
        let front = cursor.bytes(".npy header", 8)?;
        ensure(front.starts_with(MAGIC), "this is not a .npy file")?;
        match front.get(MAGIC.len()) {
            Some(1) => cursor.read::<u16>(".npy header").map(u32::from),
            Some(2 | 3) => cursor.read(".npy header"),
            _ => Err(Error::unsupported(".npy version")),
        }
    }
}

/// Views a whole `.npy` file in place, at any address. It must be row-major and little-endian.
pub fn view(file: &[u8]) -> Result<Tensor<'_>> {
    let header = Header::parse_plain(file, file.len() as u64)?;
    Tensor::new(header.dtype, header.shape, file.get(header.start..).unwrap_or_default())
}

/// Writes `tensor` as a `.npy` file whose elements start on a multiple of 64 bytes.
pub fn write(sink: &mut impl Write, tensor: Tensor<'_>) -> Result {
    let mut buffer = [0; MAX_WRITTEN_HEADER];
    io::write_bytes(sink, ".npy header", header(tensor, &mut buffer)?)?;
    io::write_bytes(sink, ".npy elements", tensor.bytes())
}

/// The header that [`write`] puts before the elements of `tensor`, built in `buffer`.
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
    #[inline(never)]
    fn eat(&mut self, byte: u8) -> bool {
        self.take_while(|next| next <= b' ');
        self.0.strip_prefix(&[byte]).inspect(|rest| self.0 = rest).is_some()
    }

    fn expect(&mut self, byte: u8) -> Result {
        if self.eat(byte) { Ok(()) } else { Err(MALFORMED) }
    }

    fn take_while(&mut self, keep: impl Fn(u8) -> bool) -> &'a [u8] {
        let count = self.0.iter().take_while(|&&byte| keep(byte)).count();
        self.0.split_off(..count).unwrap_or_default()
    }

    #[inline(never)]
    fn quoted(&mut self) -> Result<&'a [u8]> {
        let quote = if self.eat(b'"') { b'"' } else { self.expect(b'\'').map(|()| b'\'')? };
        let word = self.take_while(|next| next != quote);
        self.expect(quote).map(|()| word)
    }

    fn boolean(&mut self) -> Result<bool> {
        match self.take_while(|next| next != b',' && next != b'}').trim_ascii() {
            b"True" => Ok(true),
            b"False" => Ok(false),
            _ => Err(MALFORMED),
        }
    }

    fn shape(&mut self) -> Result<Shape> {
        let mut shape = Shape::default();
        self.expect(b'(')?;
        while !self.eat(b')') {
            let digits = self.take_while(|next| next.is_ascii_digit());
            ensure(!digits.is_empty(), MALFORMED.what)?;
            let add = |n: usize, digit: &u8| n.checked_mul(10)?.checked_add((digit & 15).into());
            shape.push(digits.iter().try_fold(0, add).ok_or(Error::overflow(".npy shape"))?)?;
            // Python 2 marks a long integer.
            self.eat(b'L');
            self.eat(b',');
        }
        Ok(shape)
    }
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
