//! The vertices of PLY files.

use super::raw::MAX_COLUMNS;
use crate::{Array, Context, Error, Result, file, text};
use graflow_core::memory::DType;
use ply_rs_bw::parser::{Parser, Reader};
use ply_rs_bw::ply::{
    Addable, ElementDef, Encoding, Header, Property, PropertyAccess, PropertyAccessResult,
    PropertyDef, PropertyType, ScalarType,
};
use ply_rs_bw::writer::Writer;
use std::io::{Read, Write};
use std::path::Path;

/// The single values of one element.
struct Row(Vec<f64>);

impl PropertyAccess for Row {
    fn new() -> Self {
        Self(Vec::with_capacity(8))
    }

    fn set_property(&mut self, _: &str, property: Property) -> PropertyAccessResult {
        use Property::*;
        self.0.push(match property {
            Char(value) => value.into(),
            UChar(value) => value.into(),
            Short(value) => value.into(),
            UShort(value) => value.into(),
            Int(value) => value.into(),
            UInt(value) => value.into(),
            Float(value) => value.into(),
            Double(value) => value,
            _ => return PropertyAccessResult::Ignored,
        });
        PropertyAccessResult::Set
    }
}

/// The rows that follow a header.
struct Body<'a> {
    parser: Parser<Row>,
    encoding: Encoding,
    rest: &'a [u8],
}

impl Body<'_> {
    fn next(&mut self, element: &ElementDef) -> Result<Row> {
        if self.encoding == Encoding::Ascii {
            self.rest = self.rest.trim_ascii_start();
        }
        if self.rest.is_empty() {
            let count = element.count;
            return Err(Error::invalid(format_args!(
                "the file ends, but its header counts {count}"
            )));
        }
        let (parser, rest) = (&self.parser, &mut self.rest);
        match self.encoding {
            Encoding::BinaryLittleEndian => parser.read_little_endian_element(rest, element),
            Encoding::BinaryBigEndian => parser.read_big_endian_element(rest, element),
            Encoding::Ascii => return self.line(element),
        }
        .map_err(Error::invalid)
    }

    fn line(&mut self, element: &ElementDef) -> Result<Row> {
        let end = memchr::memchr2(b'\n', b'\r', self.rest).unwrap_or(self.rest.len());
        let line = String::from_utf8_lossy(self.rest.split_off(..end).unwrap_or_default());
        let count = element.properties.len();
        let cause = || format!("expected {count} numbers of the header's types: \"{line:.80}\"");
        ascii_row(&line, element).ok_or_else(|| Error::invalid(cause()))
    }
}

/// The library's own grammar refuses `.5` and the `nan` that PCL writes, and allows extra numbers.
fn ascii_row(line: &str, element: &ElementDef) -> Option<Row> {
    let (mut words, mut row) = (line.split_ascii_whitespace(), Row::new());
    let mut next = |scalar: &ScalarType| ascii_number(words.next()?, scalar);
    for property in element.properties.values() {
        match &property.data_type {
            PropertyType::Scalar(scalar) => row.0.push(next(scalar)?),
            PropertyType::List(length, item) => {
                let length = next(length).filter(|&length| length >= 0.0)?;
                (0..length as usize).try_for_each(|_| next(item).map(drop))?;
            }
        }
    }
    words.next().is_none().then_some(row)
}

fn ascii_number(word: &str, scalar: &ScalarType) -> Option<f64> {
    let value: f64 = match scalar {
        ScalarType::Float => fast_float2::parse::<f32, _>(word).ok()?.into(),
        _ => fast_float2::parse(word).ok()?,
    };
    let stored = match scalar {
        ScalarType::Char => f64::from(value as i8),
        ScalarType::UChar => f64::from(value as u8),
        ScalarType::Short => f64::from(value as i16),
        ScalarType::UShort => f64::from(value as u16),
        ScalarType::Int => f64::from(value as i32),
        ScalarType::UInt => f64::from(value as u32),
        // Digits that come out as infinity did not fit.
        _ => return (value.is_finite() || !word.contains(char::is_numeric)).then_some(value),
    };
    (stored == value).then_some(value)
}

/// The vertices as `[points, columns]` of `f64` with x, y and z first, the columns' names, and
/// whether the positions need that precision.
pub fn parse(bytes: &[u8]) -> Result<(Array, Vec<String>, bool)> {
    let mut decoded = Vec::new();
    // Only a file with a byte order mark is decoded, since most are binary.
    if !bytes.starts_with(b"ply") {
        text::decode(bytes).read_to_end(&mut decoded)?;
    }
    let parser = Parser::<Row>::new();
    let (head, rest) = split_header(if decoded.is_empty() { bytes } else { &decoded });
    // Scanners write comments in whatever encoding their machine has.
    let head = String::from_utf8_lossy(head);
    let header = parser.read_header(&mut Reader::new(head.as_bytes())).map_err(|error| {
        // The first lines give the place, the cause and the text at fault.
        let cause = error.to_string().lines().take(2).collect::<String>().replace('\t', " ");
        Error::invalid(format_args!("bad PLY header: {cause:.200}"))
    })?;
    let mut body = Body { parser, encoding: header.encoding, rest };
    let vertex = header.elements.get("vertex").ok_or(Error::invalid("it has no vertex element"))?;
    let (order, names, double) = layout(vertex)?;

    let mut values = Vec::new();
    for element in header.elements.values().filter(|element| !element.properties.is_empty()) {
        let wanted = element.name == vertex.name;
        for index in 0..element.count {
            let row = body.next(element).within(format_args!("{} {index}", element.name))?;
            values.extend(order.iter().filter(|_| wanted).map(|&at| row.0[at]));
        }
    }
    if !body.rest.trim_ascii().is_empty() {
        return Err(Error::invalid("it has more data than its header counts"));
    }
    Ok((Array::from_slice(&[vertex.count, names.len()], &values)?, names, double))
}

/// Splits a file after the line `end_header`.
fn split_header(file: &[u8]) -> (&[u8], &[u8]) {
    let mut lines = file.split_inclusive(|&byte| byte == b'\n');
    let mut length = 0;
    lines.find(|line| {
        length += line.len();
        line.trim_ascii() == b"end_header"
    });
    file.split_at(length)
}

/// Which of a row's values each column is, their names, and whether positions need `f64`.
fn layout(vertex: &ElementDef) -> Result<(Vec<usize>, Vec<String>, bool)> {
    let is_scalar = |property: &&PropertyDef| matches!(property.data_type, PropertyType::Scalar(_));
    let scalars: Vec<_> = vertex.properties.values().filter(is_scalar).collect();
    if scalars.len() > MAX_COLUMNS {
        return Err(Error::past_limit("a vertex", MAX_COLUMNS, "properties"));
    }
    let mut position = Vec::new();
    for axis in ["x", "y", "z"] {
        let found = scalars.iter().position(|property| property.name.eq_ignore_ascii_case(axis));
        position.push(found.ok_or(Error::invalid(format_args!("its vertices have no {axis}")))?);
    }
    let wide = [ScalarType::Double, ScalarType::Int, ScalarType::UInt].map(PropertyType::Scalar);
    let double = position.iter().any(|&at| wide.contains(&scalars[at].data_type));
    let others = (0..scalars.len()).filter(|at| !position.contains(at));
    let order: Vec<_> = position.iter().copied().chain(others).collect();
    let names = order.iter().map(|&at| scalars[at].name.clone()).collect();
    Ok((order, names, double))
}

/// One property of the vertices to write.
pub struct Column {
    pub name: String,
    /// `F64`, `I32`, or else `F32`.
    pub dtype: DType,
    pub values: Vec<f64>,
}

impl Column {
    fn scalar_type(&self) -> ScalarType {
        // Viewers take colours only as bytes.
        let is_color = ["red", "green", "blue", "alpha"].contains(&&*self.name);
        match self.dtype {
            _ if is_color && self.values.iter().all(|&v| f64::from(v as u8) == v) => {
                ScalarType::UChar
            }
            DType::F64 => ScalarType::Double,
            DType::I32 => ScalarType::Int,
            _ => ScalarType::Float,
        }
    }
}

/// Writes columns of equal length as a binary file.
pub fn write(path: &Path, columns: Vec<Column>) -> Result {
    let (mut header, mut vertex) = (Header::new(), ElementDef::new("vertex".into()));
    let types: Vec<_> = columns.iter().map(Column::scalar_type).collect();
    for (column, scalar) in columns.iter().zip(&types) {
        let scalar = PropertyType::Scalar(scalar.clone());
        vertex.properties.add(PropertyDef::new(column.name.clone(), scalar));
    }
    let rows = columns.first().map_or(0, |column| column.values.len());
    (vertex.count, header.encoding) = (rows, Encoding::BinaryLittleEndian);
    header.elements.add(vertex);
    file::write_with(path, |out| {
        Writer::<Row>::new().write_header(out, &header)?;
        for row in 0..rows {
            for (column, scalar) in columns.iter().zip(&types) {
                let value = column.values[row];
                match scalar {
                    ScalarType::UChar => out.write_all(&[value as u8]),
                    ScalarType::Int => out.write_all(&(value as i32).to_le_bytes()),
                    ScalarType::Double => out.write_all(&value.to_le_bytes()),
                    _ => out.write_all(&(value as f32).to_le_bytes()),
                }?;
            }
        }
        Ok(())
    })
}
