//! Plain data, seen as a flat run of 32-bit words.
//!
//! Stable Rust cannot size an array by `N * N + N`. So a typed owner joins its arrays into one
//! block, and lends that to the code that takes its sizes at run time.

use core::slice;

/// Nothing but 32-bit words, of which any bits are valid.
///
/// # Safety
/// The type has no padding and no invalid value, and is aligned as a `u32` is.
pub unsafe trait Words: Copy + 'static {}

/// Two blocks of words, end to end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Join<A, B>(pub A, pub B);

/// One word in two parts.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
#[cfg_attr(not(target_pointer_width = "16"), repr(align(4)))]
pub struct Halves(pub u16, pub u16);

// SAFETY: these are words.
unsafe impl Words for f32 {}
// SAFETY: as above.
unsafe impl Words for i32 {}
// SAFETY: as above.
unsafe impl Words for u32 {}
// SAFETY: two halves make a word.
unsafe impl Words for Halves {}
// SAFETY: as above.
unsafe impl Words for super::sum::Sum {}
// SAFETY: as above.
unsafe impl Words for super::grain::Grain {}
// SAFETY: an array adds nothing to its items.
unsafe impl<T: Words, const LEN: usize> Words for [T; LEN] {}
// SAFETY: each part is a whole number of words, so C's layout leaves no gap.
unsafe impl<A: Words, B: Words> Words for Join<A, B> {}

/// A block of zeros.
pub const fn zeroed<T: Words>() -> T {
    // SAFETY: any bits are valid.
    unsafe { core::mem::zeroed() }
}

/// As many `U` as fit in `items`.
#[inline(always)]
pub const fn cast<T: Words, U: Words>(items: &[T]) -> &[U] {
    // SAFETY: both types are aligned words, of which any bits are valid.
    unsafe { slice::from_raw_parts(items.as_ptr().cast(), size_of_val(items) / size_of::<U>()) }
}

/// Like [`cast`], for writing.
#[inline(always)]
pub const fn cast_mut<T: Words, U: Words>(items: &mut [T]) -> &mut [U] {
    let len = size_of_val(items) / size_of::<U>();
    // SAFETY: as above.
    unsafe { slice::from_raw_parts_mut(items.as_mut_ptr().cast(), len) }
}

/// The bytes of `items`.
#[inline(always)]
pub const fn bytes_mut<T: Words>(items: &mut [T]) -> &mut [u8] {
    // SAFETY: any bits are valid, and bytes need no alignment.
    unsafe { slice::from_raw_parts_mut(items.as_mut_ptr().cast(), size_of_val(items)) }
}

/// The words of one block.
#[inline(always)]
pub const fn flat<T: Words, U: Words>(block: &T) -> &[U] {
    cast(slice::from_ref(block))
}

/// Like [`flat`], for writing.
#[inline(always)]
pub const fn flat_mut<T: Words, U: Words>(block: &mut T) -> &mut [U] {
    cast_mut(slice::from_mut(block))
}
