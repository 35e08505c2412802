//! Panels with a title, a picture of the frame and a legend.

use embedded_graphics::mono_font::{MonoTextStyle, ascii};
use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::{Circle, Line, PrimitiveStyle, Rectangle};
use embedded_graphics::text::Text;
use std::convert::Infallible;

pub(super) type Color = [u8; 3];

const PAPER: Color = [24, 26, 30];
const INK: Color = [235, 235, 235];
/// The room for a panel's picture.
const ROOM: [usize; 2] = [556, 420];
const MARGIN: usize = 10;
const TITLE: usize = 24;
const LEGEND: usize = 24;

fn rgb([red, green, blue]: Color) -> Rgb888 {
    Rgb888::new(red, green, blue)
}

/// The colour at `share` of the way from dark blue through green to yellow.
pub(super) fn ramp(share: f32) -> Color {
    const STOPS: [Color; 4] = [[50, 60, 170], [30, 160, 180], [110, 205, 90], [255, 230, 50]];
    let at = share.clamp(0.0, 1.0) * 3.0;
    let stop = (at as usize).min(2);
    let [from, to] = [STOPS[stop], STOPS[stop + 1]].map(|color| color.map(f32::from));
    std::array::from_fn(|i| (from[i] + (to[i] - from[i]) * (at - stop as f32)) as u8)
}

/// Two rows of two panels.
pub(super) struct Canvas {
    pub pixels: Vec<Color>,
    pub width: usize,
    frame: [usize; 2],
    /// Picture pixels for each pixel of the frame.
    zoom: f32,
    /// Where the current panel shows the frame.
    view: Rectangle,
    /// Where its next legend entry goes.
    pen: Point,
}

impl Canvas {
    /// A blank canvas for frames of this width and height.
    pub fn new(frame: [usize; 2]) -> Self {
        let zoom = f32::min(ROOM[0] as f32 / frame[0] as f32, ROOM[1] as f32 / frame[1] as f32);
        let [width, height] = frame.map(|side| (side as f32 * zoom) as u32);
        let view = Rectangle::new(Point::zero(), Size::new(width, height));
        let width = 2 * ROOM[0] + 3 * MARGIN;
        let pixels = vec![PAPER; width * 2 * (TITLE + view.size.height as usize + LEGEND + MARGIN)];
        Self { pixels, width, frame, zoom, view, pen: Point::zero() }
    }

    /// Starts panel `number`, and colours it by `paint(x, y)` for the frame's pixels.
    pub fn panel(&mut self, number: usize, title: &str, paint: impl Fn(usize, usize) -> Color) {
        let left = (MARGIN + number % 2 * (ROOM[0] + MARGIN)) as i32;
        let top = (number / 2 * self.size().height as usize / 2 + MARGIN / 2 + TITLE) as i32;
        self.view.top_left = Point::new(left, top);
        self.pen = Point::new(left, top + self.view.size.height as i32 + 16);
        let style = MonoTextStyle::new(&ascii::FONT_9X15_BOLD, rgb(INK));
        let Ok(_) = Text::new(title, Point::new(left, top - 7), style).draw(self);
        let (size, zoom, frame) = (self.view.size, self.zoom, self.frame);
        let pixels = |count: u32, axis: usize| {
            (0..count).map(move |at| (((at as f32 + 0.5) / zoom) as usize).min(frame[axis] - 1))
        };
        let columns: Vec<_> = pixels(size.width, 0).collect();
        let (mut painted, mut row) = (None, Vec::new());
        let lines = self.pixels.chunks_mut(self.width).skip(top as usize);
        for (y, line) in pixels(size.height, 1).zip(lines) {
            // A magnified pixel is painted once.
            if painted.replace(y) != Some(y) {
                row.clear();
                for run in columns.chunk_by(usize::eq) {
                    row.resize(row.len() + run.len(), paint(run[0], y));
                }
            }
            line[left as usize..][..row.len()].copy_from_slice(&row);
        }
    }

    /// Where a position in the frame is on the canvas, unless it is far outside the panel.
    fn place(&self, position: [f32; 2]) -> Option<Point> {
        let [x, y] = position.map(|value| (value + 0.5) * self.zoom);
        let near = x.abs() < 4.0 * ROOM[0] as f32 && y.abs() < 4.0 * ROOM[0] as f32;
        near.then(|| self.view.top_left + Point::new(x as i32, y as i32))
    }

    /// Draws a line between two positions in the frame.
    pub fn line(&mut self, from: [f32; 2], to: [f32; 2], color: Color) {
        if let Some((from, to)) = self.place(from).zip(self.place(to)) {
            let line = Line::new(from, to).into_styled(PrimitiveStyle::with_stroke(rgb(color), 1));
            let Ok(()) = line.draw(&mut self.clipped(&self.view.clone()));
        }
    }

    /// Draws a dot at a position in the frame.
    pub fn dot(&mut self, position: [f32; 2], diameter: u32, color: Color) {
        if let Some(centre) = self.place(position) {
            let style = PrimitiveStyle::with_fill(rgb(color));
            let dot = Circle::with_center(centre, diameter).into_styled(style);
            let Ok(()) = dot.draw(&mut self.clipped(&self.view.clone()));
        }
    }

    /// Adds words to the panel's legend.
    pub fn note(&mut self, text: &str) {
        let style = MonoTextStyle::new(&ascii::FONT_7X13, rgb(INK));
        let Ok(end) = Text::new(text, self.pen, style).draw(self);
        self.pen = end + Point::new(6, 0);
    }

    /// Adds a colour and its meaning to the legend.
    pub fn key(&mut self, color: Color, meaning: &str) {
        self.strip(10, |_| color);
        self.note(&format!("{meaning} "));
    }

    /// Adds the [`ramp`], from 0 to `top` millimetres, to the legend.
    pub fn scale(&mut self, top: f32) {
        self.note("0");
        self.strip(110, ramp);
        self.note(&format!("{top:.0} mm "));
    }

    fn strip(&mut self, width: u32, color: impl Fn(f32) -> Color) {
        let area = Rectangle::new(self.pen - Point::new(0, 9), Size::new(width, 10));
        let share = |at: Point| (at.x - area.top_left.x) as f32 / width as f32;
        let Ok(()) = self.fill_contiguous(&area, area.points().map(|at| rgb(color(share(at)))));
        self.pen.x += width as i32 + 6;
    }
}

impl OriginDimensions for Canvas {
    fn size(&self) -> Size {
        Size::new(self.width as u32, (self.pixels.len() / self.width) as u32)
    }
}

impl DrawTarget for Canvas {
    type Color = Rgb888;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb888>>>(
        &mut self,
        pixels: I,
    ) -> Result<(), Infallible> {
        let bounds = self.bounding_box();
        for Pixel(at, color) in pixels.into_iter().filter(|pixel| bounds.contains(pixel.0)) {
            self.pixels[at.y as usize * self.width + at.x as usize] =
                [color.r(), color.g(), color.b()];
        }
        Ok(())
    }
}
