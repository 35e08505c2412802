//! The compile-time manager: which voxels a dim counts, and the kernel maps between such sets.

use super::{DeriveVoxels, SearchPairs, TransposePairs, words};
use crate::error::{Error, Place, Result};
use crate::memory::{Access, DType, Shape};
use crate::model::Axis;
use crate::program::{Attribute, Call, Infer, Operator, Port, Program, Value};
use crate::sparse::{Id, Key, MAX_AXES, MAX_ID_BYTES, Spread, Window};

/// A kernel map's starts, input rows and output rows.
pub(super) type Map = [Value; 3];

kernel! {
    /// Records the key of a set of voxels, so that later layers can find the coordinates of any
    /// features from the dim of their rows. It becomes no step.
    NameVoxels = "name_voxels"
}

impl Operator for NameVoxels {
    signature!(
        [Port::data("coords")],
        ["coords"],
        [
            Attribute::ints("tensor_stride", &[]),
            Attribute::ints("id", &[]),
            Attribute::ints("spatial_shape", &[]),
            Attribute::int("roots", 0),
            Attribute::ints("spans", &[]),
        ]
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        node.view(0);
        node.output(DType::I32, &node.typed::<2>(0, DType::I32)?)
    }
}

/// A set of voxels in a program.
#[derive(Clone, Copy)]
pub(super) struct Set {
    pub coords: Value,
    pub rows: Axis,
    pub key: Key,
    /// spconv's spatial shape, or nothing.
    pub shape: Shape<u32>,
    /// The set is covered by this many boxes, each `spans` voxels wide. That bounds a chain of
    /// strided layers far better than the product of their fanouts.
    pub roots: usize,
    pub spans: [u32; MAX_AXES],
}

impl Set {
    /// Every named set, in the order of their making.
    pub fn all<'p>(program: &'p Program<'_>) -> impl Iterator<Item = Self> + 'p {
        let values = (0u32..).map(bytemuck::must_cast::<_, Value>);
        let typed = values.map_while(|value| Some((value, program.ty(value).ok()?.dtype)));
        let calls = typed
            .filter(|typed| typed.1 == DType::I32)
            .filter_map(|typed| program.producer(typed.0));
        calls
            .filter(|(call, _)| call.is(&NameVoxels))
            .filter_map(|(call, _)| Self::read(program, &call).ok())
    }

    fn read(program: &Program<'_>, call: &Call<'_>) -> Result<Self> {
        let (attributes, coords) = (call.attributes(), call.input(0)?);
        let list = |index| Shape::collect(attributes.ints(index)?.iter().map(|&v| v as u32));
        let (mut id, bytes) = ([0; MAX_ID_BYTES], attributes.ints(1)?);
        id.iter_mut().zip(bytes).for_each(|(byte, &word)| *byte = word as u8);
        let [rows, _] = program.ty(coords)?.shape.fixed("axes of coordinates")?;
        let (key, spans) =
            (Key::new(list(0)?, Id::new(id.at(..bytes.len())?)?), list(4)?.fixed("spans")?);
        Ok(Self { coords, rows, key, shape: list(2)?, roots: attributes.count(3)?, spans })
    }

    /// The voxels that the rows at an input port lie on.
    pub fn of(program: &Program<'_>, call: &Call<'_>, port: usize) -> Result<Self> {
        let rows = program.ty(call.input(port)?)?.shape.first().copied();
        let rule = "its rows are not voxels: start from a voxelize or sparse_tensor node";
        let found = Self::all(program).find(|set| Some(set.rows) == rows);
        found.ok_or(Error::invalid(rule).at(Place::Input(port)))
    }

    pub fn with_key(program: &Program<'_>, key: &Key) -> Option<Self> {
        Self::all(program).find(|set| set.key == *key)
    }

    pub fn taken<'p>(program: &'p Program<'_>) -> impl Fn(&Key) -> bool + 'p {
        |key| Self::with_key(program, key).is_some()
    }

    /// An unnamed set that owes nothing to any other.
    pub fn new(program: &Program<'_>, coords: Value, key: Key, shape: &[u32]) -> Result<Self> {
        let [rows, _] = program.ty(coords)?.shape.fixed("axes of coordinates")?;
        let (shape, roots) = (Shape::new(shape)?, program.capacity(rows));
        Ok(Self { coords, rows, key, shape, roots, spans: [1; MAX_AXES] })
    }

    /// Records the set, unless an identical call made its coordinates before.
    pub fn name(self, program: &mut Program<'_>) -> Result<Self> {
        if let Some(known) = Self::all(program).find(|set| set.coords == self.coords) {
            return Ok(known);
        }
        let mut id = [0; MAX_ID_BYTES];
        id.iter_mut().zip(self.key.id()).for_each(|(word, &byte)| *word = byte.into());
        let id = id.get(..self.key.id().len()).unwrap_or_default();
        let ints = |list| bytemuck::must_cast_slice::<u32, i32>(list).into();
        let attributes = [
            ("tensor_stride", ints(self.key.tensor_stride())),
            ("id", id.into()),
            ("spatial_shape", ints(&self.shape)),
            ("roots", (self.roots as i32).into()),
            ("spans", ints(&self.spans)),
        ];
        program.emit(&NameVoxels, &[self.coords], &attributes).map(|_| self)
    }

    pub fn axes(&self) -> usize {
        self.key.tensor_stride().len()
    }

    /// Emits the voxels that `spread` makes of these, at most `bound` of them, and returns their
    /// coordinates. With `pairs`, [`map_to`](Self::map_to) later finds their kernel map made.
    pub fn derive(
        &self,
        program: &mut Program<'_>,
        spread: &Spread,
        pairs: bool,
        bound: usize,
    ) -> Result<Value> {
        let bound = bound.min(Axis::LIMIT - 1) as i32;
        let attributes =
            [("spread", words(spread)), ("pairs", pairs.into()), ("bound", bound.into())];
        program.emit(&DeriveVoxels, &[self.coords], &attributes)
    }

    /// If these voxels were derived along with their kernel map: from which coordinates, by which
    /// rule, and that map.
    pub fn parent(&self, program: &Program<'_>) -> Option<(Value, Spread, Map)> {
        let (call, outputs) = program.producer(self.coords)?;
        let [_, map @ ..] = outputs.take::<4>().ok().filter(|_| call.is(&DeriveVoxels))?;
        Some((call.optional(0)?, super::from_words(call.attributes(), 0).ok()?, map))
    }

    /// The kernel map from these voxels to `output`.
    pub fn map_to(
        &self,
        program: &mut Program<'_>,
        output: &Self,
        window: &Window,
        transposed: bool,
    ) -> Result<Map> {
        let made = |child: &Self, parent: &Self, transposed: bool| {
            let (from, spread, map) = child.parent(program)?;
            let same = spread.window() == window && spread.is_transposed() == transposed;
            (same && from == parent.coords).then_some(map)
        };
        match (made(output, self, transposed), made(self, output, !transposed)) {
            (Some(map), _) => Ok(map),
            (_, Some(back)) => program
                .emit_all(&TransposePairs, &back, &[("rows", [output.rows][..].into())])?
                .take(),
            _ => {
                let attributes = [("window", words(window)), ("transposed", transposed.into())];
                program.emit_all(&SearchPairs, &[self.coords, output.coords], &attributes)?.take()
            }
        }
    }
}
