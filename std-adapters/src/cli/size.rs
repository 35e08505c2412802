//! `graflow size`: the memory for given capacities, as macros for static arenas in C.

use crate::session::Report;
use graflow::core::flow::{Frame, FrameCapacity};
use graflow::core::hetero::{IndexStorage, Size, Workspace};
use graflow::core::tree::Beam;
use graflow::core::{deform, sparse};
use graflow::{Error, Result, file};
use std::fmt::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("systems").required(true).multiple(true),
    after_help = "Each option takes KEY=N pairs separated by commas. A key with a default may be left out.\n\
        A model's arena is in the header of `graflow compile --header`.\n\n\
        Example:\n  graflow size --track pixels=307200,nodes=1500 -o sizes.h"
)]
pub struct Command {
    /// For graflow_frame_load: pixels, edges [30000], nodes [1500], num_adja [6], num_neigb [8], int32 [0]
    #[arg(long, group = "systems", value_name = "KEYS", value_parser = |text: &str| FRAME.parse(text))]
    frame: Option<Capacities>,
    /// For graflow_track: pixels, nodes [1500]
    #[arg(long, group = "systems", value_name = "KEYS", value_parser = |text: &str| TRACK.parse(text))]
    track: Option<Capacities>,
    /// For a heterograph operation's result, and for an index: nodes, edges, types [1], relations [1]
    #[arg(long, group = "systems", value_name = "KEYS", value_parser = |text: &str| GRAPH.parse(text))]
    graph: Option<Capacities>,
    /// For voxelising, and for a coordinate manager: points, rows, pairs, axes [3], maps [8], kernel_maps [8], offsets [216]
    #[arg(long, group = "systems", value_name = "KEYS", value_parser = |text: &str| VOXELS.parse(text))]
    voxels: Option<Capacities>,
    /// For a beam search: width, top, fanout [2]
    #[arg(long, group = "systems", value_name = "KEYS", value_parser = |text: &str| TREE.parse(text))]
    tree: Option<Capacities>,
    /// What each macro's name begins with
    #[arg(long, default_value = "GRAFLOW_SIZE", value_parser = prefix)]
    prefix: String,
    /// The C header to write
    #[arg(short, long)]
    output: Option<PathBuf>,
}

/// A block's name and bytes, and the macro in `graflow.h` for the handle that C keeps in it.
type Block = (&'static str, usize, Option<&'static str>);

/// Gives a capacity by its key.
type Lookup<'a> = &'a dyn Fn(&str) -> usize;

struct System {
    name: &'static str,
    /// Each capacity, with its default if it has one.
    keys: &'static [(&'static str, Option<usize>)],
    blocks: fn(Lookup<'_>) -> Vec<Block>,
}

static FRAME: System = System {
    name: "frame",
    keys: &[
        ("pixels", None),
        ("edges", Some(FrameCapacity::DEFAULT.edges)),
        ("nodes", Some(FrameCapacity::DEFAULT.nodes)),
        ("num_adja", Some(FrameCapacity::DEFAULT.anchors)),
        ("num_neigb", Some(FrameCapacity::DEFAULT.neighbours)),
        ("int32", Some(0)),
    ],
    blocks: |n| {
        let [pixels, edges, nodes, anchors, neighbours] =
            ["pixels", "edges", "nodes", "num_adja", "num_neigb"].map(n);
        let bytes = if n("int32") == 0 { Frame::<i16>::bytes } else { Frame::<i32>::bytes };
        vec![("bytes", bytes(FrameCapacity { pixels, edges, nodes, anchors, neighbours }), None)]
    },
};

static TRACK: System = System {
    name: "track",
    keys: &[("pixels", None), ("nodes", Some(1500))],
    blocks: |n| {
        let capacity = deform::Capacity { pixels: n("pixels"), nodes: n("nodes") };
        vec![("bytes", deform::track_bytes(capacity), None)]
    },
};

static GRAPH: System = System {
    name: "graph",
    keys: &[("nodes", None), ("edges", None), ("types", Some(1)), ("relations", Some(1))],
    blocks: |n| {
        let [nodes, edges, types, relations] = ["nodes", "edges", "types", "relations"].map(n);
        let output = Workspace::bytes(Size { types, relations, nodes, edges });
        // At worst every relation ends at every node.
        let index = IndexStorage::bytes(relations, relations.saturating_mul(nodes), edges);
        vec![("output_bytes", output, Some("GRAFLOW_HETERO_BYTES")), ("index_bytes", index, None)]
    },
};

static VOXELS: System = System {
    name: "voxels",
    keys: &[
        ("points", None),
        ("rows", None),
        ("pairs", None),
        ("axes", Some(3)),
        ("maps", Some(8)),
        ("kernel_maps", Some(8)),
        ("offsets", Some(8 * 27)),
    ],
    blocks: |n| {
        let [work, rows, pairs, axes, maps, kernel_maps, offsets] =
            ["points", "rows", "pairs", "axes", "maps", "kernel_maps", "offsets"].map(n);
        let capacity = sparse::Capacity { axes, maps, rows, kernel_maps, offsets, pairs, work };
        vec![
            ("voxelize_bytes", sparse::unique_bytes(work), None),
            (
                "manager_bytes",
                sparse::Manager::bytes(capacity),
                Some("GRAFLOW_SPARSE_MANAGER_BYTES"),
            ),
        ]
    },
};

static TREE: System = System {
    name: "tree",
    keys: &[("width", None), ("top", None), ("fanout", Some(2))],
    blocks: |n| {
        let batch = n("width").saturating_mul(n("fanout")).max(1);
        vec![("search_bytes", Beam::scratch_bytes(batch, n("top")), None)]
    },
};

#[derive(Clone)]
struct Capacities {
    system: &'static System,
    values: Vec<(&'static str, usize)>,
}

impl System {
    fn parse(&'static self, text: &str) -> Result<Capacities> {
        let mut values = Vec::new();
        for pair in text.split(',') {
            let (key, value) = pair.split_once('=').ok_or(Error::invalid("expected KEY=N"))?;
            let known = self.keys.iter().find(|known| known.0 == key.trim());
            let key =
                known.ok_or(Error::invalid(format_args!("\"{key}\" is not one of its keys")))?.0;
            let value = value
                .trim()
                .parse::<u32>()
                .map_err(|e| Error::invalid(format_args!("{key}: {e}")))?;
            if values.iter().any(|&(other, _)| other == key) {
                return Err(Error::invalid(format_args!("{key} is given twice")));
            }
            values.push((key, value as usize));
        }
        let value = |&(key, default): &(&'static str, Option<usize>)| {
            let given = values.iter().find(|given| given.0 == key).map(|given| given.1);
            Ok((key, given.or(default).ok_or(Error::invalid(format_args!("{key}=N is needed")))?))
        };
        Ok(Capacities { system: self, values: self.keys.iter().map(value).collect::<Result<_>>()? })
    }
}

fn prefix(text: &str) -> Result<String> {
    let is_name = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then(|| text.into()).ok_or(Error::invalid("it must be a C identifier"))
}

impl Command {
    pub fn run(self) -> Result<Report> {
        let (prefix, mut report, mut macros) = (self.prefix, serde_json::json!({}), String::new());
        let given = [self.frame, self.track, self.graph, self.voxels, self.tree];
        for Capacities { system, values } in given.into_iter().flatten() {
            let n = |key: &str| values.iter().find(|value| value.0 == key).expect("a listed key").1;
            let capacities = values.iter().map(|&(key, value)| (key, value, None));
            macros.push('\n');
            for (key, value, handle) in capacities.chain((system.blocks)(&n)) {
                if value == usize::MAX {
                    return Err(graflow::core::Error::overflow(system.name).into());
                }
                let name = format!("{prefix}_{}", format!("{}_{key}", system.name).to_uppercase());
                let text =
                    handle.map_or(format!("{value}u"), |handle| format!("({value}u + {handle})"));
                let _ = writeln!(macros, "#define {name} {text}");
                report[system.name][key] = value.into();
            }
        }
        if let Some(path) = self.output {
            let header = format!(
                "/* Capacities and their memory. Generated by `graflow size`. Do not edit. */\n\
                 #ifndef {prefix}_H\n#define {prefix}_H\n\n#include \"graflow.h\"\n{macros}\n#endif\n"
            );
            file::write(path, header.as_bytes())?;
        }
        Ok(report)
    }
}
