//! PNG files as arrays.

use crate::{Array, Buffer, Context, Error, Result, file, numpy};
use graflow_core::memory::{DType, Tensor};
use png::{BitDepth, ColorType, Compression, Decoder, Encoder, Transformations};
use std::io::Cursor;
use std::path::Path;

/// The most pixels that a PNG may have: 8192 by 8192.
pub const MAX_PNG_PIXELS: u64 = 1 << 26;

/// Reads a PNG as `u8` or `u16`, with shape (H, W) if it is grey or else (H, W, C).
pub fn read_png(path: impl AsRef<Path>) -> Result<Array> {
    parse_png(&file::read(&path)?).in_file(&path)
}

/// Reads the bytes of a PNG, as [`read_png`] does.
pub fn parse_png(bytes: &[u8]) -> Result<Array> {
    let mut decoder = Decoder::new(Cursor::new(bytes));
    let header = decoder.read_header_info().map_err(damaged)?;
    let (width, height) = header.size();
    if u64::from(width) * u64::from(height) > MAX_PNG_PIXELS {
        let message = format_args!("{width} by {height} pixels; the limit is {MAX_PNG_PIXELS}");
        return Err(Error::invalid(message));
    }
    // Expanding anything else would turn a transparent grey level into a second channel.
    if header.color_type == ColorType::Indexed || (header.bit_depth as u8) < 8 {
        decoder.set_transformations(Transformations::EXPAND);
    }
    let mut reader = decoder.read_info().map_err(damaged)?;
    let mut values = Buffer::zeroed(reader.output_buffer_size().unwrap_or(usize::MAX))?;
    let frame = reader.next_frame(&mut values).map_err(damaged)?;
    let dtype = if frame.bit_depth == BitDepth::Sixteen { DType::U16 } else { DType::U8 };
    numpy::swap_bytes(dtype, &mut values);
    let shape = [height as usize, width as usize, frame.color_type.samples()];
    Array::new(dtype, &shape[..if shape[2] == 1 { 2 } else { 3 }], values)
}

/// Writes a `u8` or `u16` picture of shape (H, W), or (H, W, C) with up to four channels.
pub fn write_png(path: impl AsRef<Path>, picture: Tensor<'_>) -> Result {
    file::write_with(path, |out| {
        let (height, width, color) = match **picture.shape() {
            [height, width] | [height, width, 1] => (height, width, ColorType::Grayscale),
            [height, width, 2] => (height, width, ColorType::GrayscaleAlpha),
            [height, width, 3] => (height, width, ColorType::Rgb),
            [height, width, 4] => (height, width, ColorType::Rgba),
            ref shape => return Err(Error::unsupported(format_args!("shape {shape:?} for a PNG"))),
        };
        let depth = match picture.dtype() {
            DType::U8 => BitDepth::Eight,
            DType::U16 => BitDepth::Sixteen,
            dtype => return Err(Error::unsupported(format_args!("dtype {dtype} for a PNG"))),
        };
        let side = |length| u32::try_from(length).map_err(Error::invalid);
        let mut encoder = Encoder::new(out, side(width)?, side(height)?);
        encoder.set_color(color);
        encoder.set_depth(depth);
        encoder.set_compression(Compression::Fast);
        let mut values = picture.bytes().to_vec();
        numpy::swap_bytes(picture.dtype(), &mut values);
        let mut writer = encoder.write_header().map_err(Error::invalid)?;
        writer.write_image_data(&values).and_then(|()| writer.finish()).map_err(Error::invalid)
    })
}

/// Writes three bytes a pixel as an RGB PNG.
pub fn write_rgb_png(path: impl AsRef<Path>, width: usize, height: usize, rgb: &[u8]) -> Result {
    write_png(path, Tensor::from_slice(&[height, width, 3], rgb)?)
}

fn damaged(error: png::DecodingError) -> Error {
    Error::invalid(format_args!("cannot read the PNG: {error}"))
}
