//! A model image with a good checksum loads or is refused, and whatever loads runs without a panic.
#![no_main]

use graflow_core::model::{Model, seal};
use graflow_fuzz::{Choices, run_model};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut image = graflow::Buffer::from(data);
    seal(&mut image);
    if let Ok(model) = Model::new(&image) {
        // The bytes where the checksum goes are free to choose the inputs.
        run_model(model, &Choices::new(&data[8..12].repeat(20)));
    }
});
