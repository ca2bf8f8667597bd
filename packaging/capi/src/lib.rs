//! The core's C functions as a static library. `packaging/build-archive` makes libuhmm.a from it.
#![no_std]

// Profiles that unwind cannot do without std's panic runtime. The archive's profile aborts.
#[cfg(panic = "unwind")]
extern crate std;
extern crate uhmm;

#[cfg(target_arch = "avr")]
mod avr;
#[cfg(target_os = "none")]
mod memory;

/// Calls a function that exists nowhere, so that firmware fails to link if a panic is reachable.
#[cfg(panic = "abort")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe extern "C" {
        safe fn uhmm_must_not_panic() -> !;
    }
    uhmm_must_not_panic()
}
