//! What the fuzz targets share: choices drawn from the input, and uses for whatever loads.

use graflow::hetero::HeteroGraph;
use graflow::model::Runner;
use graflow::tree::{OwnedTree, Search, Tree};
use graflow::{Array, Buffer, Cpu};
use graflow_core::hetero::{Direction, Graph};
use graflow_core::memory::DType;
use graflow_core::model::Model;
use std::cell::Cell;

/// Work on more bytes than this is left out, since it would only be slow.
pub const MOST_BYTES: usize = 1 << 18;

/// The input as a series of choices. Once it has run out, every choice is the first.
pub struct Choices<'a>(Cell<&'a [u8]>);

impl<'a> Choices<'a> {
    /// Starts at the front of `data`.
    pub fn new(data: &'a [u8]) -> Self {
        Self(Cell::new(data))
    }

    /// What has not been used.
    pub fn rest(&self) -> &'a [u8] {
        self.0.get()
    }

    /// The next byte.
    pub fn byte(&self) -> u8 {
        let (&byte, rest) = self.0.get().split_first().unwrap_or((&0, &[]));
        self.0.set(rest);
        byte
    }

    /// A number below `end`.
    pub fn below(&self, end: usize) -> usize {
        usize::from(self.byte()) % end
    }

    /// One of `items`.
    pub fn pick<T: Clone>(&self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    /// Mostly a number below `end`, and sometimes one at which arithmetic goes wrong.
    pub fn integer(&self, end: u8) -> i64 {
        match self.byte() {
            byte @ ..232 => (byte % end).into(),
            232..240 => self.byte().into(),
            240..248 => -1 - self.below(4) as i64,
            _ => (1i64 << self.pick(&[15, 16, 24, 30, 31, 32, 62, 63]))
                .wrapping_sub(self.below(3) as i64),
        }
    }

    /// Mostly a small number, and sometimes an extreme one.
    pub fn float(&self) -> f32 {
        match self.byte() {
            byte @ ..240 => f32::from((byte as i8).wrapping_add(16)) / 16.0,
            _ => self.pick(&[0.0, 1e-45, 1e-9, 3e9, f32::MAX, f32::MIN, f32::INFINITY, f32::NAN]),
        }
    }

    /// An array that repeats a few values, which are mostly good as indices.
    pub fn array(&self, dtype: DType, shape: &[usize]) -> graflow::Result<Array> {
        let value = |_| match dtype {
            DType::F32 => self.float().to_bits().into(),
            DType::F64 => f64::from(self.float()).to_bits() as i64,
            _ => self.integer(3),
        };
        let values = (0..1 + self.below(12)).map(value);
        let period = values.flat_map(|value| value.to_le_bytes().into_iter().take(dtype.size()));
        let period: Vec<_> = period.collect();
        let mut bytes = Buffer::from(Array::zeroed(dtype, shape)?.view().bytes());
        bytes.iter_mut().zip(period.iter().cycle()).for_each(|(to, from)| *to = *from);
        Array::new(dtype, shape, bytes)
    }
}

/// Changes one byte of `file` for every three of `edits`.
pub fn edit(file: &mut [u8], edits: &[u8]) {
    for &[low, high, value] in edits.as_chunks().0 {
        file[usize::from(u16::from_le_bytes([low, high])) % file.len()] = value;
    }
}

/// Runs a model on a few frames, which may fail but must not panic.
pub fn run_model(model: Model<'_>, choices: &Choices<'_>) {
    let _ = graflow::model::write_dot(&mut std::io::sink(), &model);
    let inputs_fit =
        model.inputs().all(|port| model.value(port.value).unwrap().bytes <= MOST_BYTES);
    if model.arena_bytes(1) > MOST_BYTES || !inputs_fit {
        return;
    }
    let Ok(mut runner) = Runner::new(model, 1) else { return };
    for (length, cpu) in [(3, Cpu::detect()), (0, Cpu::detect()), (1, Cpu::scalar())] {
        let inputs = model.inputs().map(|port| {
            let lengths = port.ty.shape.iter().map(|axis| axis.as_fixed().unwrap_or(length));
            let lengths: Vec<_> = lengths.collect();
            let count = lengths.iter().fold(1usize, |count, &axis| count.saturating_mul(axis));
            choices.array(port.ty.dtype, (count <= MOST_BYTES).then_some(&lengths)?).ok()
        });
        if let Some(inputs) = inputs.collect::<Option<Vec<_>>>() {
            let _ = runner.run(cpu, &inputs.iter().map(Array::view).collect::<Vec<_>>());
        }
    }
}

/// A graph that was read is valid, and can be indexed, drawn and derived from.
pub fn use_graph(graph: &HeteroGraph) {
    let size = Graph::new(graph.view().columns()).unwrap().size();
    graph.attributes().check(&graph.view()).unwrap();
    if size.nodes <= 1000 {
        graph.indexed(Cpu::detect(), Direction::In).unwrap().check_index(Direction::In).unwrap();
        let _ = graflow::hetero::to_dot(graph, false);
        let _ = graph.to_homogeneous().and_then(|flat| flat.into_graph());
        let _ = HeteroGraph::batch(&[graph.clone(), graph.clone()]);
        let _ = graph.reverse(true);
    }
}

/// How many leaves a search with no limit finds.
pub fn search_tree(tree: &Tree<'_>) -> Option<usize> {
    let query = vec![1.0; tree.width().min(1000)];
    let mut search = Search::new(tree, &[1000], 1000).ok()?;
    let hits = search.by_dot_product(&query).ok()?;
    let ids: Vec<_> = hits.iter().map(|hit| hit.id).collect();
    let _ = tree.ancestors(&ids, 1, &mut vec![0; ids.len()]);
    Some(ids.iter().filter(|&&id| tree.trace_back(id).is_ok_and(|path| path.count() > 0)).count())
}

/// The image of `tree`, with a checksum that is right whatever the tree holds.
pub fn tree_image(tree: &Tree<'_>) -> Buffer {
    let mut image = Buffer::zeroed(tree.image_bytes()).unwrap();
    tree.write_image(&mut &mut *image).unwrap();
    image
}

/// A tree that was read has an image that passes every check, and can be searched.
pub fn use_tree(tree: &OwnedTree) {
    search_tree(&OwnedTree::from_image(tree_image(&tree.view())).unwrap().view());
}
