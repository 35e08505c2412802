//! The dense operators. `docs/dense.md` lists their ports and attributes.

mod activation;
mod arithmetic;
mod axes;
mod cast;
mod concat;
mod function;
mod fusion;
mod layout;
mod linear;
mod loss;
mod matmul;
mod norm;
mod rank;
mod reduce;
mod reshape;
mod slice;

pub use activation::*;
pub use arithmetic::*;
pub use axes::broadcast_axes;
pub use cast::Cast;
pub use concat::Concat;
pub use function::*;
pub use fusion::Fusion;
pub use layout::{Expand, Transpose};
pub use linear::{Linear, PackWeights};
pub use loss::{CrossEntropy, Mse, NllLoss, NllLossGradient};
pub use matmul::Matmul;
pub use norm::{BatchNorm, LayerNorm, LogSoftmax, Softmax};
pub use rank::{ArgMax, ArgMin, TopK, TopKGradient};
pub use reduce::*;
pub use reshape::{Flatten, Reshape, Squeeze, Unsqueeze, reshape};
pub use slice::{Narrow, NarrowGradient, Slice, SliceGradient};

operators!($ dense_operators in dense {
    "linear" => Linear,
    "matmul" => Matmul,
    "pack_weights" => PackWeights,
    "add" => Add,
    "sub" => Sub,
    "mul" => Mul,
    "div" => Div,
    "pow" => Pow,
    "minimum" => Minimum,
    "maximum" => Maximum,
    "relu" => Relu,
    "leaky_relu" => LeakyRelu,
    "elu" => Elu,
    "clip" => Clip,
    "sigmoid" => Sigmoid,
    "tanh" => Tanh,
    "gelu" => Gelu,
    "gelu_tanh" => GeluTanh,
    "silu" => Silu,
    "softplus" => Softplus,
    "hard_sigmoid" => HardSigmoid,
    "hard_swish" => HardSwish,
    "neg" => Neg,
    "abs" => Abs,
    "sign" => Sign,
    "sqrt" => Sqrt,
    "rsqrt" => Rsqrt,
    "reciprocal" => Reciprocal,
    "exp" => Exp,
    "log" => Log,
    "erf" => Erf,
    "floor" => Floor,
    "ceil" => Ceil,
    "round" => Round,
    "softmax" => Softmax,
    "log_softmax" => LogSoftmax,
    "batch_norm" => BatchNorm,
    "layer_norm" => LayerNorm,
    "concat" => Concat,
    "slice" => Slice,
    "narrow" => Narrow,
    "reshape" => Reshape,
    "flatten" => Flatten,
    "squeeze" => Squeeze,
    "unsqueeze" => Unsqueeze,
    "transpose" => Transpose,
    "expand" => Expand,
    "cast" => Cast,
    "reduce_sum" => ReduceSum,
    "reduce_mean" => ReduceMean,
    "reduce_max" => ReduceMax,
    "reduce_min" => ReduceMin,
    "reduce_prod" => ReduceProd,
    "sum_to" => SumTo,
    "argmax" => ArgMax,
    "argmin" => ArgMin,
    "top_k" => TopK,
    "mse" => Mse,
    "nll_loss" => NllLoss,
    "cross_entropy" => CrossEntropy,
    "activation_gradient" => ActivationGradient,
    "function_gradient" => FunctionGradient,
    "arithmetic_slope" => ArithmeticSlope,
    "slice_gradient" => SliceGradient,
    "narrow_gradient" => NarrowGradient,
    "top_k_gradient" => TopKGradient,
    "nll_loss_gradient" => NllLossGradient,
});
