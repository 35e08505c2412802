//! Any bytes are imported as an ONNX model, or refused, without a panic.
#![no_main]

use graflow::core::model::Model;
use graflow::model::Source;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let _ = graflow::onnx::decode_tensor(data);
    let Ok(mut source) = Source::onnx(data.to_vec()) else { return };
    source.open_dims().iter().for_each(|dim| source.set_capacity(dim, 5));
    if let Ok(image) = source.compile() {
        Model::new(&image).unwrap();
    }
});
