//! Tree files by name.

use super::header::write_header;
use super::protobuf::{check_paddle, write_paddle};
use super::text::write_text;
use super::{Data, OwnedTree, read_protobuf, read_text};
use crate::{Buffer, Context, Error, Result, file};
use graflow_core::error::narrow;
use graflow_core::tree::{MAGIC, Tree};
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// A kind of tree file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// graflow's image, `.gft`, which holds everything.
    Image,
    /// The text of Paddle's `TreeWrapper`, `.txt` or `.tsv`.
    Text,
    /// Paddle's `TreeIndex` file or, when read, Alibaba XDL's variant of it: `.pb`.
    Protobuf,
    /// A C header that holds the image as an aligned array, `.h`. It is only written.
    Header,
}

impl Format {
    /// The format that the extension of `path` names.
    pub fn of(path: impl AsRef<Path>) -> Option<Self> {
        match file::extension(path).as_str() {
            "gft" => Some(Self::Image),
            "txt" | "tsv" => Some(Self::Text),
            "pb" => Some(Self::Protobuf),
            "h" => Some(Self::Header),
            _ => None,
        }
    }

    /// The data of `tree` that this format would lose.
    pub fn losses(self, tree: &Tree<'_>) -> Vec<Data> {
        let unheld: &[Data] = match self {
            Self::Image | Self::Header => &[],
            Self::Text => &[Data::Probabilities, Data::Categories, Data::Names, Data::Codes],
            Self::Protobuf => &[Data::Embeddings, Data::Categories, Data::Heights],
        };
        unheld.iter().copied().filter(|data| data.is_in(tree)).collect()
    }
}

/// Reads a tree file of any [`Format`]. One with another extension is an image or else text.
pub fn read(path: impl AsRef<Path>) -> Result<OwnedTree> {
    let read = || {
        let (mut file, mut bytes) = (File::open(&path)?, Vec::new());
        file.by_ref().take(MAGIC.len() as u64).read_to_end(&mut bytes)?;
        let format = if bytes == MAGIC { Some(Format::Image) } else { Format::of(&path) };
        match format {
            Some(Format::Image) => {
                // Read straight to an aligned address, since an image can be gigabytes.
                let mut image = Buffer::zeroed(narrow("size", file.metadata()?.len())?)?;
                bytes.chain(file).read_exact(&mut image)?;
                OwnedTree::from_image(image)
            }
            Some(Format::Protobuf) => read_protobuf(bytes.chain(file)),
            Some(Format::Header) => Err(Error::unsupported("input: a C header is only written")),
            Some(Format::Text) | None => read_text(bytes.chain(file)),
        }
    };
    read().in_file(&path)
}

/// The format in which [`write()`] would write `tree`, or the reason why it would refuse.
fn check_write(path: impl AsRef<Path>, tree: &Tree<'_>, discard: &[Data]) -> Result<Format> {
    let check = || {
        let unknown = || Error::unsupported("extension for a tree: use .gft, .txt, .pb or .h");
        let format = Format::of(&path).ok_or_else(unknown)?;
        let lost = format.losses(tree).into_iter().filter(|data| !discard.contains(data));
        let lost: Vec<_> = lost.map(Data::name).collect();
        if !lost.is_empty() {
            let (listed, option) = (lost.join(", "), lost.join(","));
            return Err(Error::invalid(format_args!(
                "this format would lose the tree's {listed}; write .gft, which keeps everything, \
                 or allow it with --discard {option}"
            )));
        }
        if format == Format::Protobuf {
            check_paddle(tree)?;
        }
        Ok(format)
    };
    check().in_file(&path)
}

/// Writes `tree` in the [`Format`] that the extension names.
///
/// If that would lose data other than `discard`, the error says what, and nothing is written.
pub fn write(path: impl AsRef<Path>, tree: &Tree<'_>, discard: &[Data]) -> Result {
    let format = check_write(&path, tree, discard)?;
    let name = path.as_ref().file_stem().unwrap_or_default().to_string_lossy();
    file::write_with(&path, |out| match format {
        Format::Image => Ok(tree.write_image(out)?),
        Format::Text => write_text(tree, out),
        Format::Protobuf => write_paddle(tree, out),
        Format::Header => write_header(tree, &name, out),
    })
}
