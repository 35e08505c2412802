//! No command replaces a file that it reads, apart from a conversion in place.

use clap::ArgMatches;
use graflow::{Context, Error, Result};
use std::path::PathBuf;

/// The arguments that name a file to write. Any other path is read.
const WRITTEN: [&str; 4] = ["output", "header", "save_weights", "save_embeddings"];

/// Checks the paths on a command line.
pub fn check_arguments(matches: &ArgMatches) -> Result {
    let Some((command, matches)) = matches.subcommand() else { return Ok(()) };
    let ids =
        matches.ids().map(clap::Id::as_str).filter(|&id| (command, id) != ("convert", "input"));
    let (written, read): (Vec<_>, Vec<_>) = ids.partition(|id| WRITTEN.contains(id));
    let paths = |id| matches.try_get_many(id).into_iter().flatten().flatten();
    check(read.into_iter().flat_map(paths), written.into_iter().flat_map(paths))?;
    check_arguments(matches)
}

/// Fails if a file to write is also one to read, or is named twice.
pub fn check<'p>(
    read: impl IntoIterator<Item = &'p PathBuf>,
    written: impl IntoIterator<Item = &'p PathBuf>,
) -> Result {
    let real = |path| std::fs::canonicalize(path).or_else(|_| std::path::absolute(path)).ok();
    let mut seen: Vec<_> = read.into_iter().map(real).collect();
    for path in written.into_iter().filter(|path| path.is_file() || !path.exists()) {
        if seen.contains(&real(path)) {
            return Err(Error::invalid("this would overwrite another of the command's files"))
                .in_file(path);
        }
        seen.push(real(path));
    }
    Ok(())
}
