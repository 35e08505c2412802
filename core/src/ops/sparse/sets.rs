//! The compile-time manager: which voxels a dim counts, and the kernel maps between such sets.

use super::{DeriveVoxels, SearchPairs, TransposePairs, words};
use crate::error::{Error, Place, Result};
use crate::memory::{DType, Shape};
use crate::model::{Attributes, Axis};
use crate::program::{Attribute, Call, Infer, Operator, Port, Program, Value};
use crate::sparse::{Key, MAX_AXES, MAX_ID_BYTES, Spread, Window};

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

/// A set of voxels in a program. It is small, since a device has little stack for layers to expand
/// in: all else about it is read from its [`NameVoxels`] call.
#[derive(Clone, Copy)]
pub(super) struct Set {
    pub coords: Value,
    pub rows: Axis,
    pub axes: usize,
    /// The result of that call.
    named: Value,
}

/// A set is covered by `roots` boxes, each `spans` voxels wide. That bounds a chain of strided
/// layers far better than the product of their fanouts.
#[derive(Clone, Copy)]
pub(super) struct Cover {
    pub roots: usize,
    pub spans: [u32; MAX_AXES],
}

impl Set {
    /// Every named set, in the order of their making.
    pub fn all<'p>(program: &'p Program<'_>) -> impl Iterator<Item = Self> + 'p {
        let values = (0u32..).map(bytemuck::must_cast::<_, Value>);
        let typed = values.map_while(|value| Some((value, program.ty(value).ok()?.dtype)));
        typed.filter(|typed| typed.1 == DType::I32).filter_map(|typed| Self::at(program, typed.0))
    }

    #[inline(never)]
    fn at(program: &Program<'_>, named: Value) -> Option<Self> {
        let (call, _) = program.producer(named).filter(|(call, _)| call.is(&NameVoxels))?;
        let (coords, axes) = (call.optional(0)?, call.attributes().ints(0).ok()?.len());
        Some(Self { coords, rows: *program.ty(coords).ok()?.shape.first()?, axes, named })
    }

    #[inline(never)]
    fn find(program: &Program<'_>, wanted: impl Fn(&Self) -> bool) -> Option<Self> {
        Self::all(program).find(wanted)
    }

    /// The voxels that the rows at an input port lie on.
    #[inline(never)]
    pub fn of(program: &Program<'_>, call: &Call<'_>, port: usize) -> Result<Self> {
        let rows = program.ty(call.input(port)?)?.shape.first().copied();
        let rule = "its rows are not voxels: start from a voxelize or sparse_tensor node";
        let found = Self::find(program, |set| Some(set.rows) == rows && set.axes <= MAX_AXES);
        found.ok_or(Error::invalid(rule).at(Place::Input(port)))
    }

    pub fn with_coords(program: &Program<'_>, coords: Value) -> Option<Self> {
        Self::find(program, |set| set.coords == coords)
    }

    pub fn with_key(program: &Program<'_>, key: &Key) -> Option<Self> {
        let id = || key.id().iter().map(|&byte| u32::from(byte));
        Self::find(program, |set| {
            set.stride(program) == key.tensor_stride()
                && set.list(program, 1).iter().copied().eq(id())
        })
    }

    pub fn taken<'p>(program: &'p Program<'_>) -> impl Fn(&Key) -> bool + 'p {
        |key| Self::with_key(program, key).is_some()
    }

    fn attributes<'p>(&self, program: &'p Program<'_>) -> Attributes<'p> {
        Attributes(program.producer(self.named).map_or(&[], |(call, _)| call.words()))
    }

    #[inline(never)]
    fn list<'p>(&self, program: &'p Program<'_>, index: usize) -> &'p [u32] {
        bytemuck::must_cast_slice(self.attributes(program).ints(index).unwrap_or_default())
    }

    pub fn stride<'p>(&self, program: &'p Program<'_>) -> &'p [u32] {
        self.list(program, 0)
    }

    #[inline(never)]
    pub fn key(&self, program: &Program<'_>) -> Result<Key> {
        let (mut id, words) = ([0; MAX_ID_BYTES], self.list(program, 1));
        id.iter_mut().zip(words).for_each(|(byte, &word)| *byte = word as u8);
        Key::copied(self.stride(program), id.get(..words.len()).unwrap_or(&id))
    }

    /// spconv's spatial shape, or nothing.
    pub fn shape(&self, program: &Program<'_>) -> Result<Shape<u32>> {
        Shape::new(self.list(program, 2))
    }

    pub fn cover(&self, program: &Program<'_>) -> Result<Cover> {
        let spans = Shape::new(self.list(program, 4))?.fixed("spans")?;
        Ok(Cover { roots: self.attributes(program).count(3)?, spans })
    }

    /// Records a set, unless an identical call made its coordinates before. With no `cover` it owes
    /// nothing to any other.
    #[inline(never)]
    pub fn name(
        program: &mut Program<'_>,
        coords: Value,
        key: &Key,
        shape: &[u32],
        cover: Option<&Cover>,
    ) -> Result<Self> {
        if let Some(known) = Self::with_coords(program, coords) {
            return Ok(known);
        }
        let [rows, _] = program.ty(coords)?.shape.fixed("axes of coordinates")?;
        let alone = Cover { roots: program.capacity(rows), spans: [1; MAX_AXES] };
        let (cover, mut id) = (cover.unwrap_or(&alone), [0; MAX_ID_BYTES]);
        id.iter_mut().zip(key.id()).for_each(|(word, &byte)| *word = byte.into());
        let id = id.get(..key.id().len()).unwrap_or_default();
        let ints = |list| bytemuck::must_cast_slice::<u32, i32>(list).into();
        let attributes = [
            ("tensor_stride", ints(key.tensor_stride())),
            ("id", id.into()),
            ("spatial_shape", ints(shape)),
            ("roots", (cover.roots as i32).into()),
            ("spans", ints(&cover.spans)),
        ];
        let named = program.emit(&NameVoxels, &[coords], &attributes)?;
        Ok(Self { coords, rows, axes: key.tensor_stride().len(), named })
    }

    /// Emits the voxels that `spread` makes of these, at most `bound` of them, and returns their
    /// coordinates. With `pairs`, [`map_to`](Self::map_to) later finds their kernel map made.
    #[inline(never)]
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
    #[inline(never)]
    pub fn parent(&self, program: &Program<'_>) -> Option<(Value, Spread, Map)> {
        let (call, outputs) = program.producer(self.coords)?;
        let [_, map @ ..] = outputs.take::<4>().ok().filter(|_| call.is(&DeriveVoxels))?;
        Some((call.optional(0)?, super::from_words(call.attributes(), 0).ok()?, map))
    }

    /// The kernel map from these voxels to `output`.
    #[inline(never)]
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
