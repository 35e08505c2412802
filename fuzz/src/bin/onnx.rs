//! Any bytes are refused as an ONNX model, or compile to an image that loads and runs.
#![no_main]

use graflow::model::Source;
use graflow_core::{memory::DType, model::Model};
use graflow_fuzz::{Choices, run_model};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let _ = graflow::onnx::decode_tensor(data);
    let Ok(mut source) = Source::onnx(data.to_vec()) else { return };
    let backwards: Vec<_> = data.iter().rev().copied().collect();
    let choices = Choices::new(&backwards);
    source.open_dims().iter().for_each(|dim| source.set_capacity(dim, 5));
    let compiled = source.compile().or_else(|_| {
        // Axes, shapes and bounds are often inputs, and must be known at import.
        for name in source.input_names()?.iter().skip(1).take(4) {
            let shapes: [&[usize]; 6] = [&[], &[1], &[2], &[3], &[4], &[8]];
            let _ = shapes.iter().any(|shape| {
                choices.array(DType::I64, shape).and_then(|array| source.bind(name, array)).is_ok()
            });
        }
        source.compile()
    });
    if let Ok(image) = compiled {
        run_model(Model::new(&image).unwrap(), &choices);
    }
});
