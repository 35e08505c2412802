//! Tree files by name.

use super::protobuf::{Dialect, dialect, write_paddle};
use super::text::write_text;
use super::{Data, OwnedTree, parse_protobuf, read_text};
use crate::{Context, Error, Result, file};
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
    /// Paddle's `TreeIndex` file, `.pb`.
    Paddle,
    /// Alibaba XDL's variant, also `.pb`. It is only read.
    Xdl,
}

impl Format {
    /// The format of the file whose first few records are `head`. Where neither those nor the name
    /// says otherwise, that is text.
    pub fn of(path: impl AsRef<Path>, head: &[u8]) -> Self {
        match file::extension(path).as_str() {
            _ if head.starts_with(&MAGIC) => Self::Image,
            "gft" => Self::Image,
            "pb" if dialect(head).ok() == Some(Dialect::Xdl) => Self::Xdl,
            "pb" => Self::Paddle,
            _ => Self::Text,
        }
    }

    /// The data of `tree` that this format would lose.
    pub fn losses(self, tree: &Tree<'_>) -> Vec<Data> {
        let unheld: &[Data] = match self {
            Self::Image => &[],
            Self::Text => &[Data::Probabilities, Data::Categories, Data::Names, Data::Codes],
            Self::Paddle => &[Data::Embeddings, Data::Categories, Data::Heights],
            Self::Xdl => &[Data::Heights],
        };
        unheld.iter().copied().filter(|data| data.is_in(tree)).collect()
    }
}

/// Reads a tree file of any [`Format`].
pub fn read(path: impl AsRef<Path>) -> Result<OwnedTree> {
    let read = || {
        let (mut file, mut bytes) = (File::open(&path)?, Vec::new());
        file.by_ref().take(MAGIC.len() as u64).read_to_end(&mut bytes)?;
        let format = Format::of(&path, &bytes);
        if format == Format::Text {
            return read_text(bytes.chain(file));
        }
        file.read_to_end(&mut bytes)?;
        if format == Format::Image {
            OwnedTree::from_image(bytes.into())
        } else {
            parse_protobuf(&bytes)
        }
    };
    read().in_file(&path)
}

/// Writes `tree` in the format that the extension names: `.gft`, `.txt`, `.tsv` or `.pb`.
///
/// If that would lose data other than `discard`, the error says what, and nothing is written.
pub fn write(path: impl AsRef<Path>, tree: &Tree<'_>, discard: &[Data]) -> Result {
    let format = match file::extension(&path).as_str() {
        "gft" => Format::Image,
        "txt" | "tsv" => Format::Text,
        "pb" => Format::Paddle,
        _ => {
            return Err(Error::unsupported("extension for a tree: use .gft, .txt or .pb"))
                .in_file(path);
        }
    };
    let lost = format.losses(tree).into_iter().filter(|data| !discard.contains(data));
    let lost = lost.map(Data::name).collect::<Vec<_>>().join(",");
    file::write_with(path, |out| match format {
        _ if !lost.is_empty() => Err(Error::invalid(format_args!(
            "this format would lose the tree's {}; write .gft, which keeps all, or pass --discard {lost}",
            lost.replace(',', ", ")
        ))),
        Format::Image => Ok(tree.write_image(out)?),
        Format::Text => write_text(tree, out),
        Format::Paddle | Format::Xdl => write_paddle(tree, out),
    })
}
