//! `graflow flow`: the operations, from file to file.

use super::{expect_extension, field};
use crate::session::{Report, Session};
use graflow::core::flow::{
    self as operations, Border, Flow, Image, Layout, Level, Size, Tolerance,
};
use graflow::core::memory::DType;
use graflow::flow::{FlowField, read_flow, read_png, write_flow, write_mask, write_png};
use graflow::{Array, Context, Error, Result, file, numpy};
use serde_json::json;
use std::path::{Path, PathBuf};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Bring the second frame's image into the first, by flow from the first to the second
    #[command(after_help = "Example:\n  graflow flow warp second.png flow.flo -o first.png")]
    Warp {
        /// A PNG, or a .npy of shape (H, W) or (H, W, C)
        image: PathBuf,
        /// The flow
        flow: PathBuf,
        /// Beyond the image's edge take the nearest pixel, not zeros
        #[arg(long)]
        nearest_border: bool,
        /// The .png or .npy to write
        #[arg(short, long)]
        output: PathBuf,
    },
    /// Chain flow from A to B with flow from B to C
    #[command(after_help = "Example:\n  graflow flow compose ab.flo bc.flo -o ac.flo")]
    Compose {
        /// Flow from A to B
        first: PathBuf,
        /// Flow from B to C
        second: PathBuf,
        /// The flow to write
        #[arg(short, long)]
        output: PathBuf,
    },
    /// Resample flow to another size, scaling optical flow to the new pixels
    #[command(
        after_help = "Example:\n  graflow flow resize a.flo --width 320 --height 240 -o b.flo"
    )]
    Resize {
        /// The flow
        flow: PathBuf,
        /// The new width
        #[arg(long)]
        width: usize,
        /// The new height
        #[arg(long)]
        height: usize,
        /// The flow to write
        #[arg(short, long)]
        output: PathBuf,
    },
    /// Mask the pixels that forward and then backward flow bring back to themselves
    #[command(after_help = "Example:\n  graflow flow consistency ab.flo ba.flo -o visible.png")]
    Consistency {
        /// Flow from A to B
        forward: PathBuf,
        /// Flow from B to A
        backward: PathBuf,
        /// The squared disagreement allowed, as a share of the two squared lengths
        #[arg(long, default_value_t = Tolerance::USUAL.relative, value_parser = non_negative)]
        relative: f32,
        /// The squared disagreement allowed besides, in square pixels
        #[arg(long, default_value_t = Tolerance::USUAL.absolute, value_parser = non_negative)]
        absolute: f32,
        /// The mask to write
        #[arg(short, long)]
        output: PathBuf,
    },
    /// Report the endpoint error, Fl and accuracy of predicted flow
    #[command(after_help = "Example:\n  graflow flow score predicted.flo truth.png")]
    Score {
        /// The prediction
        predicted: PathBuf,
        /// The ground truth
        truth: PathBuf,
        /// The error that still counts as accurate, in the flow's unit
        #[arg(long, default_value_t = 3.0, value_parser = non_negative)]
        threshold: f32,
    },
}

impl Command {
    pub fn run(self, session: &Session) -> Result<Report> {
        let cpu = session.cpu();
        let both = |a: &Path, b: &Path| format!("{} and {}", a.display(), b.display());
        match self {
            Self::Warp { image, flow, nearest_border, output } => {
                expect_extension(&output, &["png", "npy"])?;
                let border = if nearest_border { Border::Nearest } else { Border::Zeros };
                let (pixels, field) = (read_image(&image)?, read_flow(&flow)?);
                let as_png = file::extension(&output) == "png";
                let warped =
                    warp(session, pixels, &field.view(), border).within(both(&image, &flow))?;
                (if as_png { write_png } else { numpy::write_npy })(&output, warped.view())?;
                Ok(json!({"dtype": warped.dtype().name(), "shape": **warped.shape()}))
            }
            Self::Compose { first, second, output } => {
                let (a, b) = (read_flow(&first)?, read_flow(&second)?);
                write_field(session, &output, a.size(), |out| {
                    operations::compose(cpu, &a.view(), &b.view(), out)
                        .within(both(&first, &second))
                })
            }
            Self::Resize { flow, width, height, output } => {
                let field = read_flow(&flow)?;
                write_field(session, &output, Size { width, height, ..field.size() }, |out| {
                    operations::resize(cpu, &field.view(), width, height, out).in_file(&flow)
                })
            }
            Self::Consistency { forward, backward, relative, absolute, output } => {
                let (a, b) = (read_flow(&forward)?, read_flow(&backward)?);
                let mut mask = Array::zeroed(DType::Bool, &[a.size().height, a.size().width])?;
                let (out, tolerance) = (mask.as_mut_slice()?, Tolerance { relative, absolute });
                session.compute("checking", || {
                    operations::consistency(cpu, &a.view(), &b.view(), tolerance, out)
                        .within(both(&forward, &backward))
                })?;
                let consistent = out.iter().filter(|&&pixel| pixel != 0).count();
                write_mask(output, mask.view())?;
                Ok(json!({"pixels": a.size().pixels(), "consistent": consistent}))
            }
            Self::Score { predicted, truth, threshold } => {
                let (a, b) = (read_flow(&predicted)?, read_flow(&truth)?);
                let score = session.compute("scoring", || {
                    operations::endpoint_error(cpu, &a.view(), &b.view(), threshold)
                        .within(both(&predicted, &truth))
                })?;
                Ok(json!({
                    "epe": score.mean(),
                    "fl": score.fl(),
                    "accuracy": score.accuracy(),
                    "pixels": score.pixels,
                    "missing": score.missing,
                }))
            }
        }
    }
}

fn non_negative(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|&number| number >= 0.0).ok_or("expected a number from 0")
}

fn write_field(
    session: &Session,
    output: &Path,
    size: Size,
    fill: impl Fn(&mut [f32]) -> Result,
) -> Result<Report> {
    let field = FlowField::build(size, |out| session.compute("sampling", || fill(out)))?;
    write_flow(output, &field.view()).map(|()| field::extents(size))
}

fn read_image(path: &Path) -> Result<Array> {
    match file::extension(path).as_str() {
        "png" => read_png(path),
        "npy" => numpy::read_npy(path),
        _ => Err(Error::unsupported("image format; use .png or .npy")).in_file(path),
    }
}

/// 8-bit and 16-bit pictures keep their type, and anything else becomes `f32`.
fn warp(session: &Session, image: Array, flow: &Flow<'_>, border: Border) -> Result<Array> {
    fn run<T: Level>(
        session: &Session,
        image: &Array,
        flow: &Flow<'_>,
        border: Border,
    ) -> Result<Array> {
        let (view, mut shape) =
            (Image::<T>::from_tensor(image.view(), Layout::Interleaved)?, *image.shape());
        (shape[0], shape[1]) = (flow.size().height, flow.size().width);
        let mut warped = Array::zeroed(T::DTYPE, &shape)?;
        let out = warped.as_mut_slice()?;
        session.compute("warping", || {
            Ok(operations::warp(session.cpu(), &view, flow, border, out)?)
        })?;
        Ok(warped)
    }
    let dtype = image.dtype();
    if dtype == DType::U8 {
        return run::<u8>(session, &image, flow, border);
    }
    let mut warped = run::<f32>(session, &image.convert(DType::F32)?, flow, border)?;
    if dtype != DType::U16 {
        return Ok(warped);
    }
    warped.as_mut_slice::<f32>()?.iter_mut().for_each(|level| *level = level.round_ties_even());
    warped.convert(dtype)
}
