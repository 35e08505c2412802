//! Files in memory, and writing through a callback.

use super::{graflow_image, graflow_intrinsics};
use crate::args::Args;
use crate::status::{GRAFLOW_OK, graflow_error, graflow_status, report};
use crate::tensor::graflow_tensor;
use core::ffi::c_void;
use embedded_io::{ErrorKind, ErrorType, Write};
use graflow_core::flow::{self, Flow};
use graflow_core::{Error, Result, npy};

/// One of the `GRAFLOW_FLOW_*` codes.
pub type graflow_flow_format = u32;
/// DeepDeform's .oflow and .sflow.
pub const GRAFLOW_FLOW_OFLOW: graflow_flow_format = 0;
/// Middlebury's .flo.
pub const GRAFLOW_FLOW_FLO: graflow_flow_format = 1;

/// Where a file's bytes go, front to back.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct graflow_writer {
    /// Must take all the bytes and return `GRAFLOW_OK`, or else anything that is not.
    pub write: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            data: *const c_void,
            bytes: usize,
        ) -> graflow_status,
    >,
    /// Passed to `write`.
    pub context: *mut c_void,
}

/// A writer that the caller has vouched for.
struct Sink(graflow_writer);

impl Args {
    unsafe fn sink(&mut self, at: *const graflow_writer) -> Result<Sink> {
        let writer = *unsafe { self.get("writer", at) }?;
        writer.write.map(|_| Sink(writer)).ok_or(Error::null("write of the writer"))
    }
}

impl ErrorType for Sink {
    type Error = ErrorKind;
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, ErrorKind> {
        let write = self.0.write.ok_or(ErrorKind::InvalidInput)?;
        let status = unsafe { write(self.0.context, bytes.as_ptr().cast(), bytes.len()) };
        if status == GRAFLOW_OK { Ok(bytes.len()) } else { Err(ErrorKind::Other) }
    }

    fn flush(&mut self) -> Result<(), ErrorKind> {
        Ok(())
    }
}

/// Views an .oflow, .sflow, .flo or float32 .npy file in place, at any address. `flow` borrows it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_flow_view(
    file: *const c_void,
    file_bytes: usize,
    flow: *mut graflow_image,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let mut args = Args::default();
            let view = Flow::from_file(args.bytes("file", file, file_bytes)?)?;
            args.put("flow", flow, view.into())
        })
    }
}

/// Views a row-major little-endian .npy file in place, at any address. `tensor` borrows it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_npy_view(
    file: *const c_void,
    file_bytes: usize,
    tensor: *mut graflow_tensor,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || -> Result {
            let mut args = Args::default();
            let view = npy::view(args.bytes("file", file, file_bytes)?)?;
            args.put("tensor", tensor, view.into())
        })
    }
}

/// Writes a .npy file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_npy_write(
    tensor: *const graflow_tensor,
    writer: *const graflow_writer,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (tensor, writer) = (args.tensor_at("tensor", tensor)?, &mut args.sink(writer)?);
            npy::write(writer, tensor)
        })
    }
}

/// Writes flow in one of the `GRAFLOW_FLOW_*` formats: 12 bytes, and 4 for each value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_flow_write(
    flow: *const graflow_image,
    format: graflow_flow_format,
    writer: *const graflow_writer,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let (flow, writer) = (args.image("flow", flow)?, &mut args.sink(writer)?);
            match format {
                GRAFLOW_FLOW_OFLOW => flow::write_oflow(writer, &flow),
                GRAFLOW_FLOW_FLO => flow::write_flo(writer, &flow),
                _ => Err(Error::out_of_range("format", format, 2)),
            }
        })
    }
}

/// Writes a graph.bin. `edges` holds the two ends of each edge in turn, which index the nodes in
/// ascending order of id. A node's id is its position among the masked pixels.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_frame_write_graph(
    edges: *const u32,
    edge_count: usize,
    nodes: *const u32,
    node_count: usize,
    intrinsics: *const graflow_intrinsics,
    writer: *const graflow_writer,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            let mut args = Args::default();
            let edges = args.slice("edges", edges.cast::<[u32; 2]>(), edge_count)?;
            let nodes = args.slice("nodes", nodes, node_count)?;
            let (camera, writer) = (args.get("intrinsics", intrinsics)?, &mut args.sink(writer)?);
            flow::write_graph(writer, edges, nodes, (*camera).into())
        })
    }
}
