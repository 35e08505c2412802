//! Times each `NAME.onnx` of the folder on the frame in `NAME.npz`.

use graflow::core::model::Model;
use graflow::model::{Runner, Source, arrange_inputs};
use graflow::{Array, Cpu, Result, file, numpy};
use graflow_bench::{folder, time};

fn main() -> Result {
    for entry in std::fs::read_dir(folder())? {
        let path = entry?.path();
        if file::extension(&path) != "onnx" {
            continue;
        }
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let (mut source, frame) =
            (Source::open(&path)?, numpy::read_npz(path.with_extension("npz"))?);
        source.fit(&frame)?;
        let image = source.compile()?;
        let model = Model::new(&image)?;
        let inputs = arrange_inputs(&model, frame)?;
        let inputs: Vec<_> = inputs.iter().map(Array::view).collect();

        let (mut runner, cpu) = (Runner::new(model, 1)?, Cpu::detect());
        let outputs = runner.run(cpu, &inputs)?;
        let names = model.outputs().map(|port| port.name);
        numpy::write_npz(
            path.with_extension("out.npz"),
            names.zip(outputs.iter().map(Array::view)),
        )?;
        let mut session = runner.session();
        time(&name, || session.run(cpu, &inputs).is_ok());
        println!("{}", serde_json::json!({ format!("{name} arena"): model.arena_bytes(1) }));
    }
    Ok(())
}
