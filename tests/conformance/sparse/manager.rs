//! The steps of a case in a manager: keys, rows and pairs.

use super::{coords, reordered, sorted, with_manager};
use crate::recorded::{Arrays, list, numbers, text};
use graflow::Cpu;
use graflow_core::Result;
use graflow_core::sparse::{Connection, Kernel, Key, Layer, Manager};
use graflow_tests::{floats, integers};
use serde_json::Value;
use std::collections::BTreeMap;

/// `found` holds the results of the compiled model, which decide what is pruned.
pub fn check(params: &Value, steps: &[Value], inputs: &Arrays, found: &Arrays, expected: &Arrays) {
    with_manager(list(&steps[0]["tensor_stride"]).len(), |manager| {
        let mut keys = BTreeMap::<&str, Key>::new();
        for step in steps {
            let read: Vec<_> = list(&step["in"]).iter().map(|name| keys[text(name)]).collect();
            let name = text(&step["out"]);
            let key = match layer(step) {
                Some(layer) => {
                    let onto = step.get("onto").map(|name| &keys[text(name)]);
                    let link =
                        manager.connect(Cpu::detect(), layer, &kernel(step), &read[0], onto)?;
                    if let Some(expected) = expected.get(&format!("{name}.pairs")) {
                        assert_eq!(
                            pairs(manager, &read[0], link)?,
                            integers(expected),
                            "{name}.pairs"
                        );
                    }
                    link.key
                }
                None => other(manager, step, &read, inputs, found)?,
            };
            keys.insert(name, key);
        }
        for output in list(&params["outputs"]) {
            let (name, id) = (text(&output["name"]), text(&output["string_id"]));
            let (key, rows) = (keys[name], manager.coords(&keys[name])?);
            assert_eq!(key.tensor_stride(), numbers(&output["tensor_stride"]), "{name}");
            match id.strip_suffix('*') {
                Some(front) => assert_eq!(
                    key.id().strip_prefix(front.as_bytes()).map(<[_]>::len),
                    Some(5),
                    "{name}"
                ),
                None => assert_eq!(key.id(), id.as_bytes(), "{name}"),
            }
            assert_eq!(rows, coords(&found[&format!("{name}.coords")]), "{name}: the model's rows");
            let expected = coords(&expected[&format!("{name}.coords")]);
            assert_eq!(reordered(rows.values(), &sorted(rows)), expected.values(), "{name}");
        }
        Ok(())
    });
}

fn layer(step: &Value) -> Option<Layer> {
    Some(match text(&step["op"]) {
        "conv" if step["expand_coordinates"] == true => Layer::Expanding,
        "conv" | "channelwise_conv" => Layer::Convolution,
        "conv_transpose" => Layer::Transposed,
        "generative_conv_transpose" => Layer::Generative,
        "pool" => Layer::Pooling,
        "pool_transpose" => Layer::PoolingTransposed,
        _ => return None,
    })
}

fn kernel(step: &Value) -> Kernel {
    let each = |name| std::array::from_fn(|axis| numbers(&step[name]).get(axis).map_or(1, |&n| n));
    Kernel {
        size: each("kernel_size"),
        stride: each("stride"),
        dilation: each("dilation"),
        padding: [0; 4],
    }
}

fn other(
    manager: &mut Manager<'_>,
    step: &Value,
    read: &[Key],
    inputs: &Arrays,
    found: &Arrays,
) -> Result<Key> {
    let cpu = Cpu::detect();
    match text(&step["op"]) {
        "input" => {
            let key = Key::copied(&numbers(&step["tensor_stride"]), "")?;
            manager.insert(cpu, key, coords(&inputs[text(&step["coords"])]), &mut [], &mut [])
        }
        "prune" => {
            let scores = &found[&format!("{}.feats", text(&step["in"][0]))];
            let (channel, above) =
                (step["channel"].as_u64().unwrap(), step["keep_above"].as_f64().unwrap());
            let keep = |row: &[f32]| u8::from(row[channel as usize] > above as f32);
            let keep: Vec<_> = floats(scores).chunks(scores.shape()[1]).map(keep).collect();
            manager.prune(&read[0], &keep, &mut vec![0; keep.len()])
        }
        "global_pool" => manager.origin(cpu),
        "union" | "add" | "sub" | "mul" if read.iter().any(|key| *key != read[0]) => {
            manager.union(cpu, read, &mut [])
        }
        _ => Ok(read[0]),
    }
}

/// Sorted rows of offset, input and output, with voxels numbered in sorted order.
fn pairs(manager: &Manager<'_>, input: &Key, link: Connection) -> Result<Vec<i64>> {
    let ranks = |key| {
        let order = sorted(manager.coords(key).unwrap());
        let mut ranks = vec![0; order.len()];
        order.into_iter().zip(0..).for_each(|(row, rank)| ranks[row] = rank);
        ranks
    };
    let (from, to, map) = (ranks(input), ranks(&link.key), manager.pairs(link.kernel_map)?);
    let mut rows = Vec::new();
    for offset in 0..map.volume() {
        let (inputs, outputs) = map.offset(offset)?;
        rows.extend(
            inputs
                .iter()
                .zip(outputs)
                .map(|(&i, &o)| [offset as i64, from[i as usize], to[o as usize]]),
        );
    }
    rows.sort();
    Ok(rows.concat())
}
