//! Flat slices as tables, without panics.

use crate::Error;

/// Row `index` of a table whose rows hold `width` items.
#[inline(always)]
pub fn row<T>(table: &[T], index: usize, width: usize) -> Option<&[T]> {
    table.get(index * width..index * width + width)?.get(..width)
}

/// Like [`row`], for writing.
#[inline(always)]
pub fn row_mut<T>(table: &mut [T], index: usize, width: usize) -> Option<&mut [T]> {
    table.get_mut(index * width..index * width + width)?.get_mut(..width)
}

/// The whole rows of a table, whose `width` is not 0.
///
/// `chunks_exact` would divide to find its length, and leave a panic behind for a width of 0.
#[inline(always)]
pub fn rows<T>(mut table: &[T], width: usize) -> impl Iterator<Item = &[T]> + Clone {
    core::iter::from_fn(move || table.split_off(..width))
}

/// Like [`rows`], for writing.
#[inline(always)]
pub fn rows_mut<T>(mut table: &mut [T], width: usize) -> impl Iterator<Item = &mut [T]> {
    core::iter::from_fn(move || table.split_off_mut(..width))
}

/// Takes `len` items off the end of a slice.
#[inline(always)]
pub fn take_last<'a, T>(slice: &mut &'a mut [T], len: usize) -> Option<&'a mut [T]> {
    slice.split_off_mut(slice.len().checked_sub(len)?..)?.get_mut(..len)
}

/// Takes `len` items off the front of a caller's buffer.
#[inline(always)]
pub fn take<'a, T>(buffer: &mut &'a mut [T], len: usize) -> Result<&'a mut [T], Error> {
    buffer.split_off_mut(..len).ok_or(Error::Buffer)
}

/// Takes a table of `count` rows off the front of a caller's buffer.
#[inline(always)]
pub fn take_rows<'a, T>(
    buffer: &mut &'a mut [T],
    count: usize,
    width: usize,
) -> Result<&'a mut [T], Error> {
    take(buffer, count.checked_mul(width).ok_or(Error::Size)?)
}

/// Copies as many items as both slices have.
#[inline(always)]
pub fn copy<T: Copy>(from: &[T], to: &mut [T]) {
    for place in 0..from.len().min(to.len()) {
        if let (Some(to), Some(from)) = (to.get_mut(place), from.get(place)) {
            *to = *from;
        }
    }
}

/// Sets every item. Unlike `slice::fill`, it is never a call.
#[inline(always)]
pub fn fill<T: Copy>(items: &mut [T], value: T) {
    for item in items {
        *item = value;
    }
}

/// An entry, or 0 past the end. `slice::get` is not const, and indexing would leave a panic.
#[allow(clippy::indexing_slicing)]
#[inline(always)]
pub const fn get(slice: &[f32], index: usize) -> f32 {
    if index < slice.len() { slice[index] } else { 0.0 }
}

/// Sets an entry, if there is one.
#[allow(clippy::indexing_slicing)]
#[inline(always)]
pub const fn set<T: Copy>(slice: &mut [T], index: usize, value: T) {
    if index < slice.len() {
        slice[index] = value;
    }
}
