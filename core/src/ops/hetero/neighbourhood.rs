//! Inference for chosen nodes alone.

use crate::error::{Error, ErrorKind, Place, Result, ensure};
use crate::hetero::neighbourhood::{Found, StoredIndex};
use crate::index::Table;
use crate::memory::{DType, Padded};
use crate::model::Step;
use crate::program::{Attribute, AttributeKind, Infer, Operator, Port};

crate::layout! {
    pub(super) struct Scratch(nodes) {
        pub slots: [u32; Table::slots(nodes)],
    }
}

kernel! {
    /// The part of a graph that `hops` layers read to compute `seeds`.
    ///
    /// The graph is CSC and the `indptr` of CSR, as `u32`, `i32` or `i64` at any address, so it can
    /// stay in a DGL file in flash. Gather the features by `nodes`, run at most `hops` layers on
    /// `src` and `dst`, and gather the result by `positions`: it equals that of the whole graph,
    /// because those layers take their degrees from here. `entries` holds the place of each edge in
    /// `in_neighbours`. The dims are `nodes` and `edges`.
    Neighbourhood = "neighbourhood", |step| forward(step)
}

impl Operator for Neighbourhood {
    signature!(
        [
            Port::data("seeds"),
            Port::data("in_starts"),
            Port::data("in_neighbours"),
            Port::data("out_starts")
        ],
        ["nodes", "src", "dst", "entries", "positions", "in_degrees", "out_degrees", "self_loops"],
        [Attribute::required("hops", AttributeKind::Int)]
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let length = |port| {
            let dtype = node.input(port)?.dtype;
            let ids = ensure(
                matches!(dtype, DType::U32 | DType::I32 | DType::I64),
                "must be u32, i32 or i64",
            );
            ids.map_err(|error| error.at(Place::Input(port)))?;
            Ok::<_, Error>(node.typed::<1>(port, dtype)?[0])
        };
        let (seeds, starts, edges) = (length(0)?, length(1)?, length(2)?);
        node.same("entries of out_starts", starts, length(3)?)?;
        node.attributes().count(0)?;
        let nodes = node.new_dim("nodes", node.capacity(starts).saturating_sub(1))?;
        let edges = node.new_dim("edges", node.capacity(edges))?;
        node.scratch(Scratch::bytes(node.capacity(nodes)))?;
        [nodes, edges, edges, edges, seeds, nodes, nodes, nodes]
            .iter()
            .try_for_each(|&axis| node.output(DType::U32, &[axis]))
    }
}

fn forward(step: &mut Step<'_>) -> Result {
    let graph = StoredIndex {
        in_starts: step.tensor(1)?,
        in_neighbours: step.tensor(2)?,
        out_starts: step.tensor(3)?,
    };
    let mut found = Found {
        nodes: Padded::new("nodes", step.output_room(0)?),
        edges: [step.output_room(1)?, step.output_room(2)?, step.output_room(3)?],
        positions: step.output(4)?,
    };
    let slots = Scratch::carve(step.scratch()?, found.nodes.capacity())?.slots;
    let edges = graph.search(&step.tensor(0)?, step.attributes().count(0)?, slots, &mut found);
    let edges = edges.map_err(|error| name_dim(step, error, [0, 1]))?;
    step.set_dim(0, found.nodes.len())?;
    step.set_dim(1, edges)?;
    let (incoming, outgoing, loops) =
        (step.output::<u32>(5)?, step.output::<u32>(6)?, step.output::<u32>(7)?);
    for (((&node, incoming), outgoing), loops) in
        found.nodes.iter().zip(incoming).zip(outgoing).zip(loops)
    {
        [*incoming, *outgoing, *loops] = graph.degrees(node)?;
    }
    Ok(())
}

/// Turns a lack of room for nodes or for edges into the error that names that one of `dims`.
pub(super) fn name_dim(step: &mut Step<'_>, error: Error, dims: [usize; 2]) -> Error {
    let dim = match error.what {
        "nodes" if error.kind == ErrorKind::Capacity => dims[0],
        "edges" if error.kind == ErrorKind::Capacity => dims[1],
        _ => return error,
    };
    step.set_dim(dim, error.needed as usize).err().unwrap_or(error)
}
