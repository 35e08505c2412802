//! Layer-wise negative sampling, as in Paddle's `TreeIndex`.

use super::Tree;
use crate::error::{Error, Place, Result, ensure_len};
use crate::memory::Access;
use crate::random::Random;

/// Makes training rows: for each layer on a target's path, the node on the path and some others.
///
/// A row is a user's ids, a node's id, and the label: 1 for the path's node and 0 for the others.
/// Rows go target by target, from the leaf's layer up, the positive first. Negatives are uniform
/// over the rest of the layer, with replacement.
///
/// ```
/// use graflow_core::{random::Random, tree::*};
///
/// let rows = Rows::new(&[7, 8, 9], Links::Parents(&[2, 2, NONE]));
/// let mut memory = vec![0; rows.tree_bytes()];
/// let tree = rows.build(&mut memory, &mut [0; Rows::scratch_bytes(3)])?;
///
/// let sampler = LayerSampler { negatives: &[1], start_layer: 1, with_hierarchy: false };
/// let mut samples = [0; 6];
/// sampler.sample(&tree, &[55], 1, &[8], &mut Random::new(0), &mut samples)?;
/// assert_eq!(samples, [55, 8, 1, 55, 7, 0]);
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct LayerSampler<'a> {
    /// How many negatives to draw in `start_layer` and each later layer; 1 where the list runs out.
    pub negatives: &'a [u32],
    /// The layer nearest the root that is sampled, usually 1.
    pub start_layer: usize,
    /// Above the target's own layer, replaces each user id, taken as a leaf's, with that of its
    /// ancestor in the row's layer, or with 0 if it has none.
    pub with_hierarchy: bool,
}

impl LayerSampler<'_> {
    fn negatives_in(&self, layer: usize) -> usize {
        self.negatives.get(layer.wrapping_sub(self.start_layer)).map_or(1, |&count| count as usize)
    }

    fn rows_above(&self, end_layer: usize) -> usize {
        let add = |rows: usize, layer| rows.saturating_add(self.negatives_in(layer));
        let layers = self.start_layer..end_layer;
        layers.clone().fold(layers.len(), add)
    }

    /// The rows for a target in the last layer. Other targets have fewer.
    pub fn rows_per_target(&self, tree: &Tree<'_>) -> usize {
        self.rows_above(tree.layers())
    }

    /// Writes rows of `user_width + 2` values at the front of `out`, and returns how many.
    /// `users` has `user_width` ids for each of `targets`, which are leaf ids.
    /// After an error `out` and `random` are as they were.
    pub fn sample(
        &self,
        tree: &Tree<'_>,
        users: &[u64],
        user_width: usize,
        targets: &[u64],
        random: &mut Random,
        out: &mut [u64],
    ) -> Result<usize> {
        ensure_len("user ids", targets.len().saturating_mul(user_width), users.len())?;
        let (total, width) = (self.count_rows(tree, targets)?, user_width.saturating_add(2));
        if total.saturating_mul(width) > out.len() {
            return Err(Error::capacity("sample rows", total, out.len() / width));
        }
        let mut rest = out;
        for (at, &target) in targets.iter().enumerate() {
            let user = users.row(at, user_width)?;
            let path = tree.path(tree.leaf(target).ok_or(Error::internal("target"))?);
            let layers = (self.start_layer..path.len()).rev();
            let own = rest.split_off_mut(..self.rows_above(path.len()) * width);
            let own = own.ok_or(Error::internal("sample rows"))?;

            let mut rows = own.chunks_exact_mut(width);
            for (layer, positive) in layers.clone().zip(path) {
                let nodes = tree.layer(layer);
                for (draw, row) in rows.by_ref().take(self.negatives_in(layer) + 1).enumerate() {
                    let mut node = positive;
                    if draw > 0 {
                        node = nodes.start + random.below(nodes.end - nodes.start - 1);
                        node += u32::from(node >= positive);
                    }
                    let [ids @ .., id, label] = row else { return Err(Error::internal("row")) };
                    ids.iter_mut().zip(user).for_each(|(id, given)| *id = *given);
                    (*id, *label) = (*tree.ids().at(node as usize)?, (draw == 0).into());
                }
            }
            if self.with_hierarchy {
                self.lift_users(tree, user, layers, own)?;
            }
        }
        Ok(total)
    }

    fn count_rows(&self, tree: &Tree<'_>, targets: &[u64]) -> Result<usize> {
        if self.start_layer >= tree.layers() {
            return Err(Error::out_of_range("start layer", self.start_layer, tree.layers()));
        }
        for layer in self.start_layer..tree.layers() {
            if tree.layer(layer).len() < 2 && self.negatives_in(layer) > 0 {
                let alone = Error::invalid("it is alone in its layer, which so has no negatives");
                return Err(alone.at(Place::Node(tree.layer(layer).start as usize)));
            }
        }
        targets.iter().enumerate().try_fold(0usize, |rows, (at, &target)| {
            let layer = tree.leaf(target).and_then(|leaf| tree.layer_of(leaf));
            let layer = layer.ok_or(Error::not_found("target leaf id").at(Place::Index(at)))?;
            Ok(rows.saturating_add(self.rows_above(layer + 1)))
        })
    }

    /// Puts ancestors in place of the user's ids in one target's rows, its own layer apart.
    fn lift_users(
        &self,
        tree: &Tree<'_>,
        user: &[u64],
        layers: impl Iterator<Item = usize> + Clone,
        rows: &mut [u64],
    ) -> Result {
        for (column, &id) in user.iter().enumerate() {
            let mut rows = rows.chunks_exact_mut(user.len() + 2);
            let mut path = tree.path(tree.leaf(id).unwrap_or(super::NONE));
            for (step, layer) in layers.clone().enumerate() {
                let ancestor = path.len().checked_sub(layer + 1).and_then(|skip| path.nth(skip));
                let lifted = ancestor.and_then(|node| tree.id(node)).unwrap_or(0);
                for row in rows.by_ref().take(self.negatives_in(layer) + 1) {
                    *row.at_mut(column)? = if step == 0 { id } else { lifted };
                }
            }
        }
        Ok(())
    }
}
