//! The text format of Paddle's `TreeWrapper`: a line with the node count, then a row for each node.

use super::OwnedTree;
use super::decimal::push_float;
use super::owned::name_row;
use crate::{Context, Error, Result};
use graflow_core::index::Groups;
use graflow_core::tree::{Links, MAX_NODES, NONE, Rows, Tree};
use std::io::{BufRead, BufReader, Read, Write};

/// The columns read so far. They grow with the file, never on the word of its first line.
#[derive(Default)]
struct Table {
    declared: usize,
    stated_height: i16,
    ids: Vec<u64>,
    embeddings: Vec<f32>,
    width: usize,
    parents: Vec<u32>,
    child_starts: Vec<u32>,
    children: Vec<u32>,
    heights: Vec<i16>,
    /// For each line that is not a row, how many rows came before it.
    other_lines: Vec<usize>,
}

/// Reads a tree in the text format, one line at a time. An error names the line.
pub fn read_text(source: impl Read) -> Result<OwnedTree> {
    let mut table = Table { child_starts: vec![0], ..Table::default() };
    let (mut number, mut header_line) = (0usize, None);
    each_line(crate::text::decode(source), |line| {
        number += 1;
        let blank = line.trim_ascii_start().is_empty();
        if blank || header_line.is_none() {
            table.other_lines.push(table.ids.len());
        }
        let read = match header_line {
            _ if blank => Ok(()),
            Some(_) => table.row(line),
            None => {
                header_line = Some(number);
                table.header(line)
            }
        };
        read.within(format_args!("line {number}"))
    })?;
    let empty =
        || Error::invalid("line 1: the file is empty, but should start with the node count");
    let header_line = header_line.ok_or_else(empty)?;
    if table.ids.len() != table.declared {
        return Err(Error::invalid(format_args!(
            "line {header_line}: {} nodes are declared, but {} rows follow",
            table.declared,
            table.ids.len()
        )));
    }
    table.finish()
}

/// Visits each line where it lies in the buffer, and copies only one that goes past its end.
fn each_line(source: impl Read, mut visit: impl FnMut(&[u8]) -> Result) -> Result {
    let (mut source, mut long) = (BufReader::with_capacity(1 << 16, source), Vec::new());
    loop {
        if let Some(end) = memchr::memchr(b'\n', source.buffer()) {
            visit(&source.buffer()[..=end])?;
            source.consume(end + 1);
        } else if source.read_until(b'\n', &mut long)? > 0 {
            visit(&long)?;
            long.clear();
        } else {
            return Ok(());
        }
    }
}

/// The fields of a line, without the spaces around them.
fn fields(mut line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut ended = false;
    std::iter::from_fn(move || {
        let tab = memchr::memchr(b'\t', line);
        let field = (!ended).then(|| line[..tab.unwrap_or(line.len())].trim_ascii());
        (line, ended) = (tab.map_or(&[][..], |tab| &line[tab + 1..]), tab.is_none());
        field
    })
}

#[cold]
fn refuse(what: &str, text: &[u8], rule: impl std::fmt::Display) -> Error {
    let shown = String::from_utf8_lossy(&text[..text.len().min(40)]);
    Error::invalid(format_args!("{what} \"{shown}\" {rule}"))
}

/// Decimal digits and nothing else, as a number.
#[inline]
pub(super) fn unsigned(text: &[u8]) -> Option<u64> {
    let digit = |byte: &u8| byte.is_ascii_digit().then(|| u64::from(byte - b'0'));
    match text.len() {
        0 => None,
        1..=19 => text.iter().try_fold(0, |number, byte| Some(10 * number + digit(byte)?)),
        _ => text.iter().try_fold(0u64, |sum, byte| sum.checked_mul(10)?.checked_add(digit(byte)?)),
    }
}

/// The float at the front of `text`, and its length.
#[inline(always)]
fn float(text: &[u8]) -> fast_float2::Result<(f32, usize)> {
    // The parser would branch on the sign, which cannot be predicted.
    let sign = text.first_chunk().is_some_and(|&[a, b]| (a == b'-') & b.is_ascii_digit());
    // Nine digits parse faster as an f64. Rounding that again is right unless it lies exactly
    // between two f32 values, which its low bits show for all but the subnormal ones.
    let (wide, used) = fast_float2::parse_partial::<f64, _>(&text[usize::from(sign)..])?;
    let (size, used) = (wide.abs().to_bits(), used + usize::from(sign));
    if size & 0x1FFF_FFFF == 0x1000_0000
        || (1..f64::from(f32::MIN_POSITIVE).to_bits()).contains(&size)
    {
        return Ok((rounded_once(&text[..used]).ok_or(fast_float2::Error)?, used));
    }
    Ok((f32::from_bits((wide as f32).to_bits() | u32::from(sign) << 31), used))
}

/// A number that would round wrongly by way of an f64.
#[cold]
fn rounded_once(number: &[u8]) -> Option<f32> {
    str::from_utf8(number).ok()?.parse().ok()
}

fn height(text: Option<&[u8]>) -> Result<i16> {
    let text = text.filter(|text| !text.is_empty()).unwrap_or(b"0");
    let parsed = str::from_utf8(text).ok().and_then(|text| text.parse().ok());
    parsed.ok_or_else(|| refuse("the height", text, "is not a whole number that fits int16"))
}

impl Table {
    fn header(&mut self, line: &[u8]) -> Result {
        if line.trim_ascii().contains(&b'\r') {
            return Err(Error::invalid("the lines end in CR alone: save the file with LF or CRLF"));
        }
        let mut fields = fields(line);
        let count = fields.next().unwrap_or_default();
        let declared = unsigned(count).filter(|count| (1..=MAX_NODES as u64).contains(count));
        let rule = format_args!("is not a whole number from 1 to {MAX_NODES}");
        self.declared = declared.ok_or_else(|| refuse("the node count", count, rule))? as usize;
        self.stated_height = height(fields.next())?;
        Ok(())
    }

    fn row(&mut self, line: &[u8]) -> Result {
        if self.ids.len() == self.declared {
            return Err(Error::invalid(format_args!(
                "a row more than the {} declared",
                self.declared
            )));
        }
        let mut rest = fields(line);
        let [Some(id), Some(embedding), Some(parent), Some(children)] =
            [(); 4].map(|()| rest.next())
        else {
            return Err(Error::invalid(format_args!(
                "a row needs 4 fields between tabs (id, embedding, parent, children), found {}",
                fields(line).count()
            )));
        };
        let wrong_id = || refuse("the id", id, "is not a whole number that fits uint64");
        self.ids.push(unsigned(id).ok_or_else(wrong_id)?);
        self.embedding(embedding)?;
        self.parents.push(if parent.is_empty() { NONE } else { self.index("the parent", parent)? });
        for child in children.split(|&byte| byte == b' ').filter(|child| !child.is_empty()) {
            self.children.push(self.index("the child", child)?);
        }
        self.child_starts.push(graflow_core::error::narrow("children", self.children.len())?);
        self.heights.push(height(rest.next())?);
        Ok(())
    }

    fn index(&self, what: &str, text: &[u8]) -> Result<u32> {
        match unsigned(text) {
            Some(row) if row < self.declared as u64 => Ok(row as u32),
            _ => {
                let last = self.declared - 1;
                Err(refuse(what, text, format_args!("is out of range: rows go from 0 to {last}")))
            }
        }
    }

    fn embedding(&mut self, mut text: &[u8]) -> Result {
        let before = self.embeddings.len();
        while !text.is_empty() {
            let word = || text.split(|&byte| byte == b' ').next().unwrap_or_default();
            let (value, rest) = match float(text) {
                Ok((value, used)) if used == text.len() => (value, &[][..]),
                Ok((value, used)) if text[used] == b' ' => (value, &text[used + 1..]),
                _ if text[0] == b' ' => {
                    text = &text[1..];
                    continue;
                }
                _ => return Err(refuse("the embedding value", word(), "is not a number")),
            };
            if value.is_infinite() && word().iter().any(u8::is_ascii_digit) {
                return Err(refuse("the embedding value", word(), "does not fit float32"));
            }
            self.embeddings.push(value);
            text = rest;
        }
        let width = self.embeddings.len() - before;
        if self.ids.len() == 1 {
            self.width = width;
        } else if width != self.width {
            return Err(Error::invalid(format_args!(
                "the embedding has {width} values, but that on line {} has {}",
                self.line_of(0),
                self.width
            )));
        }
        Ok(())
    }

    fn line_of(&self, row: usize) -> usize {
        row + 1 + self.other_lines.partition_point(|&rows_before| rows_before <= row)
    }

    fn finish(self) -> Result<OwnedTree> {
        let children = Groups { starts: &self.child_starts, items: &self.children };
        let rows = Rows {
            embeddings: &self.embeddings,
            width: self.width,
            heights: &self.heights,
            stated_height: self.stated_height,
            ..Rows::new(&self.ids, Links::Both { parents: &self.parents, children })
        };
        let line = |row| format!("line {}", self.line_of(row));
        OwnedTree::from_rows(&rows).map_err(|error| name_row(error, line))
    }
}

/// Writes what `TreeWrapper` dumps, byte for byte. A tree that came without rows is written from
/// its last node to its root, which `TreeWrapper` takes to be the last row, and with its levels as
/// heights.
pub(super) fn write_text(tree: &Tree<'_>, out: &mut impl Write) -> Result {
    let last = tree.nodes() as u32 - 1;
    let row = |node: u32| tree.rows().get(node as usize).copied().unwrap_or(last - node);
    let level = |level: usize| i16::try_from(level).unwrap_or(0);
    let stated = !tree.heights().is_empty();
    let height = if stated { tree.stated_height() } else { level(tree.layers()) };
    write!(out, "{}\t{height}", tree.nodes())?;

    let mut line = Vec::new();
    for at in 0..=last {
        let node = tree.row_nodes().get(at as usize).copied().unwrap_or(last - at);
        line.clear();
        write!(line, "\n{}\t", tree.ids()[node as usize])?;
        for &value in tree.embedding(node).unwrap_or_default() {
            push_float(&mut line, value);
            line.push(b' ');
        }
        end_list(&mut line);
        tree.parent(node).map_or(Ok(()), |parent| write!(line, "{}", row(parent)))?;
        line.push(b'\t');
        tree.children(node).try_for_each(|child| write!(line, "{} ", row(child)))?;
        end_list(&mut line);
        let height = tree.heights().get(node as usize).copied();
        write!(line, "{}", height.unwrap_or_else(|| level(tree.path(node).len())))?;
        out.write_all(&line)?;
    }
    Ok(())
}

fn end_list(line: &mut Vec<u8>) {
    line.pop_if(|last| *last == b' ');
    line.push(b'\t');
}
