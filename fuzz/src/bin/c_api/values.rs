//! Any value of each type that the C API takes.

use super::api::*;
use super::caller::{Caller, argument};
use super::held::{FLOWS, FRAME_GRAPHS, MASKS};
use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};

pub trait Any {
    fn any(caller: &Caller<'_>) -> Self;
}

impl<T: Any> Any for *const T {
    fn any(caller: &Caller<'_>) -> Self {
        caller.list(&[1])
    }
}

impl<T: Any, const N: usize> Any for [T; N] {
    fn any(caller: &Caller<'_>) -> Self {
        std::array::from_fn(|_| caller.any())
    }
}

macro_rules! values {
    ($caller:ident; $($type:ty = $value:expr;)*) => {$(
        impl Any for $type {
            fn any($caller: &Caller<'_>) -> Self {
                $value
            }
        }
    )*};
}

values! { c;
    bool = c.choices.below(2) == 1;
    u8 = c.choices.pick(&[1, 0, 255]);
    u16 = 1000u16.wrapping_add(c.choices.integer(20) as u16);
    u32 = c.choices.integer(8) as u32;
    i32 = c.choices.integer(8) as i32;
    u64 = c.choices.integer(32) as u64;
    i64 = c.choices.integer(8);
    usize = c.choices.integer(8) as usize;
    f32 = c.choices.float();
    f64 = c.choices.float().into();
    *const c_char = {
        let names = [c"a", c"b", c"", c"h", c"axis", c"size", c"shape", c"sum", c"\xff", c"a/b"];
        c.copy(c.choices.pick(&names).to_bytes_with_nul()).cast()
    };
    graflow_sparse_key = {
        let mut key = unsafe { std::ptr::read(&raw const (*c.held).keys[c.choices.below(4)]) };
        match c.choices.byte() {
            ..244 => {}
            244..248 => key.id.fill(b'a' as c_char),
            248..252 => key.tensor_stride = c.any(),
            _ => key.coordinate_size = c.any(),
        }
        key
    };
    graflow_tensor = {
        let (shape, rank) = ([(); 6].map(|()| c.choices.pick(&c.sizes.get().counts)), c.any::<u32>());
        let (dtype, rank) = (c.choices.integer(15) as u32, rank ^ 2);
        let lengths = &shape[..(rank as usize).min(6)];
        Self { data: c.elements(dtype, lengths), dtype, rank, shape }
    };
    graflow_image = {
        let [width, height, ..] = c.sizes.get().counts;
        let (dtype, channels) = (c.choices.pick(&[0, 0, 0, 3, 6, 99]), c.choices.pick(&[2, 3, 1, 0]));
        let pixels = width.saturating_mul(height);
        let strides = match c.choices.below(4) {
            0 | 1 => [1, width, pixels],
            2 => [channels, width.saturating_mul(channels), 1],
            _ => c.any(),
        };
        let reach = [width, height, channels].into_iter().zip(strides);
        let reach = reach.map(|(length, stride)| length.saturating_sub(1).saturating_mul(stride));
        let data = c.elements(dtype, &[reach.fold(1, usize::saturating_add)]);
        let ([pixel_stride, row_stride, channel_stride], limit) = (strides, c.any());
        Self { data, dtype, limit, width, height, channels, pixel_stride, row_stride, channel_stride }
    };
    graflow_hetero_lists = {
        let count = c.choices.pick(&[1, 2, 3, 4, 0]);
        let (starts, total) = c.starts(count);
        Self { count, starts, ids: c.list(&[total]) }
    };
    graflow_hetero_columns = {
        let [types, relations] = [(); 2].map(|()| c.choices.pick(&[1, 2, 3, 0]));
        let [(node_starts, nodes), (edge_starts, edges)] = [types, relations].map(|n| c.starts(n));
        let [src_types, dst_types, src, dst] = [relations, relations, edges, edges].map(|n| c.list(&[n]));
        let size = graflow_hetero_size { types, relations, nodes, edges };
        Self { size, node_starts, src_types, dst_types, edge_starts, src, dst, ..unsafe { std::mem::zeroed() } }
    };
    graflow_surface = c.any::<graflow_frame_pair>().source;
    graflow_frame_pair = match c.choices.byte() {
        ..160 => c.sheet(),
        _ => {
            let [width, height, ..] = c.sizes.get().counts;
            let [depth, target_depth] = [(); 2].map(|()| c.list(&[width, height]));
            let (mask, units_per_metre) = (c.list(&[width, height]), 1000.0 * c.any::<f32>());
            let source = graflow_surface { depth, mask, width, height, units_per_metre, intrinsics: c.any() };
            Self { source, target_depth, flow: c.any() }
        }
    };
    graflow_frame_files = {
        let ((flow, flow_bytes), (graph, graph_bytes)) = (c.file(FLOWS), c.file(FRAME_GRAPHS));
        let ((adjacency, adjacency_bytes), (mask, mask_bytes)) = (c.file(&[&ADJACENCY]), c.file(MASKS));
        Self { flow, flow_bytes, graph, graph_bytes, adjacency, adjacency_bytes, mask, mask_bytes }
    };
    graflow_reader = c.reader(&[FLOWS, FRAME_GRAPHS, MASKS, &[&ADJACENCY]].concat());
}

/// The tables of the first frame in the other files, as a device loads them.
pub static ADJACENCY: std::sync::LazyLock<Vec<u8>> = std::sync::LazyLock::new(|| {
    let pickle = include_bytes!("../../../../tests/data/flow/frames/np1_p4/adjacency.pkl");
    let tables = graflow::flow::AdjacencyFile::parse(pickle).unwrap();
    let both = graflow::flow::stack_adjacency(tables.view().unwrap()).unwrap();
    let mut file = Vec::new();
    graflow_core::npy::write(&mut file, both.view()).unwrap();
    file
});

macro_rules! structs {
    ($caller:ident, $counts:tt, $bytes:tt; $($type:ty { $($field:ident: $value:tt),* })*) => {$(
        #[allow(unused_variables)]
        impl super::values::Any for $type {
            fn any($caller: &Caller<'_>) -> Self {
                let super::caller::Sizes { counts: $counts, bytes: $bytes } = $caller.sizes.get();
                Self { $($field: argument!($caller, $value)),* }
            }
        }
    )*};
}
pub(super) use structs;

structs! { c, [a, b, n, m], [bytes, _];
    graflow_pool { workers: _, run: ((c.choices.byte() < 250).then_some(run)), context: (null_mut()), simd: (c.choices.integer(3) as u32) }
    graflow_writer { write: ((c.choices.byte() < 250).then_some(write)), context: (null_mut()) }
    graflow_intrinsics { fx: (40.0 * c.any::<f32>()), fy: (40.0 * c.any::<f32>()), cx: _, cy: _ }
    graflow_frame_options {
        max_pixels: (c.roomy(500)), max_edges: (c.roomy(500)), max_nodes: (c.roomy(50)),
        num_adja: (c.any::<usize>() ^ 6), num_neigb: (c.any::<usize>() ^ 8), flags: _
    }
    graflow_deform_options { node_coverage: (c.any::<f32>() / 20.0), erosion: _, max_side: _ }
    graflow_solve_options {
        iterations: (1 + c.choices.below(4) as u32), flow_weight: _, depth_weight: _, stiffness: _,
        damping: _, outlier_distance: _, tolerance: (c.any::<f32>() / 16.0)
    }
    graflow_track_options { graph: _, solve: _ }
    graflow_skin { count: a, per_point: b, points: [a, 3], anchors: [a, b], weights: [a, b] }
    graflow_motion { rotation: _, translation: _ }
    graflow_match { point: _, x: _, y: _, depth: _, confidence: _ }
    graflow_solve_capacity {
        nodes: (c.roomy(10)), edges: (c.roomy(10)), pairs: (c.roomy(100)), matches: (c.roomy(10)),
        per_point: (c.roomy(10))
    }
    graflow_deform_problem {
        nodes: [n, 3], node_count: n, edges: [m, 2], edge_weights: [m], edge_count: m,
        matches: [a], match_count: a, skin: _, intrinsics: _
    }
    graflow_hetero_size {
        types: (c.roomy(10)), relations: (c.roomy(20)), nodes: (c.roomy(500)), edges: (c.roomy(999))
    }
    graflow_hetero_output { room: _, memory: {bytes}, memory_bytes: bytes }
    graflow_name { text: (c.list::<u8>(&[m]).cast()), bytes: m }
    graflow_hetero_feature { name: _, of_edges: _, owner: _, tensor: _ }
    graflow_sparse_capacity {
        axes: (c.roomy(2)), maps: (c.roomy(8)), rows: (c.roomy(200)), kernel_maps: (c.roomy(4)),
        offsets: (c.roomy(60)), pairs: (c.roomy(900)), work: (c.roomy(200))
    }
    graflow_sparse_layer { kind: _, size: (c.steps()), stride: (c.steps()), dilation: (c.steps()) }
    graflow_spconv_layer {
        kind: _, size: (c.steps()), stride: (c.steps()), dilation: (c.steps()), padding: _
    }
    graflow_spconv_capacity {
        axes: (c.roomy(2)), input_rows: (c.roomy(10)), output_rows: (c.roomy(90)), pairs: (c.roomy(90))
    }
    graflow_spconv_voxels {
        coords: [n.min(1 << 20), 5], rows: (n.min(1 << 20)),
        shape: (c.any::<[u32; 4]>().map(|side| side ^ 8))
    }
    graflow_sparse_grid { axes: (c.any::<u32>() ^ 2), size: _, origin: _, extent: _, reversed: _ }
    graflow_sparse_pairs {
        offsets: a, count: m, starts: (c.starts(a).0), inputs: [m], outputs: [m], input_rows: n,
        output_rows: b
    }
    graflow_sparse_weights {
        kernel: [unsafe { (*c.held).pairs.offsets }, a, b.max(1)], bias: [b], inputs: a, outputs: b,
        channelwise: _, flags: (c.choices.integer(4) as u32),
        activation: (graflow_ffi::kernels::elementwise::graflow_activation {
            kind: c.choices.integer(14) as u32, alpha: c.any(), beta: c.any()
        })
    }
    graflow_tree_sampler { negatives: [m], negative_count: m, start_layer: _, with_hierarchy: _, seed: _ }
    graflow_tree_rows {
        count: n, ids: (c.ascending(n)), embeddings: [n, a], width: a, codes: (c.ascending(n)),
        branch: (c.any::<u32>() ^ 2),
        parents: (if c.any() { c.list(&[n]) } else { null() }),
        probabilities: [n], categories: [n], heights: (c.list::<u16>(&[n]).cast()),
        name_starts: (c.repeat(&[0, 1, 2, 9], &[n.saturating_add(1)])),
        names: (c.list::<u8>(&[9]).cast())
    }
    graflow_tree_feature { value: _, slot: _ }
    graflow_tree_beam { widths: (c.repeat(&c.steps(), &[m])), width_count: m, top: b, filter: None, filter_context: (null_mut()) }
    graflow_graph_capacity {
        nodes: (c.roomy(12)), ports: (c.roomy(60)), views: (c.roomy(2)), dims: (c.roomy(2)),
        data_bytes: (c.roomy(2000))
    }
    graflow_port { node: (c.node()), port: (c.choices.integer(2) as usize) }
    graflow_type {
        dtype: (c.choices.integer(2) as u32), rank: (c.choices.integer(3) as u32),
        axes: (c.any::<[u32; 6]>().map(|axis| if axis == 7 { GRAFLOW_AXIS_DIM } else { axis }))
    }
    graflow_attribute {
        name: _, kind: _, integer: _, real: _,
        items: (c.repeat(&[c.any::<u32>() & !0xFF00], &[m.max(1)]).cast()), count: m
    }
    graflow_compile_options {
        values: (c.roomy(50)), constant_bytes: (c.roomy(2000)), view: (c.view()),
        node: (c.choices.pick(&[0, c.node()])), open: [m ^ 3], open_count: (m ^ 3),
        pass: (c.choices.integer(3) as u32), loss: _, rate: _
    }
}

impl Caller<'_> {
    /// A capacity that is mostly `enough`.
    pub fn roomy(&self, enough: usize) -> usize {
        if self.choices.byte() < 200 { enough } else { self.any() }
    }

    /// Mostly `likely`.
    pub fn name(&self, likely: &CStr) -> *const c_char {
        if self.choices.byte() < 150 {
            self.copy(likely.to_bytes_with_nul()).cast()
        } else {
            self.any()
        }
    }

    /// Mostly the numbers from 0 up.
    fn ascending(&self, count: usize) -> *const u64 {
        let numbers: Vec<_> = (0..count.min(300) as u64).collect();
        if self.any() { self.list(&[count]) } else { self.repeat(&numbers, &[count]) }
    }

    pub fn reader(&self, files: &[&[u8]]) -> graflow_reader {
        let (file, size) = self.file(files);
        let read = (self.choices.byte() < 255).then_some(read as _);
        graflow_reader { read, context: file.cast_mut(), size: size as u64 }
    }

    /// The width and the height of a [`sheet`](Self::sheet).
    fn sides(&self) -> [usize; 2] {
        let [width, height, ..] = self.sizes.get().counts;
        [width, height].map(|side| side.saturating_add(9))
    }

    pub fn pixels(&self) -> usize {
        self.sides().into_iter().fold(1, usize::saturating_mul)
    }

    /// A surface a metre away, with pixels a centimetre apart, which can be tracked.
    pub fn sheet(&self) -> graflow_frame_pair {
        let [width, height] = self.sides();
        let [depth, target_depth] = [(); 2].map(|()| self.list(&[width, height]));
        let intrinsics = graflow_intrinsics { fx: 100.0, fy: 100.0, cx: 6.0, cy: 6.0 };
        let (mask, units_per_metre) = (null(), 1000.0);
        let source = graflow_surface { depth, mask, width, height, units_per_metre, intrinsics };
        let flow = graflow_image {
            data: self.list::<f32>(&[width, height, 2]).cast(),
            dtype: GRAFLOW_DTYPE_F32,
            limit: f32::INFINITY,
            width,
            height,
            channels: 2,
            pixel_stride: 1,
            row_stride: width,
            channel_stride: self.pixels(),
        };
        graflow_frame_pair { source, target_depth, flow }
    }

    fn steps(&self) -> [u32; 4] {
        [(); 4].map(|()| (self.choices.integer(3) as u32).wrapping_add(1))
    }

    /// Where each of `count` groups starts, and where the last ends.
    pub fn starts(&self, count: usize) -> (*const u32, usize) {
        if count > 100 {
            return (null(), 0);
        }
        let mut starts = vec![0u32];
        (0..count).for_each(|at| starts.push(starts[at].wrapping_add(self.any())));
        (self.copy(&starts), starts[count] as usize)
    }

    pub fn elements(&self, dtype: u32, lengths: &[usize]) -> *const c_void {
        match graflow_core::memory::DType::from_code(dtype).map_or(1, |dtype| dtype.size()) {
            _ if dtype == GRAFLOW_DTYPE_F32 => self.list::<f32>(lengths).cast(),
            1 => self.list::<u8>(lengths).cast(),
            2 => self.list::<u16>(lengths).cast(),
            4 => self.list::<u32>(lengths).cast(),
            _ => self.list::<i64>(lengths).cast(),
        }
    }
}

unsafe extern "C" fn run(_: *mut c_void, task: graflow_task, job: *mut c_void, count: usize) {
    (0..count).rev().for_each(|index| unsafe { task(job, index) });
}

unsafe extern "C" fn write(_: *mut c_void, data: *const c_void, bytes: usize) -> graflow_status {
    std::hint::black_box(unsafe { std::slice::from_raw_parts(data.cast::<u8>(), bytes) }.to_vec());
    GRAFLOW_OK
}

pub unsafe extern "C" fn read(
    file: *mut c_void,
    at: u64,
    out: *mut c_void,
    bytes: usize,
) -> graflow_status {
    if file.is_null() {
        return -7;
    }
    unsafe { std::ptr::copy(file.cast::<u8>().add(at as usize), out.cast(), bytes) };
    GRAFLOW_OK
}
