//! The model commands.

use crate::files::Request;
use crate::session::{Report, Session};
use graflow::Result;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _session: &Session) -> Result<Report> {
        match self {}
    }
}

pub fn handle(_request: &Request<'_>) -> Option<Result<Report>> {
    None
}

#[derive(clap::Args)]
#[group(skip)]
pub struct FileOptions {}
