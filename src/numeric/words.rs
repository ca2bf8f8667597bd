//! Plain data, seen as a flat run of 32-bit words.
//!
//! Stable Rust cannot size an array by `N * N + N`. So a typed owner joins its arrays into one
//! block, and lends that to the code that takes its sizes at run time.

use core::mem::transmute_copy;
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

/// Declares a struct whose fields are all [`Words`], and so makes it one.
macro_rules! words {
    ($(#[$meta:meta])* $visibility:vis struct $name:ident $(<$parameter:ident>)? {
        $($(#[$field_meta:meta])* $field_visibility:vis $field:ident: $type:ty,)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug)]
        #[repr(C)]
        $visibility struct $name $(<$parameter>)? {
            $($(#[$field_meta])* $field_visibility $field: $type,)*
        }

        #[allow(unsafe_code)]
        // SAFETY: each field is a whole number of words, so C's layout leaves no gap.
        unsafe impl $(<$parameter: 'static + Copy>)? $crate::numeric::words::Words
            for $name $(<$parameter>)? where $($type: $crate::numeric::words::Words,)* {}
    };
}
pub(crate) use words;

/// A 64-bit number that needs only the alignment of a word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C, packed(4))]
pub struct Long(pub i64);

/// Words, and then bytes that go on as words.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Bytes<H, const ROWS: usize, const WIDTH: usize> {
    head: H,
    bytes: [[u8; WIDTH]; ROWS],
}

impl<H: Words, const ROWS: usize, const WIDTH: usize> Bytes<H, ROWS, WIDTH> {
    pub const ZEROS: Self = Self { head: zeroed(), bytes: [[0; WIDTH]; ROWS] };

    /// The words before the bytes.
    pub fn head(&self) -> &[u32] {
        flat(&self.head)
    }

    /// All the whole words.
    #[inline(always)]
    pub fn words(&mut self) -> &mut [u32] {
        let len = (size_of::<H>() + ROWS * WIDTH) / 4;
        // SAFETY: the bytes follow the head with no gap, it is aligned as a word is, and any bits are a valid word.
        unsafe { slice::from_raw_parts_mut(core::ptr::from_mut(self).cast(), len) }
    }
}

// SAFETY: it is a word.
unsafe impl Words for f32 {}
// SAFETY: it is a word.
unsafe impl Words for i32 {}
// SAFETY: it is a word.
unsafe impl Words for u32 {}
// SAFETY: it is two words, and is packed to the alignment of one.
unsafe impl Words for Long {}
// SAFETY: an array adds nothing to its items.
unsafe impl<T: Words, const LEN: usize> Words for [T; LEN] {}
// SAFETY: each part is a whole number of words, so C's layout leaves no gap.
unsafe impl<A: Words, B: Words> Words for Join<A, B> {}

/// A block of zeros.
#[inline(always)]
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
    // SAFETY: both types are aligned words, of which any bits are valid.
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

/// Takes `count` values off the front of some words.
#[inline(always)]
pub fn take_many<'a, T: Words>(words: &mut &'a mut [u32], count: usize) -> Option<&'a mut [T]> {
    cast_mut(words.split_off_mut(..count * (size_of::<T>() / 4))?).get_mut(..count)
}

/// Takes one value off the front of some words.
#[inline(always)]
pub fn take_one<'a, T: Words>(words: &mut &'a mut [u32]) -> Option<&'a mut T> {
    take_many(words, 1)?.first_mut()
}

/// Like [`take_many`], for reading.
#[inline(always)]
pub fn view_many<'a, T: Words>(words: &mut &'a [u32], count: usize) -> Option<&'a [T]> {
    cast(words.split_off(..count * (size_of::<T>() / 4))?).get(..count)
}

/// Like [`take_one`], for reading.
#[inline(always)]
pub fn view_one<'a, T: Words>(words: &mut &'a [u32]) -> Option<&'a T> {
    view_many(words, 1)?.first()
}

/// A value's bits, as another type of the same size.
#[inline(always)]
pub const fn recast<T: Words, U: Words>(value: T) -> U {
    // SAFETY: it reads no more than `value` has, and any bits are valid.
    if size_of::<T>() == size_of::<U>() { unsafe { transmute_copy(&value) } } else { zeroed() }
}
