//! Graph attention.

use super::layer::{DST, Layer, Layout, SRC, X, X_DST, done, maybe};
use crate::error::{Error, Result};
use crate::memory::{Access, DType, cast_mut};
use crate::model::Axis;
use crate::ops::dense::{LeakyRelu, Mul, ReduceMean, reshape};
use crate::ops::segment::{Aggregate, EdgeSoftmax, Gather};
use crate::program::{Attribute, Call, Operator, Outputs, Port, Program, Value};

const SLOPE: Attribute = Attribute::float("negative_slope", 0.2);

impl Layer<'_, '_> {
    /// The attended rows with their heads side by side, and the number and width of the heads.
    /// `maps` names the one linear map and then those for each side, and `vectors` the attention's.
    fn attend(&mut self, maps: [&str; 3], vectors: [&str; 2]) -> Result<(Value, [Axis; 2])> {
        let weights = match (self.optional(maps[0]), self.optional(maps[1])) {
            (None, Some(left)) => [left, self.needed(maps[2])?],
            _ => self
                .refuse(&maps[1..], "cannot stand beside one map for both sides")
                .and(self.needed(maps[0]))
                .map(|both| [both; 2])?,
        };
        let z = [
            self.linear(self.x, weights[0], Layout::OutIn)?,
            self.linear(self.x_dst, weights[1], Layout::OutIn)?,
        ];
        let [_, heads, width] =
            self.program.ty(self.needed(vectors[0])?)?.shape.fixed("axes of the attention")?;
        let count =
            heads.as_fixed().ok_or(Error::invalid("the number of heads must be a constant"))?;
        // With each head's vector in a row of its own, one product gives the scores of all heads.
        let diagonal = self.program.constant_with(DType::F32, &[count, count, 1], |bytes| {
            let values = cast_mut::<f32>("mask", bytes)?;
            (0..count).try_for_each(|head| values.at_mut(head * count + head).map(|one| *one = 1.0))
        })?;
        // Scores are kept in the relation's own order, so that each node's lie together.
        let [starts, neighbours, ids] = self.relation()?;
        let ends = [neighbours, self.program.emit(&Gather, &[self.ends[1], ids], &[])?];
        let (all, mut scores) = (self.program.product(heads, width)?, [Value::NONE; 2]);
        for (((score, vector), z), end) in scores.iter_mut().zip(vectors).zip(z).zip(ends) {
            let rows = self.program.emit(&Mul, &[diagonal, self.needed(vector)?], &[])?;
            let rows = reshape(self.program, rows, &[heads, all])?;
            let of_nodes = self.linear(z, rows, Layout::OutIn)?;
            *score = self.program.emit(&Gather, &[of_nodes, end], &[])?;
        }
        let scores = self.add(scores[0], scores[1])?;
        let scores =
            self.program.emit(&LeakyRelu, &[scores], &[("slope", self.call.get(SLOPE.name)?)])?;
        let shares = self.program.emit(&EdgeSoftmax, &[scores, starts], &[])?;
        let y =
            self.program.emit(&Aggregate, &[z[0], starts, neighbours, Value::NONE, shares], &[])?;
        Ok((y, [heads, width]))
    }
}

kernel! {
    /// DGL's `GATConv`, whose result is `[nodes, heads, outputs]`. It adds no self-loops.
    /// `residual` is needed only for the identity, which has no weights.
    DglGatConv = "dgl_gat_conv"
}

impl Operator for DglGatConv {
    signature!(
        [
            X,
            SRC,
            DST,
            X_DST,
            maybe("fc.weight"),
            maybe("fc_src.weight"),
            maybe("fc_dst.weight"),
            Port::parameter("attn_l"),
            Port::parameter("attn_r"),
            maybe("bias"),
            maybe("res_fc.weight"),
            maybe("res_fc.bias"),
        ],
        ["y"],
        [SLOPE, Attribute::flag("residual", false)]
    );

    fn expand<'a>(&self, program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
        let mut layer = Layer::new(program, call)?;
        let (mut y, [heads, width]) =
            layer.attend(["fc.weight", "fc_src.weight", "fc_dst.weight"], ["attn_l", "attn_r"])?;
        let residual = match layer.optional("res_fc.weight") {
            Some(weight) => Some(layer.linear(layer.x_dst, weight, Layout::OutIn)?),
            None => call.attributes().flag(1)?.then(|| layer.floats(layer.x_dst)).transpose()?,
        };
        y = residual.map_or(Ok(y), |residual| layer.add(y, residual))?;
        y = layer.biased(y, &["res_fc.bias", "bias"])?;
        done(reshape(layer.program, y, &[layer.nodes[1], heads, width]))
    }
}

kernel! {
    /// PyG's `GATConv`. Its heads stand side by side or, without `concat`, are averaged.
    PygGatConv = "pyg_gat_conv"
}

impl Operator for PygGatConv {
    signature!(
        [
            X,
            SRC,
            DST,
            X_DST,
            maybe("lin.weight"),
            maybe("lin_src.weight"),
            maybe("lin_dst.weight"),
            Port::parameter("att_src"),
            Port::parameter("att_dst"),
            maybe("bias"),
        ],
        ["y"],
        [SLOPE, Attribute::flag("concat", true), Attribute::flag("add_self_loops", true)]
    );

    fn expand<'a>(&self, program: &mut Program<'a>, call: &Call<'a>) -> Result<Option<Outputs>> {
        let mut layer = Layer::new(program, call)?;
        if call.attributes().flag(2)? {
            layer.replace_self_loops()?;
        }
        let (mut y, [heads, width]) = layer
            .attend(["lin.weight", "lin_src.weight", "lin_dst.weight"], ["att_src", "att_dst"])?;
        if !call.attributes().flag(1)? {
            y = reshape(layer.program, y, &[layer.nodes[1], heads, width])?;
            y = layer.program.emit(&ReduceMean, &[y], &[("axes", 1.into())])?;
        }
        done(layer.biased(y, &["bias"]))
    }
}
