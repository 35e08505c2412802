//! Worker threads from rayon.

use crate::{Cpu, Error, ErrorKind, Result};
use graflow_core::cpu::{MAX_WORKERS, Pool, Task};
use std::sync::OnceLock;

/// A [`Pool`] whose threads start when a job is first large enough to need them.
///
/// ```
/// let threads = graflow::Threads::new(2)?;
/// assert_eq!(threads.cpu().workers(), 2);
/// # Ok::<(), graflow::Error>(())
/// ```
#[derive(Debug)]
pub struct Threads {
    workers: usize,
    helpers: OnceLock<Option<rayon::ThreadPool>>,
}

impl Threads {
    /// Up to `workers` workers, the calling thread included.
    pub fn new(workers: usize) -> Result<Self> {
        if workers == 0 {
            return Err(Error::new(ErrorKind::OutOfRange, "at least one thread is needed"));
        }
        Ok(Self { workers: workers.min(MAX_WORKERS), helpers: OnceLock::new() })
    }

    /// The widest SIMD level, on these threads.
    pub fn cpu(&self) -> Cpu<'_> {
        Cpu::detect().with_pool(self)
    }
}

/// One worker for each core.
impl Default for Threads {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self { workers: cores.min(MAX_WORKERS), helpers: OnceLock::new() }
    }
}

impl Pool for Threads {
    fn workers(&self) -> usize {
        self.workers
    }

    fn run(&self, tasks: &mut [Task<'_>]) {
        let start = || rayon::ThreadPoolBuilder::new().num_threads(self.workers.max(2) - 1).build();
        match (self.helpers.get_or_init(|| start().ok()), tasks) {
            (Some(helpers), [own, others @ ..]) => helpers.in_place_scope(|scope| {
                others.iter_mut().for_each(|task| scope.spawn(move |_| task()));
                own();
            }),
            // The results are the same if the system will give no threads.
            (_, tasks) => tasks.iter_mut().for_each(|task| task()),
        }
    }
}
