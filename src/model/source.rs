//! Where tables are read from.

use crate::numeric::words::{Words, cast};

/// A run of words that hold one record after another. Each record's first words give its length.
///
/// This is a slice, but for the C API, whose exported tables are trusted and have no length.
pub trait Source<'a>: Copy {
    /// One that is not there. Whatever is taken from it is empty.
    const ABSENT: Self;

    /// Takes so many words, unless there are too few.
    fn take_words(&mut self, len: usize) -> Option<&'a [u32]>;

    /// Takes so many words, as another type.
    #[inline(always)]
    fn take<T: Words>(&mut self, len: usize) -> Option<&'a [T]> {
        self.take_words(len).map(cast)
    }

    /// Takes so many values.
    #[inline(always)]
    fn many<T: Words>(&mut self, count: usize) -> Option<&'a [T]> {
        self.take(count.wrapping_mul(size_of::<T>() / 4))?.get(..count)
    }

    /// Takes one value.
    #[inline(always)]
    fn one<T: Words>(&mut self) -> Option<T> {
        self.take(size_of::<T>() / 4)?.first().copied()
    }

    /// Takes one word.
    #[inline(always)]
    fn word(&mut self) -> Option<u32> {
        self.one()
    }

    /// The next word, which is left to be taken.
    #[inline(always)]
    fn peek(mut self) -> Option<u32> {
        self.word()
    }
}

impl<'a> Source<'a> for Option<&'a [u32]> {
    const ABSENT: Self = None;

    #[inline(always)]
    fn take_words(&mut self, len: usize) -> Option<&'a [u32]> {
        self.as_mut().map_or(Some(&[]), |words| words.split_off(..len))
    }
}
