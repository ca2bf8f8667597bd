//! Models in fixed point, for cores without an FPU.
//!
//! Every number is in Q16 fixed point: [`ONE`] is 1. Scores are `i32`, and the
//! log-probabilities of sequences are `i64`. Firmware that has a `static` [`FixedHmm`], and uses
//! only this module, links no floating-point routine. Results are within 0.001 nat a step of exact.

use super::decoder::{Decodable, Decoder};
use super::filter::FilterWords;
use super::hmm::Hmm;
use super::model::ModelView;
use super::observation::Observation;
use super::path::{PathBuffer, decode};
use super::work::rows;
use crate::error::Error;
use crate::inference::forward::log_likelihood;

use crate::kernel::work::Work;
use crate::model::sizes::likelihood_words;
use crate::numeric::words::{Join, flat, flat_mut, zeroed};
use crate::stream::filter::FilterView;

pub use crate::emission::fixed::units::{MAX_FIXED_FEATURES, MISSING_FEATURE};
pub use crate::numeric::short::ONE;

/// The score of a state that cannot have produced an observation. Every other `i32` is finite.
pub const IMPOSSIBLE_SCORE: i32 = i32::MIN;
/// The log-likelihood of impossible observations.
pub const IMPOSSIBLE: i64 = i64::MIN;

/// A [`Decoder`] for a [`FixedHmm`].
pub type FixedDecoder<'m, const N: usize, const M: usize, const ROWS: usize> =
    Decoder<'m, N, M, ROWS, FixedHmm<N, M>>;

/// An [`Hmm`] in fixed point. It takes symbols, or an `[i32; N]` of scores.
///
/// Conversion is `const`, so a `static` is converted by the compiler and sits in flash.
///
/// ```
/// use uhmm::fixed::{FixedHmm, ONE};
/// use uhmm::{Hmm, Tables};
///
/// let weather = FixedHmm::new(&Hmm::new(&Tables {
///     start: [0.5, 0.5],
///     transition: [[0.7, 0.3], [0.3, 0.7]],
///     emission: [[0.9, 0.1], [0.2, 0.8]],
/// })?);
/// let millinats = weather.log_likelihood(&[0, 0, 1, 0, 0])? * 1000 / i64::from(ONE);
/// assert_eq!(millinats, -3372);
/// # Ok::<(), uhmm::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FixedHmm<const N: usize, const M: usize> {
    /// As many as [`fixed_model_words`](crate::model::sizes::fixed_model_words).
    #[allow(clippy::type_complexity)]
    words: Join<Join<[[[u32; N]; N]; 3], [[u32; N]; 7]>, Join<[[u32; N]; M], [u32; 2]>>,
}

impl<const N: usize, const M: usize> FixedHmm<N, M> {
    /// Converts a model.
    pub const fn new(hmm: &Hmm<N, M>) -> Self {
        let mut this = Self { words: zeroed() };
        hmm.view().write_fixed(flat_mut(&mut this.words));
        this
    }

    /// The model as the [`raw`](crate::raw) API takes it.
    #[inline(always)]
    pub const fn view(&self) -> ModelView<'_, i32> {
        ModelView::over_fixed(N, M, flat(&self.words))
    }

    /// See [`Hmm::log_likelihood`]. Impossible observations give [`IMPOSSIBLE`].
    pub fn log_likelihood<O: Observation<N, i32>>(&self, observations: &[O]) -> Result<i64, Error> {
        let mut work = rows::<N, { likelihood_words(1) }>();
        log_likelihood(
            &O::model(self.view()),
            observations.iter().map(O::input),
            Work::<N>::new(&mut work),
        )
    }

    /// See [`Hmm::viterbi`].
    pub fn viterbi<O: Observation<N, i32>>(
        &self,
        observations: &[O],
        work: &mut [[u8; N]],
        path: &mut (impl PathBuffer + ?Sized),
    ) -> Result<i64, Error> {
        decode(self.view(), observations, work, path)
    }
}

impl<const N: usize, const M: usize> Decodable<N> for FixedHmm<N, M> {
    type Score = i32;

    #[inline(always)]
    fn model(&self) -> ModelView<'_, i32> {
        self.view()
    }
}

/// A [`Filter`](crate::Filter) for a [`FixedHmm`].
#[derive(Clone, Debug)]
pub struct FixedFilter<'m, const N: usize, const M: usize> {
    hmm: &'m FixedHmm<N, M>,
    words: FilterWords<N>,
}

impl<'m, const N: usize, const M: usize> FixedFilter<'m, N, M> {
    /// A filter that has seen nothing.
    pub const fn new(hmm: &'m FixedHmm<N, M>) -> Self {
        Self { hmm, words: FilterWords::FRESH }
    }

    /// See [`Filter::push`](crate::Filter::push).
    pub fn push<O: Observation<N, i32>>(&mut self, observation: O) -> Result<(), Error> {
        self.words.push(&O::model(self.hmm.view()), observation.input())
    }

    /// The probability of each state at the latest observation, from 0 to [`ONE`].
    pub fn belief(&self) -> [i32; N] {
        self.words.belief(&self.hmm.view().chain)
    }

    /// The log-probability of all the observations so far.
    pub fn log_likelihood(&self) -> i64 {
        self.words.read(|filter: FilterView<i32>| filter.log_likelihood())
    }

    /// The log-probability of the latest observation, given those before it.
    pub fn latest_log_likelihood(&self) -> i64 {
        self.words.read(|filter: FilterView<i32>| filter.latest_log_likelihood())
    }

    /// Forgets every observation.
    pub fn reset(&mut self) {
        self.words = FilterWords::FRESH;
    }
}
