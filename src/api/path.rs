//! Where a decoded path goes.

use crate::error::Error;

/// Somewhere to put a path: a slice, an array or a [`heapless::Vec`] of states.
///
/// A slice or array gets the path in its first places. A vector's contents are replaced, and after
/// an error it is empty.
pub trait PathBuffer {
    /// Lets `decode` write `len` states, or returns [`Error::Buffer`] if they do not fit.
    fn fill_with_path<T>(
        &mut self,
        len: usize,
        decode: impl FnOnce(&mut [u8]) -> Result<T, Error>,
    ) -> Result<T, Error>;
}

impl PathBuffer for [u8] {
    #[inline(always)]
    fn fill_with_path<T>(
        &mut self,
        len: usize,
        decode: impl FnOnce(&mut [u8]) -> Result<T, Error>,
    ) -> Result<T, Error> {
        decode(self.get_mut(..len).ok_or(Error::Buffer)?)
    }
}

impl<const LEN: usize> PathBuffer for [u8; LEN] {
    #[inline(always)]
    fn fill_with_path<T>(
        &mut self,
        len: usize,
        decode: impl FnOnce(&mut [u8]) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.as_mut_slice().fill_with_path(len, decode)
    }
}

impl<const CAPACITY: usize> PathBuffer for heapless::Vec<u8, CAPACITY> {
    #[inline(always)]
    fn fill_with_path<T>(
        &mut self,
        len: usize,
        decode: impl FnOnce(&mut [u8]) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let result = self.resize(len, 0).map_err(|_| Error::Buffer).and_then(|()| decode(self));
        if result.is_err() {
            self.clear();
        }
        result
    }
}
