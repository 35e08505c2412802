//! The flow commands.

mod arrays;
mod field;
mod frame;
mod graph;
mod operations;

use crate::files::{Action, Request};
use crate::session::{Report, Session};
use graflow::{Context, Error, Result, file, flow};
use serde_json::json;
use std::path::Path;

/// The extensions of files that can hold nothing but flow.
const FLOW_ONLY: [&str; 4] = ["oflow", "sflow", "flo", "pfm"];

#[derive(clap::Subcommand)]
pub enum Command {
    /// Load a frame's flow, graph, adjacency and mask into padded arrays
    #[command(after_help = "Example:\n  graflow frame --flow flow.oflow --graph graph.bin \
                            --adjacency adjacency.pkl --mask mask.png -o frame.npz")]
    Frame(frame::Arguments),
    /// Warp, compose, resize, check or score flow
    #[command(subcommand, after_help = "Example:\n  graflow flow score predicted.flo truth.png")]
    Flow(operations::Command),
}

impl Command {
    pub fn run(self, session: &Session) -> Result<Report> {
        match self {
            Self::Frame(arguments) => arguments.run(session),
            Self::Flow(command) => command.run(session),
        }
    }
}

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Flow, pictures and arrays")]
pub struct FileOptions {
    /// Use only this array of a .npz, a pickle or a checkpoint
    #[arg(long, value_name = "NAME")]
    array: Option<String>,
    /// Convert to a mask: true wherever the input is not zero
    #[arg(long)]
    as_mask: bool,
    /// Draw flow of this length fully saturated [default: the longest]
    #[arg(long, value_name = "LENGTH")]
    max_length: Option<f32>,
}

pub fn handle(request: &Request<'_>) -> Option<Result<Report>> {
    let input = request.input;
    Some(match request.extension.as_str() {
        format if FLOW_ONLY.contains(&format) => {
            flow::read_flow(input).and_then(|flow| field::handle(request, &flow))
        }
        "png" | "npy" | "npz" | "pkl" | "pickle" | "pt" | "pth" | "ckpt" => arrays::handle(request),
        "bin" => graph::handle(request),
        "txt" if request.head.trim_ascii().is_empty() => {
            Err(Error::invalid("is empty")).in_file(input)
        }
        "txt" => intrinsics(request),
        _ => return None,
    })
}

fn intrinsics(request: &Request<'_>) -> Result<Report> {
    let camera = flow::read_intrinsics(request.input)?;
    match request.action {
        Action::Inspect => {}
        Action::Convert(output) => {
            expect_extension(output, &["txt"])
                .and_then(|()| flow::write_intrinsics(output, camera))?;
        }
        Action::Draw(_) => {
            Err(Error::invalid("intrinsics cannot be drawn")).in_file(request.input)?
        }
    }
    let [fx, fy, cx, cy] = camera.to_array().map(number);
    Ok(json!({"kind": "intrinsics", "fx": fx, "fy": fy, "cx": cx, "cy": cy}))
}

fn expect_extension(output: &Path, known: &[&str]) -> Result {
    if known.contains(&file::extension(output).as_str()) {
        return Ok(());
    }
    Err(Error::unsupported(format_args!("output format; use .{}", known.join(" or ."))))
        .in_file(output)
}

/// The JSON number with a float's shortest digits, or null if it is not finite.
fn number(value: f32) -> Report {
    value.to_string().parse::<f64>().ok().into()
}
