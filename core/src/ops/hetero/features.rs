//! Wide input features, such as bags of words, read where they are.

use super::layer::{X, data};
use crate::Cpu;
use crate::error::{Error, Result, ensure, ensure_len};
use crate::index::Groups;
use crate::kernels::multiply::{self, Multiply, Values};
use crate::kernels::segment::{Reduction, Weights, compress, mask_count, reduce_groups};
use crate::memory::{Access, DType};
use crate::ops::dense::Transpose;
use crate::ops::segment::Gather;
use crate::program::{Attribute, Infer, Operator, Port, Program, Value};

kernel! {
    /// Divides each row by its sum, unless that is 0. The result is `f32`.
    NormalizeRows = "normalize_rows", |step| {
        let ([_, width], y) = (step.output_shape(0)?.fixed("axes of the rows")?, step.output::<f32>(0)?);
        step.tensor(0)?.read_floats(y)?;
        y.chunks_exact_mut(width.max(1)).for_each(|row| divide(row, None));
        Ok(())
    }
}

impl Operator for NormalizeRows {
    signature!([X], ["y"], []);

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        node.output(DType::F32, &node.typed::<2>(0, node.input(0)?.dtype)?)
    }
}

/// The sum of a row, in eight interleaved parts, or 1 in place of 0.
#[cfg_attr(target_os = "none", inline(never))]
#[cfg_attr(not(target_os = "none"), inline(always))]
fn divisor<T: Copy + Into<f32>>(row: &[T]) -> f32 {
    let (runs, rest) = row.as_chunks::<8>();
    let parts = runs.iter().fold([0.0f32; 8], |parts, run| {
        core::array::from_fn(|lane| parts[lane] + run[lane].into())
    });
    let sum = rest.iter().fold(parts.iter().sum(), |sum: f32, &value| sum + value.into());
    if sum == 0.0 { 1.0 } else { sum }
}

/// Narrower features are multiplied faster than they are searched for zeros.
const WIDE: usize = 128;
/// A row with more than one value in this many is multiplied as it is.
const SPARSE: usize = 8;
/// Sparse rows and full rows are multiplied this many at a time.
const BATCHES: [usize; 2] = [4, 48];

crate::layout! {
    struct Scratch(inputs) {
        starts: [u32; BATCHES[0] + 1],
        columns: [u32; BATCHES[0], inputs / SPARSE],
        values: [f32; BATCHES[0], inputs / SPARSE],
        masks: [[u32; 2]; mask_count(inputs)],
        sources: [u32; BATCHES[1]],
        destinations: [u32; BATCHES[1]],
    }
}

kernel! {
    /// `x · weight` for `[inputs, outputs]` weights and an `x` of `f32` or `u8` that may be mostly
    /// zeros, which it skips. It reads only the given `rows`, and can `normalize` each as
    /// [`NormalizeRows`] does, so that neither needs a copy of the features.
    ProjectFeatures = "project_features", |step| {
        let [inputs, outputs] = step.input_shape(1)?.fixed("axes of the weights")?;
        let [nodes, width] = step.input_shape(0)?.fixed("axes of the features")?;
        ensure_len("width of the features", inputs, width)?;
        let rows = step.optional::<u32>(2)?;
        crate::index::check_ids("row", rows.unwrap_or_default(), nodes)?;
        let x = if step.input_dtype(0)? == DType::U8 { Values::U8(step.input(0)?) } else { Values::F32(step.input(0)?) };
        let (cpu, weight, normalize) = (step.cpu(), step.input(1)?, step.attributes().flag(0)?);
        let job = Projection { cpu: cpu.serial(), x, rows, weight, inputs, outputs, normalize };
        let (y, scratch) = (step.output::<f32>(0)?, step.worker_scratch());
        let cost = y.len().saturating_mul(inputs) / 4;
        cpu.split_rows_with(y, outputs, cost, scratch, Scratch::bytes(inputs), |first, y, scratch| job.run(first, y, scratch))
    }
}

impl ProjectFeatures {
    /// Emits the product if `x` is wide features that no step computes, at most chosen and
    /// normalised, and `weight` is a finite constant. It is `[outputs, inputs]` if `transposed`.
    pub fn emit(
        program: &mut Program<'_>,
        mut x: Value,
        mut weight: Value,
        transposed: bool,
    ) -> Result<Option<Value>> {
        let (mut rows, mut normalize) = (Value::NONE, false);
        while let Some((call, _)) = program.producer(x) {
            if call.is(&NormalizeRows) && !normalize {
                normalize = true;
            } else if call.is(&Gather)
                && rows == Value::NONE
                && call.get("axis")? == 0.into()
                && program.ty(call.input(1)?)?.shape.len() == 1
            {
                rows = call.input(1)?;
            } else {
                return Ok(None);
            }
            x = call.input(0)?;
        }
        let (ty, values) =
            (program.ty(x)?, program.constant_tensor(weight).and_then(|w| w.values::<f32>().ok()));
        let wide = matches!(*ty.shape, [_, width] if width.as_fixed() >= Some(WIDE));
        if !wide
            || !matches!(ty.dtype, DType::F32 | DType::U8)
            || !values.is_some_and(|w| w.iter().all(f32::is_finite))
        {
            return Ok(None);
        }
        if transposed {
            weight = program.emit(&Transpose, &[weight], &[])?;
        }
        program.emit(&Self, &[x, weight, rows], &[("normalize", normalize.into())]).map(Some)
    }
}

impl Operator for ProjectFeatures {
    signature!(
        [X, Port::parameter("weight"), data("rows")],
        ["y"],
        [Attribute::flag("normalize", false)]
    );

    fn infer(&self, node: &mut Infer<'_, '_>) -> Result {
        let dtype = node.input(0)?.dtype;
        ensure(matches!(dtype, DType::F32 | DType::U8), "the features must be f32 or u8")?;
        let ([nodes, width], [inputs, outputs]) =
            (node.typed(0, dtype)?, node.typed(1, DType::F32)?);
        node.same("width of the features", inputs, width)?;
        let [rows] = if node.has_input(2) { node.typed(2, DType::U32)? } else { [nodes] };
        node.worker_scratch(Scratch::bytes(node.capacity(inputs)))?;
        node.output(DType::F32, &[rows, outputs])
    }
}

struct Projection<'a> {
    cpu: Cpu<'static>,
    x: Values<'a>,
    rows: Option<&'a [u32]>,
    weight: &'a [f32],
    inputs: usize,
    outputs: usize,
    normalize: bool,
}

impl Projection<'_> {
    fn run(&self, first: usize, y: &mut [f32], scratch: &mut [u8]) -> Result {
        let Scratch { starts, columns, values, masks, sources, destinations } =
            Scratch::carve(scratch, self.inputs)?;
        // The full rows that wait in `sources` and `destinations`.
        let mut full = 0;
        let (count, most, mut done) =
            (y.len().checked_div(self.outputs).unwrap_or(0), self.inputs / SPARSE, 0);
        *starts.at_mut(0)? = 0;
        while done < count {
            let (batch, mut len) = (done..count.min(done + BATCHES[0]), 0);
            for (at, end) in batch.clone().zip(starts.at_mut(1..)?) {
                let row = self
                    .rows
                    .map_or(Ok((first + at) as u32), |rows| rows.at(first + at).copied())?;
                let (columns, values) =
                    (columns.at_mut(len..len + most)?, values.at_mut(len..len + most)?);
                let found = self.cpu.vectorize(
                    #[inline(always)]
                    || match self.x {
                        Values::U8(x) => {
                            Ok(compress(x.row(row as usize, self.inputs)?, masks, columns, values))
                        }
                        Values::F32(x) => {
                            Ok(compress(x.row(row as usize, self.inputs)?, masks, columns, values))
                        }
                        Values::I8(_) => Err(Error::internal("features")),
                    },
                )?;
                match found {
                    None => {
                        (*sources.at_mut(full)?, *destinations.at_mut(full)?) = (row, at as u32);
                        full += 1;
                    }
                    Some(found) if self.normalize => divide(values.at_mut(..found)?, None),
                    Some(_) => {}
                }
                len += found.unwrap_or(0);
                *end = len as u32;
            }
            let groups = Groups { starts: starts.at(..=batch.len())?, items: columns };
            let factors = Some(Weights { values, heads: 1, rows: None });
            let out = y.at_mut(batch.start * self.outputs..batch.end * self.outputs)?;
            reduce_groups(
                self.cpu,
                Reduction::Sum,
                groups,
                self.weight,
                self.outputs,
                factors,
                out,
            )?;
            done = batch.end;
            if full > 0 && (done == count || full + BATCHES[0] > BATCHES[1]) {
                self.multiply(sources.at(..full)?, destinations.at(..full)?, y)?;
                full = 0;
            }
        }
        Ok(())
    }

    /// Adds the products of full rows to their zeros in `y`.
    fn multiply(&self, sources: &[u32], destinations: &[u32], y: &mut [f32]) -> Result {
        let weights = multiply::Weights::plain(self.weight, self.inputs, self.outputs)?;
        Multiply::pairs(self.x, weights, sources, destinations).run(self.cpu, y)?;
        for (&row, &at) in sources.iter().zip(destinations).filter(|_| self.normalize) {
            let sum = match self.x {
                Values::U8(x) => divisor(x.row(row as usize, self.inputs)?),
                Values::F32(x) => divisor(x.row(row as usize, self.inputs)?),
                Values::I8(_) => return Err(Error::internal("features")),
            };
            divide(y.row_mut(at as usize, self.outputs)?, Some(sum));
        }
        Ok(())
    }
}

/// Divides `values` by `sum`, or else by their own.
fn divide(values: &mut [f32], sum: Option<f32>) {
    let sum = sum.unwrap_or_else(|| divisor(values));
    values.iter_mut().for_each(|value| *value /= sum);
}
