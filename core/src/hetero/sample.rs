//! All or some of the in-edges of chosen nodes.

use super::derived::{Draft, Origin};
use super::{Derived, Direction, Graph, Workspace};
use crate::error::Result;
use crate::index::{Groups, count_up};
use crate::memory::Access;
use crate::random::Random;

/// How many in-edges to take for each node in each relation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fanout {
    /// Every one, by ascending id.
    All,
    /// This many distinct ones, or all if there are fewer.
    Distinct(u32),
    /// Exactly this many, drawn with replacement, unless there are none.
    Replace(u32),
}

impl Fanout {
    /// DGL's arguments: a negative `count` takes every edge.
    pub fn new(count: i64, replace: bool) -> Self {
        match u32::try_from(count.min(u32::MAX.into())) {
            Err(_) => Self::All,
            Ok(count) if replace => Self::Replace(count),
            Ok(count) => Self::Distinct(count),
        }
    }

    #[inline]
    const fn count(self, degree: usize) -> usize {
        match self {
            Self::Distinct(count) if (count as usize) < degree => count as usize,
            Self::Replace(count) if degree > 0 => count as usize,
            _ => degree,
        }
    }

    /// Fills `picks` with positions below `degree`, each set of them equally likely.
    #[inline]
    fn pick(self, degree: u32, random: &mut Random, picks: &mut [u32]) -> Result {
        let count = picks.len() as u32;
        if let Self::Replace(_) = self {
            picks.iter_mut().for_each(|pick| *pick = random.below(degree));
        } else if count == degree {
            count_up(picks);
        } else if count.saturating_mul(count) / 32 <= degree {
            // Floyd's method, whose cost does not depend on the degree.
            for (at, last) in (degree - count..degree).enumerate() {
                let pick = random.below(last + 1);
                let seen =
                    picks.at(..at)?.iter().fold(false, |seen, &other| seen | (other == pick));
                *picks.at_mut(at)? = if seen { last } else { pick };
            }
        } else {
            let mut taken = 0;
            for at in 0..degree {
                if random.below(degree - at) < count - taken {
                    *picks.at_mut(taken as usize)? = at;
                    taken += 1;
                }
            }
        }
        Ok(())
    }
}

impl Graph<'_> {
    /// The in-edges of `seeds`, one list for each node type: seed by seed, and by ascending id for
    /// each. Nodes are unchanged. Needs the index of in-edges.
    pub fn in_subgraph<'m>(&self, seeds: Groups<'_>, space: Workspace<'m>) -> Result<Derived<'m>> {
        self.sample_neighbours(seeds, Fanout::All, 0, space)
    }

    /// As [`in_subgraph`](Self::in_subgraph), with a uniform sample of each seed's edges in each
    /// relation. The same `random_seed` gives the same sample on every target.
    pub fn sample_neighbours<'m>(
        &self,
        seeds: Groups<'_>,
        fanout: Fanout,
        random_seed: u64,
        space: Workspace<'m>,
    ) -> Result<Derived<'m>> {
        self.check_nodes(seeds)?;
        let mut draft = Draft::new(self, space.storage, space.maps.edge_ids)?;
        let mut len = 0usize;
        for (at, [_, dst_type]) in self.metagraph().enumerate() {
            let incoming = self.adjacency(at, Direction::In)?;
            for &seed in seeds.get(dst_type)? {
                len = len.saturating_add(fanout.count(incoming.degree(seed)?));
            }
            draft.close(at, len)?;
        }
        draft.reserve(len)?;
        let (mut random, mut start) = (Random::new(random_seed), 0);
        for (at, [_, dst_type]) in self.metagraph().enumerate() {
            let (incoming, first) = (self.adjacency(at, Direction::In)?, start);
            for &seed in seeds.get(dst_type)? {
                let (offset, degree) =
                    (*incoming.starts.at(seed as usize)?, incoming.degree(seed)?);
                let edges = start..start + fanout.count(degree);
                let picks = draft.edge_ids.at_mut(edges.clone())?;
                fanout.pick(degree as u32, &mut random, picks)?;
                picks.iter_mut().for_each(|pick| *pick += offset);
                start = edges.end;
                draft.storage.dst.at_mut(edges)?.fill(seed);
            }
            // A loop of its own lets the reads from all over the index overlap.
            let src = draft.storage.src.at_mut(first..start)?;
            for (src, edge) in src.iter_mut().zip(draft.edge_ids.at_mut(first..start)?) {
                *src = *incoming.neighbours.at(*edge as usize)?;
                *edge = *incoming.edge_ids.at(*edge as usize)?;
            }
        }
        draft.finish(None, Origin::Subgraph)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_methods_pick_distinct_edges_evenly() {
        let mut random = Random::new(3);
        for (degree, count) in [(10, 3), (60, 50)] {
            let (mut picks, mut hits) = (vec![0; count], vec![0.0; degree]);
            for _ in 0..4000 {
                Fanout::Distinct(count as u32)
                    .pick(degree as u32, &mut random, &mut picks)
                    .unwrap();
                picks.sort();
                assert!(picks.is_sorted_by(|a, b| a < b));
                picks.iter().for_each(|&pick| hits[pick as usize] += 1.0 / 4000.0);
            }
            assert!(hits.iter().all(|share| (share - count as f32 / degree as f32).abs() < 0.03));
        }
    }
}
