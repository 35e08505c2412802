//! Any text is refused as a description, or compiles to an image that loads and runs.
#![no_main]

use graflow::model::{Source, read_weights};
use graflow_core::model::Model;
use graflow_fuzz::{Choices, run_model};

/// The weights of the descriptions in the corpus, for a text that holds the first of each pair.
const WEIGHTS: [(&str, &str); 5] = [
    ("weights.npz", "examples/ball/weights.npz"),
    ("sweeps", "examples/sweeps.safetensors"),
    ("dgl_rgcn", "tests/data/exported/dgl_rgcn.safetensors"),
    ("pyg_gat", "tests/data/exported/pyg_gat.safetensors"),
    ("spconv_unet", "tests/data/exported/spconv_unet.safetensors"),
];

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let text = String::from_utf8_lossy(data);
    let named = WEIGHTS.iter().find(|(name, _)| text.contains(name));
    let read = |(_, path): &_| read_weights(format!("{}/../{path}", env!("CARGO_MANIFEST_DIR")));
    let weights = named.map(read).transpose().unwrap().unwrap_or_default();
    let Ok(mut source) = Source::describe(&text, weights) else { return };
    source.open_dims().iter().for_each(|dim| source.set_capacity(dim, 5));
    if let Ok(image) = source.compile() {
        run_model(Model::new(&image).unwrap(), &Choices::new(&[3, 0, 1, 2, 1].repeat(20)));
    }
});
