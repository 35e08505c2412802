//! Any text is refused, or compiles to an image that loads.
#![no_main]

use graflow::core::model::Model;
use graflow::{Array, model::Source};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let weights = vec![("a.weight".into(), Array::from_slice(&[2, 2], &[1f32; 4]).unwrap())];
    // As a whole file, and as the nodes of a valid one so that mutations reach the operators.
    let head = r#"{"version":1,"dims":{"n":4},"inputs":{"x":{"shape":["n",2]}},"outputs":["a"]"#;
    for text in [text, &format!(r#"{head},"nodes":[{{"name":"a","op":{text}}}]}}"#)] {
        if let Ok(image) = Source::describe(text, weights.clone()).and_then(|s| s.compile()) {
            Model::new(&image).unwrap();
        }
    }
});
