//! The operators that can be imported, and the attributes that each may have.

use super::lower::{
    einsum, elementwise, image, index, linear, moves, norm, reduce, shapes, window,
};
use super::node::Node;
use super::proto::{self, kind};
use super::term::{Lowering, Term};
use super::{refuse, tensor};
use crate::{Context, Result};
use std::collections::BTreeMap;
use std::sync::LazyLock;

/// Before this opset, operators broadcast by other rules.
const OLDEST_OPSET: i64 = 7;

pub(super) type One = fn(&mut Lowering<'_, '_>, &Node<'_>) -> Result<Term>;
type Many = fn(&mut Lowering<'_, '_>, &Node<'_>) -> Result<Vec<Term>>;

#[derive(Clone, Copy)]
pub(super) enum Lower {
    One(One),
    Many(Many),
    Branch,
}

pub(super) struct Row {
    names: &'static str,
    pub lower: Lower,
    /// Whether the first input must be f32.
    pub floats_only: bool,
    /// Every attribute that the lowering honours, and after `=` the only values that it takes.
    attributes: &'static str,
    note: &'static str,
}

const fn any(names: &'static str, lower: One, attributes: &'static str) -> Row {
    Row { names, lower: Lower::One(lower), floats_only: false, attributes, note: "" }
}

const fn float(names: &'static str, lower: One, attributes: &'static str) -> Row {
    Row { floats_only: true, ..any(names, lower, attributes) }
}

const fn many(
    names: &'static str,
    floats_only: bool,
    lower: Many,
    attributes: &'static str,
) -> Row {
    Row { names, lower: Lower::Many(lower), floats_only, attributes, note: "" }
}

impl Row {
    const fn note(self, note: &'static str) -> Self {
        Self { note, ..self }
    }
}

macro_rules! sliding {
    ($more:literal) => {
        concat!(
            "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations kernel_shape pads strides ",
            $more
        )
    };
}

const REDUCE: &str = "axes keepdims noop_with_empty_axes";
const SCATTER: &str = "axis reduction=none|add|mul|max|min";
const RESIZE: &str = "antialias axes coordinate_transformation_mode=half_pixel|half_pixel_symmetric|\
    pytorch_half_pixel|align_corners|asymmetric|tf_half_pixel_for_nn|tf_crop_and_resize \
    cubic_coeff_a exclude_outside extrapolation_value \
    keep_aspect_ratio_policy=stretch|not_larger|not_smaller mode=nearest|linear|cubic \
    nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil";
const GRID: &str =
    "align_corners mode=linear|bilinear|nearest|cubic|bicubic padding_mode=zeros|border|reflection";
const SAME: &str = "`SAME` padding with a stride needs fixed lengths";

#[rustfmt::skip]
const ROWS: &[Row] = &[
    any("Add Sub Mul Div Pow Min Max Sum", elementwise::arithmetic, ""),
    float("Mean", elementwise::arithmetic, ""),
    any("Mod", elementwise::modulo, "fmod").note("integers only"),
    any("Equal Less LessOrEqual Greater GreaterOrEqual Xor", elementwise::compare, ""),
    any("And Or Not Where", elementwise::logic, ""),
    float("IsNaN IsInf", elementwise::classify, "detect_negative detect_positive"),
    any("Abs Neg Relu Sign", elementwise::signed, ""),
    any("Clip", elementwise::clip, "min max"),
    any("Cast CastLike", elementwise::cast, "to saturate round_mode").note("a value that does not fit is an error"),
    float("Ceil Erf Exp Floor HardSwish Log Reciprocal Round Sigmoid Softplus Sqrt Tanh", elementwise::function, ""),
    float("Sin Cos Tan Asin Acos Atan", elementwise::trigonometry, ""),
    float("Celu Elu LeakyRelu Swish ThresholdedRelu", elementwise::activation, "alpha"),
    float("Mish PRelu Softsign", elementwise::activation, ""),
    float("Gelu", elementwise::activation, "approximate=none|tanh"),
    float("HardSigmoid", elementwise::activation, "alpha beta"),
    float("Selu", elementwise::activation, "alpha gamma"),

    float("Gemm", linear::gemm, "alpha beta transA transB"),
    float("MatMul", linear::matmul, ""),
    float("Einsum", einsum::einsum, "equation").note("no `...`, and no letter twice in one operand"),
    float("Conv", window::conv, sliding!("group")).note(SAME),
    float("ConvTranspose", window::conv_transpose, sliding!("group output_padding output_shape")).note("`output_shape` needs fixed lengths"),
    float("MaxPool", window::pool, sliding!("ceil_mode storage_order")).note("no `Indices` output"),
    float("AveragePool", window::pool, sliding!("ceil_mode count_include_pad")).note(SAME),
    float("GlobalAveragePool GlobalMaxPool", reduce::global, ""),
    float("Resize", image::resize, RESIZE).note("`roi`, `scales` and `sizes` known at import"),
    float("Upsample", image::resize, "mode=nearest|linear scales").note("`scales` known at import"),
    float("GridSample", image::grid_sample, GRID).note("2 or 3 spatial axes"),

    any("ReduceSum ReduceProd ReduceMax ReduceMin", reduce::plain, REDUCE).note("`axes` known at import"),
    float("ReduceMean ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceSumSquare", reduce::composed, REDUCE).note("`axes` known at import"),
    float("ArgMax ArgMin", reduce::position, "axis keepdims select_last_index=0"),
    many("TopK", true, reduce::top_k, "axis k largest sorted").note("`k` known at import"),
    float("Softmax LogSoftmax", norm::softmax, "axis"),
    float("BatchNormalization", norm::batch, "epsilon momentum spatial=1 training_mode=0"),
    many("LayerNormalization", true, norm::layer, "axis epsilon stash_type=1"),
    float("RMSNormalization", norm::root_mean_square, "axis epsilon stash_type=1"),
    float("LRN", norm::local_response, "alpha beta bias size"),
    float("InstanceNormalization", norm::group, "epsilon"),
    float("GroupNormalization", norm::group, "epsilon num_groups stash_type=1"),

    any("Constant", shapes::constant, "value value_float value_floats value_int value_ints"),
    any("ConstantOfShape", shapes::fill, "value").note("shape known at import"),
    any("Identity", shapes::identity, ""),
    any("Dropout", shapes::identity, "ratio seed").note("not in training, and no `mask` output"),
    any("Shape", shapes::shape, "start end"),
    any("Size", shapes::size, ""),
    any("Range", shapes::range, "").note("bounds known at import"),
    any("Reshape", shapes::reshape, "allowzero").note("shape known at import"),
    any("Flatten", shapes::flatten, "axis"),
    any("Squeeze Unsqueeze", shapes::squeeze, "axes").note("`axes` known at import"),
    any("Transpose", shapes::transpose, "perm"),
    any("DepthToSpace SpaceToDepth", shapes::shuffle, "blocksize mode=DCR|CRD"),
    any("Expand Tile", moves::repeat, "").note("shape or repeats known at import"),
    any("Concat", moves::concat, "axis"),
    any("Slice", moves::slice, "axes starts ends").note("bounds known at import"),
    many("Split", false, moves::split, "axis num_outputs split").note("lengths known at import"),
    any("Pad", moves::pad, "mode=constant|edge|reflect|wrap pads value").note("`pads` known at import"),

    any("Gather GatherElements", index::gather, "axis"),
    any("GatherND", index::gather_nd, "batch_dims"),
    any("Scatter ScatterElements", index::scatter_elements, SCATTER),
    any("ScatterND", index::scatter_nd, "reduction=none|add|mul|max|min"),
    any("NonZero", index::nonzero, "").note("makes the dim `NODE.count`"),
    any("Compress", index::compress, "axis").note("makes the dim `NODE.count`"),
    any("OneHot", index::one_hot, "axis").note("`depth` known at import"),
    any("Trilu", index::triangle, "upper"),
    Row { names: "If", lower: Lower::Branch, floats_only: false, attributes: "then_branch else_branch", note: "condition known at import" },
];

static BY_NAME: LazyLock<BTreeMap<&str, &Row>> = LazyLock::new(|| {
    ROWS.iter().flat_map(|row| row.names.split(' ').map(move |name| (name, row))).collect()
});

pub(super) fn find(node: &proto::Node, opset: i64) -> Result<&'static Row> {
    let (name, domain) = (&*node.op_type, &*node.domain);
    match BY_NAME.get(name) {
        _ if !matches!(domain, "" | "ai.onnx") => {
            Err(refuse(format_args!("operator {domain}.{name}")))
        }
        None => Err(refuse(format_args!("operator {name}"))),
        // Not has never changed, so files that use nothing else name opset 1.
        Some(_) if opset < OLDEST_OPSET && name != "Not" => {
            Err(refuse(format_args!("{name} of opset {opset}")))
        }
        Some(row) => Ok(row),
    }
}

impl Row {
    /// Refuses an attribute, or a value of one, that the lowering would not honour.
    pub fn check(&self, node: &proto::Node, attribute: &proto::Attribute) -> Result {
        let (operator, name) = (&node.op_type, &attribute.name);
        let mut rules = self
            .attributes
            .split_whitespace()
            .map(|rule| rule.split_once('=').unwrap_or((rule, "")));
        let Some((_, choices)) = rules.find(|rule| rule.0 == name) else {
            return Err(refuse(format_args!("{operator}: attribute {name}")));
        };
        let number = attribute.i.unwrap_or(0);
        let value = match attribute.kind {
            kind::STRING => String::from_utf8_lossy(attribute.s.as_deref().unwrap_or_default()),
            _ => number.to_string().into(),
        };
        if !choices.is_empty() && !choices.split('|').any(|choice| choice == value) {
            return Err(refuse(format_args!("{operator}: attribute {name}={value}")));
        }
        let dtype = attribute.t.as_ref().map(|tensor| tensor.data_type.into());
        let dtype = dtype.or((name == "to").then_some(number));
        dtype.map_or(Ok(()), |code| tensor::dtype(code).map(drop).within(operator))
    }
}

/// The operators that can be imported, as a Markdown table.
///
/// ```
/// assert!(graflow::onnx::operator_table().contains("| MatMul | f32 |"));
/// ```
pub fn operator_table() -> String {
    let mut table =
        String::from("| operators | dtypes | attributes | notes |\n|---|---|---|---|\n");
    for row in ROWS {
        let dtypes = if row.floats_only { "f32" } else { "any" };
        let rule = |rule: &str| match rule.split_once('=') {
            Some((name, choices)) => format!("{name} ({})", choices.replace('|', ", ")),
            None => rule.to_owned(),
        };
        let attributes: Vec<_> = row.attributes.split_whitespace().map(rule).collect();
        let (names, attributes) = (row.names.replace(' ', ", "), attributes.join(", "));
        table += &format!("| {names} | {dtypes} | {attributes} | {} |\n", row.note);
    }
    table
}
