//! The edges among numbered nodes.

use super::derived::Draft;
use super::graph::span;
use super::numbering::{Numbering, Sieve};
use super::{Adjacency, Direction, Graph, Nodes, Storage};
use crate::cpu::{Cpu, MAX_WORKERS, SCATTERED, SMALL};
use crate::error::Result;
use crate::index::look_up_in_place;
use crate::memory::Access;
use core::ops::Range;

/// The source, the destination and the id of each edge.
type Edges<'a> = [&'a mut [u32]; 3];

impl Graph<'_> {
    /// Writes the edges among the numbered nodes, whose types begin at the draft's `node_starts`.
    pub(super) fn induce(
        &self,
        cpu: Cpu<'_>,
        nodes: Numbering<'_, '_>,
        labels: Nodes,
        draft: &mut Draft<'_>,
    ) -> Result {
        let (nodes, mut len) = (&nodes.into_sieve(self.size().nodes), 0usize);
        for (at, [src_type, dst_type]) in self.metagraph().enumerate() {
            let Storage { node_starts, src, dst, .. } = &mut draft.storage;
            let search = Search {
                nodes,
                outgoing: self.adjacency(at, Direction::Out)?,
                sources: nodes.numbering.keys().at(span("type", node_starts, src_type)?)?,
                bases: [self.nodes(src_type)?.start as u32, self.nodes(dst_type)?.start as u32],
                labels,
            };
            let [src, dst, edges] = [&mut **src, &mut **dst, &mut *draft.edge_ids]
                .map(|column| column.get_mut(len..).unwrap_or_default());
            let found = search.all(cpu, [src, dst, edges])?;
            // Loops of their own let the reads from all over the index overlap.
            if let (Some(dst), Some(edges)) = (dst.get_mut(..found), edges.get_mut(..found)) {
                look_up_in_place(cpu, search.outgoing.edge_ids, edges)?;
                if labels == Nodes::Relabel {
                    let first = *node_starts.at(dst_type)?;
                    nodes.numbering.find_all(cpu, dst, search.bases[1], first)?;
                }
            }
            len = len.saturating_add(found);
            draft.close(at, len)?;
        }
        Ok(())
    }
}

/// The search through one relation. It leaves the parent's id of each destination, and the place
/// of each edge in the index. Past the end of the room only the count goes on, for the error.
struct Search<'a, 'n, 'k> {
    nodes: &'a Sieve<'n, 'k>,
    outgoing: Adjacency<'a>,
    /// Their keys.
    sources: &'a [u32],
    /// The first key of the source type and of the destination type.
    bases: [u32; 2],
    labels: Nodes,
}

impl Search<'_, '_, '_> {
    fn all(&self, cpu: Cpu<'_>, mut out: Edges<'_>) -> Result<usize> {
        let degree = self.outgoing.neighbours.len().div_ceil(self.outgoing.nodes().max(1));
        let shares = cpu.shares(self.sources.len().saturating_mul(SCATTERED + 8 * degree));
        if SMALL || shares == 1 {
            return self.some(0..self.sources.len(), out);
        }
        // No share knows where the one before will end, so each first gets equal room.
        let room = out[2].len();
        let rooms = &[room / shares; MAX_WORKERS][..shares];
        let counts = &self.shared(cpu, rooms, &mut out)?[..shares];
        let total = counts.iter().sum();
        if total > room {
            return Ok(total);
        }
        if counts.iter().any(|&count| count > room / shares) {
            return self.shared(cpu, counts, &mut out).map(|_| total);
        }
        cpu.each(out, |column| {
            let mut end = 0;
            for (share, &count) in counts.iter().enumerate() {
                let start = share * (room / shares);
                if start > end {
                    column.at_mut(..start + count)?.copy_within(start.., end);
                }
                end += count;
            }
            Ok(())
        })?;
        Ok(total)
    }

    /// Gives an equal run of the sources to each of `rooms`, and returns what each found.
    fn shared(
        &self,
        cpu: Cpu<'_>,
        rooms: &[usize],
        out: &mut Edges<'_>,
    ) -> Result<[usize; MAX_WORKERS]> {
        let (mut counts, mut rest) = ([0; MAX_WORKERS], out.each_mut().map(|column| &mut **column));
        let each = self.sources.len().div_ceil(rooms.len());
        let parts = rooms.iter().zip(&mut counts).enumerate().map(|(share, (&room, count))| {
            let own = rest.each_mut().map(|rest| rest.split_off_mut(..room).unwrap_or_default());
            (share * each..self.sources.len().min((share + 1) * each), own, count)
        });
        cpu.each(parts, |(sources, own, count)| self.some(sources, own).map(|len| *count = len))?;
        Ok(counts)
    }

    fn some(&self, sources: Range<usize>, [src, dst, edges]: Edges<'_>) -> Result<usize> {
        let (Adjacency { starts, neighbours, .. }, mut len) = (self.outgoing, 0);
        let (src, dst) = (src.at_mut(..edges.len())?, dst.at_mut(..edges.len())?);
        for new in sources {
            self.outgoing.prefetch(self.sources.at(new..)?, self.bases[0]);
            let node = self.sources.at(new)?.wrapping_sub(self.bases[0]);
            let row = span("node", starts, node as usize)?;
            let own = if self.labels == Nodes::Relabel { new as u32 } else { node };
            self.nodes.each_numbered(neighbours.at(row.clone())?, self.bases[1], |at, id| {
                if let (Some(src), Some(dst), Some(edge)) =
                    (src.get_mut(len), dst.get_mut(len), edges.get_mut(len))
                {
                    (*src, *dst, *edge) = (own, id, (row.start + at) as u32);
                }
                len += 1;
            });
        }
        Ok(len)
    }
}
