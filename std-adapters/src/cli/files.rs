//! `inspect`, `convert` and `draw`: each finds the area that knows the file and hands it over.

use crate::session::{Report, Session};
use crate::{flow, hetero, model, sparse, track, tree};
use graflow::{Context, Error, Result, file};
use std::io::Read;
use std::path::{Path, PathBuf};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Describe any supported file
    #[command(after_help = "Example:\n  graflow inspect flow.flo --json")]
    Inspect {
        /// The file to describe
        file: PathBuf,
        #[command(flatten)]
        options: Options,
    },
    /// Convert between formats of one kind, chosen by extension
    #[command(after_help = "Example:\n  graflow convert flow.flo flow.oflow")]
    Convert {
        /// The file to read
        input: PathBuf,
        /// The file to write
        output: PathBuf,
        #[command(flatten)]
        options: Options,
    },
    /// Draw flow as a colour-wheel PNG, or a graph, tree or model as Graphviz DOT
    #[command(after_help = "Example:\n  graflow draw flow.flo -o flow.png")]
    Draw {
        /// The file to draw
        file: PathBuf,
        /// The picture to write
        #[arg(short, long)]
        output: PathBuf,
        #[command(flatten)]
        options: Options,
    },
}

/// Each area's own options.
#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    pub flow: flow::FileOptions,
    #[command(flatten)]
    pub hetero: hetero::FileOptions,
    #[command(flatten)]
    pub sparse: sparse::FileOptions,
    #[command(flatten)]
    pub tree: tree::FileOptions,
    #[command(flatten)]
    pub model: model::FileOptions,
}

#[derive(Clone, Copy)]
pub enum Action<'a> {
    Inspect,
    Convert(&'a Path),
    Draw(&'a Path),
}

/// One file and what to do with it.
pub struct Request<'a> {
    pub action: Action<'a>,
    pub input: &'a Path,
    /// The input's extension, in lower case.
    pub extension: String,
    /// The input's first bytes, for magic numbers.
    pub head: Vec<u8>,
    pub options: &'a Options,
    pub session: &'a Session,
}

/// An area's answer to a request, or `None` if the file is not its kind.
type Handler = fn(&Request<'_>) -> Option<Result<Report>>;

/// Formats with a magic number come before those known only by name.
const HANDLERS: [Handler; 6] =
    [model::handle, hetero::handle, tree::handle, track::handle, sparse::handle, flow::handle];

impl Command {
    pub fn run(&self, session: &Session) -> Result<Report> {
        let (input, action, options) = match self {
            Self::Inspect { file, options } => (file, Action::Inspect, options),
            Self::Convert { input, output, options } => (input, Action::Convert(output), options),
            Self::Draw { file, output, options } => (file, Action::Draw(output), options),
        };
        let mut head = Vec::new();
        let opened = std::fs::File::open(input);
        opened.and_then(|file| file.take(4096).read_to_end(&mut head)).in_file(input)?;
        let extension = file::extension(input);
        let request = Request { action, input, extension, head, options, session };
        HANDLERS.iter().find_map(|handle| handle(&request)).unwrap_or_else(|| {
            Err(Error::unsupported("kind of file; docs/formats.md lists them")).in_file(input)
        })
    }
}
