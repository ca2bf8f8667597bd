//! Turns C's pointers into references and slices.

use super::rows::Rows;
use super::status::{Refusal, UHMM_ERROR_BUFFER, UHMM_ERROR_POINTER, UHMM_ERROR_SIZE};
use crate::emission::Inputs;
use core::ffi::c_void;
use core::slice;

#[cold]
#[inline(always)]
fn null() -> Refusal {
    Refusal(UHMM_ERROR_POINTER)
}

#[inline(always)]
fn check<T>(pointer: *const T) -> Result<(), Refusal> {
    if pointer.is_null() || !pointer.is_aligned() { Err(null()) } else { Ok(()) }
}

/// The bytes in `len` items, which no object can exceed `isize::MAX` of.
#[inline(always)]
fn bytes<T>(len: usize) -> Result<usize, Refusal> {
    if len <= isize::MAX as usize / size_of::<T>() {
        Ok(len * size_of::<T>())
    } else {
        Err(Refusal(UHMM_ERROR_SIZE))
    }
}

/// The items in a table, unless that overflows.
#[inline(always)]
pub fn area(rows: usize, width: usize) -> Result<usize, Refusal> {
    rows.checked_mul(width).ok_or(Refusal(UHMM_ERROR_SIZE))
}

#[inline(always)]
pub unsafe fn object<'a, T>(pointer: *const T) -> Result<&'a T, Refusal> {
    pointer.as_ref().ok_or_else(null)
}

#[inline(always)]
pub unsafe fn object_mut<'a, T>(pointer: *mut T) -> Result<&'a mut T, Refusal> {
    pointer.as_mut().ok_or_else(null)
}

/// An array, whose pointer may be null if it is empty.
#[inline(always)]
pub unsafe fn array<'a, T>(pointer: *const T, len: usize) -> Result<&'a [T], Refusal> {
    if len == 0 {
        return Ok(&[]);
    }
    check(pointer)?;
    bytes::<T>(len)?;
    Ok(slice::from_raw_parts(pointer, len))
}

/// Like [`array`], for writing.
#[inline(always)]
pub unsafe fn array_mut<'a, T>(pointer: *mut T, len: usize) -> Result<&'a mut [T], Refusal> {
    if len == 0 {
        return Ok(&mut []);
    }
    check(pointer)?;
    bytes::<T>(len)?;
    Ok(slice::from_raw_parts_mut(pointer, len))
}

/// Cuts `words` aligned 4-byte items and then `tail` bytes from a buffer of any alignment.
///
/// It always asks for 3 bytes to align with, as the size macros do, so that a buffer which is too
/// short is refused wherever the linker puts it.
#[inline(always)]
pub unsafe fn carve<'a, T>(
    buffer: *mut c_void,
    buffer_bytes: usize,
    words: usize,
    tail: usize,
) -> Result<(&'a mut [T], &'a mut [u8]), Refusal> {
    const { assert!(size_of::<T>() == 4 && align_of::<T>() <= 4) };
    let buffer = buffer.cast::<u8>();
    check(buffer)?;
    let head = bytes::<T>(words)?;
    if buffer_bytes < bytes::<u8>(head + bytes::<u8>(tail)?)? + 3 {
        return Err(Refusal(UHMM_ERROR_BUFFER));
    }
    let aligned = buffer.wrapping_add(buffer.addr().wrapping_neg() % 4);
    core::hint::assert_unchecked(!aligned.is_null());
    Ok((
        slice::from_raw_parts_mut(aligned.cast(), words),
        slice::from_raw_parts_mut(aligned.add(head), tail),
    ))
}

/// `len` readings of `features`, where those with a nonzero byte in `gaps` are missing.
#[inline(always)]
pub unsafe fn readings<'a>(
    values: *const f32,
    gaps: *const u8,
    len: usize,
    features: usize,
) -> Result<impl Inputs<Option<&'a [f32]>>, Refusal> {
    let values = array(values, area(len, features)?)?;
    let gaps = if gaps.is_null() { &[] } else { array(gaps, len)? };
    Ok(Rows::new(values, len, features)?
        .enumerate()
        .map(move |(step, reading)| gaps.get(step).is_none_or(|&gap| gap == 0).then_some(reading)))
}

/// The `T` that lives in the first `WORDS` of some words that C knows nothing about, and what follows.
#[inline(always)]
pub unsafe fn private<'a, T, const WORDS: usize>(words: *mut u32) -> (&'a mut T, *mut u32) {
    const { assert!(size_of::<T>() <= 4 * WORDS && align_of::<T>() <= 4) };
    (&mut *words.cast(), words.add(WORDS))
}

/// The next `len` words, and what follows.
#[inline(always)]
pub unsafe fn words<'a, T>(words: *mut u32, len: usize) -> (&'a mut [T], *mut u32) {
    const { assert!(size_of::<T>() == 4) };
    (slice::from_raw_parts_mut(words.cast(), len), words.add(len))
}
