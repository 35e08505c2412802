//! Flow files that need no decoding: DeepDeform's `.oflow` and `.sflow`, and Middlebury's `.flo`.

use super::block::BLOCK;
use super::{Flow, INVALID, Layout, Size};
use crate::error::{Error, Place, Result, ensure, ensure_len};
use crate::memory::{Access, DType, Tensor};
use crate::{io, npy};
use embedded_io::{Read, Seek, Write};

const HEADER_BYTES: usize = 12;
const FLO_MAGIC: u32 = u32::from_le_bytes(*b"PIEH");
/// In a `.flo` file anything greater means "unknown".
const FLO_LIMIT: f32 = 1e9;
const FLO_UNKNOWN: f32 = 1e10;

impl<'a> Flow<'a> {
    /// Views an `.oflow`, `.sflow`, `.flo` or `.npy` file, whichever its first bytes say it is.
    #[inline(never)]
    pub fn from_file(file: &'a [u8]) -> Result<Self> {
        if npy::after(file, npy::MAGIC).is_some() {
            return npy::view(file).and_then(Self::from_array);
        }
        Self::from_headed(file, layout_of(file))
    }

    /// Views an `.oflow` or `.sflow` file: width, height and channels, then planes.
    pub fn from_oflow(file: &'a [u8]) -> Result<Self> {
        Self::from_headed(file, Layout::Planar)
    }

    /// Views a `.flo` file.
    pub fn from_flo(file: &'a [u8]) -> Result<Self> {
        Self::from_headed(file, Layout::Interleaved)
    }

    /// Views an `f32` array as researchers save flow: (C, H, W) with up to three channels, or else
    /// (H, W, C) with two or three. Either may have a batch axis of length 1 in front.
    pub fn from_array(array: Tensor<'a>) -> Result<Self> {
        let axes = match &**array.shape() {
            [1, axes @ ..] if axes.len() == 3 => axes,
            axes => axes,
        };
        let (size, layout) = match *axes {
            [1, width, channels @ 2..=3] => (Size::new(width, 1, channels), Layout::Interleaved),
            [channels @ 1..=3, height, width] => (Size { width, height, channels }, Layout::Planar),
            [height, width, channels @ 2..=3] => {
                (Size { width, height, channels }, Layout::Interleaved)
            }
            _ => return Err(Error::invalid("flow must have shape (C, H, W) or (H, W, C), C <= 3")),
        };
        ensure(array.dtype() == DType::F32, "flow must be float32")?;
        Self::from_bytes(array.bytes(), size, layout)
    }

    fn from_headed(file: &'a [u8], layout: Layout) -> Result<Self> {
        let rows = FlowRows::parse(file, file.len() as u64, layout)?;
        Self::whole(file.get(HEADER_BYTES..).unwrap_or_default(), &rows.size, layout, rows.limit())
    }
}

fn layout_of(header: &[u8]) -> Layout {
    if header.starts_with(&FLO_MAGIC.to_le_bytes()) { Layout::Interleaved } else { Layout::Planar }
}

/// Reads a flow file a few rows at a time, for a field that does not fit in memory.
///
/// It holds only the header, so every call is given the source.
///
/// ```
/// use embedded_io::{Read, Seek};
/// use graflow_core::{Result, flow::FlowRows};
///
/// fn valid_pixels(card: &mut (impl Read + Seek)) -> Result<usize> {
///     let (file, mut buffer, mut valid) = (FlowRows::open(card)?, [0.0; 2 * 640], 0);
///     for y in 0..file.size().height {
///         let row = file.read(card, y, 1, &mut buffer)?;
///         valid += (0..row.size().width).filter(|&x| row.is_valid(x, 0)).count();
///     }
///     Ok(valid)
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct FlowRows {
    size: Size,
    layout: Layout,
}

impl FlowRows {
    /// Reads the header of an `.oflow`, `.sflow` or `.flo` file and checks the file's length.
    pub fn open(source: &mut (impl Read + Seek)) -> Result<Self> {
        let length = io::rewind(source)?;
        let mut header = [0; HEADER_BYTES];
        io::read_bytes(source, "flow header", &mut header)?;
        let rows = Self::parse(&header, length, layout_of(&header))?;
        rows.size.check().map(|()| rows)
    }

    /// The extents of the whole field.
    pub const fn size(&self) -> Size {
        self.size
    }

    /// Reads `count` rows from row `first` into the front of `buffer`, and views them.
    pub fn read<'b>(
        &self,
        source: &mut (impl Read + Seek),
        first: usize,
        count: usize,
        buffer: &'b mut [f32],
    ) -> Result<Flow<'b>> {
        let (whole, band) = (self.size, Size { height: count, ..self.size });
        let end = first.saturating_add(count);
        if end > whole.height {
            return Err(Error::out_of_range("row", end - 1, whole.height));
        }
        let short = Error::capacity("values of the rows", band.values(), buffer.len());
        let buffer = buffer.get_mut(..band.values()).ok_or(short)?;
        let [_, row_stride, _] = whole.strides(self.layout);
        for (plane, values) in buffer.chunks_mut((count * row_stride).max(1)).enumerate() {
            let row = plane as u64 * whole.height as u64 + first as u64;
            io::seek(source, HEADER_BYTES as u64 + 4 * row * row_stride as u64)?;
            io::read_values(source, "flow", values)?;
        }
        Ok(Flow::new(buffer, band, self.layout)?.with_limit(self.limit()))
    }

    fn parse(header: &[u8], length: u64, layout: Layout) -> Result<Self> {
        let short = Error::truncated("flow header", HEADER_BYTES, header.len()).at(Place::Byte(0));
        let Some(&[a, b, c]) = header.as_chunks().0.first_chunk() else { return Err(short) };
        let (a, b, c) = (u32::from_le_bytes(a), u32::from_le_bytes(b), u32::from_le_bytes(c));
        let [width, height, channels] = if layout == Layout::Planar {
            ensure(a != FLO_MAGIC, "this is a .flo file, not an .oflow or .sflow file")?;
            [a, b, c]
        } else {
            ensure(a == FLO_MAGIC, "this is not a .flo file: it does not start with PIEH")?;
            [b, c, 2]
        };
        let bytes = (u64::from(width) * u64::from(height)).checked_mul(4 * u64::from(channels));
        let needed = bytes.and_then(|bytes| bytes.checked_add(HEADER_BYTES as u64));
        io::check_length("flow file", needed.ok_or(Error::overflow("flow header"))?, length)?;
        Ok(Self { size: Size::new(width as usize, height as usize, channels as usize), layout })
    }

    fn limit(&self) -> f32 {
        if self.layout == Layout::Planar { f32::MAX } else { FLO_LIMIT }
    }
}

/// Writes an `.oflow` or `.sflow` file. Values keep their bits, apart from a `.flo` file's
/// unknown pixels, which become [`INVALID`].
pub fn write_oflow(sink: &mut impl Write, flow: &Flow<'_>) -> Result {
    let size = flow.size();
    let header = [size.width, size.height, size.channels].map(|extent| extent as u32);
    io::write_values(sink, "flow header", &header)?;
    let verbatim = flow.limit == f32::MAX;
    if verbatim && flow.is_little_endian() && flow.strides() == size.strides(Layout::Planar) {
        return io::write_bytes(sink, "flow", flow.bytes());
    }
    for channel in 0..size.channels {
        for (x, y, count) in size.blocks() {
            let block = match verbatim {
                true => flow.block(x, y, channel),
                false => flow.marked_block(x, y, channel, INVALID),
            };
            io::write_values(sink, "flow", block.at(..count)?)?;
        }
    }
    Ok(())
}

/// Writes a `.flo` file. Valid flow above 1e9 would read back as unknown, and is refused.
pub fn write_flo(sink: &mut impl Write, flow: &Flow<'_>) -> Result {
    let size = flow.size();
    ensure_len("channels of a .flo file", 2, size.channels)?;
    io::write_values(sink, "flow header", &[FLO_MAGIC, size.width as u32, size.height as u32])?;
    for (x, y, count) in size.blocks() {
        let (u, v) = (flow.marked_block(x, y, 0, f32::NAN), flow.block(x, y, 1));
        let mut pixels = [[FLO_UNKNOWN; 2]; BLOCK];
        for i in (0..BLOCK).filter(|&i| !u[i].is_nan()) {
            let fits = u[i].abs() <= FLO_LIMIT && v[i].abs() <= FLO_LIMIT;
            ensure(fits, "a .flo file cannot hold flow above 1e9")
                .map_err(|error| error.at(Place::Pixel((x + i) as u32, y as u32)))?;
            pixels[i] = [u[i], v[i]];
        }
        io::write_values(sink, "flow", pixels.at(..count)?.as_flattened())?;
    }
    Ok(())
}
