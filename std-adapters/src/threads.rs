//! Worker threads from rayon.

use crate::{Cpu, Error, ErrorKind, Result};
use graflow_core::cpu::{MAX_WORKERS, Pool, Task};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

/// How long the calling thread stays awake for the others. Waking it again takes about as long.
const PATIENCE: Duration = Duration::from_micros(100);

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
        let spare = self.workers.min(tasks.len()).saturating_sub(1);
        let start = || rayon::ThreadPoolBuilder::new().num_threads(self.workers - 1).build().ok();
        let Some(helpers) = (spare > 0).then(|| self.helpers.get_or_init(start).as_ref()).flatten()
        else {
            // The results are the same if the system will give no threads.
            return tasks.iter_mut().for_each(|task| task());
        };
        // Whoever is free takes the next task, so one that is slow to wake delays nothing.
        let queue = Mutex::new(tasks.iter_mut());
        let next = || queue.lock().ok()?.next();
        let busy = AtomicUsize::new(spare);
        helpers.in_place_scope(|scope| {
            for _ in 0..spare {
                scope.spawn(|_| {
                    std::iter::from_fn(next).for_each(|task| task());
                    busy.fetch_sub(1, Relaxed);
                });
            }
            std::iter::from_fn(next).for_each(|task| task());
            let end = Instant::now() + PATIENCE;
            while busy.load(Relaxed) > 0 && Instant::now() < end {
                std::thread::yield_now();
            }
        });
    }
}
