//! One graph of a file, in place.

use super::wire::{self, here};
use super::{Disk, Format, Matrix, Version};
use crate::error::{Error, Result, ensure, ensure_len};
use crate::hetero::graph::check_counts;
use crate::hetero::{Attributes, Graph, Storage};
use crate::memory::{Access, Cursor, DType, LeSlice};

/// The matrices that a file holds for one relation: at least one, and all of one shape.
#[derive(Clone, Copy, Debug)]
pub struct StoredRelation<'a> {
    first: Matrix<'a>,
    others: [Option<Matrix<'a>>; 2],
}

impl<'a> StoredRelation<'a> {
    /// Every matrix.
    pub fn matrices(&self) -> impl Iterator<Item = &Matrix<'a>> {
        core::iter::once(&self.first).chain(self.others.iter().flatten())
    }

    fn parse(cursor: &mut Cursor<'a>, version: Version) -> Result<Self> {
        let alone = |first| Self { first, others: [None; 2] };
        if version == Version::One {
            return Matrix::parse_arrays(cursor, Format::Csc, None).map(alone);
        }
        wire::magic(cursor, "magic number of a relation", wire::UNIT)?;
        let start = *cursor;
        if version == Version::Stream {
            let types = cursor.read::<u64>("node types of a relation")?;
            let (mut counts, _) = (*cursor, cursor.bytes("node counts of a relation", 16)?);
            let matrix = Matrix::parse(cursor, Format::Csr)?;
            wire::exactly(&mut counts, "source nodes of a relation", matrix.sources)?;
            wire::exactly(&mut counts, "destination nodes of a relation", matrix.destinations)?;
            let fits = types == 2 || (types == 1 && matrix.sources == matrix.destinations);
            here(
                &start,
                ensure(fits, "a relation has two node types, or one and a square matrix"),
            )?;
            return Ok(alone(matrix));
        }
        // With a high bit set the low ones are a mask. Before DGL 1.0 they name one format.
        let mask = match cursor.read::<u64>("stored formats")? {
            3 => 4,
            word @ (1 | 2 | 0x1_0000_0000..) => word as u32,
            _ => 0,
        };
        here(&start, ensure((1..8).contains(&mask), "the stored formats are not COO, CSR or CSC"))?;
        cursor.bytes("allowed formats", 8)?;
        let mut relation: Option<Self> = None;
        for format in Format::ALL.into_iter().filter(|&format| mask >> format as u32 & 1 == 1) {
            metagraph(cursor)?;
            let (start, matrix) = (*cursor, Matrix::parse(cursor, format)?);
            let Some(Self { first, others }) = &mut relation else {
                relation = Some(alone(matrix));
                continue;
            };
            let shape = |matrix: &Matrix<'_>| (matrix.sources, matrix.destinations, matrix.edges());
            let same = shape(first) == shape(&matrix);
            here(&start, ensure(same, "the formats of a relation disagree about its size"))?;
            others[usize::from(format == Format::Csc)] = Some(matrix);
        }
        relation.ok_or(Error::internal("formats"))
    }
}

fn metagraph<'a>(cursor: &mut Cursor<'a>) -> Result<Matrix<'a>> {
    wire::magic(cursor, "magic number of a metagraph", wire::META)?;
    let (start, matrix) = (*cursor, Matrix::parse(cursor, Format::Csr)?);
    here(&start, ensure_len("columns of a metagraph", matrix.sources, matrix.destinations))?;
    Ok(matrix)
}

/// A graph in a [`File`](super::File). Its layout is checked, and nothing is copied.
/// [`load`](Self::load) checks the ids and the counts against each other.
#[derive(Clone, Copy, Debug)]
pub struct StoredGraph<'a> {
    version: Version,
    metagraph: Option<Matrix<'a>>,
    units: Cursor<'a>,
    node_counts: Option<Cursor<'a>>,
    id_type: DType,
    types: usize,
    relations: usize,
    edges: usize,
    attributes: Attributes<'a>,
}

impl<'a> StoredGraph<'a> {
    pub(super) fn parse(cursor: &mut Cursor<'a>, version: Version) -> Result<Self> {
        let (start, mut meta) = (*cursor, None);
        if version != Version::One {
            wire::magic(cursor, "magic number of a graph", wire::HETERO)?;
            let matrix = metagraph(cursor)?;
            wire::exactly(cursor, "number of relations", matrix.edges())?;
            meta = Some(matrix);
        }
        let (types, relations) = meta.map_or((1, 1), |meta| (meta.sources, meta.edges()));
        here(&start, check_counts(types, relations, 0))?;
        let (units, mut edges, mut id_type) = (*cursor, 0, DType::I64);
        for _ in 0..relations {
            let matrix = StoredRelation::parse(cursor, version)?.first;
            (edges, id_type) = (edges + matrix.edges(), matrix.id_type());
        }
        here(&start, crate::error::narrow::<u32, _>("edges", edges))?;
        let mut node_counts = None;
        let attributes = match version {
            Version::Stream => Attributes::NONE,
            Version::One => Attributes::parse_untyped(cursor)?,
            Version::Two => {
                wire::exactly(cursor, "number of node counts", types)?;
                node_counts = Some(*cursor);
                cursor.values::<u64>("node counts", types as u64)?;
                Attributes::parse(cursor, types, relations)?
            }
        };
        Ok(Self {
            version,
            metagraph: meta,
            units,
            node_counts,
            id_type,
            types,
            relations,
            edges,
            attributes,
        })
    }

    /// The numbers of node types, relations and edges, which size a [`Storage`].
    pub const fn counts(&self) -> [usize; 3] {
        [self.types, self.relations, self.edges]
    }

    /// The nodes of each type, which only version 2 lists.
    pub fn node_counts(&self) -> Option<LeSlice<'a, i64>> {
        self.node_counts?.values("node counts", self.types as u64).ok()
    }

    /// The type of the ids: `I32` or `I64`.
    pub const fn id_type(&self) -> DType {
        self.id_type
    }

    /// The names and features.
    pub const fn attributes(&self) -> Attributes<'a> {
        self.attributes
    }

    /// The matrices of every relation, in id order.
    pub fn relations(&self) -> impl Iterator<Item = Result<StoredRelation<'a>>> + use<'a> {
        let (mut cursor, version) = (self.units, self.version);
        (0..self.relations).map(move |_| StoredRelation::parse(&mut cursor, version))
    }

    /// The memory that [`load`](Self::load) needs.
    pub const fn load_bytes(&self) -> usize {
        Storage::bytes(self.types, self.relations, self.edges)
    }

    /// Checks the whole graph and copies its edges into `memory`. Features stay in the file.
    pub fn load<'m>(&self, memory: &'m mut [u8]) -> Result<Graph<'m>> {
        self.load_into(Storage::carve(memory, self.types, self.relations, self.edges)?, None)
    }

    /// As [`load`](Self::load), into arrays of the caller's. With a `disk`, the matrices that are
    /// [edge lists](Matrix::is_edge_list) are read from there.
    pub fn load_into<'m>(
        &self,
        storage: Storage<'m>,
        mut disk: Option<&mut dyn Disk>,
    ) -> Result<Graph<'m>> {
        const UNKNOWN: u32 = u32::MAX;
        let mut storage = storage.fit(self.types, self.relations, self.edges)?;
        match self.metagraph {
            Some(matrix) => matrix.read(&mut None, storage.src_types, storage.dst_types)?,
            None => (storage.src_types.fill(0), storage.dst_types.fill(0)).0,
        }
        storage.node_starts.fill(UNKNOWN);
        if let Some(mut cursor) = self.node_counts {
            for count in storage.node_starts.at_mut(..self.types)? {
                let (start, nodes) = (cursor, wire::count(&mut cursor, "node count")?);
                here(&start, check_counts(0, 1, nodes as u64))?;
                *count = nodes as u32;
            }
        }
        let (mut cursor, mut edges) = (self.units, 0);
        *storage.edge_starts.at_mut(0)? = 0;
        for at in 0..self.relations {
            let (start, relation) = (cursor, StoredRelation::parse(&mut cursor, self.version)?);
            let matrix = &relation.first;
            for (what, types, nodes) in [
                ("source nodes of a relation", &storage.src_types, matrix.sources),
                ("destination nodes of a relation", &storage.dst_types, matrix.destinations),
            ] {
                here(&start, check_counts(0, 1, nodes as u64))?;
                let count = storage.node_starts.at_mut(*types.at(at)? as usize)?;
                *count = if *count == UNKNOWN { nodes as u32 } else { *count };
                here(&start, ensure_len(what, *count as usize, nodes))?;
            }
            edges += matrix.edges();
            *storage.edge_starts.at_mut(at + 1)? = edges as u32;
            let [src, dst] = storage.ends(at)?;
            matrix.read(&mut disk, src, dst)?;
            relation.matrices().skip(1).try_for_each(|other| other.compare(src, dst))?;
        }
        let mut total = 0;
        for start in storage.node_starts.iter_mut() {
            let count = if *start == UNKNOWN { 0 } else { *start };
            (*start, total) = (total as u32, total + u64::from(count));
        }
        here(&self.units, check_counts(0, 1, total))?;
        let graph = storage.into_graph();
        self.attributes.check(&graph)?;
        Ok(graph)
    }
}
