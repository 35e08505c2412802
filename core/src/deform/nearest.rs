//! Short lists of nodes in order of distance.

use super::mesh::least;
use core::array::from_fn;

/// The nearest `N` nodes found so far, nearest first. Unused places are [`NONE`](super::NONE), infinitely far.
pub(super) struct Nearest<'a, const N: usize> {
    pub nodes: &'a mut [u32; N],
    pub distances: &'a mut [f32; N],
}

impl<const N: usize> Nearest<'_, N> {
    /// Adds a node behind any that are as near, dropping the furthest.
    #[inline(always)]
    pub fn insert(&mut self, node: u32, distance: f32) {
        // Masks, not branches: the place is too hard to predict, and these loops vectorise.
        let (nodes, distances) = (*self.nodes, *self.distances);
        let moved: [u32; N] = from_fn(|at| at.checked_sub(1).map_or(node, |at| nodes[at]));
        let nearer: [f32; N] = from_fn(|at| at.checked_sub(1).map_or(0.0, |at| distances[at]));
        let pick = |choice: bool, a: u32, b: u32| b ^ ((a ^ b) & u32::from(choice).wrapping_neg());
        let shifts = |at: usize| distance < nearer[at];
        *self.nodes = from_fn(|at| {
            pick(distance < distances[at], pick(shifts(at), moved[at], node), nodes[at])
        });
        *self.distances =
            from_fn(|at| least(if shifts(at) { nearer[at] } else { distance }, distances[at]));
    }

    /// As [`insert`](Self::insert), but of two nodes that are exactly as near only the lower is kept,
    /// as in NeuralTracking. The order of the offers then makes no difference.
    #[inline(always)]
    pub fn offer(&mut self, node: u32, distance: f32) {
        if !self.distances.iter().fold(false, |tied, &other| tied | (other == distance)) {
            return self.insert(node, distance);
        }
        for (own, _) in self.nodes.iter_mut().zip(&*self.distances).filter(|(_, d)| **d == distance)
        {
            *own = node.min(*own);
        }
    }
}
