//! What a kernel may use to go faster: a SIMD level and the caller's threads.

use crate::error::{Error, Result};
use pulp::{Arch, WithSimd};

/// Whether this is a microcontroller: no vectors, no cache to fill, and little flash and stack.
/// Fast paths that only a host gains from are left out there.
pub(crate) const SMALL: bool = cfg!(target_os = "none");

/// The most workers that one call uses. Each takes stack, which a microcontroller is short of.
pub const MAX_WORKERS: usize = if SMALL { 4 } else { 16 };

/// Below this many multiply-adds for each worker, waking it costs more than it saves.
const WORK_PER_WORKER: usize = 200_000;

/// What one read from a scattered place costs, in multiply-adds.
pub(crate) const SCATTERED: usize = 8;

/// One worker's share of a call.
pub type Task<'a> = &'a mut (dyn FnMut() + Send);

/// Threads that the caller lends to the heavy kernels.
///
/// ```
/// use graflow_core::cpu::{Cpu, Pool, Task};
///
/// struct TwoThreads;
///
/// impl Pool for TwoThreads {
///     fn workers(&self) -> usize {
///         2
///     }
///
///     fn run(&self, tasks: &mut [Task<'_>]) {
///         std::thread::scope(|scope| tasks.iter_mut().for_each(|task| _ = scope.spawn(task)));
///     }
/// }
///
/// assert_eq!(Cpu::detect().with_pool(&TwoThreads).workers(), 2);
/// ```
pub trait Pool: Sync {
    /// How many tasks can run at once.
    fn workers(&self) -> usize;

    /// Calls every task once, on any threads, and returns when all have returned.
    fn run(&self, tasks: &mut [Task<'_>]);
}

/// The SIMD level and the threads that a call runs on.
///
/// Results never depend on the number of threads.
///
/// ```
/// use graflow_core::Cpu;
///
/// let mut values = [1.0f32, 2.0, 3.0];
/// Cpu::detect().vectorize(#[inline(always)] || values.iter_mut().for_each(|v| *v *= 2.0));
/// assert_eq!(values, [2.0, 4.0, 6.0]);
/// ```
#[derive(Clone, Copy)]
pub struct Cpu<'p> {
    arch: Arch,
    pool: Option<&'p dyn Pool>,
}

impl Cpu<'static> {
    /// One thread, with the widest instructions that this processor has.
    pub fn detect() -> Self {
        Self { arch: Arch::new(), pool: None }
    }

    /// One thread, with only the instructions that the build assumes.
    pub const fn scalar() -> Self {
        Self { arch: Arch::Scalar, pool: None }
    }

    /// Every level that this processor can run, narrowest first.
    pub fn levels() -> impl Iterator<Item = Self> {
        let mut levels = heapless::Vec::<Self, 3>::new();
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        let middle = pulp::x86::V3::try_new().map(Arch::V3);
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
        let middle = None;
        for arch in [Some(Arch::Scalar), middle, Some(Arch::new())].into_iter().flatten() {
            let cpu = Self { arch, pool: None };
            if levels.last().is_none_or(|last| last.level() != cpu.level()) {
                let _ = levels.push(cpu);
            }
        }
        levels.into_iter()
    }
}

impl<'p> Cpu<'p> {
    /// The same level, on the threads of `pool`.
    pub fn with_pool<'q>(self, pool: &'q dyn Pool) -> Cpu<'q> {
        Cpu { arch: self.arch, pool: Some(pool) }
    }

    /// The same level, on the calling thread alone.
    pub const fn serial(self) -> Cpu<'static> {
        Cpu { arch: self.arch, pool: None }
    }

    /// The same, but with AVX2 in place of AVX-512 if rows of `width` values would not fill its vectors.
    #[inline(always)]
    pub(crate) fn for_rows(self, _width: usize) -> Self {
        match self.arch {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Arch::V4(avx512) if _width < 16 => Self { arch: Arch::V3(*avx512), ..self },
            _ => self,
        }
    }

    /// The name of the SIMD level: `scalar`, `avx2`, `avx512` or `neon`.
    pub fn level(self) -> &'static str {
        match self.arch {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Arch::V3(_) => "avx2",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Arch::V4(_) => "avx512",
            #[cfg(target_arch = "aarch64")]
            Arch::Neon(_) => "neon",
            _ => "scalar",
        }
    }

    /// How many workers a call may use.
    pub fn workers(self) -> usize {
        self.pool.map_or(1, |pool| pool.workers().clamp(1, MAX_WORKERS))
    }

    /// How many workers a job of `cost` multiply-adds is worth: at least one.
    pub fn shares(self, cost: usize) -> usize {
        self.workers().min(cost / WORK_PER_WORKER).max(1)
    }

    /// Runs plain loops compiled for this level. Only code that is inlined into `work` gets the
    /// level's instructions, so mark it and all it calls `#[inline(always)]`.
    #[inline(always)]
    pub fn vectorize<T>(self, work: impl FnOnce() -> T) -> T {
        // The bound matters: an `Fn` closure would be called through a shim that is not inlined.
        self.arch.dispatch(work)
    }

    /// As [`vectorize`](Self::vectorize), for a kernel that is written on pulp's vectors.
    #[inline(always)]
    pub fn dispatch<K: WithSimd>(self, kernel: K) -> K::Output {
        self.arch.dispatch(kernel)
    }

    /// Calls `work` on each of up to [`MAX_WORKERS`] parts of a job, which the workers share. Of
    /// several errors, that of the first part is returned.
    ///
    /// ```
    /// let (mut left, mut right) = ([0; 2], [0; 3]);
    /// let parts = [(&mut left[..], 1), (&mut right[..], 2)];
    /// graflow_core::Cpu::detect().each(parts, |(part, value)| Ok(part.fill(value)))?;
    /// assert_eq!((left, right), ([1; 2], [2; 3]));
    /// # Ok::<(), graflow_core::Error>(())
    /// ```
    #[inline]
    pub fn each<P: Send>(
        self,
        parts: impl IntoIterator<Item = P>,
        work: impl Fn(P) -> Result + Sync,
    ) -> Result {
        let mut parts = parts.into_iter();
        match self.pool {
            Some(pool) if parts.size_hint().1 != Some(1) => fork(pool, parts, &work),
            _ => parts.try_for_each(work),
        }
    }

    /// Splits the rows of `out`, each `width` long, among the workers, and calls
    /// `work(first_row, rows)` for each share. `cost` is the whole job in multiply-adds; a small
    /// job stays on the calling thread. Of several errors, that of the lowest rows is returned.
    #[inline]
    pub fn split_rows<T: Send>(
        self,
        out: &mut [T],
        width: usize,
        cost: usize,
        work: impl Fn(usize, &mut [T]) -> Result + Sync,
    ) -> Result {
        self.split_rows_with(out, width, cost, &mut [], 0, |first, rows, _| work(first, rows))
    }

    /// As [`split_rows`](Self::split_rows), lending each worker `each` bytes of `scratch`. Only as
    /// many workers run as `scratch` has room for.
    #[inline]
    pub fn split_rows_with<T: Send>(
        self,
        out: &mut [T],
        width: usize,
        cost: usize,
        scratch: &mut [u8],
        each: usize,
        work: impl Fn(usize, &mut [T], &mut [u8]) -> Result + Sync,
    ) -> Result {
        let room = scratch.len().checked_div(each).unwrap_or(MAX_WORKERS);
        if room == 0 {
            return Err(Error::memory("scratch", each, scratch.len()));
        }
        if let Some(pool) = self.pool {
            let rows = out.len().checked_div(width).unwrap_or(0);
            let shares = self.shares(cost).min(room).min(rows);
            if shares > 1 {
                return fork_rows(pool, out, width, rows.div_ceil(shares), scratch, each, &work);
            }
        }
        work(0, out, scratch.get_mut(..each).unwrap_or_default())
    }
}

type Work<'a, T> = &'a (dyn Fn(usize, &mut [T], &mut [u8]) -> Result + Sync);

#[inline(never)]
fn fork_rows<T: Send>(
    pool: &dyn Pool,
    mut out: &mut [T],
    width: usize,
    rows_each: usize,
    mut scratch: &mut [u8],
    each: usize,
    work: Work<'_, T>,
) -> Result {
    let parts = (0..).map_while(|share| {
        let rows = out.split_off_mut(..out.len().min(rows_each * width))?;
        (!rows.is_empty()).then_some((share * rows_each, rows, scratch.split_off_mut(..each)?))
    });
    fork(pool, parts, &|(first, rows, scratch)| work(first, rows, scratch))
}

/// Out of line, so that the serial path does not carry the shares on its stack.
#[inline(never)]
fn fork<P: Send>(
    pool: &dyn Pool,
    mut parts: impl Iterator<Item = P>,
    work: &(impl Fn(P) -> Result + Sync),
) -> Result {
    let mut results = [Ok(()); MAX_WORKERS];
    let mut shares = heapless::Vec::<_, MAX_WORKERS>::new();
    for (result, part) in results.iter_mut().zip(&mut parts) {
        *result = Err(Error::invalid("the thread pool did not run every task"));
        let mut part = Some(part);
        let _ = shares.push(move || part.take().into_iter().for_each(|part| *result = work(part)));
    }
    if shares.is_full() && parts.next().is_some() {
        return Err(Error::capacity("parts of a job", MAX_WORKERS + 1, MAX_WORKERS));
    }
    let mut tasks = heapless::Vec::<Task<'_>, MAX_WORKERS>::new();
    for share in &mut shares {
        let _ = tasks.push(share);
    }
    pool.run(&mut tasks);
    drop(tasks);
    drop(shares);
    results.iter().try_for_each(|&result| result)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Backwards;

    #[test]
    fn every_row_is_visited_once() {
        for (workers, rows) in [(1, 5), (2, 5), (3, 2), (40, 100), (4, 0)] {
            let pool = Backwards(workers);
            let mut out = vec![0; rows * 3];
            let work = |first: usize, rows: &mut [usize]| {
                rows.iter_mut().enumerate().for_each(|(i, value)| *value += first * 3 + i);
                Ok(())
            };
            Cpu::scalar().with_pool(&pool).split_rows(&mut out, 3, usize::MAX, work).unwrap();
            assert!(out.into_iter().eq(0..rows * 3));
        }
    }

    #[test]
    fn too_many_parts_are_refused_and_none_is_run() {
        let cpu = Cpu::scalar().with_pool(&Backwards(2));
        let mut parts = [0; MAX_WORKERS + 1];
        let count = |part: &mut i32| {
            *part += 1;
            Ok(())
        };
        assert!(cpu.each(&mut parts, count).is_err());
        cpu.each(&mut parts[1..], count).unwrap();
        assert_eq!((parts[0], &parts[1..]), (0, &[1; MAX_WORKERS][..]));
    }

    #[test]
    fn the_lowest_rows_give_the_error() {
        let cpu = Cpu::scalar().with_pool(&Backwards(4));
        let result = cpu.split_rows(&mut [0; 8], 1, usize::MAX, |first, _| match first {
            0 => Ok(()),
            _ => Err(Error::out_of_range("row", first, 0)),
        });
        assert_eq!(result.unwrap_err().needed, 2);
    }
}
