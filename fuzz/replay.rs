//! Runs every fuzz target on its folder of `corpus`, as an ordinary test.
//!
//! This crate stands in for libFuzzer, so the replay needs no second build of the library.
#![allow(unused_attributes, reason = "each target starts with `no_main`")]

extern crate self as graflow_fuzz;
extern crate self as libfuzzer_sys;

#[path = "src/lib.rs"]
mod shared;

pub use shared::*;
use std::path::{Path, PathBuf};

fn entries(folder: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fuzz").join(folder);
    std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

macro_rules! fuzz_target {
    (|$data:ident: &[u8]| $body:block) => {
        #[test]
        fn corpus() {
            let run = |$data: &[u8]| $body;
            let name = module_path!().rsplit("::").next().unwrap();
            for path in crate::entries(&format!("corpus/{name}")) {
                println!("{}", path.display());
                run(&std::fs::read(path).unwrap());
            }
        }
    };
}
use fuzz_target;

macro_rules! targets {
    ($($name:ident)*) => {
        #[path = "src/bin"]
        mod targets {
            #[path = "c_api/main.rs"]
            mod c_api;
            $(mod $name;)*
        }

        #[test]
        fn no_target_is_left_out() {
            assert_eq!(entries("src/bin").len(), ["c_api", $(stringify!($name)),*].len());
        }
    };
}

targets! {
    cloud description dgl edge_table files flow graph graph_part kernel_map model_image numpy onnx
    operators tree_image tree_protobuf tree_text
}
