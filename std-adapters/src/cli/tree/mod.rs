//! The tree commands.

mod arrays;
mod build;
mod files;
mod sample;
mod search;

pub use files::{FileOptions, handle, starts_as_a_tree};

use crate::session::{Report, Session};
use graflow::{Context, Error, ErrorKind, Result, tree};
use serde_json::json;
use std::path::{Path, PathBuf};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Trace, search, build and sample retrieval trees
    #[command(subcommand, after_help = "Example:\n  graflow tree build items.npz -o tree.gft")]
    Tree(Action),
}

#[derive(clap::Subcommand)]
pub enum Action {
    /// Print the ids and levels from a leaf up to the root, whose level is 1
    #[command(after_help = "Example:\n  graflow tree trace tree.pb 96 --json")]
    Trace {
        /// The tree: .gft, .txt or .pb
        file: PathBuf,
        /// The id of a leaf
        id: u64,
    },
    /// Find the best leaves for each query by beam search
    #[command(after_help = "Examples:\n  \
        graflow tree search tree.gft --queries users.npy --width 200 --top 10\n  \
        graflow tree search tree.gft --queries users.npz --model scorer.json -o hits.npz")]
    Search(search::Arguments),
    /// Build a balanced binary tree from item embeddings or categories
    #[command(after_help = "Examples:\n  \
        graflow tree build items.npz -o tree.gft\n  \
        graflow tree build items.npy -o items.pb --save-embeddings table.npz")]
    Build(build::Arguments),
    /// Make training samples: negatives layer by layer, or copies of records along their paths
    #[command(after_help = "Examples:\n  \
        graflow tree sample tree.pb --targets 96,18 --negatives 1,2,3\n  \
        graflow tree sample shoes.txt books.txt --records clicks.npz --sample-slot 1 --type-slot 2 -o out.npz")]
    Sample(sample::Arguments),
}

impl Command {
    pub fn run(self, session: &Session) -> Result<Report> {
        let Self::Tree(action) = self;
        match action {
            Action::Trace { file, id } => trace(session, &file, id),
            Action::Search(arguments) => arguments.run(session),
            Action::Build(arguments) => arguments.run(session),
            Action::Sample(arguments) => arguments.run(session),
        }
    }
}

fn trace(session: &Session, file: &Path, id: u64) -> Result<Report> {
    let owned = tree::read(file)?;
    let tree = owned.view();
    let unknown = |_| {
        let hint = if tree.ids().contains(&id) { ", which is an inner node's" } else { "" };
        Error::new(ErrorKind::NotFound, format_args!("no leaf has the id {id}{hint}"))
    };
    let trace = || tree.trace_back(id).map(Vec::from_iter).map_err(unknown).in_file(file);
    Ok(json!({ "path": session.compute("tracing", trace)? }))
}
