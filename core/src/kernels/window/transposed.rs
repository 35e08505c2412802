//! Transposed convolution: each tap is one multiply that adds to evenly spaced outputs.

use super::Convolution;
use super::geometry::{Row, Slide, split};
use crate::Cpu;
use crate::error::Result;
use crate::kernels::multiply::{Multiply, Values, Weights};
use crate::memory::{Access, copy};

impl Convolution<'_> {
    /// Spreads `x` over `out`. The window is that of the convolution which this undoes: it slides
    /// over `out`, and `x` has a pixel for each of its positions.
    pub fn run_transposed(&self, cpu: Cpu<'_>, x: &[f32], out: &mut [f32]) -> Result {
        self.window.check([out.len(), self.outputs], [x.len(), self.inputs])?;
        self.check_weights()?;
        if out.is_empty() {
            return Ok(());
        }
        let [depth, height, width] = self.window.axes;
        let (row_len, cost) =
            (width.input * self.outputs, x.len().saturating_mul(self.weights.len()));
        cpu.split_rows(out, row_len, split(cost, self.inputs).0, |first, out| {
            for index in 0..split(out.len(), row_len).0 {
                let row = Row::numbered(first + index, depth.input, height.input);
                self.transposed_row(cpu.serial(), x, row, out.row_mut(index, row_len)?)?;
            }
            Ok(())
        })
    }

    fn transposed_row(&self, cpu: Cpu<'_>, x: &[f32], row: Row, out: &mut [f32]) -> Result {
        let [depth, height, width] = self.window.axes;
        match self.bias {
            Some(bias) => {
                (0..width.input).try_for_each(|at| copy(out.row_mut(at, bias.len())?, bias))?
            }
            None => out.fill(0.0),
        }
        for (z_tap, z) in reaching(depth, row.z) {
            for (y_tap, y) in reaching(height, row.y) {
                let source = (row.image * depth.output + z) * height.output + y;
                let x = x.row(source, width.output * self.inputs)?;
                for tap in 0..width.taps {
                    let all = (tap * depth.taps + z_tap) * height.taps + y_tap;
                    let weights = self.weights.row(all, self.group_inputs() * self.outputs)?;
                    self.add_tap(cpu, x, tap, weights, out)?;
                }
            }
        }
        self.activation.apply(cpu, out);
        Ok(())
    }

    fn add_tap(
        &self,
        cpu: Cpu<'_>,
        x: &[f32],
        tap: usize,
        weights: &[f32],
        out: &mut [f32],
    ) -> Result {
        let (width, inputs, outputs) =
            (self.window.axes[2], self.group_inputs(), self.group_outputs());
        let inside = width.inside(width.padded(0, tap), width.stride, width.output);
        let Some(first) =
            width.source(inside.start, tap).filter(|_| !inside.is_empty() && inputs > 0)
        else {
            return Ok(());
        };
        for group in 0..self.groups {
            let x = Values::F32(x.at(inside.start * self.inputs + group * inputs..)?);
            let weights = Weights::packed(weights.row(group, inputs * outputs)?, inputs, outputs)?;
            let job = Multiply {
                x_stride: self.inputs,
                out_stride: width.stride.saturating_mul(self.outputs),
                accumulate: true,
                ..Multiply::new(x, weights, inside.len())
            };
            job.run(cpu, out.at_mut(first * self.outputs + group * outputs..)?)?;
        }
        Ok(())
    }
}

/// Each tap and position of the window that covers the place `at`.
fn reaching(axis: Slide, at: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..axis.taps).filter_map(move |tap| {
        let (position, off) =
            split((at + axis.pads[0]).checked_sub(tap * axis.dilation)?, axis.stride);
        (off == 0 && position < axis.output).then_some((tap, position))
    })
}
