//! Portable float maps: a text header, then interleaved floats, bottom row first.

use super::FlowField;
use crate::{Error, Result};
use graflow_core::flow::{Flow, INVALID, Size};
use graflow_core::io::check_length;
use std::io::Write;

/// A colour map gives its first two channels, and a grey one its only channel.
pub(super) fn decode(file: &[u8]) -> Result<FlowField> {
    let mut rest = file;
    let stored = match word(&mut rest) {
        "PF" => 3,
        "Pf" => 1,
        _ => return Err(Error::invalid("this is not a PFM file: it does not start with PF or Pf")),
    };
    let header = (word(&mut rest).parse::<u32>(), word(&mut rest).parse::<u32>());
    let scale = word(&mut rest).parse::<f32>().ok().filter(|scale| scale.abs() > 0.0);
    let ((Ok(width), Ok(height)), Some(scale)) = (header, scale) else {
        return Err(Error::invalid("the PFM header needs a width, a height and a non-zero scale"));
    };
    let size = Size::new(width as usize, height as usize, stored.min(2));
    let needed = size.pixels().saturating_mul(4 * stored);
    // One byte ends the header. Only the length tells a CRLF from a value that starts with LF.
    let crlf = rest.starts_with(b"\r\n") && rest.len() - 2 == needed;
    let values = rest.get(1 + usize::from(crlf)..).unwrap_or_default();
    check_length("PFM values", needed as u64, values.len() as u64)?;
    let decode = if scale < 0.0 { f32::from_le_bytes } else { f32::from_be_bytes };
    let values = values.as_chunks().0;
    FlowField::build(size, |planes| {
        for (index, row) in planes.chunks_mut(size.width.max(1)).enumerate() {
            let (channel, y) = (index / size.height, size.height - 1 - index % size.height);
            let from = values[y * size.width * stored + channel..].iter().step_by(stored);
            row.iter_mut().zip(from).for_each(|(to, &from)| *to = decode(from));
        }
        Ok(())
    })
}

pub(super) fn encode(out: &mut impl Write, flow: &Flow<'_>) -> Result {
    let Size { width, height, channels } = flow.size();
    let (magic, stored) = match channels {
        1 => ("Pf", 1),
        2 => ("PF", 3),
        _ => return Err(Error::invalid(format_args!("PFM flow has 2 channels, not {channels}"))),
    };
    write!(out, "{magic}\n{width} {height}\n-1.0\n")?;
    let mut row = vec![[0; 4]; width * stored];
    for y in (0..height).rev() {
        for (x, pixel) in row.chunks_exact_mut(stored).enumerate() {
            let valid = flow.is_valid(x, y);
            for (channel, to) in pixel[..channels].iter_mut().enumerate() {
                *to = flow.get(x, y, channel).filter(|_| valid).unwrap_or(INVALID).to_le_bytes();
            }
        }
        out.write_all(row.as_flattened())?;
    }
    Ok(())
}

/// Takes the next word of the header, leaving the white space after it.
fn word<'a>(rest: &mut &'a [u8]) -> &'a str {
    let text = rest.trim_ascii_start();
    let word;
    (word, *rest) = text.split_at(text.iter().take_while(|b| !b.is_ascii_whitespace()).count());
    str::from_utf8(word).unwrap_or_default()
}
