//! Models in fixed point, for cores without an FPU.
//!
//! Every number is an integer that stands for itself divided by [`ONE`]. Scores are `i32`, and the
//! log-probabilities of sequences are `i64`. Firmware that has a `static` [`FixedHmm`], and uses
//! only this module, links no floating-point routine. Results are within 0.001 nat a step of exact.

use super::decoder::{Decodable, Decoder};
use super::hmm::Hmm;
use super::model::{FixedModel, Header};
use super::observation::Observation;
use super::path::PathBuffer;
use crate::Error;
use crate::emission::symbols::Symbols;
use crate::inference::forward::fixed_log_likelihood;
use crate::inference::sum_product::Fixed;
use crate::inference::viterbi::viterbi;
use crate::model::chain::{Chain, Logs};
use crate::numeric::words::{Join, flat, flat_mut, zeroed};
use crate::stream::filter::Tracked;

pub use crate::emission::integers::{MAX_FIXED_FEATURES, MISSING_FEATURE};
pub use crate::numeric::log_sum::ONE;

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
    header: Header,
    offsets: [i16; N],
    /// As many words as [`FixedModel`] lays out.
    #[allow(clippy::type_complexity)]
    words: Join<Join<[[[i32; N]; N]; 2], [[i32; N]; 4]>, [[i32; N]; M]>,
}

impl<const N: usize, const M: usize> FixedHmm<N, M> {
    /// Converts a model.
    pub const fn new(hmm: &Hmm<N, M>) -> Self {
        let mut this = Self { header: hmm.view().header(), offsets: [0; N], words: zeroed() };
        hmm.view().convert(&mut this.offsets, flat_mut(&mut this.words));
        this
    }

    /// The model as the [`raw`](crate::raw) API takes it.
    #[inline(always)]
    pub const fn view(&self) -> FixedModel<'_, N> {
        FixedModel::over((N, M), self.header, &self.offsets, flat(&self.words))
    }

    /// See [`Hmm::log_likelihood`]. Impossible observations give [`IMPOSSIBLE`].
    pub fn log_likelihood<O: Observation<N, i32>>(&self, observations: &[O]) -> Result<i64, Error> {
        let (FixedModel { logs, symbols }, inputs) =
            (self.view(), observations.iter().map(O::input));
        fixed_log_likelihood(
            (logs.sized(), O::emission(symbols)),
            inputs,
            [[0; N]; 4].as_flattened_mut(),
        )
    }

    /// See [`Hmm::viterbi`].
    pub fn viterbi<O: Observation<N, i32>>(
        &self,
        observations: &[O],
        work: &mut [[u8; N]],
        path: &mut (impl PathBuffer + ?Sized),
    ) -> Result<i64, Error> {
        let (FixedModel { logs, symbols }, inputs) =
            (self.view(), observations.iter().map(O::input));
        path.fill_with_path(observations.len(), |path| {
            let mut scores = [[0; N]; 4];
            viterbi(
                (logs, O::emission(symbols)),
                inputs,
                (scores.as_flattened_mut(), work.as_flattened_mut()),
                path,
            )
        })
    }
}

impl<const N: usize, const M: usize> Decodable<N> for FixedHmm<N, M> {
    type Score = i32;

    #[inline(always)]
    fn logs(&self) -> (Chain<'_, N, Logs<i32>>, Symbols<'_, N, i32>) {
        (self.view().logs, self.view().symbols)
    }
}

/// A [`Filter`](crate::Filter) for a [`FixedHmm`].
#[derive(Clone, Debug)]
pub struct FixedFilter<'m, const N: usize, const M: usize> {
    hmm: &'m FixedHmm<N, M>,
    filter: Tracked<Fixed>,
    alpha: [[i32; N]; 2],
}

impl<'m, const N: usize, const M: usize> FixedFilter<'m, N, M> {
    /// A filter that has seen nothing.
    pub const fn new(hmm: &'m FixedHmm<N, M>) -> Self {
        Self { hmm, filter: Tracked::NEW, alpha: [[0; N]; 2] }
    }

    /// See [`Filter::push`](crate::Filter::push).
    pub fn push<O: Observation<N, i32>>(&mut self, observation: O) -> Result<(), Error> {
        let (FixedModel { logs, symbols }, mut work) = (self.hmm.view(), [[0; N]; 2]);
        let memory = (self.alpha.as_flattened_mut(), work.as_flattened_mut());
        self.filter.push((&logs, &O::emission(symbols)), observation.input(), memory)
    }

    /// The probability of each state at the latest observation, from 0 to [`ONE`].
    pub fn belief(&self) -> [i32; N] {
        let mut belief = [0; N];
        self.filter.state.belief(&self.hmm.view().logs, self.alpha.as_flattened(), &mut belief);
        belief
    }

    /// The log-probability of all the observations so far.
    pub fn log_likelihood(&self) -> i64 {
        self.filter.log_likelihood()
    }

    /// The log-probability of the latest observation, given those before it.
    pub fn latest_log_likelihood(&self) -> i64 {
        self.filter.state.latest_log_likelihood()
    }

    /// Forgets every observation.
    pub fn reset(&mut self) {
        self.filter = Tracked::NEW;
    }
}
