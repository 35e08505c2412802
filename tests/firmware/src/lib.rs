//! What the test images share: start-up, the host's files, and the stack and instruction counts.
#![no_std]

use core::ffi::CStr;
use cortex_m::peripheral::{SYST, syst::SystClkSource};
use defmt_semihosting as _;
use graflow_core::{Error, Result};
use semihosting::io::Read;

/// Runs a test, logs its error or its flash and stack through defmt, and ends QEMU with its status.
pub fn run(test: impl FnOnce() -> Result) -> ! {
    let result = test();
    match result {
        Ok(()) => defmt::info!(
            "passed, in {=usize} bytes of flash and {=usize} of stack",
            flash_bytes(),
            stack_bytes()
        ),
        Err(error) => defmt::error!("{}", error),
    }
    semihosting::process::exit(result.is_err().into())
}

/// A `&'static mut [u8; N]` in RAM, off the stack. Each use works once.
#[macro_export]
macro_rules! ram {
    ($bytes:expr) => {{
        static mut MEMORY: [u8; $bytes] = [0; $bytes];
        defmt::unwrap!(cortex_m::singleton!(: () = ()));
        // SAFETY: the singleton above lets this line run only once.
        unsafe { &mut *core::ptr::addr_of_mut!(MEMORY) }
    }};
}

/// Copies a file of the host into the board's stand-in for external flash, at an aligned address.
/// The path is relative to the repository's root.
pub fn flash(path: &CStr) -> Result<&'static [u8]> {
    use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    const END: usize = 0x2200_0000;
    static NEXT: AtomicUsize = AtomicUsize::new(0x2100_0000);

    let start = NEXT.load(Relaxed);
    // SAFETY: nothing else uses this region, and `NEXT` moves past each part that is handed out.
    let free = unsafe { core::slice::from_raw_parts_mut(start as *mut u8, END - start) };
    let mut file = semihosting::fs::File::open(path).map_err(|_| Error::not_found("host file"))?;
    let mut len = 0;
    while let count @ 1.. = file.read(&mut free[len..]).map_err(|_| Error::io("host file"))? {
        len += count;
    }
    NEXT.store((start + len).next_multiple_of(64), Relaxed);
    Ok(&free[..len])
}

/// Runs `work` and counts its instructions, to the nearest 40 and up to 671 million.
pub fn instructions<T>(work: impl FnOnce() -> T) -> (T, u32) {
    const TOP: u32 = 0xFF_FFFF;
    // SAFETY: the images use SysTick for nothing else.
    let mut timer = unsafe { cortex_m::Peripherals::steal() }.SYST;
    timer.set_clock_source(SystClkSource::Core);
    timer.set_reload(TOP);
    timer.clear_current();
    timer.enable_counter();
    let start = SYST::get_current();
    let result = work();
    // Under `-icount shift=0` this board's SysTick ticks once in 40 instructions.
    (result, (start.wrapping_sub(SYST::get_current()) & TOP) * 40)
}

/// All that the program has in its own flash: the vectors, the code and its constants.
fn flash_bytes() -> usize {
    unsafe extern "C" {
        static __erodata: u8;
    }
    (&raw const __erodata).addr()
}

/// The most stack used so far.
pub fn stack_bytes() -> usize {
    unsafe extern "C" {
        static _stack_start: u32;
        static _stack_end: u32;
    }
    let (mut word, top) = (&raw const _stack_end, &raw const _stack_start);
    // SAFETY: start-up painted the stack, which lies between the two symbols.
    while word < top && unsafe { word.read_volatile() } == 0xCCCC_CCCC {
        word = word.wrapping_add(1);
    }
    top.addr() - word.addr()
}

/// The most stack that calls have used below the caller's own frame.
#[inline(always)]
pub fn stack_below() -> usize {
    unsafe extern "C" {
        static _stack_start: u32;
    }
    let own = (&raw const _stack_start).addr() - cortex_m::register::msp::read() as usize;
    stack_bytes().saturating_sub(own)
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    defmt::error!("{}", defmt::Display2Format(info));
    semihosting::process::exit(2)
}
