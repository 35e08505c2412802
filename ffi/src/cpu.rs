//! The caller's thread pool, and the SIMD level.

use crate::args::Args;
use crate::status::{graflow_error, graflow_status, report};
use core::ffi::c_void;
use graflow_core::cpu::{Pool, Task};
use graflow_core::{Cpu, Error, Result};

/// One of the `GRAFLOW_SIMD_*` levels. All but the scalar one fuse multiply and add, so their
/// results can differ from its in the last bits.
pub type graflow_simd = u32;
/// The widest that the processor has.
pub const GRAFLOW_SIMD_WIDEST: graflow_simd = 0;
/// Only the instructions that the build assumes.
pub const GRAFLOW_SIMD_SCALAR: graflow_simd = 1;
/// AVX2 with FMA.
pub const GRAFLOW_SIMD_AVX2: graflow_simd = 2;
/// AVX-512.
pub const GRAFLOW_SIMD_AVX512: graflow_simd = 3;
/// NEON.
pub const GRAFLOW_SIMD_NEON: graflow_simd = 4;

fn code(cpu: Cpu<'_>) -> graflow_simd {
    match cpu.level() {
        "avx2" => GRAFLOW_SIMD_AVX2,
        "avx512" => GRAFLOW_SIMD_AVX512,
        "neon" => GRAFLOW_SIMD_NEON,
        _ => GRAFLOW_SIMD_SCALAR,
    }
}

/// Lists the levels that this processor can run, narrowest first. There are at most 3.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn graflow_simd_levels(
    levels: *mut graflow_simd,
    capacity: usize,
    count: *mut usize,
    error: *mut graflow_error,
) -> graflow_status {
    unsafe {
        report(error, || {
            Args::default().list("levels", levels, capacity, count)?.finish(Cpu::levels().map(code))
        })
    }
}

/// One share of a job. Call it as `task(job, index)`.
pub type graflow_task = unsafe extern "C" fn(job: *mut c_void, index: usize);

/// The threads and the SIMD level that a call runs on. NULL or all zeros is the calling thread
/// alone, at the widest level. Results do not depend on the number of workers.
#[repr(C)]
pub struct graflow_pool {
    /// How many tasks can run at once.
    pub workers: usize,
    /// Must call `task(job, i)` exactly once for each `i` below `count`, on any threads, and
    /// return when all those calls have returned. It may be NULL if `workers` is 0 or 1.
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
    /// The level. One that the processor lacks gives `GRAFLOW_ERROR_UNSUPPORTED`.
    pub simd: graflow_simd,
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

impl Args {
    /// What `pool`, which may be null, asks for.
    pub(crate) unsafe fn cpu<'a>(&mut self, pool: *const graflow_pool) -> Result<Cpu<'a>> {
        if pool.is_null() {
            return Ok(Cpu::detect());
        }
        let pool = unsafe { self.get("pool", pool) }?;
        let cpu = match pool.simd {
            GRAFLOW_SIMD_WIDEST => Cpu::detect(),
            simd @ ..=GRAFLOW_SIMD_NEON => (Cpu::levels().find(|&cpu| code(cpu) == simd))
                .ok_or(Error::unsupported("SIMD level on this processor"))?,
            simd => return Err(Error::out_of_range("simd", simd, GRAFLOW_SIMD_NEON + 1)),
        };
        if pool.run.is_none() && pool.workers > 1 {
            return Err(Error::null("run of the pool"));
        }
        Ok(cpu.with_pool(pool))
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
    /// Of its fields, only `simd` may be changed.
    #[unsafe(no_mangle)]
    pub extern "C" fn graflow_pool_new(workers: usize) -> *mut graflow_pool {
        let threads = Box::new(Threads::new(workers).unwrap_or_default());
        let (workers, context) = (threads.workers(), Box::into_raw(threads).cast());
        let simd = super::GRAFLOW_SIMD_WIDEST;
        Box::into_raw(Box::new(graflow_pool { workers, run: Some(run), context, simd }))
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
