//! The built-in operators, by area. `docs/operators.md` says how to write one.

use crate::program::Operator;

/// Lists an area's operators, as the constant `OPERATORS` and as an exported macro `$list` that
/// calls another with each name and operator. The C library makes its symbols from the latter.
macro_rules! operators {
    ($d:tt $list:ident in $module:ident { $($name:literal => $operator:ident,)* }) => {
        /// The operators of this area.
        pub const OPERATORS: &[&dyn $crate::program::Operator] = &[$(&$operator),*];

        #[doc(hidden)]
        #[macro_export]
        macro_rules! $list {
            ($d each:ident) => { $($d each!($name, $d crate::ops::$module::$operator);)* };
        }
    };
}

/// Declares an operator's type and its kernel. One with no `forward` only expands into others.
macro_rules! kernel {
    ($(#[$doc:meta])* $type:ident = $name:literal $(, |$step:ident| $forward:expr)?) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $type;

        impl $crate::model::Kernel for $type {
            fn name(&self) -> &str {
                $name
            }

            $(fn forward(&self, $step: &mut $crate::model::Step<'_>) -> $crate::Result {
                $forward
            })?
        }
    };
}

/// Writes `Operator::signature` from the inputs, the outputs and the attributes.
macro_rules! signature {
    ($inputs:expr, $outputs:expr, $attributes:expr) => {
        fn signature(&self) -> $crate::program::Signature<'_> {
            const {
                $crate::program::Signature {
                    inputs: &$inputs,
                    outputs: &$outputs,
                    attributes: &$attributes,
                }
            }
        }
    };
}

pub mod conv;
pub mod deform;
pub mod dense;
pub mod flow;
pub mod hetero;
pub mod image;
pub mod logic;
pub mod segment;
pub mod sparse;
pub mod tree;

/// The operators that the compiler itself emits.
pub mod basic {
    pub use crate::program::{Identity, SubtractScaled};

    operators!($ basic_operators in basic {
        "identity" => Identity,
        "subtract_scaled" => SubtractScaled,
    });
}

/// Each area's name and operators.
pub const AREAS: &[(&str, &[&dyn Operator])] = &[
    ("basic", basic::OPERATORS),
    ("dense", dense::OPERATORS),
    ("segment", segment::OPERATORS),
    ("logic", logic::OPERATORS),
    ("conv", conv::OPERATORS),
    ("image", image::OPERATORS),
    ("flow", flow::OPERATORS),
    ("deform", deform::OPERATORS),
    ("hetero", hetero::OPERATORS),
    ("sparse", sparse::OPERATORS),
    ("tree", tree::OPERATORS),
];

/// Every built-in operator. Firmware that names this links them all, so it lists its own instead.
pub fn all() -> impl Iterator<Item = &'static dyn Operator> + Clone {
    AREAS.iter().flat_map(|area| area.1.iter().copied())
}

/// The built-in operator with this name.
pub fn find(name: &str) -> Option<&'static dyn Operator> {
    all().find(|operator| operator.name() == name)
}

/// Calls the macro `$each` with the name and the path of every built-in operator.
#[doc(hidden)]
#[macro_export]
macro_rules! for_each_operator {
    ($each:ident) => {
        $crate::basic_operators!($each);
        $crate::dense_operators!($each);
        $crate::segment_operators!($each);
        $crate::logic_operators!($each);
        $crate::conv_operators!($each);
        $crate::image_operators!($each);
        $crate::flow_operators!($each);
        $crate::deform_operators!($each);
        $crate::hetero_operators!($each);
        $crate::sparse_operators!($each);
        $crate::tree_operators!($each);
    };
}
