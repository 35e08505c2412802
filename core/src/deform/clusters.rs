//! The connected parts of a graph.

use crate::error::Result;
use crate::memory::Access;

/// Gives each node the number of its cluster, ignoring the direction of edges, and returns how
/// many there are. Clusters are numbered in the order of their lowest nodes.
pub(super) fn find_clusters(
    edges: impl Iterator<Item = [u32; 2]>,
    clusters: &mut [u32],
) -> Result<usize> {
    // Until the last loop, each entry is a lower node of the same cluster, or the node itself.
    clusters.iter_mut().zip(0..).for_each(|(parent, node)| *parent = node);
    for [from, to] in edges {
        let (a, b) = (root(clusters, from)?, root(clusters, to)?);
        *clusters.at_mut(a.max(b) as usize)? = a.min(b);
    }
    let mut count = 0;
    for node in 0..clusters.len() {
        let parent = *clusters.at(node)? as usize;
        *clusters.at_mut(node)? = if parent == node { count } else { *clusters.at(parent)? };
        count += u32::from(parent == node);
    }
    Ok(count as usize)
}

fn root(parents: &mut [u32], mut node: u32) -> Result<u32> {
    loop {
        let parent = *parents.at(node as usize)?;
        let above = *parents.at(parent as usize)?;
        if above == parent {
            return Ok(parent);
        }
        *parents.at_mut(node as usize)? = above;
        node = above;
    }
}
