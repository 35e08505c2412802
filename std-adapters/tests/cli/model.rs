use crate::Folder;
use graflow::core::model::{Model, Session};
use graflow::{Array, Cpu, file, numpy};
use serde_json::json;

/// A folder with the example model, and its first `n` points as `n.npz` in another dtype.
fn ball(lengths: &[usize]) -> Folder {
    let folder = Folder::new();
    for name in ["model.json", "train.json", "weights.npz", "points.npy", "scores.npy"] {
        let from = format!("{}/../examples/ball/{name}", env!("CARGO_MANIFEST_DIR"));
        std::fs::copy(from, folder.path(name)).unwrap();
    }
    let points = floats(&numpy::read_npy(folder.path("points.npy")).unwrap());
    for &n in lengths {
        let x: Vec<f64> = points[..3 * n].iter().map(|&value| value.into()).collect();
        let (x, labels) = (Array::from_slice(&[n, 3], &x), Array::from_slice(&[n], &vec![1i64; n]));
        let (x, labels) = (x.unwrap(), labels.unwrap());
        let arrays = [("labels", labels.view()), ("x", x.view())];
        numpy::write_npz(folder.path(&format!("{n}.npz")), arrays).unwrap();
    }
    folder
}

fn floats(array: &Array) -> Vec<f32> {
    array.as_slice().unwrap().to_vec()
}

fn first_output(folder: &Folder) -> Vec<f32> {
    floats(&numpy::read_npz(folder.path("out.npz")).unwrap()[0].1)
}

fn edit(folder: &Folder, from: &str, to: &str) {
    let text = file::read_text(folder.path("model.json")).unwrap();
    assert!(text.contains(from));
    file::write(folder.path("model.json"), text.replace(from, to).as_bytes()).unwrap();
}

#[test]
fn one_image_and_one_arena_serve_every_length() {
    let folder = ball(&[1000, 1, 77]);
    let arena = folder.ok("compile model.json -o ball.gfm --header ball.h")["arena_bytes"].take();
    let header = file::read_text(folder.path("ball.h")).unwrap();
    assert!(header.contains(&format!("#define BALL_ARENA_BYTES {arena}u")));
    assert!(header.contains("&graflow_kernel_linear,") && !header.contains("relu"));

    let image = file::read_aligned(folder.path("ball.gfm")).unwrap();
    let (kernels, mut memory) =
        (graflow::model::kernels(), vec![0xFF; arena.as_u64().unwrap() as usize]);
    let mut session = Session::new(Model::new(&image).unwrap(), &kernels, &mut memory).unwrap();
    let [points, expected] = ["points.npy", "scores.npy"]
        .map(|name| floats(&numpy::read_npy(folder.path(name)).unwrap()));
    for n in [1000, 1, 77] {
        let report = folder.ok(&format!("run ball.gfm --input {n}.npz -o out.npz"));
        assert_eq!((&report["arena_bytes"], &report["lengths"]), (&arena, &json!({"points": n})));
        let scores = first_output(&folder);
        assert_eq!(scores.len(), 2 * n);
        assert!(scores.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-5));

        let x = Array::from_slice(&[n, 3], &points[..3 * n]).unwrap();
        session.run(Cpu::detect(), &[x.view()]).unwrap();
        assert_eq!(session.output(0).unwrap().as_slice::<f32>().unwrap(), scores);
    }
}

#[test]
fn a_capacity_comes_from_the_option_the_samples_the_file_or_the_input() {
    let folder = ball(&[10, 77]);
    let capacity = |options: &str| {
        folder.ok(&format!("compile model.json {options} -o ball.gfm"))["dims"]["points"].take()
    };
    assert_eq!(capacity(""), 8192);
    assert_eq!(capacity("--calibrate 77.npz --calibrate 10.npz"), 77);
    assert_eq!(capacity("--calibrate 10.npz --headroom 25"), 13);
    assert_eq!(capacity("--calibrate 10.npz --cap points=50"), 50);
    let message = folder.fails("run ball.gfm --input 77.npz -o out.npz");
    assert!(message.contains("77.npz: dim \"points\": length: needs 77, but the capacity is 50"));
    assert!(folder.fails("compile model.json --cap pts=5 -o x.gfm").contains("no dim \"pts\""));
    assert!(folder.fails("compile ball.gfm --cap points=5 -o x.gfm").contains("fixed"));

    edit(&folder, "\"dims\": {\"points\": 8192},", "");
    assert!(folder.fails("compile model.json -o x.gfm").contains("--cap points=N"));
    assert!(folder.ok("inspect model.json")["arena_bytes"].is_null());
    let fitted = folder.ok("run model.json --input points.npy -o out.npz")["arena_bytes"].take();
    assert_eq!(fitted, folder.ok("inspect model.json --cap points=1000")["arena_bytes"]);
}

#[test]
fn trained_weights_are_saved_and_used() {
    let folder = ball(&[77]);
    let loss = |options: &str| {
        folder.ok(&format!("run train.json --input 77.npz -o out.npz {options}"));
        first_output(&folder)[0]
    };
    let before = loss("");
    assert_eq!(loss("--repeat 3"), before);
    loss("--epochs 20 --save-weights head.npz");
    assert!(loss("--weights weights.npz --weights head.npz") < before / 10.0);
    assert!(folder.fails("run model.json -i 77.npz -o x.npz --epochs 2").contains("no training"));
}

#[test]
fn a_model_is_inspected_profiled_and_drawn() {
    let folder = ball(&[10]);
    edit(&folder, "\"shares\"", r#""*/ \"odd\"\n""#);
    let report = folder.ok("inspect model.json");
    assert_eq!(report["steps"][0]["outputs"], json!(["f32[points, 32]"]));
    assert!(report["lower_bound_bytes"].as_u64() <= report["arena_bytes"].as_u64());
    let profile = folder.ok("run model.json -i 10.npz -o out.npz --profile")["profile"].take();
    assert_eq!((profile.as_array().unwrap().len(), &profile[0]["name"]), (5, &json!("fc1")));

    folder.ok("compile model.json -o ball.gfm --header 1-ball.h");
    let header = file::read_text(folder.path("1-ball.h")).unwrap();
    assert!(header.contains("#define MODEL_1_BALL_OUTPUT_____ODD__ 1u"));
    folder.ok("draw ball.gfm -o ball.dot");
    let dot = file::read_text(folder.path("ball.dot")).unwrap();
    assert!(
        dot.contains("step0 -> step1 [label=\"f32[points, 32]\"]") && dot.contains(r#"\"odd\""#)
    );
    assert_eq!(folder.ok("operators top_k")["top_k"]["outputs"], json!(["values", "indices"]));
}

#[test]
fn bad_inputs_are_named_and_no_file_is_lost() {
    let folder = ball(&[]);
    let (x, labels) = (Array::from_slice(&[1, 3], &[0f32; 3]), Array::from_slice(&[1], &[-1i64]));
    let (x, labels) = (x.unwrap(), labels.unwrap());
    numpy::write_npz(folder.path("in.npz"), [("x", x.view()), ("labels", labels.view())]).unwrap();
    for (line, cause) in [
        ("run train.json -i in.npz -o out.npz", "in.npz: input \"labels\": index 0: value: -1"),
        ("run model.json -i weights.npz -o out.npz", "no array for the input \"x\""),
        ("run model.json -i scores.npy -o out.npz", "expected shape [points, 3], found [1000, 2]"),
        ("run model.json -i in.npz -o ./in.npz", "overwrite"),
        ("run model.json -i in.npz -o weights.npz", "overwrite"),
        ("compile model.json -o a.gfm --header absent/a.h", "absent/a.h"),
        ("compile points.npy -o a.gfm", "points.npy: it is neither"),
    ] {
        let message = folder.fails(line);
        assert!(message.contains(cause), "{line}: {message}");
    }
}
