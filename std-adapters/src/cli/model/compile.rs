//! `graflow compile`.

use super::{FileOptions, frame, inspect};
use crate::overwrite;
use crate::session::{Report, Session};
use graflow::core::model::Model;
use graflow::model::write_header;
use graflow::{Context, Result, file};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Compile {
    /// A description, an .onnx file, or an image to make a header of
    model: PathBuf,
    #[command(flatten)]
    options: FileOptions,
    #[command(flatten)]
    frame: frame::Options,
    /// A sample frame. Each dim with no --cap gets the greatest length that any sample gives it
    #[arg(long, value_name = "IN.npz", num_args = 1)]
    calibrate: Vec<PathBuf>,
    /// Room to add to each calibrated capacity
    #[arg(long, value_name = "PERCENT", default_value_t = 0, requires = "calibrate")]
    headroom: usize,
    /// The image to write
    #[arg(short, long, value_name = "OUT.gfm")]
    output: PathBuf,
    /// Also write a C header with the image, its arena size and its table of kernels
    #[arg(long, value_name = "OUT.h")]
    header: Option<PathBuf>,
}

impl Compile {
    pub fn run(self, session: &Session) -> Result<Report> {
        let mut source = self.options.open(&self.model)?;
        overwrite::check(source.weights_file(), self.header.iter().chain([&self.output]))?;
        let names = source.input_names()?;
        let sample = |index: usize| {
            let path = &self.calibrate[index];
            Ok((path.display().to_string(), frame::read(path, &self.frame, &names)?))
        };
        let image = session.compute("compiling", || {
            if !self.calibrate.is_empty() {
                source.calibrate(session.cpu(), self.calibrate.len(), sample, self.headroom)?;
            }
            source.compile()
        });
        let image = image.in_file(&self.model)?;

        file::write(&self.output, &image)?;
        if let Some(path) = &self.header {
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            file::write_with(path, |out| write_header(out, &name, &image))?;
        }
        Ok(inspect::summary(&Model::new(&image)?))
    }
}
