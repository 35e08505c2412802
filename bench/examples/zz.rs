//! x
use graflow_core::{Cpu, kernels::elementwise::Activation, kernels::window::*};
fn main() {
    for (h, w, c, o, k, s, g) in [
        (32, 32, 16, 16, 3, 1, 1),
        (16, 16, 32, 32, 3, 1, 1),
        (8, 8, 64, 64, 3, 1, 1),
        (32, 32, 3, 16, 3, 1, 1),
        (32, 32, 16, 32, 3, 2, 1),
        (28, 28, 1, 8, 5, 1, 1),
        (14, 14, 8, 16, 5, 1, 1),
        (96, 96, 3, 8, 3, 2, 1),
        (48, 48, 8, 16, 1, 1, 1),
        (48, 48, 8, 8, 3, 1, 8),
        (48, 48, 16, 16, 3, 2, 16),
        (24, 24, 32, 32, 3, 1, 32),
        (25, 5, 64, 64, 3, 1, 64),
        (6, 6, 128, 128, 3, 1, 128),
        (56, 56, 64, 64, 3, 1, 1),
        (14, 14, 256, 256, 3, 1, 1),
    ] {
        let sl = |n: usize| Slide {
            input: n,
            output: n.div_ceil(s),
            taps: k,
            stride: s,
            dilation: 1,
            pads: [k / 2, k / 2],
        };
        let win = Window { batch: 1, axes: [Slide::UNIT, sl(h), sl(w)] };
        let arr = |n: usize| {
            let mut a = graflow::Array::zeroed(graflow_core::memory::DType::F32, &[n]).unwrap();
            a.as_mut_slice::<f32>().unwrap().fill(0.5);
            a
        };
        let wt = arr(k * k * c / g * o);
        let x = arr(h * w * c);
        let n = h.div_ceil(s) * w.div_ceil(s) * o;
        let mut y = arr(n);
        let b = vec![0.1; o];
        let mut j = Convolution::new(win, wt.as_slice().unwrap(), c, o);
        j.groups = g;
        j.bias = Some(&b);
        j.activation = Activation::Relu;
        let mut sc = vec![0; j.worker_bytes()];
        let mut best = f64::MAX;
        for _ in 0..100 {
            let t = std::time::Instant::now();
            j.run(Cpu::detect(), x.as_slice().unwrap(), y.as_mut_slice().unwrap(), &mut sc)
                .unwrap();
            best = best.min(t.elapsed().as_secs_f64());
        }
        println!(
            "{h}x{w} {c}->{o} k{k} s{s} g{g}: {:.1}us {:.1} GF scratch {}",
            best * 1e6,
            2.0 * (n * k * k * c / g) as f64 / best / 1e9,
            sc.len()
        );
    }
}
