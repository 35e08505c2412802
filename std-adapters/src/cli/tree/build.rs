//! `graflow tree build`.

use super::arrays::Input;
use super::files::{Saving, describe};
use crate::session::{Report, Session};
use graflow::core::memory::DType;
use graflow::tree::{Grouping, Items, OwnedTree};
use graflow::{Array, Context, Result};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// A .npz with embeddings [n, width] or categories [n], and ids [n] unless they are 0, 1, ...;
    /// or a .npy of embeddings
    items: PathBuf,
    /// The tree to write: .gft, .txt, .pb, or a C header of the image, .h
    #[arg(short, long)]
    output: PathBuf,
    /// Group by category even though there are embeddings
    #[arg(long)]
    by_category: bool,
    /// The seed of the 2-means clustering
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    saving: Saving,
}

impl Arguments {
    pub fn run(self, session: &Session) -> Result<Report> {
        let mut input = Input::read(&self.items, "embeddings")?;
        let embeddings = input.optional("embeddings", DType::F32, 2)?;
        let mut categories = None;
        if self.by_category || embeddings.is_none() {
            categories = input.optional("categories", DType::I64, 1)?;
        }
        let count = match (&categories, &embeddings) {
            (Some(array), _) => array.shape()[0],
            (None, Some(array)) if !self.by_category && array.shape()[1] > 0 => array.shape()[0],
            _ => return input.absent(if self.by_category { "categories" } else { "embeddings" }),
        };
        let ids = match input.optional("ids", DType::U64, 1)? {
            Some(ids) => ids,
            // An array under another name is probably the ids, and numbering would lose them.
            None if input.arrays.iter().any(|(name, _)| name != "categories") => {
                return input.absent("ids");
            }
            None => Array::from_slice(&[count], &Vec::from_iter(0..count as u64))?,
        };

        let items = Items {
            ids: ids.as_slice()?,
            embeddings: embeddings.as_ref().map_or(Ok(&[][..]), Array::as_slice)?,
            width: embeddings.as_ref().map_or(0, |array| array.shape()[1]),
        };
        let grouping = match &categories {
            Some(categories) => Grouping::Categories(categories.as_slice()?),
            None => Grouping::Clusters { seed: self.seed },
        };
        let build = || OwnedTree::build(session.cpu(), &items, grouping).in_file(&self.items);
        let tree = session.compute("building", build)?;
        self.saving.write(&self.output, &tree.view())?;
        Ok(describe(&tree.view()))
    }
}
