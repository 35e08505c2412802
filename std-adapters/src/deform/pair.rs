//! The inputs of tracking, read from files.

use crate::flow::{FlowField, read_depth, read_flow, read_intrinsics, read_mask};
use crate::{Array, Context, Error, ErrorKind, Result};
use graflow_core::deform::{Depth, Frames, Surface, Target};
use graflow_core::flow::{Intrinsics, Size};
use std::path::Path;

/// The files of a [`FramePair`], in any format that [`flow`](crate::flow) reads.
#[derive(Clone, Copy, Debug)]
pub struct PairFiles<'a> {
    /// The source frame's depth.
    pub depth: &'a Path,
    /// The target frame's depth.
    pub target_depth: &'a Path,
    /// The camera matrix.
    pub intrinsics: &'a Path,
    /// The optical flow from source to target.
    pub flow: &'a Path,
    /// The source's pixels to track. `None` is all that have a depth.
    pub mask: Option<&'a Path>,
}

/// Two frames of one size and the flow between them. [`Tracker`](super::Tracker) has an example.
#[derive(Clone, Debug)]
pub struct FramePair {
    depth: Array,
    target_depth: Array,
    mask: Option<Array>,
    flow: FlowField,
    intrinsics: Intrinsics,
    /// What a depth value of one metre is. It is 1000 unless you change it.
    pub units_per_metre: f32,
}

impl FramePair {
    /// Reads the files. One whose size is not the depth's is an error that gives both sizes.
    pub fn read(files: &PairFiles<'_>) -> Result<Self> {
        let depth = read_depth(files.depth)?;
        let expected = [depth.shape()[0], depth.shape()[1]];
        let check = |path: &Path, shape: &[usize]| {
            if shape == expected {
                return Ok(());
            }
            let ([height, width], depth) = (expected, files.depth.display());
            let message = format!("is {}x{}, but {depth} is {width}x{height}", shape[1], shape[0]);
            Err(Error::new(ErrorKind::Mismatch, message)).in_file(path)
        };
        let target_depth = read_depth(files.target_depth)?;
        check(files.target_depth, target_depth.shape())?;
        let mask = files.mask.map(read_mask).transpose()?;
        files.mask.zip(mask.as_ref()).map_or(Ok(()), |(path, mask)| check(path, mask.shape()))?;
        let flow = read_flow(files.flow)?;
        let Size { width, height, channels } = flow.size();
        if channels != 2 {
            let message = format!("has {channels} channels, but optical flow has 2");
            return Err(Error::new(ErrorKind::Mismatch, message)).in_file(files.flow);
        }
        check(files.flow, &[height, width])?;
        let intrinsics = read_intrinsics(files.intrinsics)?;
        Ok(Self { depth, target_depth, mask, flow, intrinsics, units_per_metre: 1000.0 })
    }

    /// The borrowed form that `graflow_core` takes.
    pub fn view(&self) -> Frames<'_> {
        let Size { width, height, .. } = self.flow.size();
        let [source, target] = [&self.depth, &self.target_depth].map(|image| {
            let values = image.as_slice().expect("depth is read as u16");
            Depth { values, width, height, units_per_metre: self.units_per_metre }
        });
        let mask = self.mask.as_ref().map(|mask| mask.view().bytes());
        Frames {
            source: Surface { depth: source, mask, intrinsics: self.intrinsics },
            target: Target { depth: target, flow: self.flow.view() },
        }
    }
}
