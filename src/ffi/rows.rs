//! A C table of observations, to read from either end.

use crate::Error;

/// The rows of a flat table, in order.
#[derive(Clone, Debug)]
pub struct Rows<'a, T> {
    rest: &'a [T],
    count: usize,
    width: usize,
}

impl<'a, T> Rows<'a, T> {
    /// Refuses a table that is not `count` rows of `width`.
    #[inline(always)]
    pub fn new(table: &'a [T], count: usize, width: usize) -> Result<Self, Error> {
        let fits = count.checked_mul(width) == Some(table.len());
        if fits { Ok(Self { rest: table, count, width }) } else { Err(Error::Size) }
    }
}

impl<'a, T> Iterator for Rows<'a, T> {
    type Item = &'a [T];

    #[inline(always)]
    fn next(&mut self) -> Option<&'a [T]> {
        self.count = self.count.checked_sub(1)?;
        self.rest.split_off(..self.width)
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.count, Some(self.count))
    }
}

impl<T> DoubleEndedIterator for Rows<'_, T> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<Self::Item> {
        self.count = self.count.checked_sub(1)?;
        self.rest.split_off(self.rest.len().checked_sub(self.width)?..)?.get(..self.width)
    }
}

impl<T> ExactSizeIterator for Rows<'_, T> {}
