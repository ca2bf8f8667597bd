//! Where a decoded path goes.

use super::model::ModelView;
use super::observation::Observation;
use super::work::rows;
use crate::error::Error;
use crate::inference::viterbi::viterbi;
use crate::kernel::work::Work;
use crate::model::sizes::viterbi_words;
use crate::numeric::score::Score;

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

/// [`Hmm::viterbi`](crate::Hmm::viterbi), in f32 or in fixed point.
#[inline(always)]
pub(super) fn decode<const N: usize, S: Score, O: Observation<N, S>>(
    model: ModelView<S>,
    observations: &[O],
    pointers: &mut [[u8; N]],
    path: &mut (impl PathBuffer + ?Sized),
) -> Result<S::LogProb, Error> {
    let model = O::model(model);
    let mut work = rows::<N, { viterbi_words(1) }>();
    path.fill_with_path(observations.len(), |path| {
        let inputs = observations.iter().map(O::input);
        viterbi(&model, inputs, Work::<N>::new(&mut work), pointers.as_flattened_mut(), path)
    })
}
