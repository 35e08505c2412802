//! Reading through a callback, for files that are not in addressable memory.

use super::frame::{GRAFLOW_FRAME_INT32, graflow_frame, graflow_frame_options};
use super::graflow_image;
use crate::args::Args;
use crate::handle::Handle;
use crate::status::{GRAFLOW_OK, graflow_error, graflow_status, report};
use core::ffi::c_void;
use embedded_io::{ErrorKind, ErrorType, Read, Seek, SeekFrom};
use graflow_core::flow::{AdjacencyRows, Flow, FlowRows, Frame, FrameCapacity, Layout, Size};
use graflow_core::{Error, Result};

/// A file on an SD card, in serial flash or anywhere else.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct graflow_reader {
    /// Must copy `bytes` from `offset` to `out` and return `GRAFLOW_OK`, or else anything that is
    /// not. It is never asked for bytes past `size`.
    pub read: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            offset: u64,
            out: *mut c_void,
            bytes: usize,
        ) -> graflow_status,
    >,
    /// Passed to `read`.
    pub context: *mut c_void,
    /// The length of the file.
    pub size: u64,
}

/// A reader that the caller has vouched for, and a position in it.
struct Source(graflow_reader, u64);

impl Args {
    unsafe fn source(&mut self, what: &'static str, at: *const graflow_reader) -> Result<Source> {
        let reader = *unsafe { self.get(what, at) }?;
        reader.read.map(|_| Source(reader, 0)).ok_or(Error::null("read of a reader"))
    }
}

impl ErrorType for Source {
    type Error = ErrorKind;
}

impl Read for Source {
    fn read(&mut self, out: &mut [u8]) -> Result<usize, ErrorKind> {
        let Self(graflow_reader { read, context, size }, offset) = *self;
        let (read, count) = (read.ok_or(ErrorKind::InvalidInput)?, size.saturating_sub(offset));
        let count = count.min(out.len() as u64) as usize;
        if count > 0
            && unsafe { read(context, offset, out.as_mut_ptr().cast(), count) } != GRAFLOW_OK
        {
            return Err(ErrorKind::Other);
        }
        self.1 += count as u64;
        Ok(count)
    }
}

impl Seek for Source {
    fn seek(&mut self, to: SeekFrom) -> Result<u64, ErrorKind> {
        self.1 = match to {
            SeekFrom::Start(offset) => offset,
            SeekFrom::End(offset) => self.0.size.saturating_add_signed(offset),
            SeekFrom::Current(offset) => self.1.saturating_add_signed(offset),
        };
        Ok(self.1)
    }
}

/// Reads `count` rows from row `first` of an .oflow, .sflow or .flo file into `buffer`, which has
/// room for `capacity` floats, and describes them in `rows`. Every flow operation takes such rows.
///
/// `height`, unless it is NULL, gets the height of the whole field. A `count` of 0 needs no buffer,
/// and tells the width, the channels and the height.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_flow_read_rows(
    reader: *const graflow_reader,
    first: usize,
    count: usize,
    buffer: *mut f32,
    capacity: usize,
    rows: *mut graflow_image,
    height: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let mut args = Args::default();
            let (mut source, rows) = (args.source("reader", reader)?, args.out("rows", rows)?);
            let buffer = args.slice_mut("buffer", buffer, capacity)?;
            let file = FlowRows::open(&mut source)?;
            args.wanted("height", height, 1)?.fill(file.size().height);
            rows.write(file.read(&mut source, first, count, buffer)?.into());
            Ok(())
        })
    }
}

/// Reads only a graph.bin into a frame, whose flow and planes are then empty. `memory` needs
/// `graflow_frame_bytes` with `max_pixels` set to 0. No ids are validated.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_frame_read_graph(
    options: *const graflow_frame_options,
    reader: *const graflow_reader,
    memory: *mut c_void,
    memory_bytes: usize,
    frame: *mut graflow_frame,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let mut args = Args::default();
            let (options, mut source) =
                (args.frame_options(options)?, args.source("reader", reader)?);
            let memory = args.bytes_mut("memory", memory, memory_bytes)?;
            let (out, wide) = (args.out("frame", frame)?, options.has(GRAFLOW_FRAME_INT32));
            let room = FrameCapacity { pixels: 0, ..options.capacity() };
            let mut frame = Frame::untyped(memory, room, wide)?;
            frame.graph.read(&mut source)?;
            let flow = Flow::new(&[], Size::default(), Layout::Planar)?;
            out.write(graflow_frame::new(&frame, flow, wide));
            Ok(())
        })
    }
}

/// The memory for a `graflow_adjacency_rows`.
pub const GRAFLOW_ADJACENCY_ROWS_BYTES: usize = 256;

/// Reads a frame's mask and planes one image row at a time. It keeps copies of its readers, and
/// borrows their contexts and the memory that it was made in. One thread uses it at a time.
pub struct graflow_adjacency_rows {
    rows: AdjacencyRows,
    mask: Source,
    adjacency: Source,
    int32: bool,
}

impl Handle for graflow_adjacency_rows {
    const TAG: [u8; 4] = *b"gfAj";
}

/// Opens the mask and adjacency files of `graflow_frame_files`, and gives the mask's size. Of the
/// options, `num_adja`, `num_neigb` and `GRAFLOW_FRAME_INT32` count. `memory` has at least
/// `GRAFLOW_ADJACENCY_ROWS_BYTES`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_adjacency_rows_open(
    memory: *mut c_void,
    memory_bytes: usize,
    options: *const graflow_frame_options,
    mask: *const graflow_reader,
    adjacency: *const graflow_reader,
    rows: *mut *mut graflow_adjacency_rows,
    width: *mut usize,
    height: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let mut args = Args::default();
            let options = args.frame_options(options)?;
            let (mut mask, mut adjacency) =
                (args.source("mask", mask)?, args.source("adjacency", adjacency)?);
            let (width, height) = (args.out("width", width)?, args.out("height", height)?);
            let (slot, _) = args.slot::<_, GRAFLOW_ADJACENCY_ROWS_BYTES>(
                (memory, memory_bytes),
                0,
                "rows",
                rows,
            )?;
            let rows = AdjacencyRows::open(
                &mut mask,
                &mut adjacency,
                options.num_adja,
                options.num_neigb,
            )?;
            let int32 = options.has(GRAFLOW_FRAME_INT32);
            width.write(rows.size()[0]);
            height.write(rows.size()[1]);
            slot.fill(graflow_adjacency_rows { rows, mask, adjacency, int32 });
            Ok(())
        })
    }
}

/// Reads the next image row into `mask[width]`, `anchors[num_adja][width]` and
/// `neighbours[num_neigb][width]`.
///
/// Anchors are int16_t, or int32_t with `GRAFLOW_FRAME_INT32`. After an error the outputs are void,
/// and the same row can be tried again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_adjacency_rows_next(
    rows: *mut graflow_adjacency_rows,
    mask: *mut u8,
    anchors: *mut c_void,
    neighbours: *mut i32,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let graflow_adjacency_rows { rows, mask: pixels, adjacency, int32 } =
                args.handle_mut("rows", rows)?;
            let [width, _] = rows.size();
            let [anchor_ids, neighbour_ids] =
                rows.planes().map(|planes| planes.saturating_mul(width));
            let mask = args.slice_mut("mask", mask, width)?;
            let neighbours = args.slice_mut("neighbours", neighbours, neighbour_ids)?;
            if *int32 {
                let anchors = args.slice_mut("anchors", anchors.cast::<i32>(), anchor_ids)?;
                rows.read_next(pixels, adjacency, mask, anchors, neighbours)
            } else {
                let anchors = args.slice_mut("anchors", anchors.cast::<i16>(), anchor_ids)?;
                rows.read_next(pixels, adjacency, mask, anchors, neighbours)
            }
        })
    }
}
