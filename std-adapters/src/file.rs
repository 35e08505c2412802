//! Whole files in and out. Every error names the file, and no file is ever half written.

use crate::{Buffer, Context, Error, Result, text};
use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{BufWriter, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::{Path, PathBuf};
use tempfile::TempPath;

/// The lower-case extension of `path`, or an empty string.
pub fn extension(path: impl AsRef<Path>) -> String {
    path.as_ref().extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Reads a file.
pub fn read(path: impl AsRef<Path>) -> Result<Vec<u8>> {
    fs::read(&path).in_file(&path)
}

/// Reads a file to an aligned address, as a model or tree image needs.
pub fn read_aligned(path: impl AsRef<Path>) -> Result<Buffer> {
    File::open(&path).map_err(Error::from).and_then(Buffer::read).in_file(&path)
}

/// Reads a text file, as [`text::decode`] does.
pub fn read_text(path: impl AsRef<Path>) -> Result<String> {
    let mut content = String::new();
    let read = File::open(&path).and_then(|file| text::decode(file).read_to_string(&mut content));
    read.in_file(&path)?;
    Ok(content)
}

/// Writes a file. See [`write_with`].
pub fn write(path: impl AsRef<Path>, bytes: &[u8]) -> Result {
    write_with(path, |out| Ok(out.write_all(bytes)?))
}

/// Writes a file beside `path` and renames it into place, so that a failure leaves any old file
/// whole. A link is followed, and a device or a pipe is written directly.
///
/// ```
/// let folder = tempfile::tempdir()?;
/// let path = folder.path().join("note.txt");
/// graflow::file::write(&path, b"old")?;
/// assert!(graflow::file::write_with(&path, |_| Err(graflow::Error::invalid("no"))).is_err());
/// assert_eq!(graflow::file::read(&path)?, b"old");
/// # Ok::<(), graflow::Error>(())
/// ```
pub fn write_with(path: impl AsRef<Path>, fill: impl FnOnce(&mut Sink<'_>) -> Result) -> Result {
    replace(path.as_ref(), fill).in_file(&path)
}

thread_local! {
    /// Inside [`together`]: the files that are written, and where each will go.
    static WAITING: RefCell<Option<Vec<(TempPath, PathBuf)>>> = const { RefCell::new(None) };
}

/// Holds back the files that `write` writes on this thread until it has succeeded, so that a
/// failure leaves all the old ones. Two writes to one file are an error. A call inside another
/// does not wait for the outer one.
///
/// ```
/// use graflow::file;
///
/// let folder = tempfile::tempdir()?;
/// let [first, second] = ["a.txt", "absent/b.txt"].map(|name| folder.path().join(name));
/// assert!(file::together(|| file::write(&first, b"a").and(file::write(&second, b"b"))).is_err());
/// assert!(!first.exists());
/// # Ok::<(), graflow::Error>(())
/// ```
pub fn together<T>(write: impl FnOnce() -> Result<T>) -> Result<T> {
    let outer = WAITING.replace(Some(Vec::new()));
    let result = catch_unwind(AssertUnwindSafe(write));
    let written = WAITING.replace(outer);
    let value = result.unwrap_or_else(|panic| resume_unwind(panic))?;
    for (new, path) in written.into_iter().flatten() {
        new.persist(&path).map_err(|failure| failure.error).in_file(&path)?;
    }
    Ok(value)
}

fn replace(path: &Path, fill: impl FnOnce(&mut Sink<'_>) -> Result) -> Result {
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return Sink::fill(&mut File::options().write(true).open(path)?, fill);
    }
    let path = if old.is_some() { fs::canonicalize(path)? } else { new_path(path)? };
    // Made by hand because a temporary file's own permissions are private to its owner.
    let folder = path.parent().unwrap_or(&path);
    let mut new = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    if let Some(old) = old {
        new.as_file().set_permissions(old.permissions())?;
    }
    Sink::fill(new.as_file_mut(), fill)?;
    WAITING.with_borrow_mut(|waiting| {
        match waiting {
            Some(waiting) if waiting.iter().any(|(_, other)| *other == path) => {
                return Err(Error::invalid("two outputs have this name"));
            }
            Some(waiting) => waiting.push((new.into_temp_path(), path)),
            None => _ = new.persist(&path).map_err(|failure| failure.error)?,
        }
        Ok(())
    })
}

/// The one name of a file that does not exist yet.
fn new_path(path: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let ends_as_folder = path.to_string_lossy().ends_with(std::path::is_separator);
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if !ends_as_folder => Ok(fs::canonicalize(folder)?.join(name)),
        _ => Err(Error::invalid("this names a folder, not a file")),
    }
}

/// A file being written. It serves both `std::io` writers and `graflow_core`'s.
#[derive(Debug)]
pub struct Sink<'a> {
    out: BufWriter<&'a mut File>,
    /// The system's reason for a failed write, which core's error has no room for.
    failure: Option<std::io::Error>,
}

impl<'a> Sink<'a> {
    fn fill(file: &'a mut File, fill: impl FnOnce(&mut Sink<'_>) -> Result) -> Result {
        let mut sink = Self { out: BufWriter::with_capacity(1 << 16, file), failure: None };
        fill(&mut sink).map_err(|error| sink.failure.take().map_or(error, Error::from))?;
        Ok(sink.out.flush()?)
    }
}

impl Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.out.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.out.flush()
    }
}

impl std::io::Seek for Sink<'_> {
    fn seek(&mut self, to: std::io::SeekFrom) -> std::io::Result<u64> {
        self.out.seek(to)
    }
}

impl embedded_io::ErrorType for Sink<'_> {
    type Error = std::io::Error;
}

impl embedded_io::Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let written = self.out.write_all(bytes).map(|()| bytes.len());
        written.map_err(|error| self.failure.insert(error).kind().into())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.out.flush()
    }
}
