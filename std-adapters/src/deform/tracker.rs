//! Tracking in memory that grows to fit.

use crate::{Buffer, Cpu, ErrorKind, Result};
use graflow_core::deform::{Capacity, Frames, Options, Summary, Tracking, track, track_bytes};

/// Tracks frames of any size. It allocates only when a frame needs more than all before it.
///
/// ```
/// use graflow::core::deform::Options;
/// use graflow::deform::{FramePair, PairFiles, Tracker};
///
/// let folder = std::path::Path::new("../examples/motorcycle");
/// let pair = FramePair::read(&PairFiles {
///     depth: &folder.join("depth.png"),
///     target_depth: &folder.join("target_depth.png"),
///     intrinsics: &folder.join("intrinsics.txt"),
///     flow: &folder.join("flow.png"),
///     mask: None,
/// })?;
/// let mut tracker = Tracker::default();
/// let mut options = Options::default();
/// options.graph.erosion = 1;
/// let tracking = tracker.track(graflow::Cpu::detect(), &pair.view(), &options)?;
/// assert!(tracking.summary.fit.median_miss < 0.001);
/// # Ok::<(), graflow::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct Tracker {
    capacity: Capacity,
    memory: Buffer,
}

impl Tracker {
    /// As [`track`]. The result is valid until the next call.
    pub fn track(
        &mut self,
        cpu: Cpu<'_>,
        frames: &Frames<'_>,
        options: &Options,
    ) -> Result<Tracking<'_>> {
        // Pages that are never touched cost nothing, so the first guess is generous.
        let pixels = frames.source.depth.values.len();
        self.reserve(pixels, pixels / 64)?;
        loop {
            match track(cpu, frames, options, self.capacity, &mut self.memory).map(|t| t.summary) {
                Ok(summary) => return self.resume(summary),
                Err(error) if error.kind == ErrorKind::Capacity && error.what == "nodes" => {
                    let needed = error.needed as usize;
                    self.reserve(pixels, needed + needed / 8)?;
                }
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// Views again the result of the last call, given its summary.
    pub fn resume(&mut self, summary: Summary) -> Result<Tracking<'_>> {
        Ok(Tracking::resume(summary, self.capacity, &mut self.memory)?)
    }

    fn reserve(&mut self, pixels: usize, nodes: usize) -> Result {
        let Capacity { pixels: old_pixels, nodes: old_nodes } = self.capacity;
        let capacity = Capacity { pixels: pixels.max(old_pixels), nodes: nodes.max(old_nodes) };
        if capacity != self.capacity || self.memory.is_empty() {
            *self = Self { capacity, memory: Buffer::zeroed(track_bytes(capacity))? };
        }
        Ok(())
    }
}
