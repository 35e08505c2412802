//! Arguments that depend on the handles which are held.

use super::api::*;
use super::caller::Caller;
use super::table::call;
use std::ffi::c_void;

impl Caller<'_> {
    pub fn new_hetero(&self) -> *mut *mut graflow_hetero {
        unsafe { &raw mut (*self.held).heteros[self.choices.below(2)] }
    }

    pub fn new_key(&self) -> *mut graflow_sparse_key {
        unsafe { &raw mut (*self.held).keys[self.choices.below(4)] }
    }

    pub fn new_node(&self) -> *mut u64 {
        unsafe { &raw mut (*self.held).nodes[self.choices.below(8)] }
    }

    pub fn nodes(&self, count: usize) -> *const u64 {
        self.repeat(&[self.node(), self.node(), self.node()], &[count])
    }

    /// A copy of one of a graph's indices, in which a few numbers may be wrong.
    pub unsafe fn index(
        &self,
        graph: *mut graflow_hetero,
        direction: u32,
    ) -> *const graflow_hetero_index {
        unsafe {
            let (mut own, mut columns) =
                std::mem::zeroed::<(graflow_hetero_index, graflow_hetero_columns)>();
            if !(call!(self, graflow_hetero_view_index(graph, direction, (&mut own)))
                && call!(self, graflow_hetero_view(graph, (&mut columns))))
            {
                return std::ptr::null();
            }
            let (graflow_hetero_size { relations, edges, .. }, rows) = (columns.size, own.rows);
            let copy = |list: *const u32, length: usize| {
                let mut list = (0..length).map(|at| *list.add(at)).collect::<Vec<_>>();
                if length > 0 && self.choices.below(4) == 3 {
                    list[self.choices.below(length)] = self.any();
                }
                self.copy(&list)
            };
            let (offsets, starts) =
                (copy(own.offsets, relations + 1), copy(own.starts, rows + relations));
            let (neighbours, edge_ids) = (copy(own.neighbours, edges), copy(own.edge_ids, edges));
            self.copy(&[graflow_hetero_index { rows, offsets, starts, neighbours, edge_ids }])
        }
    }

    /// The id of each node of the tree, and their number.
    pub unsafe fn tree_ids(&self) -> (*const u64, usize) {
        unsafe {
            let mut info = std::mem::zeroed::<graflow_tree_info>();
            if self.any() || !call!(self, graflow_tree_describe(_, (&mut info))) {
                return (self.list(&[3]), 3);
            }
            (self.copy(std::slice::from_raw_parts(info.ids, info.nodes)), info.nodes)
        }
    }

    /// Mostly the id of a leaf.
    pub unsafe fn tree_id(&self) -> u64 {
        let (ids, count) = unsafe { self.tree_ids() };
        let at = count - 1 - self.choices.below(count);
        if ids.is_null() { 0 } else { unsafe { ids.add(at).read_unaligned() } }
    }

    /// Opens an image and starts a session.
    pub unsafe fn start(&self, image: *const c_void, image_bytes: usize) {
        let (c, held, mut count) = (self, self.held, 0);
        let [bytes, more] = c.sizes.get().bytes;
        unsafe {
            let (builtin, model) = (graflow_builtin_kernels(&mut count), &raw mut (*held).model);
            let kernels =
                c.guarded(&[std::slice::from_raw_parts(builtin, count), &[c.kernel()]].concat());
            let count = count + 1;
            call!(c, graflow_model_open({ bytes }, bytes, image, image_bytes, model));
            let (arena, session) = (c.out(&[more]), &raw mut (*held).session);
            call!(
                c,
                graflow_session_start({ bytes }, bytes, _, kernels, count, arena, more, session)
            );
        }
    }

    /// Inputs of the types that the model takes, and their number.
    pub unsafe fn inputs(&self) -> (*const graflow_tensor, usize) {
        let (mut inputs, length) = (Vec::new(), self.sizes.get().counts[0]);
        unsafe {
            let (model, mut part) = ((*self.held).model, std::mem::zeroed::<graflow_part>());
            while call!(
                self,
                graflow_model_part(model, GRAFLOW_PART_INPUT, (inputs.len()), (&mut part))
            ) {
                let graflow_type { dtype, rank, axes } = part.tensor;
                let shape =
                    axes.map(|axis| if axis < GRAFLOW_AXIS_DIM { axis as usize } else { length });
                let data = self.elements(dtype, &shape[..rank as usize]);
                inputs.push(graflow_tensor { data, dtype, rank, shape });
            }
        }
        (self.copy(&inputs), inputs.len())
    }
}
