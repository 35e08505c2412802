//! The names and features of a graph, kept as a DGL file encodes them so that a file's own bytes
//! can serve.

use super::Graph;
use super::dgl::wire::{self, Sink, here};
use crate::error::{Error, Result, ensure_len};
use crate::memory::{Cursor, Tensor};
use core::iter::once;
use embedded_io::Write;

/// What a name or a feature belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    /// A node type.
    Nodes(usize),
    /// A relation.
    Edges(usize),
}

/// A named array. On a graph, it has a row for each node of a type or each edge of a relation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Feature<'a> {
    /// The name.
    pub name: &'a str,
    /// The values, at any address.
    pub tensor: Tensor<'a>,
}

impl<'a> Feature<'a> {
    fn parse(cursor: &mut Cursor<'a>) -> Result<Self> {
        let name = wire::text(cursor, "name of a feature")?;
        Ok(Self { name, tensor: wire::array(cursor, "values of a feature")? })
    }

    pub(super) fn write_list(
        mut list: impl Iterator<Item = Self> + Clone,
        out: &mut Sink<'_>,
    ) -> Result {
        out.count(list.clone().count())?;
        list.try_for_each(|Self { name, tensor }| {
            out.text(once(name))?;
            out.array_header(tensor.dtype(), tensor.shape())?;
            out.bytes(tensor.bytes())
        })
    }
}

/// Encoded items that were checked when the list was made.
#[derive(Clone, Copy, Debug)]
struct List<'a> {
    cursor: Cursor<'a>,
    len: usize,
}

type Parse<'a, T> = fn(&mut Cursor<'a>) -> Result<T>;

impl<'a> List<'a> {
    const EMPTY: Self = Self { cursor: Cursor::new(&[]), len: 0 };

    fn parse<T>(cursor: &mut Cursor<'a>, len: usize, item: Parse<'a, T>) -> Result<Self> {
        let list = Self { cursor: *cursor, len };
        (0..len).try_for_each(|_| item(cursor).map(drop)).map(|()| list)
    }

    fn next<T>(&mut self, item: Parse<'a, T>) -> Option<T> {
        self.len = self.len.checked_sub(1)?;
        item(&mut self.cursor).ok()
    }
}

/// The features of one node type or relation, or the labels of a file.
#[derive(Clone, Copy, Debug)]
pub struct Features<'a>(List<'a>);

impl<'a> Features<'a> {
    pub(super) const NONE: Self = Self(List::EMPTY);

    pub(super) fn parse(cursor: &mut Cursor<'a>) -> Result<Self> {
        let len = wire::count(cursor, "number of features")?;
        List::parse(cursor, len, Feature::parse).map(Self)
    }

    /// Every feature, in stored order.
    pub fn iter(mut self) -> impl Iterator<Item = Feature<'a>> + Clone {
        core::iter::from_fn(move || self.0.next(Feature::parse))
    }

    /// The feature with this name.
    pub fn get(self, name: &str) -> Result<Tensor<'a>> {
        let found = self.iter().find(|feature| feature.name == name);
        found.map(|feature| feature.tensor).ok_or(Error::not_found("feature"))
    }
}

fn name<'a>(cursor: &mut Cursor<'a>) -> Result<&'a str> {
    wire::text(cursor, "name of a node type or relation")
}

/// A view of the names and features of every node type and relation.
///
/// ```
/// use graflow_core::hetero::{Attributes, Feature, Owner};
/// use graflow_core::memory::Tensor;
///
/// let age = Feature { name: "age", tensor: Tensor::from_slice(&[2], &[31u8, 45])? };
/// let mut bytes = [0; 200];
/// let features = [(Owner::Nodes(0), age)].into_iter();
/// Attributes::write(["user"].into_iter(), ["follows"].into_iter(), features, &mut &mut bytes[..])?;
/// let attributes = Attributes::new(&bytes, 1, 1)?;
/// assert_eq!(attributes.name(Owner::Edges(0))?, "follows");
/// assert_eq!(attributes.features(Owner::Nodes(0))?.get("age")?.bytes(), [31, 45]);
/// # Ok::<(), graflow_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Attributes<'a> {
    /// For the node types and then the relations.
    features: [List<'a>; 2],
    names: [List<'a>; 2],
}

impl<'a> Attributes<'a> {
    /// No names and no features, for a graph of any size.
    pub const NONE: Self = Self { features: [List::EMPTY; 2], names: [List::EMPTY; 2] };

    /// Views the front of `bytes`, as [`write`](Self::write) or one of its kin filled them.
    pub fn new(bytes: &'a [u8], types: usize, relations: usize) -> Result<Self> {
        Self::parse(&mut Cursor::new(bytes), types, relations)
    }

    pub(super) fn parse(cursor: &mut Cursor<'a>, types: usize, relations: usize) -> Result<Self> {
        let mut all = Self::NONE;
        for (list, len) in all.features.iter_mut().zip([types, relations]) {
            wire::exactly(cursor, "lists of features", len)?;
            *list = List::parse(cursor, len, Features::parse)?;
        }
        for (list, len) in all.names.iter_mut().zip([types, relations]) {
            wire::exactly(cursor, "number of names", len)?;
            *list = List::parse(cursor, len, name)?;
        }
        Ok(all)
    }

    /// Version 1 has no names, and these are the ones that DGL gives it.
    pub(super) fn parse_untyped(cursor: &mut Cursor<'a>) -> Result<Self> {
        let mut list = || List::parse(cursor, 1, Features::parse);
        let names = [b"\x02\0\0\0\0\0\0\0_U", b"\x02\0\0\0\0\0\0\0_E"];
        let names = names.map(|name| List { cursor: Cursor::new(name), len: 1 });
        Ok(Self { features: [list()?, list()?], names })
    }

    /// Encodes the names of the node types and relations, and the features of each.
    pub fn write(
        type_names: impl Iterator<Item = &'a str> + Clone,
        relation_names: impl Iterator<Item = &'a str> + Clone,
        features: impl Iterator<Item = (Owner, Feature<'a>)> + Clone,
        out: &mut impl Write,
    ) -> Result {
        let counts = [type_names.clone().count(), relation_names.clone().count()];
        for (owner, _) in features.clone() {
            let (what, side, at) = owner.parts();
            let count = counts[usize::from(side)];
            if at >= count {
                return Err(Error::out_of_range(what, at, count));
            }
        }
        // Features in their owners' order need one pass in all, not one for each owner.
        let sorted = features.clone().map(|(owner, _)| owner).is_sorted();
        let mut rest = features;
        Sink::over(out, |out| {
            for (count, owner) in counts.into_iter().zip([Owner::Nodes, Owner::Edges]) {
                out.count(count)?;
                for at in 0..count {
                    let is_own = move |(other, _): &(Owner, _)| *other == owner(at);
                    let near = rest.clone().take_while(move |entry| !sorted || is_own(entry));
                    Feature::write_list(near.filter(is_own).map(|(_, feature)| feature), out)?;
                    while sorted && rest.clone().next().as_ref().is_some_and(is_own) {
                        rest.next();
                    }
                }
            }
            out.count(counts[0])?;
            type_names.into_iter().try_for_each(|name| out.text(once(name)))?;
            out.count(counts[1])?;
            relation_names.into_iter().try_for_each(|name| out.text(once(name)))
        })
    }

    /// Fails unless there is a name for each type and relation of `graph`, or none at all, and
    /// every feature has a row for each of its nodes or edges.
    pub fn check(&self, graph: &Graph<'_>) -> Result {
        let size = graph.size();
        for (edges, count) in [(false, size.types), (true, size.relations)] {
            let names = self.names[usize::from(edges)].len;
            ensure_len("number of names", if names == 0 { 0 } else { count }, names)?;
            for (at, mut features) in self.lists(edges).take(count).enumerate() {
                let rows = if edges { graph.edges(at)? } else { graph.nodes(at)? }.len();
                while let (start, Some(feature)) =
                    (features.0.cursor, features.0.next(Feature::parse))
                {
                    let found = feature.tensor.shape().first().copied();
                    let found =
                        found.ok_or(Error::invalid("a feature needs a row for each node or edge"));
                    here(
                        &start,
                        found.and_then(|found| ensure_len("rows of a feature", rows, found)),
                    )?;
                }
            }
        }
        Ok(())
    }

    /// The names of the node types.
    pub fn type_names(&self) -> impl Iterator<Item = &'a str> + Clone + use<'a> {
        self.names(false)
    }

    /// The names of the relations. They may repeat between different node types.
    pub fn relation_names(&self) -> impl Iterator<Item = &'a str> + Clone + use<'a> {
        self.names(true)
    }

    /// The name of a node type or a relation.
    pub fn name(&self, owner: Owner) -> Result<&'a str> {
        let (what, edges, at) = owner.parts();
        self.names(edges).nth(at).ok_or(Error::out_of_range(
            what,
            at,
            self.names[usize::from(edges)].len,
        ))
    }

    /// The features of a node type or a relation.
    pub fn features(&self, owner: Owner) -> Result<Features<'a>> {
        let (what, edges, at) = owner.parts();
        let count = self.names[usize::from(edges)].len;
        let found = self.lists(edges).nth(at.min(count)).filter(|_| count == 0 || at < count);
        found.ok_or(Error::out_of_range(what, at, count))
    }

    /// Every feature with its owner: those of the node types, then those of the relations.
    pub fn all(&self) -> impl Iterator<Item = (Owner, Feature<'a>)> + Clone + use<'a> {
        let side = |edges: bool, owner: fn(usize) -> Owner| {
            let lists = self.lists(edges).take(self.features[usize::from(edges)].len).enumerate();
            lists.flat_map(move |(at, list)| list.iter().map(move |feature| (owner(at), feature)))
        };
        side(false, Owner::Nodes).chain(side(true, Owner::Edges))
    }

    /// The same without the features of the edges, which is what DGL's `reverse` keeps.
    #[must_use]
    pub const fn without_edge_features(self) -> Self {
        Self { features: [self.features[0], List::EMPTY], ..self }
    }

    pub(super) fn names(&self, edges: bool) -> impl Iterator<Item = &'a str> + Clone + use<'a> {
        let mut list = self.names[usize::from(edges)];
        core::iter::from_fn(move || list.next(name))
    }

    /// The features of each type or relation, and then empty lists without end.
    pub(super) fn lists(
        &self,
        edges: bool,
    ) -> impl Iterator<Item = Features<'a>> + Clone + use<'a> {
        let mut list = self.features[usize::from(edges)];
        core::iter::from_fn(move || Some(list.next(Features::parse).unwrap_or(Features::NONE)))
    }
}

impl Owner {
    const fn parts(self) -> (&'static str, bool, usize) {
        match self {
            Self::Nodes(at) => ("node type", false, at),
            Self::Edges(at) => ("relation", true, at),
        }
    }
}
