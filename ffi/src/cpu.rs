//! The caller's thread pool.

use core::ffi::c_void;
use graflow_core::Cpu;
use graflow_core::cpu::{Pool, Task};

/// One share of a job. Call it as `task(job, index)`.
pub type graflow_task = unsafe extern "C" fn(job: *mut c_void, index: usize);

/// The host's own threads, lent to a call. Pass NULL to run on the calling thread alone.
/// Results do not depend on the number of workers.
#[repr(C)]
pub struct graflow_pool {
    /// How many tasks can run at once.
    pub workers: usize,
    /// Must call `task(job, i)` exactly once for each `i` below `count`, on any threads, and
    /// return when all those calls have returned.
    pub run: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            task: graflow_task,
            job: *mut c_void,
            count: usize,
        ),
    >,
    /// Passed to `run`.
    pub context: *mut c_void,
}

// SAFETY: the caller lends the pool for use from its own threads.
unsafe impl Sync for graflow_pool {}

impl Pool for graflow_pool {
    fn workers(&self) -> usize {
        self.workers
    }

    fn run(&self, tasks: &mut [Task<'_>]) {
        unsafe extern "C" fn task(job: *mut c_void, index: usize) {
            // SAFETY: `job` is the pair below, and each index comes once, so no task is shared.
            let (first, count) = unsafe { *job.cast::<(*mut Task<'_>, usize)>() };
            if index < count {
                unsafe { (*first.add(index))() }
            }
        }
        let mut job = (tasks.as_mut_ptr(), tasks.len());
        if let Some(run) = self.run {
            unsafe { run(self.context, task, (&raw mut job).cast(), job.1) }
        }
    }
}

impl crate::args::Args {
    /// The widest SIMD level, on `pool` unless it is null.
    pub(crate) unsafe fn cpu<'a>(
        &mut self,
        pool: *const graflow_pool,
    ) -> graflow_core::Result<Cpu<'a>> {
        if pool.is_null() {
            return Ok(Cpu::detect());
        }
        let pool = unsafe { self.get("pool", pool) }?;
        pool.run.ok_or(graflow_core::Error::null("run of the pool"))?;
        Ok(Cpu::detect().with_pool(pool))
    }
}

/// graflow's own threads, for hosts that have no pool.
#[cfg(not(target_os = "none"))]
pub mod hosted {
    use super::{graflow_pool, graflow_task};
    use core::ffi::c_void;
    use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};
    use graflow::Threads;
    use graflow_core::cpu::{MAX_WORKERS, Pool, Task};

    /// cbindgen:ignore
    type Run = unsafe extern "C" fn(*mut c_void, graflow_task, *mut c_void, usize);

    #[inline(never)]
    unsafe extern "C" fn run(
        context: *mut c_void,
        task: graflow_task,
        job: *mut c_void,
        count: usize,
    ) {
        // The atomic only lets the pointer cross threads.
        let job = &AtomicPtr::new(job);
        let shares =
            (0..count.min(MAX_WORKERS)).map(|i| move || unsafe { task(job.load(Relaxed), i) });
        let mut shares: heapless::Vec<_, MAX_WORKERS> = shares.collect();
        let tasks = shares.iter_mut().map(|share| share as Task<'_>);
        unsafe { &*context.cast::<Threads>() }
            .run(&mut tasks.collect::<heapless::Vec<_, MAX_WORKERS>>());
    }

    /// Makes a pool of `workers` workers, the calling thread included, or of one for each core if
    /// that is 0. Any threads may share it. Unlike a pool of your own, it allocates as it works.
    #[unsafe(no_mangle)]
    pub extern "C" fn graflow_pool_new(workers: usize) -> *mut graflow_pool {
        let threads = Box::new(Threads::new(workers).unwrap_or_default());
        let (workers, context) = (threads.workers(), Box::into_raw(threads).cast());
        Box::into_raw(Box::new(graflow_pool { workers, run: Some(run), context }))
    }

    /// Frees a pool from `graflow_pool_new`. It does nothing with NULL or any other pool.
    #[unsafe(no_mangle)]
    pub unsafe extern "C" fn graflow_pool_free(pool: *mut graflow_pool) {
        let ours = |run: Run| core::ptr::fn_addr_eq(run, self::run as Run);
        if unsafe { pool.as_ref() }.is_some_and(|pool| pool.run.is_some_and(ours)) {
            unsafe { drop(Box::from_raw(Box::from_raw(pool).context.cast::<Threads>())) }
        }
    }
}
