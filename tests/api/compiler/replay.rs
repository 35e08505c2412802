//! A device expands layers by running their hooks again, and must arrive at a host's image.

use super::toys::Toy::{Plus, Scale};
use graflow::model::{Source, build, read_weights};
use graflow_core::Result;
use graflow_core::memory::{DType, Tensor};
use graflow_core::model::Kernel;
use graflow_core::program::{Call, Operator, Outputs, Port, Program, Signature, Value};
use serde_json::{Value as Json, json};

/// Layers with one input, each named by what it does.
#[derive(Clone, Copy)]
enum Layer {
    /// Gives its input, and from then on the program replays hooks or not.
    Switch(bool),
    /// A thousand calls, each followed by a constant and a name of its own.
    Long,
    /// Tries another call after each that fails.
    Stubborn,
    /// Fails at its input after a call.
    Late,
}

impl Kernel for Layer {
    fn name(&self) -> &str {
        "layer"
    }
}

impl Operator for Layer {
    fn signature(&self) -> Signature<'_> {
        const { Signature { inputs: &[Port::data("own")], outputs: &["y"], attributes: &[] } }
    }

    fn expand<'a>(&self, program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
        let mut x = call.input(0)?;
        match *self {
            Self::Switch(true) => program.replay_hooks(),
            Self::Switch(false) => {}
            Self::Long => {
                for step in 0..1000 {
                    x = program.add(&step.to_string(), &Scale, &[x], &[])?[0];
                    let wide = program.constant(Tensor::from_slice(&[99], &[step as f32; 99])?)?;
                    x = program.emit(&Plus, &[x, wide], &[])?;
                }
            }
            Self::Stubborn => {
                let other = |program: &mut Program<'a>| program.emit(&Plus, &[x, x], &[]);
                x = program.emit(&Scale, &[x], &[]).or_else(|_| other(program)).unwrap_or(x);
            }
            Self::Late => {
                program.emit(&Scale, &[x], &[])?;
                return Call::new(&Plus, &[Value::NONE], &[]).map(|_| None);
            }
        }
        Ok(Some(x.into()))
    }
}

fn compiled(layer: &'static Layer, replays: bool) -> Result<Vec<u8>, String> {
    let image = build(&[], |program| {
        replays.then(|| program.replay_hooks());
        let x = program.input("x", DType::F32, &[99.into()])?;
        let y = program.add("node", layer, &[x], &[])?[0];
        Ok(program.output("y", y)?)
    });
    image.map(|image| image.to_vec()).map_err(|error| error.to_string())
}

#[test]
fn layers_of_the_callers_own_give_the_same_image() {
    for layer in [&Layer::Long, &Layer::Stubborn] {
        assert!(compiled(layer, true).unwrap() == compiled(layer, false).unwrap());
    }
}

#[test]
fn a_fault_after_a_call_names_the_port_of_the_layer() {
    for replays in [false, true] {
        let message = compiled(&Layer::Late, replays).unwrap_err();
        assert_eq!(message, r#"node "node": input "own": must be connected"#);
    }
}

#[test]
fn whole_networks_give_the_same_image() {
    let exported = ["dgl_rgcn", "pyg_gat", "minkunet", "spconv_unet"];
    let exported = exported.map(|name| format!("data/exported/{name}"));
    for name in exported.iter().map(String::as_str).chain(["../examples/ball/train"]) {
        let path = std::path::PathBuf::from(format!("{name}.json"));
        let mut json: Json = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        let weights = read_weights(path.with_file_name(json["weights"].as_str().unwrap())).unwrap();
        let first = json!({"name": "switch", "op": "layer", "inputs": 0});
        json["nodes"].as_array_mut().unwrap().insert(0, first);
        let [host, device] = [false, true].map(|replays| {
            let operators = [&Layer::Switch(replays) as &dyn Operator];
            let mut source = Source::describe(&json.to_string(), weights.clone()).unwrap();
            source.set_operators(&operators);
            source.open_dims().iter().for_each(|dim| source.set_capacity(dim, 100));
            source.compile().unwrap().to_vec()
        });
        assert!(host == device, "{name}");
    }
}
