//! From PyTorch's layout of a convolution's weights to the ones that the kernels read.
//!
//! | convolution | layout |
//! |---|---|
//! | ordinary | for each group, a packed `[taps * inputs, outputs]` matrix |
//! | channelwise | `[taps, channels]` |
//! | transposed | for each tap and then each group, a packed `[inputs, outputs]` matrix |
//!
//! Among the taps, the innermost spatial axis varies slowest, so that columns of taps are together.

use super::Convolution;
use super::geometry::split;
use crate::error::{Result, ensure_len};
use crate::kernels::multiply::pack;
use crate::memory::Access;

impl Convolution<'_> {
    /// Packs `self.weights`, which for this call alone are as PyTorch and ONNX store them:
    /// `[outputs, inputs / groups, taps..]`, or `[inputs, outputs / groups, taps..]` if `transposed`.
    /// `packed` and `spare` are as long as the weights.
    pub fn pack(&self, transposed: bool, packed: &mut [f32], spare: &mut [f32]) -> Result {
        self.check_weights()?;
        ensure_len("number of packed weights", self.weights.len(), packed.len())?;
        let (inputs, outputs, taps) =
            (self.group_inputs(), self.group_outputs(), self.window.taps());
        let channelwise = self.is_channelwise() && !transposed;
        let plain = if channelwise { &mut *packed } else { &mut *spare };
        for (index, &weight) in self.weights.iter().enumerate() {
            let (pair, tap) = split(index, taps);
            let (outer, inner) = split(tap, self.window.axes[2].taps);
            let tap = inner * self.window.outer_taps() + outer;
            let (group, pair) = split(pair, inputs * outputs);
            let at = if transposed || channelwise {
                (tap * self.groups + group) * inputs * outputs + pair
            } else {
                let (output, input) = split(pair, inputs);
                ((group * taps + tap) * inputs + input) * outputs + output
            };
            *plain.at_mut(at)? = weight;
        }
        let rows = if transposed { inputs } else { self.patch() };
        let matrices = if channelwise { 0 } else { split(packed.len(), rows * outputs).0 };
        (0..matrices).try_for_each(|at| {
            pack(spare.row(at, rows * outputs)?, rows, outputs, packed.row_mut(at, rows * outputs)?)
        })
    }
}
