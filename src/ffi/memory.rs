//! Turns C's pointers into references and slices.

use super::status::{Refusal, UHMM_ERROR_BUFFER, UHMM_ERROR_POINTER, UHMM_ERROR_SIZE};
use crate::numeric::words::Words;
use core::ffi::c_void;
use core::marker::PhantomData;
use core::slice;

#[cold]
#[inline(always)]
fn null() -> Refusal {
    Refusal(UHMM_ERROR_POINTER)
}

/// Refuses what cannot be an array of `len`. No object has more than `isize::MAX` bytes.
#[inline(always)]
fn check<T>(pointer: *const T, len: usize) -> Result<(), Refusal> {
    if pointer.is_null() || !pointer.is_aligned() {
        return Err(null());
    }
    if len <= isize::MAX as usize / size_of::<T>() { Ok(()) } else { Err(Refusal(UHMM_ERROR_SIZE)) }
}

/// The items in a table, unless that overflows.
#[inline(always)]
pub fn area(rows: usize, width: usize) -> Result<usize, Refusal> {
    rows.checked_mul(width).ok_or(Refusal(UHMM_ERROR_SIZE))
}

#[inline(always)]
pub unsafe fn object<'a, T>(pointer: *const T) -> Result<&'a T, Refusal> {
    // SAFETY: unless it is null, it points to one.
    unsafe { pointer.as_ref() }.ok_or_else(null)
}

#[inline(always)]
pub unsafe fn object_mut<'a, T>(pointer: *mut T) -> Result<&'a mut T, Refusal> {
    // SAFETY: unless it is null, it points to one, which nothing else uses.
    unsafe { pointer.as_mut() }.ok_or_else(null)
}

/// An array, whose pointer may be null if it is empty.
#[inline(always)]
pub unsafe fn array<'a, T>(pointer: *const T, len: usize) -> Result<&'a [T], Refusal> {
    if len == 0 {
        return Ok(&[]);
    }
    check(pointer, len)?;
    // SAFETY: it has passed the check, and the caller vouches for its length.
    Ok(unsafe { slice::from_raw_parts(pointer, len) })
}

/// Like [`array`], for writing.
#[inline(always)]
pub unsafe fn array_mut<'a, T>(pointer: *mut T, len: usize) -> Result<&'a mut [T], Refusal> {
    if len == 0 {
        return Ok(&mut []);
    }
    check(pointer, len)?;
    // SAFETY: as for `array`, and nothing else uses it.
    Ok(unsafe { slice::from_raw_parts_mut(pointer, len) })
}

/// A caller's `storage` or `work`, of any alignment.
pub struct Buffer<'a> {
    first: *mut u8,
    bytes: usize,
    memory: PhantomData<&'a mut [u8]>,
}

/// What is cut from a [`Buffer`].
#[derive(Default)]
pub struct Cut<'a, T> {
    pub words: &'a mut [T],
    pub tail: &'a mut [u8],
}

impl<'a> Buffer<'a> {
    /// # Safety
    /// `first` is null, or the first of so many bytes, which nothing else uses.
    #[inline(always)]
    pub unsafe fn new(first: *mut c_void, bytes: usize) -> Self {
        Self { first: first.cast(), bytes, memory: PhantomData }
    }

    /// The buffer's first aligned word, for a struct to keep.
    #[inline(always)]
    pub fn aligned(&self) -> *mut c_void {
        self.first.wrapping_add(self.first.addr().wrapping_neg() % 4).cast()
    }

    /// Cuts so many aligned words, and then `tail` bytes.
    ///
    /// It always asks for 3 bytes to align with, as the size macros do, so that a buffer which is too
    /// short is refused wherever the linker puts it.
    #[inline(always)]
    pub fn cut<T: Words>(self, words: usize, tail: usize) -> Result<Cut<'a, T>, Refusal> {
        const { assert!(size_of::<T>() == 4) };
        let needed = words.saturating_mul(4).saturating_add(tail);
        check(self.first, needed)?;
        if self.bytes < needed + 3 {
            return Err(Refusal(UHMM_ERROR_BUFFER));
        }
        let first = self.aligned().cast::<T>();
        // SAFETY: both lie in the buffer, one after the other, and any bits are valid.
        unsafe {
            let tail = slice::from_raw_parts_mut(first.add(words).cast(), tail);
            Ok(Cut { words: slice::from_raw_parts_mut(first, words), tail })
        }
    }

    /// Cuts only words.
    #[inline(always)]
    pub fn words<T: Words>(self, words: usize) -> Result<&'a mut [T], Refusal> {
        Ok(self.cut(words, 0)?.words)
    }
}

/// The storage that a struct keeps.
///
/// # Safety
/// It is the [`Buffer::aligned`] of one that had so many words, and nothing else uses them.
#[inline(always)]
pub unsafe fn stored<'a, T: Words>(storage: *mut c_void, words: usize) -> &'a mut [T] {
    // SAFETY: the caller's promise.
    unsafe { slice::from_raw_parts_mut(storage.cast(), words) }
}
