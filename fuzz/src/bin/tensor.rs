//! Any bytes convert from any dtype without a panic, and integers survive exactly.
#![no_main]

use graflow_core::memory::{DType, Shape, Tensor};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    for &dtype in DType::ALL {
        let len = data.len() / dtype.size();
        let bytes = &data[..len * dtype.size()];
        let tensor = Tensor::new(dtype, Shape::new(&[len]).unwrap(), bytes).unwrap();
        let (mut integers, mut floats) = (vec![0i16; len], vec![0.0; len]);
        if tensor.read_integers("value", &mut integers).is_ok() {
            tensor.read_floats(&mut floats).unwrap();
            assert!(integers.iter().map(|&value| f32::from(value)).eq(floats));
        }
    }
});
