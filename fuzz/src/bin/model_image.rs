//! A model image with a good checksum loads or is refused, and whatever loads runs without a panic.
#![no_main]

use graflow::model::Runner;
use graflow::{Array, Buffer, Cpu};
use graflow_core::model::{Model, seal};

const MOST_BYTES: usize = 1 << 22;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut image = Buffer::from(data);
    seal(&mut image);
    let Ok(model) = Model::new(&image) else { return };
    let inputs_fit = model.inputs().all(|port| model.value(port.value).unwrap().bytes < MOST_BYTES);
    if model.arena_bytes(1) > MOST_BYTES || !inputs_fit {
        return;
    }
    let Ok(mut runner) = Runner::new(model, 1) else { return };
    for length in [3, 0, 1] {
        let zeros = model.inputs().map(|port| {
            let lengths = port.ty.shape.iter().map(|axis| axis.as_fixed().unwrap_or(length));
            Array::zeroed(port.ty.dtype, &lengths.collect::<Vec<_>>())
        });
        if let Ok(inputs) = zeros.collect::<Result<Vec<_>, _>>() {
            let _ = runner.run(Cpu::detect(), &inputs.iter().map(Array::view).collect::<Vec<_>>());
        }
    }
});
