//! Flat slices as tables, without panics.

use super::words::{Words, zeroed};
use crate::error::Error;

/// Row `index` of a table whose rows hold `width` items.
#[inline(always)]
pub fn row<T>(table: &[T], index: usize, width: usize) -> Option<&[T]> {
    table.get(index * width..index * width + width)?.get(..width)
}

/// Like [`row`], with a single test if the width is known to be `N`, which is otherwise 0.
#[inline(always)]
pub fn sized_row<const N: usize, T>(table: &[T], index: usize, width: usize) -> Option<&[T]> {
    if N == 0 { row(table, index, width) } else { Some(table.as_chunks::<N>().0.get(index)?) }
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
#[allow(clippy::indexing_slicing)] // The loop keeps within both.
#[inline(always)]
pub const fn copy<T: Copy>(from: &[T], to: &mut [T]) {
    let len = if from.len() < to.len() { from.len() } else { to.len() };
    let mut index = 0;
    while index < len {
        to[index] = from[index];
        index += 1;
    }
}

/// Sets every item. Unlike `slice::fill`, it is never a call.
#[inline(always)]
pub const fn fill<T: Copy>(items: &mut [T], value: T) {
    let mut index = 0;
    while index < items.len() {
        set(items, index, value);
        index += 1;
    }
}

/// An entry whose index is known to be in range. `slice::get` is not const, and indexing would leave a
/// panic in a release build.
#[allow(clippy::indexing_slicing)]
#[inline(always)]
pub const fn get<T: Words>(slice: &[T], index: usize) -> T {
    debug_assert!(index < slice.len());
    if index < slice.len() { slice[index] } else { zeroed() }
}

/// Sets an entry whose index is known to be in range.
#[allow(clippy::indexing_slicing)]
#[inline(always)]
pub const fn set<T: Copy>(slice: &mut [T], index: usize, value: T) {
    debug_assert!(index < slice.len());
    if index < slice.len() {
        slice[index] = value;
    }
}

/// Takes `len` items, which it is known to have, off the front of a slice in a `const fn`.
#[inline(always)]
pub const fn front<'a, T>(slice: &mut &'a [T], len: usize) -> &'a [T] {
    debug_assert!(len <= slice.len());
    let Some((front, rest)) = slice.split_at_checked(len) else { return &[] };
    *slice = rest;
    front
}

/// Like [`front`], for writing.
#[inline(always)]
pub const fn front_mut<'a, T>(slice: &mut &'a mut [T], len: usize) -> &'a mut [T] {
    debug_assert!(len <= slice.len());
    #[allow(clippy::mem_replace_with_default)] // `take` is not const.
    let whole = core::mem::replace(slice, &mut []);
    let Some((front, rest)) = whole.split_at_mut_checked(len) else { return &mut [] };
    *slice = rest;
    front
}

/// The `W` items from `first`.
#[inline(always)]
pub fn block<T, const W: usize>(row: &[T], first: usize) -> Option<&[T; W]> {
    row.get(first..)?.first_chunk()
}

/// Like [`block`], for writing.
#[inline(always)]
pub fn block_mut<T, const W: usize>(row: &mut [T], first: usize) -> Option<&mut [T; W]> {
    row.get_mut(first..)?.first_chunk_mut()
}

#[cfg(test)]
mod tests {
    #[test]
    #[should_panic = "index < slice.len()"]
    fn a_write_past_the_end_is_caught_in_tests() {
        super::set(&mut [0; 2], 2, 1);
    }
}
