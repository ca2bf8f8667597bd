//! The copying and filling that the compiler calls on its own, so that firmware needs no C library.
//!
//! `packaging/build-archive` makes these symbols local, so they never replace the firmware's. The
//! accesses are volatile, or the compiler would turn each loop back into a call to itself. For the
//! same reason none of the exported ones calls another.
//!
//! Each function's safety contract is that of its namesake in C.

#[inline(always)]
unsafe fn copy_as<T>(to: *mut T, from: *const T, bytes: usize) {
    for index in 0..bytes / size_of::<T>() {
        // SAFETY: the caller provides `bytes` at each pointer.
        unsafe { to.add(index).write_volatile(from.add(index).read_volatile()) }
    }
}

/// Copies upwards, so the ranges may overlap if `to` is below `from`.
#[inline(never)]
unsafe fn copy(to: *mut u8, from: *const u8, bytes: usize) {
    // SAFETY: the contract is the same, and words are used only where they fit.
    unsafe {
        if (to.addr() | from.addr() | bytes).is_multiple_of(4) {
            copy_as(to.cast::<u32>(), from.cast(), bytes);
        } else {
            copy_as(to, from, bytes);
        }
    }
}

/// Copies between ranges that may overlap.
#[inline(never)]
unsafe fn shift(to: *mut u8, from: *const u8, bytes: usize) {
    if to.addr().wrapping_sub(from.addr()) >= bytes {
        // SAFETY: `copy` goes upwards, so it reads each byte before it overwrites it.
        return unsafe { copy(to, from, bytes) };
    }
    for index in (0..bytes).rev() {
        // SAFETY: the caller provides `bytes` at each pointer.
        unsafe { to.add(index).write_volatile(from.add(index).read_volatile()) }
    }
}

#[inline(always)]
unsafe fn fill_as<T: Copy>(to: *mut T, value: T, bytes: usize) {
    for index in 0..bytes / size_of::<T>() {
        // SAFETY: the caller provides `bytes` at the pointer.
        unsafe { to.add(index).write_volatile(value) }
    }
}

#[inline(never)]
unsafe fn fill(to: *mut u8, byte: u8, bytes: usize) {
    // SAFETY: the contract is the same, and words are used only where they fit.
    unsafe {
        if (to.addr() | bytes).is_multiple_of(4) {
            fill_as(to.cast(), u32::from_ne_bytes([byte; 4]), bytes);
        } else {
            fill_as(to, byte, bytes);
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn memcpy(to: *mut u8, from: *const u8, bytes: usize) -> *mut u8 {
    // SAFETY: the contract is the same.
    unsafe { copy(to, from, bytes) };
    to
}

#[unsafe(no_mangle)]
unsafe extern "C" fn memmove(to: *mut u8, from: *const u8, bytes: usize) -> *mut u8 {
    // SAFETY: the contract is the same.
    unsafe { shift(to, from, bytes) };
    to
}

#[unsafe(no_mangle)]
unsafe extern "C" fn memset(to: *mut u8, byte: core::ffi::c_int, bytes: usize) -> *mut u8 {
    // SAFETY: the contract is the same.
    unsafe { fill(to, byte as u8, bytes) };
    to
}

/// Arm's run-time ABI has its own names, one for each alignment.
#[cfg(target_arch = "arm")]
macro_rules! arm_names {
    ($copy:ident $move:ident $set:ident $clear:ident) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $move(to: *mut u8, from: *const u8, bytes: usize) {
            // SAFETY: the contract is at least as strict.
            unsafe { shift(to, from, bytes) }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $copy(to: *mut u8, from: *const u8, bytes: usize) {
            // SAFETY: the contract is at least as strict.
            unsafe { copy(to, from, bytes) }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $set(to: *mut u8, bytes: usize, byte: i32) {
            // SAFETY: the contract is at least as strict.
            unsafe { fill(to, byte as u8, bytes) }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $clear(to: *mut u8, bytes: usize) {
            // SAFETY: the contract is at least as strict.
            unsafe { fill(to, 0, bytes) }
        }
    };
}

#[cfg(target_arch = "arm")]
arm_names!(__aeabi_memcpy __aeabi_memmove __aeabi_memset __aeabi_memclr);
#[cfg(target_arch = "arm")]
arm_names!(__aeabi_memcpy4 __aeabi_memmove4 __aeabi_memset4 __aeabi_memclr4);
#[cfg(target_arch = "arm")]
arm_names!(__aeabi_memcpy8 __aeabi_memmove8 __aeabi_memset8 __aeabi_memclr8);
