//! `graflow run`.

use super::{FileOptions, frame};
use crate::overwrite;
use crate::session::{Report, Session};
use graflow::core::memory::Access;
use graflow::core::model::{DimWriter, Model};
use graflow::model::{Runner, arrange_inputs};
use graflow::{Array, Context, Error, Result, numpy};
use serde_json::json;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::{Duration, Instant};

#[derive(clap::Args)]
pub struct Run {
    /// A description, an .onnx file or an image. A dim with no capacity takes its length in the input
    model: PathBuf,
    #[command(flatten)]
    options: FileOptions,
    #[command(flatten)]
    frame: frame::Options,
    /// Arrays named as the model's inputs: .npz, NAME.npy, a DGL file or a point cloud
    #[arg(short, long, value_name = "IN.npz", required = true, num_args = 1)]
    input: Vec<PathBuf>,
    /// The archive of outputs to write, or a .ply of the input `points` coloured by the first output
    #[arg(short, long, value_name = "OUT.npz")]
    output: PathBuf,
    /// Report the time of each step: with --repeat, its least
    #[arg(long)]
    profile: bool,
    /// Training: take N steps of gradient descent on the frame
    #[arg(long, value_name = "N", default_value = "1")]
    epochs: NonZeroUsize,
    /// Training: write the trained weights
    #[arg(long, value_name = "OUT.npz")]
    save_weights: Option<PathBuf>,
}

impl Run {
    pub fn run(self, session: &Session) -> Result<Report> {
        let mut source = self.options.open(&self.model)?;
        overwrite::check(source.weights_file(), self.save_weights.iter().chain([&self.output]))?;
        let mut arrays = Vec::new();
        for path in &self.input {
            arrays.extend(frame::read(path, &self.frame, &source.input_names()?)?);
        }
        let files: Vec<_> = self.input.iter().map(|path| path.display().to_string()).collect();
        let files = files.join(", ");
        source.fit(&arrays).within(&files)?;
        let image = source.compile().in_file(&self.model)?;
        let model = Model::new(&image)?;
        let trains = model.states().next().is_some();
        if !trains && (self.save_weights.is_some() || self.epochs.get() > 1) {
            return Err(Error::invalid("the model has no training section")).in_file(&self.model);
        }
        let picture = crate::sparse::picture(&self.output, &arrays)?;
        let inputs = arrange_inputs(&model, arrays).within(&files)?;
        let inputs: Vec<_> = inputs.iter().map(Array::view).collect();

        let mut runner = Runner::new(model, session.cpu().workers()).in_file(&self.model)?;
        let mut live = runner.session();
        let first = (0..model.states().count()).map(|index| Ok(live.state(index)?.into()));
        let first = first.collect::<Result<Vec<Array>>>()?;
        let mut times = vec![Duration::MAX; model.steps().len()];
        let ran = session.compute("running", || {
            // Every repeat trains from the same start.
            first
                .iter()
                .enumerate()
                .try_for_each(|(at, state)| live.set_state(at, state.view()))?;
            for _ in 0..self.epochs.get() {
                let mut last = self.profile.then(Instant::now);
                let mut lap = |step: usize| {
                    if let Some(last) = &mut last {
                        let start = std::mem::replace(last, Instant::now());
                        times[step] = times[step].min(*last - start);
                    }
                };
                live.run_with(session.cpu(), inputs.len(), &|at| inputs.at(at).copied(), &mut lap)?;
            }
            Ok(())
        });
        ran.within(&files)?;

        if let Some(path) = &self.save_weights {
            let states = model.states().zip(0..).map(|(port, at)| Ok((port.name, live.state(at)?)));
            numpy::write_npz(path, states.collect::<Result<Vec<_>>>()?)?;
        }
        let outputs = model.outputs().zip(0..).map(|(port, at)| Ok((port.name, live.output(at)?)));
        let outputs = outputs.collect::<Result<Vec<_>>>()?;
        match picture {
            Some(cloud) => {
                graflow::sparse::write_colored_ply(&self.output, &cloud, outputs.at(0)?.1)?
            }
            None => numpy::write_npz(&self.output, outputs.iter().copied())?,
        }

        let dims = model.dims().zip(live.lengths()).filter(|(d, _)| d.writer != DimWriter::Derived);
        let shapes = outputs.iter().map(|(name, tensor)| (*name, json!(**tensor.shape())));
        let mut report = json!({
            "arena_bytes": model.arena_bytes(1),
            "lower_bound_bytes": model.lower_bound_bytes(),
            "lengths": dims.map(|(dim, &length)| (dim.name, length)).collect::<Report>(),
            "outputs": shapes.collect::<Report>(),
        });
        if self.profile {
            let steps = model.steps().zip(times).map(|(step, time)| {
                let us = time.as_nanos() as f64 / 1e3;
                json!({ "name": step.name, "operator": step.operator, "us": us })
            });
            report["profile"] = steps.collect();
        }
        Ok(report)
    }
}
