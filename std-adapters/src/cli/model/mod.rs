//! The model commands.

mod check;
mod compile;
mod frame;
mod inspect;
mod operators;
mod run;

pub use inspect::handle;

use crate::session::{Report, Session};
use graflow::model::Source;
use graflow::{Context, Result};
use std::path::{Path, PathBuf};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Compile a model to an image with an exact arena size, and to a C header
    #[command(after_help = "Examples:\n  \
        graflow compile net.json --cap points=4096 -o net.gfm --header net.h\n  \
        graflow compile gcn.onnx --cap N=3000 --cap E=12000 -o gcn.gfm\n  \
        graflow compile net.json --calibrate a.npz --calibrate b.npz --headroom 20 -o net.gfm")]
    Compile(compile::Compile),
    /// Run a model or an image on one frame
    #[command(after_help = "Example:\n  graflow run net.gfm --input in.npz -o out.npz --profile")]
    Run(run::Run),
    /// Run an exported model on its saved example, and compare the outputs with PyTorch's
    #[command(after_help = "Example:\n  graflow check exported.json --tolerance 1e-5")]
    Check(check::Check),
    /// List the operators that a description can use, with their ports and attributes
    #[command(after_help = "Example:\n  graflow operators linear")]
    Operators {
        /// Only the operators whose name or area contains this
        filter: Option<String>,
    },
}

impl Command {
    pub fn run(self, session: &Session) -> Result<Report> {
        match self {
            Self::Compile(command) => command.run(session),
            Self::Run(command) => command.run(session),
            Self::Check(command) => command.run(session),
            Self::Operators { filter } => operators::list(&filter.unwrap_or_default()),
        }
    }
}

/// How to compile a model that is not an image yet.
#[derive(clap::Args)]
#[group(skip)]
pub struct FileOptions {
    /// Models: the capacity of a dim
    #[arg(long, value_name = "DIM=N", value_parser = capacity)]
    cap: Vec<(String, usize)>,
    /// Models: weights instead of those that the description names; a later file overrides
    #[arg(long, value_name = "FILE")]
    weights: Vec<PathBuf>,
    /// ONNX: make constants of the inputs that are named in this .npz, or of the one in NAME.npy
    #[arg(long, value_name = "FILE")]
    bind: Vec<PathBuf>,
    /// ONNX: give a dim one length for every frame
    #[arg(long, value_name = "DIM=N", value_parser = capacity)]
    fix: Vec<(String, usize)>,
}

impl FileOptions {
    fn open(&self, path: &Path) -> Result<Source<'static>> {
        let mut source = Source::open_with(path, &self.weights)?;
        self.cap.iter().for_each(|(dim, capacity)| source.set_capacity(dim, *capacity));
        for (dim, length) in &self.fix {
            source.fix(dim, *length).in_file(path)?;
        }
        for file in &self.bind {
            for (input, array) in frame::read_arrays(file)? {
                source.bind(&input, array).in_file(file)?;
            }
        }
        Ok(source)
    }
}

fn capacity(text: &str) -> Result<(String, usize), &'static str> {
    let parsed = text.rsplit_once('=').and_then(|(dim, n)| Some((dim.into(), n.parse().ok()?)));
    parsed.ok_or("expected a dim and a whole number, such as points=4096")
}
