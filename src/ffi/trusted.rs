//! Tables that C holds, which have a place and no length.

use crate::model::source::Source;
use crate::numeric::words::Words;
use core::marker::PhantomData;

/// Words that the library or the exporter wrote. Each record's first words give its length.
#[derive(Clone, Copy, Debug)]
pub struct Trusted<'a> {
    next: *const u32,
    /// The compiler always knows this, so it costs nothing.
    is_there: bool,
    words: PhantomData<&'a [u32]>,
}

impl Trusted<'_> {
    /// # Safety
    /// It is aligned and not null, and points to sound records of the kinds that will be read from it. They do not
    /// change while anything that was read is in use.
    #[inline(always)]
    pub unsafe fn new(first: *const u32) -> Self {
        // SAFETY: the caller's promise.
        unsafe { core::hint::assert_unchecked(!first.is_null()) };
        Self { next: first, is_there: true, words: PhantomData }
    }
}

impl<'a> Source<'a> for Trusted<'a> {
    const ABSENT: Self = Self { next: core::ptr::null(), is_there: false, words: PhantomData };

    #[inline(always)]
    fn take_words(&mut self, len: usize) -> Option<&'a [u32]> {
        if !self.is_there {
            return Some(&[]);
        }
        let first = self.next;
        // SAFETY: the records are sound, so they have all the words that their readers ask for.
        unsafe {
            core::hint::assert_unchecked(!first.is_null());
            self.next = first.add(len);
            Some(core::slice::from_raw_parts(first, len))
        }
    }

    #[inline(always)]
    fn many<T: Words>(&mut self, count: usize) -> Option<&'a [T]> {
        let words =
            self.take_words(count.wrapping_mul(size_of::<T>() / 4)).filter(|_| self.is_there)?;
        // SAFETY: the words lie in memory, so their number has not wrapped, and any bits are a valid `T`.
        Some(unsafe { core::slice::from_raw_parts(words.as_ptr().cast(), count) })
    }
}
