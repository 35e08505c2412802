//! What a tree holds that a format has no place for.

use graflow_core::tree::Tree;

/// Something that only some of the formats can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Data {
    /// The nodes' embeddings.
    Embeddings,
    /// Probabilities other than 1.
    Probabilities,
    /// Categories other than 0.
    Categories,
    /// Paddle's item names, or XDL's data bytes.
    Names,
    /// Codes with gaps, which the order of the children does not give back.
    Codes,
    /// Stated heights other than 0 or the levels.
    Heights,
}

impl Data {
    /// Every kind. Bit `i` of a C mask stands for entry `i`.
    pub const ALL: [Self; 6] = [
        Self::Embeddings,
        Self::Probabilities,
        Self::Categories,
        Self::Names,
        Self::Codes,
        Self::Heights,
    ];

    /// The name in messages and on the command line.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// Whether `tree` has any that could not be worked out again from its shape.
    pub fn is_in(self, tree: &Tree<'_>) -> bool {
        match self {
            Self::Embeddings => tree.width() > 0,
            Self::Probabilities => tree.probabilities().iter().any(|&value| value != 1.0),
            Self::Categories => tree.categories().iter().any(|&value| value != 0),
            Self::Names => !tree.names().items.is_empty(),
            Self::Codes => has_own_codes(tree),
            Self::Heights => has_own_heights(tree),
        }
    }
}

fn has_own_codes(tree: &Tree<'_>) -> bool {
    let (codes, branch) = (tree.codes(), u64::from(tree.branch()));
    let has_gap = |(node, code): (u32, &u64)| {
        let children = tree.children(node);
        let last = children.clone().next_back();
        last.is_some_and(|last| codes[last as usize] != code * branch + children.len() as u64)
    };
    branch != tree.fanout().max(2) as u64 || (0..).zip(codes).any(has_gap)
}

fn has_own_heights(tree: &Tree<'_>) -> bool {
    let is_level = |height: i16, level: usize| usize::try_from(height) == Ok(level);
    let (heights, whole) = (tree.heights(), tree.stated_height());
    let levels = (0..).zip(heights).all(|(node, &height)| is_level(height, tree.path(node).len()));
    let absent = heights.iter().all(|&height| height == 0);
    !(levels || absent) || !(whole == 0 || is_level(whole, tree.layers()))
}
