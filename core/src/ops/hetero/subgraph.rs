//! Subgraphs of one relation. Each has the order of its namesake on [`Graph`], and takes the
//! results of [`Relation`](crate::ops::segment::Relation) where that needs an index.

use super::layer::data;
use super::neighbourhood::{Scratch, name_dim};
use crate::Cpu;
use crate::error::{Result, ensure_len};
use crate::hetero::{
    Columns, Derived, Direction, Fanout, Graph, Index, Maps, Nodes, Storage, Workspace,
};
use crate::index::Groups;
use crate::memory::DType;
use crate::model::{Axis, Step};
use crate::ops::segment::length_attribute;
use crate::program::{Attribute, AttributeKind, Infer, Operator, Port};

const IN: [Port; 3] =
    [Port::data("in_starts"), Port::data("in_neighbours"), Port::data("in_edge_ids")];
const OUT: [Port; 3] =
    [Port::data("out_starts"), Port::data("out_neighbours"), Port::data("out_edge_ids")];
const OUTPUTS: [&str; 4] = ["src", "dst", "edge_ids", "nodes"];

/// The length of each input but the last few optional ones, all of which are lists of `u32`.
fn lengths<const N: usize>(node: &Infer<'_, '_>) -> Result<[Axis; N]> {
    let mut lengths = [Axis::default(); N];
    for (port, length) in lengths.iter_mut().enumerate() {
        [*length] = node.typed(port, DType::U32)?;
    }
    Ok(lengths)
}

fn declare(node: &mut Infer<'_, '_>, edges: Axis, nodes: Option<Axis>) -> Result {
    node.scratch(nodes.map_or(0, |nodes| Scratch::bytes(node.capacity(nodes))))?;
    [edges; 3].iter().chain(&nodes).try_for_each(|&axis| node.output(DType::U32, &[axis]))
}

type Cut<'a> =
    &'a dyn for<'m> Fn(Cpu<'_>, &Graph<'_>, Groups<'_>, Workspace<'m>) -> Result<Derived<'m>>;

/// Runs `cut` on the ids at port 0 and the graph at the next ports: an index for each of
/// `directions`, or else its two columns. `dims` says which of the step's dims count the nodes
/// and the edges, where it has one.
fn run(
    step: &mut Step<'_>,
    directions: &[Direction],
    dims: [Option<usize>; 2],
    cut: Cut<'_>,
) -> Result {
    let (ids, first, second) =
        (step.input::<u32>(0)?, step.input::<u32>(1)?, step.input::<u32>(2)?);
    // Operations that follow an index read only the length of the columns.
    let (src, nodes) = match directions {
        [] => (first, step.length(step.attributes().length(0)?)?),
        _ => (second, first.len().saturating_sub(1)),
    };
    let (node_starts, edge_starts, offsets) =
        (&[0, nodes as u32], &[0, src.len() as u32], &[0, nodes as u32 + 1]);
    let columns =
        Columns { node_starts, src_types: &[0], dst_types: &[0], edge_starts, src, dst: second };
    let mut graph =
        if directions.is_empty() { Graph::new(columns)? } else { Graph::trusted(columns) };
    for (&direction, port) in directions.iter().zip([1, 4]) {
        let (starts, neighbours, edge_ids) =
            (step.input(port)?, step.input(port + 1)?, step.input(port + 2)?);
        ensure_len("entries of the starts", nodes + 1, starts.len())?;
        graph = graph.with_index(direction, Index { offsets, starts, neighbours, edge_ids });
    }
    let (mut node_ids, mut slots): (&mut [u32], &mut [u32]) = (&mut [], &mut []);
    if step.output_count() > 3 {
        node_ids = step.output_room(3)?;
        slots = Scratch::carve(step.scratch()?, node_ids.len())?.slots;
    }
    let [node_starts, src_types, dst_types, edge_starts] = &mut [[0; 2]; 4];
    let (src, dst, edge_ids) = (step.output_room(0)?, step.output_room(1)?, step.output_room(2)?);
    let storage = Storage { node_starts, src_types, dst_types, edge_starts, src, dst };
    let maps = Maps { node_ids, edge_ids, edge_types: &mut [], slots, offsets: &mut [] };
    let result = cut(
        step.cpu(),
        &graph,
        Groups { starts: &[0, ids.len() as u32], items: ids },
        Workspace { storage, maps },
    );
    let size = result
        .map_err(|error| name_dim(step, error, dims.map(|dim| dim.unwrap_or(2))))?
        .graph
        .size();
    let mut lengths = dims.into_iter().zip([size.nodes, size.edges]);
    lengths.try_for_each(|(dim, length)| dim.map_or(Ok(()), |dim| step.set_dim(dim, length)))
}

kernel! {
    /// The edges among distinct `nodes`, which are numbered by position. Its dim is `edges`.
    NodeSubgraph = "node_subgraph", |step| {
        run(step, &[Direction::Out], [None, Some(0)], &|cpu, graph, nodes, space| graph.node_subgraph(cpu, nodes, Nodes::Relabel, space))
    }
}

impl Operator for NodeSubgraph {
    signature!([Port::data("nodes"), OUT[0], OUT[1], OUT[2]], OUTPUTS, []);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let [nodes, _, edges, _] = lengths(node)?;
        let edges = node.new_dim("edges", node.capacity(edges))?;
        declare(node, edges, Some(nodes))
    }
}

kernel! {
    /// The given `edges` of a graph of `nodes` nodes, with their ends renumbered. Its dim is `nodes`.
    EdgeSubgraph = "edge_subgraph", |step| {
        run(step, &[], [Some(0), None], &|cpu, graph, edges, space| graph.edge_subgraph(cpu, edges, Nodes::Relabel, space))
    }
}

impl Operator for EdgeSubgraph {
    signature!(
        [Port::data("edges"), Port::data("src"), Port::data("dst")],
        OUTPUTS,
        [length_attribute("nodes")]
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let ([edges, _, _], all) = (lengths(node)?, node.attributes().length(0)?);
        let nodes =
            node.new_dim("nodes", node.capacity(all).min(node.capacity(edges).saturating_mul(2)))?;
        declare(node, edges, Some(nodes))
    }
}

kernel! {
    /// The nodes within `hops` steps of `seeds`, ascending, and the edges among them. Its dims are
    /// `nodes` and `edges`.
    KhopSubgraph = "khop_subgraph", |step| {
        let (hops, both) = (step.attributes().count(0)?, [Direction::In, Direction::Out]);
        run(step, &both, [Some(0), Some(1)], &|cpu, graph, seeds, space| graph.khop_in_subgraph(cpu, seeds, hops, space))
    }
}

impl Operator for KhopSubgraph {
    signature!(
        [Port::data("seeds"), IN[0], IN[1], IN[2], OUT[0], OUT[1], OUT[2]],
        OUTPUTS,
        [Attribute::required("hops", AttributeKind::Int)]
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let [_, starts, edges, ..] = lengths::<7>(node)?;
        node.attributes().count(0)?;
        let nodes = node.new_dim("nodes", node.capacity(starts).saturating_sub(1))?;
        let edges = node.new_dim("edges", node.capacity(edges))?;
        declare(node, edges, Some(nodes))
    }
}

kernel! {
    /// `fanout` in-edges of each of `seeds`, or all for -1, with their ends' ids unchanged. The
    /// choice follows the attribute `seed` and, to vary from frame to frame, the number `frame`.
    /// Its dim is `edges`.
    SampleNeighbours = "sample_neighbours", |step| {
        let (attributes, frame) = (step.attributes(), step.optional::<u32>(4)?.and_then(<[u32]>::first));
        let fanout = Fanout::new(attributes.int(0)?.into(), attributes.flag(1)?);
        let seed = u64::from(attributes.int(2)?.cast_unsigned()) | u64::from(*frame.unwrap_or(&0)) << 32;
        run(step, &[Direction::In], [None, Some(0)], &|_, graph, seeds, space| graph.sample_neighbours(seeds, fanout, seed, space))
    }
}

impl Operator for SampleNeighbours {
    signature!(
        [Port::data("seeds"), IN[0], IN[1], IN[2], data("frame")],
        ["src", "dst", "edge_ids"],
        [
            Attribute::required("fanout", AttributeKind::Int),
            Attribute::flag("replace", false),
            Attribute::int("seed", 0)
        ]
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let [seeds, _, edges, _] = lengths(node)?.map(|axis| node.capacity(axis));
        if node.has_input(4) {
            node.shape(4, DType::U32)?;
        }
        // Taking every edge is bounded by the graph only if the seeds are distinct.
        let most = node.attributes().count(0).map_or(edges, |fanout| fanout.saturating_mul(seeds));
        let edges = node.new_dim("edges", most)?;
        declare(node, edges, None)
    }
}
