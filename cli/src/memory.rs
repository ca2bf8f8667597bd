//! Running out of memory, as an error like any other.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::Write;

/// The system's allocator, but a failure ends the command with advice and status 1, not an abort.
pub struct Allocator;

fn checked(memory: *mut u8) -> *mut u8 {
    if memory.is_null() {
        // Nothing here may allocate.
        let _ = std::io::stderr().write_all(
            b"uhmm: out of memory. Split the log, or its sequences. To decode a log of any length, use --method stream or --method filter\n",
        );
        std::process::exit(1);
    }
    memory
}

// SAFETY: each call is the system's, with the caller's own promises.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        checked(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        checked(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        checked(unsafe { System.realloc(memory, layout, size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        unsafe { System.dealloc(memory, layout) }
    }
}
