//! Exported Rust streams for bench/jobs.c, compiled with none of the C archive's compiler flags.
#![no_std]

#[cfg(panic = "unwind")]
extern crate std;

#[cfg(feature = "exported")]
mod jobs;

/// Nothing defines this function, so the benchmark also proves that these streams cannot panic.
#[cfg(panic = "abort")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe extern "C" {
        safe fn uhmm_must_not_panic() -> !;
    }
    uhmm_must_not_panic()
}
