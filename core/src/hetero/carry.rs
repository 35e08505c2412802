//! The names and features of a graph that was made from others.

use super::derived::Origin;
use super::dgl::wire::Sink;
use super::numbering::ABSENT;
use super::{Attributes, Derived, Feature, Features, Graph, Owner};
use crate::error::{Error, Place, Result, ensure};
use crate::index::Groups;
use crate::memory::{Access, DType, Tensor};
use core::iter::once;
use embedded_io::Write;

impl<'a> Attributes<'a> {
    /// Encodes the attributes of `derived`, which was made from the graph that these describe.
    ///
    /// A subgraph gets the rows of its nodes and edges. A block's types are named `SRC/type` and
    /// `DST/type`. New self-loops get ones. Flattening joins sorted names with `+`, and keeps the features
    /// that all the merged types or relations have with one dtype and row shape.
    pub fn write_derived(&self, derived: &Derived<'_>, out: &mut impl Write) -> Result {
        Sink::over(out, |out| match derived.origin {
            Origin::Homogeneous | Origin::Flattened { .. } => self.merged(derived, out),
            _ => self.selected(derived, out),
        })
    }

    /// Encodes the attributes of a [batch](Graph::batch), whose parts must have the same names
    /// and the same features.
    pub fn write_batch(
        batch: &Graph<'_>,
        parts: impl Iterator<Item = Self> + Clone,
        out: &mut impl Write,
    ) -> Result {
        let first =
            parts.clone().next().ok_or(Error::invalid("a batch needs at least one graph"))?;
        for (at, part) in parts.clone().enumerate() {
            let same = |edges| {
                let mut lists = first.lists(edges).zip(part.lists(edges)).take(count(batch, edges));
                let shared =
                    |a: Features<'_>, b| a.iter().all(|feature| alike(feature, b).is_some());
                first.names(edges).eq(part.names(edges))
                    && lists.all(|(a, b)| shared(a, b) && shared(b, a))
            };
            let rule = "the graphs of a batch must have the same names and features";
            ensure(same(false) && same(true), rule).map_err(|error| error.at(Place::Index(at)))?;
        }
        Sink::over(out, |out| {
            for edges in [false, true] {
                out.count(count(batch, edges))?;
                for at in 0..count(batch, edges) {
                    concatenate(parts.clone().filter_map(|part| part.lists(edges).nth(at)), out)?;
                }
            }
            first.write_names(batch, false, out)
        })
    }

    /// Encodes these attributes again, with names for `graph` if they have none.
    pub fn write_copy(&self, graph: &Graph<'_>, out: &mut impl Write) -> Result {
        Sink::over(out, |out| self.write_whole(graph, out))
    }

    pub(super) fn write_whole(&self, graph: &Graph<'_>, out: &mut Sink<'_>) -> Result {
        self.selected(&Derived::new(*graph, Origin::Subgraph), out)
    }

    fn selected(&self, derived: &Derived<'_>, out: &mut Sink<'_>) -> Result {
        let (graph, block) = (&derived.graph, matches!(derived.origin, Origin::Block));
        for (edges, ids) in [(false, derived.nodes()), (true, derived.edges())] {
            let count = count(graph, edges);
            let lists = self.lists(edges).take(if block && !edges { count / 2 } else { count });
            out.count(count)?;
            for (at, features) in (0..count).zip(lists.clone().chain(lists)) {
                let rows = if edges { graph.edges(at)? } else { graph.nodes(at)? }.len();
                out.count(features.iter().count())?;
                for feature in features.iter() {
                    header(feature, rows, out)?;
                    write_rows(feature.tensor, ids, at, rows, out)?;
                }
            }
        }
        self.write_names(graph, block, out)
    }

    fn write_names(&self, graph: &Graph<'_>, block: bool, out: &mut Sink<'_>) -> Result {
        for (edges, lone, stem) in [(false, "_N", "type"), (true, "_E", "relation")] {
            let prefixes: &[&str] = if block && !edges { &["SRC/", "DST/"] } else { &[""] };
            let count = count(graph, edges);
            let each = if prefixes.len() == 2 { count / 2 } else { count };
            out.count(count)?;
            for &prefix in prefixes {
                let mut names = self.names(edges);
                for at in 0..each {
                    match names.next() {
                        Some(name) => out.text([prefix, name].into_iter()),
                        None if each == 1 => out.text([prefix, lone].into_iter()),
                        None => out.text([prefix, stem].into_iter().chain(digits(at as u32))),
                    }?;
                }
            }
        }
        Ok(())
    }

    fn merged(&self, derived: &Derived<'_>, out: &mut Sink<'_>) -> Result {
        let Origin::Flattened { offsets, relations } = derived.origin else {
            for edges in [false, true] {
                out.count(1)?;
                concatenate(self.lists(edges).take(self.names(edges).count()), out)?;
            }
            return Self::NONE.write_names(&derived.graph, false, out);
        };
        let sides = offsets.at(..derived.graph.size().types)?;
        let edge_owners = relations.iter().map(|&relation| Owner::Edges(relation as usize));
        out.count(sides.len())?;
        sides.iter().try_for_each(|side| concatenate(present(side, self.lists(false)), out))?;
        out.count(1)?;
        concatenate(edge_owners.filter_map(|owner| self.features(owner).ok()), out)?;
        if self.type_names().next().is_none() {
            return self.write_names(&derived.graph, false, out);
        }
        out.count(sides.len())?;
        for side in sides {
            out.text(joined(self.type_names(), |at| usize::from(side.get(at) != Some(&ABSENT))))?;
        }
        out.count(1)?;
        let uses = |at| relations.iter().filter(|&&relation| relation as usize == at).count();
        out.text(joined(self.relation_names(), uses))
    }
}

fn count(graph: &Graph<'_>, edges: bool) -> usize {
    if edges { graph.size().relations } else { graph.size().types }
}

fn present<T>(
    offsets: &[u32],
    items: impl Iterator<Item = T> + Clone,
) -> impl Iterator<Item = T> + Clone {
    offsets.iter().zip(items).filter_map(|(&offset, item)| (offset != ABSENT).then_some(item))
}

/// The names in sorted order with `+` between them, each as often as `uses` says of its position.
fn joined<'a>(
    names: impl Iterator<Item = &'a str> + Clone,
    uses: impl Fn(usize) -> usize + Clone,
) -> impl Iterator<Item = &'a str> + Clone {
    let entries = names.zip(0usize..);
    let sorted = core::iter::successors(entries.clone().min(), move |last| {
        entries.clone().filter(|entry| entry > last).min()
    });
    sorted.flat_map(move |(name, at)| core::iter::repeat_n(["+", name], uses(at))).flatten().skip(1)
}

fn digits<'a>(number: u32) -> impl Iterator<Item = &'a str> + Clone {
    let places = (0..=number.checked_ilog10().unwrap_or(0)).rev();
    let digits = places.filter_map(move |place| number.checked_div(10u32.pow(place)));
    digits.map(|digit| ["0", "1", "2", "3", "4", "5", "6", "7", "8", "9"][(digit % 10) as usize])
}

/// The feature of `list` with the same name, dtype and row shape.
fn alike<'a>(feature: Feature<'_>, list: Features<'a>) -> Option<Tensor<'a>> {
    let (ours, theirs) = (feature.tensor, list.get(feature.name).ok()?);
    let same = ours.dtype() == theirs.dtype() && ours.shape().get(1..) == theirs.shape().get(1..);
    same.then_some(theirs)
}

fn header(feature: Feature<'_>, rows: usize, out: &mut Sink<'_>) -> Result {
    let mut shape = *feature.tensor.shape();
    *shape.at_mut(0)? = rows;
    out.text(once(feature.name))?;
    out.array_header(feature.tensor.dtype(), &shape)
}

/// Writes the features that all of `lists` share, each with the rows of one list after another.
fn concatenate<'a>(
    lists: impl Iterator<Item = Features<'a>> + Clone,
    out: &mut Sink<'_>,
) -> Result {
    let first = lists.clone().next().unwrap_or(Features::NONE);
    let shared =
        first.iter().filter(|&feature| lists.clone().all(|list| alike(feature, list).is_some()));
    out.count(shared.clone().count())?;
    for feature in shared {
        let mut parts = lists.clone().filter_map(|list| alike(feature, list));
        let rows = parts.clone().filter_map(|part| part.shape().first().copied());
        header(feature, rows.fold(0, usize::saturating_add), out)?;
        parts.try_for_each(|part| out.bytes(part.bytes()))?;
    }
    Ok(())
}

/// Writes the rows that group `at` of `ids` lists, or else every row and then ones up to `rows`.
fn write_rows(
    tensor: Tensor<'_>,
    ids: Option<Groups<'_>>,
    at: usize,
    rows: usize,
    out: &mut Sink<'_>,
) -> Result {
    let width = tensor.shape().iter().skip(1).fold(1usize, |width, &n| width.saturating_mul(n));
    let size = tensor.dtype().size();
    if let Some(ids) = ids {
        let mut ids = ids.get(at)?.iter();
        return ids.try_for_each(|&id| {
            out.bytes(tensor.bytes().row(id as usize, width.saturating_mul(size))?)
        });
    }
    let one: u64 = match tensor.dtype() {
        DType::F16 => half::f16::ONE.to_bits().into(),
        DType::Bf16 => half::bf16::ONE.to_bits().into(),
        DType::F32 | DType::Complex64 => 1f32.to_bits().into(),
        DType::F64 => 1f64.to_bits(),
        _ => 1,
    };
    out.bytes(tensor.bytes())?;
    (tensor.len()..rows.saturating_mul(width))
        .try_for_each(|_| out.bytes(one.to_le_bytes().at(..size)?))
}
