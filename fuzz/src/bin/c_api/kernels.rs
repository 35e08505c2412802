//! The calls of the bare kernels.

use super::api::*;
use super::caller::{Caller, argument};
use super::table::{call, systems};
use super::values::{Any, structs};
use std::ptr::null;

fn product(lengths: &[usize]) -> usize {
    lengths.iter().fold(1, |product, &length| product.saturating_mul(length))
}

impl Caller<'_> {
    fn maybe<T: Any>(&self, length: usize) -> *const T {
        if self.any() { self.list(&[length]) } else { null() }
    }

    /// Floats with up to three of the call's lengths as axes, or 1 in their place.
    fn floats(&self) -> graflow_tensor {
        let [a, b, n, _] = self.sizes.get().counts;
        let shape = [a, b, n, 1, 1, 1].map(|length| if self.any() { 1 } else { length });
        let rank = self.choices.pick(&[3, 2, 1, 0, 6]);
        let data = self.list::<f32>(&shape[..rank]).cast();
        graflow_tensor { data, dtype: GRAFLOW_DTYPE_F32, rank: rank as u32, shape }
    }
}

/// The pixels that lie under a window, and those that it makes.
fn pixels(window: &graflow_window) -> [usize; 2] {
    let axes = window.axes.iter().take(window.rank as usize);
    axes.fold([window.batch; 2], |[under, made], axis| {
        [under.saturating_mul(axis.length), made.saturating_mul(axis.positions)]
    })
}

fn weights(layer: &graflow_convolution) -> usize {
    let taps = layer.window.axes.iter().take(layer.window.rank as usize).map(|axis| axis.taps);
    let each = layer.inputs.checked_div(layer.groups).unwrap_or(0);
    taps.fold(each.saturating_mul(layer.outputs), usize::saturating_mul)
}

fn elements(view: &graflow_strided) -> usize {
    product(&view.shape[..(view.rank as usize).min(6)])
}

structs! { c, [a, b, n, m], [bytes, _];
    graflow_activation { kind: (c.choices.integer(14) as u32), alpha: _, beta: _ }
    graflow_product {
        x: (c.list::<f32>(&[n, a]).cast()), dtype: (c.choices.pick(&[0, 3, 4, 1, 99])),
        x_count: (n.saturating_mul(a)), weights: [a, b], inputs: a, outputs: b, rows: m,
        flags: (c.choices.integer(5) as u32), bias: (c.maybe(b)), activation: _,
        sources: (c.maybe(m)), destinations: (c.maybe(m)), x_stride: _, out_stride: _
    }
    graflow_along { outer: a, length: b, inner: n }
    graflow_slide {
        length: (c.any::<usize>() ^ 4), positions: (c.any::<usize>() ^ 3),
        taps: (c.any::<usize>() ^ 2), stride: (c.any::<usize>() ^ 1),
        dilation: (c.any::<usize>() ^ 1), before: _, after: _
    }
    graflow_window { batch: (m ^ 2), rank: (c.choices.integer(5) as u32 ^ 2), axes: _ }
    graflow_convolution {
        window: _, inputs: a, outputs: b, groups: (c.choices.pick(&[1, a, n])),
        flags: (c.choices.integer(3) as u32), bias: (c.maybe(b)), activation: _
    }
    graflow_strided {
        dtype: (c.choices.integer(15) as u32), rank: (c.any::<u32>() ^ 2), shape: ([a, b, n, 2, 1, 2]),
        strides: (c.any::<[i64; 6]>().map(|stride| (stride ^ 1) as isize)), start: _,
        count: (m.saturating_mul(20))
    }
}

systems! { c, held, [a, b, n, m], [bytes, more];
    [
        { graflow_pool_free(graflow_pool_new(a)); } graflow_simd_levels({n}, n, out);
        graflow_weights_pack([a, b], a, b, _, {a, b});
        { let count = m.saturating_mul(b.saturating_add(8)); } graflow_product_run(_, _, {count}, count);
        graflow_rows_gather((c.list::<u8>(&[n, a]).cast()), n, a, [m], m, {m, a});
        graflow_groups_from_keys([n], n, m, _, {m.saturating_add(1)}, {n});
        {
            let (starts, total) = c.starts(m);
            let groups = c.copy(&[graflow_groups { count: m, starts, items: c.list(&[total]) }]);
        }
        graflow_groups_reduce(groups, _, [n, a], n, a, [total, b], b, _, {m, a});
        {
            let (starts, total) = c.starts(m);
            let groups = c.copy(&[graflow_groups { count: m, starts, items: c.maybe(total) }]);
        }
        graflow_groups_softmax(groups, (c.list::<f32>(&[total, a]).cast_mut()), a, _);
        graflow_floats_activate((c.list::<f32>(&[n, m]).cast_mut()), (n.saturating_mul(m)), _, _, _);
        { let function = c.choices.integer(13) as u32; }
        graflow_floats_map((c.list::<f32>(&[n]).cast_mut()), n, function, _, _);
        {
            let (left, count) = (c.floats(), product(&[a, b, n]));
            let whole = product(&left.shape[..left.rank as usize]) == count;
            let to = if whole && c.any() { left.data.cast_mut().cast() } else { c.out(&[count]) };
        }
        graflow_floats_combine((c.copy(&[left])), (c.copy(&[c.floats()])), _, _, to, count);
        { let count = c.choices.pick(&[product(&[a, b, n]), product(&[a, b]), a, b, n, 1]); }
        graflow_floats_reduce((c.copy(&[c.floats()])), _, _, _, {count}, count);
        graflow_floats_softmax((c.list::<f32>(&[a, b, n]).cast_mut()), _, _, _);
        graflow_floats_layer_norm((c.list::<f32>(&[n, a]).cast_mut()), n, a, _, (c.maybe(a)), (c.maybe(a)), _);
        graflow_floats_arg_best([a, b, n], _, _, {a, n});
        { graflow_floats_top_k_bytes(m); }
        graflow_floats_top_k([a, b, n], _, m, _, {bytes}, bytes, {a, m, n}, {a, m, n});
        { let view = c.any::<graflow_strided>(); let (from, count) = (c.elements(view.dtype, &[view.count]), elements(&view)); }
        graflow_strided_read((c.copy(&[view])), from, {count, 8});
        { let view = c.any::<graflow_strided>(); let (from, count) = (c.elements(view.dtype, &[elements(&view)]), view.count); }
        graflow_strided_write((c.copy(&[view])), from, {count, 8});
        { let view = c.any::<graflow_strided>(); let (from, count) = (elements(&view), view.count); }
        graflow_strided_add((c.copy(&[view])), [from], _, {count});
        { let window = c.any::<graflow_window>(); let [under, made] = pixels(&window); }
        graflow_window_pool((c.copy(&[window])), _, [under, a], a, _, {made, a});
        { let layer = c.any::<graflow_convolution>(); let count = weights(&layer); }
        graflow_convolution_pack((c.copy(&[layer])), [count], {count}, {count});
        {
            let layer = c.any::<graflow_convolution>();
            let ([under, made], count) = (pixels(&layer.window), weights(&layer));
            let [from, to] = if layer.flags == 0 { [under, made] } else { [made, under] };
            graflow_convolution_bytes(&layer, n);
        }
        graflow_convolution_run((c.copy(&[layer])), [count], [from, a], _, {bytes}, bytes, {to, b});
    ]
}
