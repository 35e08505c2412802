//! Graph convolutions and GraphSAGE.

use super::layer::{DST, Layer, Layout, SRC, X, X_DST, data, done, maybe};
use crate::error::Result;
use crate::hetero::Direction;
use crate::ops::dense::Relu;
use crate::program::{Attribute, Call, Operator, Outputs, Port, Program, Value};

kernel! {
    /// DGL's `GraphConv`. It adds no self-loops, and a node with no in-edges gets the bias.
    /// Degrees ignore `edge_weight`.
    DglGraphConv = "dgl_graph_conv"
}

impl Operator for DglGraphConv {
    signature!(
        [X, SRC, DST, X_DST, data("edge_weight"), Port::parameter("weight"), maybe("bias")],
        ["y"],
        [Attribute::choice("norm", &["both", "right", "left", "none"])]
    );

    fn expand<'a>(&self, program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
        let sides =
            call.attributes().choice(0, &[[true; 2], [false, true], [true, false], [false; 2]])?;
        let mut layer = Layer::new(program, call)?;
        let y = convolve(&mut layer, "weight", Layout::InOut, sides, Direction::Out)?;
        done(layer.biased(y, &["bias"]))
    }
}

/// Sums over the in-edges, dividing by the degrees at the chosen ends, or by their roots if at both.
fn convolve(
    layer: &mut Layer<'_, '_>,
    weight: &str,
    layout: Layout,
    [left, right]: [bool; 2],
    source_degree: Direction,
) -> Result<Value> {
    layer.convolve(layer.needed(weight)?, layout, &|layer, x| {
        let x = if left { layer.by_degree(x, source_degree, right, 0)? } else { x };
        let sum = layer.aggregate(x, "sum", layer.optional("edge_weight"))?;
        if right { layer.by_degree(sum, Direction::In, left, 0) } else { Ok(sum) }
    })
}

kernel! {
    /// PyG's `GCNConv`, which divides by the roots of the in-degrees at both ends of an edge.
    PygGcnConv = "pyg_gcn_conv"
}

impl Operator for PygGcnConv {
    signature!(
        [X, SRC, DST, Port::parameter("lin.weight"), maybe("bias")],
        ["y"],
        [Attribute::flag("normalize", true)]
    );

    fn expand<'a>(&self, program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
        let (mut layer, normalize) = (Layer::new(program, call)?, call.attributes().flag(0)?);
        if normalize {
            layer.replace_self_loops()?;
        }
        let y = convolve(&mut layer, "lin.weight", Layout::OutIn, [normalize; 2], Direction::In)?;
        done(layer.biased(y, &["bias"]))
    }
}

kernel! {
    /// DGL's `SAGEConv`, with the biases of any of its versions.
    DglSageConv = "dgl_sage_conv"
}

impl Operator for DglSageConv {
    signature!(
        [
            X,
            SRC,
            DST,
            X_DST,
            data("edge_weight"),
            Port::parameter("fc_neigh.weight"),
            maybe("fc_neigh.bias"),
            maybe("fc_self.weight"),
            maybe("fc_self.bias"),
            maybe("fc_pool.weight"),
            maybe("fc_pool.bias"),
            maybe("bias"),
        ],
        ["y"],
        [Attribute::choice("aggregator_type", &["mean", "gcn", "pool"])]
    );

    fn expand<'a>(&self, program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
        let [gcn, pool] =
            call.attributes().choice(0, &[[false; 2], [true, false], [false, true]])?;
        let mut layer = Layer::new(program, call)?;
        let (weight, factors) = (layer.needed("fc_neigh.weight")?, layer.optional("edge_weight"));
        if !pool {
            layer.refuse(
                &["fc_pool.weight", "fc_pool.bias"],
                "belongs to the aggregator_type pool",
            )?;
        }
        if gcn {
            layer.refuse(
                &["fc_self.weight", "fc_self.bias"],
                "has no place in the aggregator_type gcn",
            )?;
            let sum = layer
                .convolve(weight, Layout::OutIn, &|layer, x| layer.aggregate(x, "sum", factors))?;
            let own = layer.linear(layer.x_dst, weight, Layout::OutIn)?;
            let sum = layer.add(sum, own)?;
            let mean = layer.by_degree(sum, Direction::In, false, 1)?;
            return done(layer.biased(mean, &["fc_neigh.bias", "bias"]));
        }
        let others = if pool {
            let x = layer.linear(layer.x, layer.needed("fc_pool.weight")?, Layout::OutIn)?;
            let x = layer.biased(x, &["fc_pool.bias"])?;
            let x = layer.program.emit(&Relu, &[x], &[])?;
            let greatest = layer.aggregate(x, "max", factors)?;
            layer.linear(greatest, weight, Layout::OutIn)?
        } else {
            layer.share_pass(["fc_neigh.weight", "fc_self.weight"])?;
            layer
                .convolve(weight, Layout::OutIn, &|layer, x| layer.aggregate(x, "mean", factors))?
        };
        let own = layer.linear(layer.x_dst, layer.needed("fc_self.weight")?, Layout::OutIn)?;
        let own = layer.biased(own, &["fc_self.bias", "fc_neigh.bias", "bias"])?;
        done(layer.add(others, own))
    }
}

kernel! {
    /// PyG's `SAGEConv`. Without `lin_r.weight` it is that with `root_weight=False`.
    PygSageConv = "pyg_sage_conv"
}

impl Operator for PygSageConv {
    signature!(
        [
            X,
            SRC,
            DST,
            X_DST,
            Port::parameter("lin_l.weight"),
            maybe("lin_l.bias"),
            maybe("lin_r.weight")
        ],
        ["y"],
        [Attribute::choice("aggr", AGGREGATORS)]
    );

    fn expand<'a>(&self, program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
        let (mut layer, how) =
            (Layer::new(program, call)?, call.attributes().choice(0, AGGREGATORS)?);
        let weight = layer.needed("lin_l.weight")?;
        let others = if matches!(how, "mean" | "sum") {
            layer.share_pass(["lin_l.weight", "lin_r.weight"])?;
            layer.convolve(weight, Layout::OutIn, &|layer, x| layer.aggregate(x, how, None))?
        } else {
            let extreme = layer.aggregate(layer.x, how, None)?;
            layer.linear(extreme, weight, Layout::OutIn)?
        };
        let Some(root) = layer.optional("lin_r.weight") else {
            return done(layer.biased(others, &["lin_l.bias"]));
        };
        let own = layer.linear(layer.x_dst, root, Layout::OutIn)?;
        let own = layer.biased(own, &["lin_l.bias"])?;
        done(layer.add(others, own))
    }
}

const AGGREGATORS: &[&str] = &["mean", "max", "sum", "min"];
