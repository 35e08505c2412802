//! A borrowed grid of pixels: flow, depth or colour.

use crate::error::{Error, Result, ensure, ensure_len};
use crate::memory::{Access, Element, Tensor};
use core::ops::Range;

/// What every channel of a pixel with no flow holds.
pub const INVALID: f32 = f32::NEG_INFINITY;

/// The greatest width or height. Positions within it are exact in `f32`.
pub const MAX_SIDE: usize = 1 << 20;

/// The extents of an image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Size {
    /// Pixels in a row.
    pub width: usize,
    /// Rows.
    pub height: usize,
    /// Values in a pixel.
    pub channels: usize,
}

impl Size {
    /// A size from its extents.
    pub const fn new(width: usize, height: usize, channels: usize) -> Self {
        Self { width, height, channels }
    }

    /// Width times height. Saturates on overflow.
    pub const fn pixels(self) -> usize {
        self.width.saturating_mul(self.height)
    }

    /// The values of all pixels. Saturates on overflow.
    pub const fn values(self) -> usize {
        self.pixels().saturating_mul(self.channels)
    }

    /// Fails unless `other` has this width and height.
    pub fn ensure_same_pixels(self, other: Self) -> Result {
        ensure_len("width", self.width, other.width)?;
        ensure_len("height", self.height, other.height)
    }

    /// The [`Image::strides`] of dense values in `layout`.
    pub const fn strides(self, layout: Layout) -> [usize; 3] {
        match layout {
            Layout::Planar => [1, self.width, self.pixels()],
            Layout::Interleaved => [self.channels, self.width.saturating_mul(self.channels), 1],
        }
    }

    /// How many values lie from the first to the last with these strides. Saturates on overflow.
    pub fn span(self, strides: [usize; 3]) -> usize {
        let reach = |(n, stride): (usize, usize)| n.saturating_sub(1).saturating_mul(stride);
        let reaches = [self.width, self.height, self.channels].into_iter().zip(strides).map(reach);
        if self.values() == 0 { 0 } else { reaches.fold(1, usize::saturating_add) }
    }

    pub(super) fn check(self) -> Result {
        let longest = self.width.max(self.height).max(self.channels);
        if longest > MAX_SIDE {
            return Err(Error::out_of_range("side of an image", longest, MAX_SIDE + 1));
        }
        ensure(self.channels > 0 || self.pixels() == 0, "an image needs at least one channel")
    }
}

/// The order of an image's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Layout {
    /// `[channel][y][x]`.
    Planar,
    /// `[y][x][channel]`.
    Interleaved,
}

/// A view of pixels at any address, in either layout. Nothing is copied.
#[derive(Clone, Copy, Debug)]
pub struct Image<'a, T: Element> {
    pub(super) values: &'a [T::Bytes],
    size: Size,
    strides: [usize; 3],
    /// Whether the values are in the target's byte order rather than a file's.
    order: Order,
    /// The greatest magnitude that is valid flow.
    pub(super) limit: f32,
}

/// A flow field. A pixel is valid when all its channels are finite and, in a `.flo` file, at most
/// 1e9 in magnitude.
///
/// ```
/// use graflow_core::flow::{Flow, INVALID, Layout, Size};
///
/// let values = [1.0, 2.0, INVALID, INVALID, 5.0, 6.0];
/// let flow = Flow::new(&values, Size::new(3, 1, 2), Layout::Interleaved)?;
/// assert_eq!((flow.pixel(0, 0), flow.pixel::<2>(1, 0)), (Some([1.0, 2.0]), None));
/// assert!(flow.crop(1, 0, 2, 1)?.row(0, 1)?.eq([INVALID, 6.0]));
/// # Ok::<(), graflow_core::Error>(())
/// ```
pub type Flow<'a> = Image<'a, f32>;

impl<'a, T: Element> Image<'a, T> {
    /// Views dense values.
    pub fn new(values: &'a [T], size: Size, layout: Layout) -> Result<Self> {
        let image = Self::from_bytes(bytemuck::must_cast_slice(values), size, layout)?;
        Ok(Self { order: Order::Native, ..image })
    }

    /// Views dense little-endian values.
    pub fn from_bytes(bytes: &'a [u8], size: Size, layout: Layout) -> Result<Self> {
        Self::whole(bytes, &size, layout, f32::MAX)
    }

    #[inline(never)]
    pub(super) fn whole(bytes: &'a [u8], &size: &Size, layout: Layout, limit: f32) -> Result<Self> {
        let values = T::chunks(bytes);
        if (values.len(), size_of_val(values)) != (size.values(), bytes.len()) {
            let found = if values.len() == size.values() { values.len() + 1 } else { values.len() };
            return Err(Error::mismatch("values of an image", size.values(), found));
        }
        size.check()?;
        Ok(Self { values, size, strides: size.strides(layout), order: Order::Little, limit })
    }

    /// Views little-endian values with any [`strides`](Self::strides).
    pub fn strided(bytes: &'a [u8], size: Size, strides: [usize; 3]) -> Result<Self> {
        size.check()?;
        ensure(strides[0] > 0 || size.values() == 0, "the stride between pixels must not be 0")?;
        let span = size.span(strides);
        let short = Error::truncated("image", span.saturating_mul(size_of::<T>()), bytes.len());
        let values = T::chunks(bytes).get(..span).ok_or(short)?;
        Ok(Self { values, size, strides, order: Order::Little, limit: f32::MAX })
    }

    /// Views a tensor of two axes as one channel, or of three in `layout`.
    pub fn from_tensor(tensor: Tensor<'a>, layout: Layout) -> Result<Self> {
        let size = match (&**tensor.shape(), layout) {
            (&[height, width], _) => Size::new(width, height, 1),
            (&[channels, height, width], Layout::Planar)
            | (&[height, width, channels], Layout::Interleaved) => Size { width, height, channels },
            (axes, _) => return Err(Error::mismatch("axes of an image", 3, axes.len())),
        };
        Self::from_bytes(tensor.values::<T>()?.bytes(), size, layout)
    }

    /// The same view, in which only flow of magnitudes up to `limit` is valid.
    #[must_use]
    pub fn with_limit(self, limit: f32) -> Self {
        Self { limit: limit.min(f32::MAX), ..self }
    }

    /// The extents.
    pub const fn size(&self) -> Size {
        self.size
    }

    /// Interleaved if a pixel's channels are next to each other, or else planar.
    pub const fn layout(&self) -> Layout {
        if self.strides[2] == 1 { Layout::Interleaved } else { Layout::Planar }
    }

    /// The stored bytes, from the first value to the last.
    pub fn bytes(&self) -> &'a [u8] {
        bytemuck::must_cast_slice(self.values)
    }

    /// The distances, in values, to the next pixel, the next row and the next channel.
    #[inline(always)]
    pub const fn strides(&self) -> [usize; 3] {
        self.strides
    }

    /// One stored value, or `None` outside the image.
    #[inline(always)]
    pub fn get(&self, x: usize, y: usize, channel: usize) -> Option<T> {
        if x >= self.size.width || y >= self.size.height || channel >= self.size.channels {
            return None;
        }
        self.values.get(self.offset(x, y, channel)).map(|&bytes| self.decode(bytes))
    }

    /// One channel of one row, left to right.
    pub fn row(&self, y: usize, channel: usize) -> Result<impl Iterator<Item = T> + use<'a, T>> {
        let row = self.crop(0, y, self.size.width, 1)?.channel(channel)?;
        Ok((0..row.size.width).map_while(move |x| row.get(x, 0, 0)))
    }

    /// The rectangle whose top left pixel is (`x`, `y`).
    pub fn crop(&self, x: usize, y: usize, width: usize, height: usize) -> Result<Self> {
        let (right, bottom) = (x.saturating_add(width), y.saturating_add(height));
        let inside = right <= self.size.width && bottom <= self.size.height;
        ensure(inside, "the rectangle reaches outside the image")?;
        self.part(self.offset(x, y, 0), Size { width, height, ..self.size })
    }

    /// One channel, as an image of its own.
    pub fn channel(&self, channel: usize) -> Result<Self> {
        if channel >= self.size.channels {
            return Err(Error::out_of_range("channel", channel, self.size.channels));
        }
        self.part(self.offset(0, 0, channel), Size { channels: 1, ..self.size })
    }

    /// Whether each row follows the one above it as a pixel follows its neighbour.
    pub(super) fn rows_adjoin(&self) -> bool {
        self.strides[1] == self.size.width.wrapping_mul(self.strides[0])
    }

    /// Some rows. If they adjoin they may be `joined` into one, which has only one short run.
    pub(super) fn band(&self, rows: Range<usize>, joined: bool) -> Result<Self> {
        let Size { width, channels, .. } = self.size;
        let [width, height] = if joined { [width * rows.len(), 1] } else { [width, rows.len()] };
        self.part(self.offset(0, rows.start, 0), Size { width, height, channels })
    }

    fn part(&self, start: usize, size: Size) -> Result<Self> {
        let span = size.span(self.strides);
        let values = if span == 0 { &[] } else { self.values.at(start..)?.at(..span)? };
        Ok(Self { values, size, ..*self })
    }

    #[inline(always)]
    pub(super) fn offset(&self, x: usize, y: usize, channel: usize) -> usize {
        let [pixel, row, plane] = self.strides();
        x.wrapping_mul(pixel)
            .wrapping_add(y.wrapping_mul(row))
            .wrapping_add(channel.wrapping_mul(plane))
    }

    /// Whether the stored bytes are a file's as they stand.
    pub(super) const fn is_little_endian(&self) -> bool {
        cfg!(target_endian = "little") || matches!(self.order, Order::Little)
    }

    #[inline(always)]
    pub(super) fn decode(&self, bytes: T::Bytes) -> T {
        let value = T::from_le(bytes);
        if self.is_little_endian() { value } else { value.swap_bytes() }
    }
}

impl Flow<'_> {
    /// The greatest magnitude that is valid.
    pub const fn limit(&self) -> f32 {
        self.limit
    }

    /// Whether the pixel lies inside the field and has flow.
    #[inline]
    pub fn is_valid(&self, x: usize, y: usize) -> bool {
        let valid = |channel| self.get(x, y, channel).is_some_and(|v| v.abs() <= self.limit);
        (0..self.size.channels.max(1)).all(valid)
    }

    /// The first `N` channels of a valid pixel.
    #[inline]
    pub fn pixel<const N: usize>(&self, x: usize, y: usize) -> Option<[f32; N]> {
        let mut pixel = [0.0; N];
        for (channel, value) in pixel.iter_mut().enumerate() {
            *value = self.get(x, y, channel)?;
        }
        self.is_valid(x, y).then_some(pixel)
    }
}

/// The order of a value's bytes. It is a whole word, since copying around padding takes flash.
#[derive(Clone, Copy, Debug)]
#[repr(u32)]
enum Order {
    Little,
    Native,
}
