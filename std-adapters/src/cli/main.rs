//! The `graflow` command.

mod files;
mod flow;
mod hetero;
mod model;
mod overwrite;
mod session;
mod size;
mod sparse;
mod track;
mod tree;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use graflow::Result;
use session::{Options, Report, Session};
use std::process::ExitCode;

/// Graph and flow workloads for devices with no heap.
///
/// Exit status: 0 done, 1 bad input or failure, 2 wrong usage.
#[derive(Parser)]
#[command(
    version,
    after_help = "Example:\n  graflow run examples/ball/model.json --input examples/ball/points.npy -o out.npz"
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Track(track::Command),
    #[command(flatten)]
    Flow(flow::Command),
    #[command(flatten)]
    Model(model::Command),
    #[command(flatten)]
    Hetero(hetero::Command),
    #[command(flatten)]
    Sparse(sparse::Command),
    #[command(flatten)]
    Tree(tree::Command),
    /// Work out the memory for given capacities, and write it as macros for C
    Size(Box<size::Command>),
    #[command(flatten)]
    Files(Box<files::Command>),
}

fn run(arguments: Arguments) -> Result {
    let session = Session::new(arguments.options)?;
    // No output takes the place of an old file until all of them are written.
    let report: Report = graflow::file::together(|| match arguments.command {
        Command::Track(command) => command.run(&session),
        Command::Flow(command) => command.run(&session),
        Command::Model(command) => command.run(&session),
        Command::Hetero(command) => command.run(&session),
        Command::Sparse(command) => command.run(&session),
        Command::Tree(command) => command.run(&session),
        Command::Size(command) => command.run(),
        Command::Files(command) => command.run(&session),
    })?;
    session.print(report)
}

fn main() -> ExitCode {
    let matches = Arguments::command().get_matches();
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    match overwrite::check_arguments(&matches).and_then(|()| run(arguments)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("graflow: {error}");
            ExitCode::FAILURE
        }
    }
}
