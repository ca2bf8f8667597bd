//! The model with its sizes in its type.

use super::model::{ModelMut, ModelView, TablesMut};
use super::observation::Observation;
use super::path::{PathBuffer, decode};
use super::work::rows;
use crate::emission::model::Model;
use crate::error::Error;
use crate::inference::backward::log_backward;
use crate::inference::forward::log_likelihood;
use crate::inference::joint::log_joint;
use crate::inference::posterior::{Lattice, likeliest, smooth_in};

use crate::kernel::work::Work;
use crate::model::check::{Probabilities, valid_sizes};
use crate::model::sizes::{backward_words, likelihood_words};
use crate::numeric::random::Random;
use crate::numeric::rows::take;
use crate::numeric::words::{Join, flat, flat_mut, zeroed};
use crate::stream::pick::Pick;
use crate::train::start::{Topology, random_tables};

/// The rows of `work` that the posteriors ask for besides one an observation. Their steps work on the
/// stack, but these rows are part of the documented size.
const SPARE_ROWS: usize = 4;

/// A model's three tables, with one row a state: probabilities, or else their logarithms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tables<const N: usize, const M: usize> {
    /// π(k): the first observation comes from state k.
    pub start: [f32; N],
    /// a(i, k): state i is followed by state k.
    pub transition: [[f32; N]; N],
    /// b(k, x): state k emits symbol x.
    pub emission: [[f32; M]; N],
}

impl<const N: usize, const M: usize> Tables<N, M> {
    const fn flat(&self) -> Probabilities<'_> {
        Probabilities {
            symbols: M,
            start: &self.start,
            transition: self.transition.as_flattened(),
            emission: self.emission.as_flattened(),
        }
    }

    /// Tables that `fill` writes, flat.
    fn filled(fill: impl FnOnce(TablesMut)) -> Self {
        let (mut start, mut transition, mut emission) = ([0.0; N], [[0.0; N]; N], [[0.0; M]; N]);
        fill(TablesMut {
            start: &mut start,
            transition: transition.as_flattened_mut(),
            emission: emission.as_flattened_mut(),
        });
        Self { start, transition, emission }
    }

    /// A random starting point, in which any state can follow any other.
    pub fn random(random: &mut Random) -> Self {
        Self::with_topology(Topology::Dense, random)
    }

    /// A random starting point that begins in state 0, where each state stays or moves on by one.
    /// Training keeps that shape.
    pub fn left_to_right(random: &mut Random) -> Self {
        Self::with_topology(Topology::LeftToRight, random)
    }

    fn with_topology(topology: Topology, random: &mut Random) -> Self {
        Self::filled(|TablesMut { start, transition, emission }| {
            random_tables(topology, M, start, transition, emission, random);
        })
    }
}

/// A hidden Markov model with `N` states (1 to 256) and `M` symbols (0 to 255).
///
/// Only training changes it, so it can be a `static` in flash. Every method takes symbols or scores: see
/// [`Observation`]. With `M` = 0 there are only scores and gaps.
///
/// An empty sequence has log-probability 0. Wherever states tie, the lowest wins. Sizes out of range
/// do not compile:
///
/// ```compile_fail
/// let _ = uhmm::Hmm::<0, 0>::new(&uhmm::Tables { start: [], transition: [], emission: [] });
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Hmm<const N: usize, const M: usize> {
    /// As many as [`model_words`](crate::model::sizes::model_words).
    #[allow(clippy::type_complexity)]
    words: Join<Join<[[[u32; N]; N]; 4], [[u32; N]; 10]>, Join<[[[u32; N]; M]; 2], [u32; 3]>>,
}

impl<const N: usize, const M: usize> Hmm<N, M> {
    /// Builds a model from probabilities. Rows that sum to within 0.01 of 1 are rescaled.
    ///
    /// # Errors
    /// [`Error::Probability`] or [`Error::RowSum`], with the table and the row.
    pub fn new(probabilities: &Tables<N, M>) -> Result<Self, Error> {
        let mut hmm = Self::loaded(probabilities)?;
        hmm.view_mut().complete();
        Ok(hmm)
    }

    /// Builds a model at compile time, from probabilities and their precomputed logarithms.
    ///
    /// The tables from [`probabilities`](Self::probabilities) and [`logarithms`](Self::logarithms)
    /// give back the same model to the bit.
    ///
    /// ```
    /// use core::f32::consts::LN_2;
    /// use uhmm::{Hmm, Tables};
    ///
    /// static COIN: Hmm<1, 2> = match Hmm::from_tables(
    ///     &Tables { start: [1.0], transition: [[1.0]], emission: [[0.5, 0.5]] },
    ///     &Tables { start: [0.0], transition: [[0.0]], emission: [[-LN_2, -LN_2]] },
    /// ) {
    ///     Ok(hmm) => hmm,
    ///     Err(_) => panic!("bad tables"), // A compile error, if so.
    /// };
    /// assert_eq!(COIN.log_joint(&[1], &[0]), Ok(-LN_2));
    /// ```
    ///
    /// # Errors
    /// Those of [`new`](Self::new), and [`Error::Logarithm`] if the two disagree in five digits.
    pub const fn from_tables(
        probabilities: &Tables<N, M>,
        logarithms: &Tables<N, M>,
    ) -> Result<Self, Error> {
        let mut hmm = match Self::loaded(probabilities) {
            Ok(hmm) => hmm,
            Err(error) => return Err(error),
        };
        match hmm.view_mut().complete_with(&logarithms.flat()) {
            Ok(()) => Ok(hmm),
            Err(error) => Err(error),
        }
    }

    /// Gives the model end probabilities: the last observation comes from state k with probability `end[k]`.
    ///
    /// Each path's probability is multiplied by that of its last state, so a sequence that stops half
    /// way through a gesture no longer passes for it. Training learns these as it does the start, and
    /// a 0 stays 0. A filter and a decoder never end, so they take no notice.
    ///
    /// ```
    /// use uhmm::{Hmm, Tables};
    ///
    /// let (transition, emission) = ([[0.5, 0.5], [0.0, 1.0]], [[1.0, 0.0], [0.0, 1.0]]);
    /// let rise = Hmm::new(&Tables { start: [1.0, 0.0], transition, emission })?.with_end(&[0.0, 1.0])?;
    /// assert!(rise.log_likelihood(&[0, 0, 1])?.is_finite());
    /// assert_eq!(rise.log_likelihood(&[0, 0, 0])?, f32::NEG_INFINITY);
    /// # Ok::<(), uhmm::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Probability`] or [`Error::RowSum`].
    pub const fn with_end(mut self, end: &[f32; N]) -> Result<Self, Error> {
        match self.view_mut().chain.set_end(end) {
            Ok(()) => Ok(self),
            Err(error) => Err(error),
        }
    }

    /// The end probabilities, if it has any.
    pub const fn end(&self) -> Option<&[f32; N]> {
        self.view().chain.end().first_chunk()
    }

    /// A model with its probabilities, and nothing derived from them yet.
    const fn loaded(tables: &Tables<N, M>) -> Result<Self, Error> {
        const { assert!(valid_sizes(N, M), "a model has 1 to 256 states and 0 to 255 symbols") };
        if let Err(error) = tables.flat().check() {
            return Err(error);
        }
        let mut hmm = Self { words: zeroed() };
        hmm.view_mut().load(&tables.flat());
        Ok(hmm)
    }

    /// The model as training takes it.
    pub(crate) const fn view_mut(&mut self) -> ModelMut<'_> {
        ModelMut::over(N, M, flat_mut(&mut self.words))
    }

    /// The model as the [`raw`](crate::raw) API takes it.
    #[inline(always)]
    pub const fn view(&self) -> ModelView<'_> {
        ModelView::over(N, M, flat(&self.words))
    }

    /// The model with the emission for one kind of observation.
    #[inline(always)]
    pub(super) fn observing<O: Observation<N>>(&self) -> Model<'_, O::Emission<'_>> {
        O::model(self.view())
    }

    /// The probabilities, to store. [`new`](Self::new) makes the same model from them.
    pub fn probabilities(&self) -> Tables<N, M> {
        Tables::filled(|tables| _ = self.view().probabilities(tables))
    }

    /// The logarithms of the probabilities, for [`from_tables`](Self::from_tables).
    pub fn logarithms(&self) -> Tables<N, M> {
        Tables::filled(|tables| _ = self.view().logarithms(tables))
    }

    /// ln P(X, path): the probability of taking this path and emitting these observations. It is −∞
    /// if that cannot happen.
    ///
    /// # Errors
    /// An invalid observation or state, or [`Error::Size`] if the lengths differ.
    pub fn log_joint<O: Observation<N>>(
        &self,
        observations: &[O],
        path: &[u8],
    ) -> Result<f32, Error> {
        log_joint(&self.observing::<O>(), observations.iter().map(O::input), path, &mut [0.0; N])
    }

    /// ln P(X): the probability of the observations, over all paths. It is −∞ if they are
    /// impossible. This takes 36·`N` bytes of stack, however many there are.
    ///
    /// ```
    /// # use uhmm::{Hmm, Tables};
    /// let weather = Hmm::new(&Tables {
    ///     start: [0.5, 0.5],
    ///     transition: [[0.7, 0.3], [0.3, 0.7]],
    ///     emission: [[0.9, 0.1], [0.2, 0.8]],
    /// })?;
    /// let log_likelihood = weather.log_likelihood(&[0, 0, 1, 0, 0])?;
    /// assert!((log_likelihood + 3.3725).abs() < 1e-4);
    /// # Ok::<(), uhmm::Error>(())
    /// ```
    ///
    /// # Errors
    /// An invalid observation.
    pub fn log_likelihood<O: Observation<N>>(&self, observations: &[O]) -> Result<f32, Error> {
        let mut work = rows::<N, { likelihood_words(1) }>();
        log_likelihood(
            &self.observing::<O>(),
            observations.iter().map(O::input),
            Work::<N>::new(&mut work),
        )
    }

    /// Finds the most probable path, and returns ln P(X, path). `work` needs a row an observation.
    ///
    /// ```
    /// # use uhmm::{Hmm, Tables};
    /// # let weather = Hmm::new(&Tables {
    /// #     start: [0.5, 0.5],
    /// #     transition: [[0.7, 0.3], [0.3, 0.7]],
    /// #     emission: [[0.9, 0.1], [0.2, 0.8]],
    /// # })?;
    /// let mut path = heapless::Vec::<u8, 32>::new();
    /// weather.viterbi(&[0, 0, 1, 0, 0], &mut [[0; 2]; 32], &mut path)?;
    /// assert_eq!(path, [0, 0, 1, 0, 0]);
    /// # Ok::<(), uhmm::Error>(())
    /// ```
    ///
    /// # Errors
    /// An invalid observation, [`Error::Buffer`] or [`Error::Impossible`].
    pub fn viterbi<O: Observation<N>>(
        &self,
        observations: &[O],
        work: &mut [[u8; N]],
        path: &mut (impl PathBuffer + ?Sized),
    ) -> Result<f32, Error> {
        decode(self.view(), observations, work, path)
    }

    /// Writes ln βₜ(k): the probability of the observations after step t, given state k at step t.
    /// `log_beta` needs a row an observation.
    ///
    /// # Errors
    /// An invalid observation or [`Error::Buffer`].
    pub fn log_backward<O: Observation<N>>(
        &self,
        observations: &[O],
        log_beta: &mut [[f32; N]],
    ) -> Result<(), Error> {
        let mut work = rows::<N, { backward_words(1) }>();
        log_backward(
            &self.observing::<O>(),
            observations.iter().map(O::input),
            Work::new(&mut work),
            log_beta.as_flattened_mut(),
        )
    }

    /// Writes the probability of each state at each step, given all the observations, and returns
    /// ln P(X). `posteriors` needs a row an observation, and `work` four rows more than that.
    ///
    /// ```
    /// # use uhmm::{Hmm, Tables};
    /// # let weather = Hmm::new(&Tables {
    /// #     start: [0.5, 0.5],
    /// #     transition: [[0.7, 0.3], [0.3, 0.7]],
    /// #     emission: [[0.9, 0.1], [0.2, 0.8]],
    /// # })?;
    /// let mut posteriors = [[0.0; 2]; 5];
    /// weather.posteriors(&[0, 0, 1, 0, 0], &mut [[0.0; 2]; 5 + 4], &mut posteriors)?;
    /// assert!((posteriors[2][1] - 0.6925).abs() < 1e-4);
    /// # Ok::<(), uhmm::Error>(())
    /// ```
    ///
    /// # Errors
    /// An invalid observation, [`Error::Buffer`] or [`Error::Impossible`].
    pub fn posteriors<O: Observation<N>>(
        &self,
        observations: &[O],
        work: &mut [[f32; N]],
        mut posteriors: &mut [[f32; N]],
    ) -> Result<f32, Error> {
        if observations.is_empty() {
            return Ok(0.0);
        }
        let spare = work
            .get_mut(SPARE_ROWS..)
            .and_then(|rest| rest.get_mut(..observations.len()))
            .ok_or(Error::Buffer)?;
        let lattice = Lattice {
            values: take(&mut posteriors, spare.len())?.as_flattened_mut(),
            spare: spare.as_flattened_mut(),
        };
        let mut own = rows::<N, { likelihood_words(1) }>();
        smooth_in(
            &self.observing::<O>(),
            observations.iter().map(O::input),
            lattice,
            Work::<N>::new(&mut own),
            &mut (),
        )
    }

    /// Finds the most probable state at each step, and returns ln P(X). `work` needs two rows an
    /// observation, and four more.
    ///
    /// This gets the most steps right on average, whereas [`viterbi`](Self::viterbi) is the most
    /// likely to get all of them right. Each step is chosen on its own, so **the path can be
    /// impossible**: it may cross a transition of probability 0. Use Viterbi when the path must obey
    /// the chain.
    ///
    /// # Errors
    /// An invalid observation, [`Error::Buffer`] or [`Error::Impossible`].
    pub fn posterior_decode<O: Observation<N>>(
        &self,
        observations: &[O],
        work: &mut [[f32; N]],
        path: &mut (impl PathBuffer + ?Sized),
    ) -> Result<f32, Error> {
        path.fill_with_path(observations.len(), |path| {
            let (gamma, work) =
                work.split_at_mut_checked(observations.len()).ok_or(Error::Buffer)?;
            self.posteriors(observations, work, gamma)
                .inspect(|_| likeliest(gamma.as_flattened(), N, path))
        })
    }

    /// An endless sequence of states, each with a symbol that it emits: [`MISSING`](crate::MISSING), if
    /// `M` is 0. A seed gives the same sequence on every target.
    ///
    /// ```
    /// use uhmm::{Hmm, Random, Tables};
    ///
    /// let hmm = Hmm::<3, 4>::new(&Tables::left_to_right(&mut Random::new(1)))?;
    /// let (path, symbols): (Vec<u8>, Vec<u8>) = hmm.sample(&mut Random::new(2)).take(20).unzip();
    /// assert!(path.is_sorted() && hmm.log_joint(&symbols, &path)?.is_finite());
    /// # Ok::<(), uhmm::Error>(())
    /// ```
    pub fn sample(&self, random: &mut Random) -> impl Iterator<Item = (u8, u8)> {
        let mut previous = None;
        core::iter::from_fn(move || {
            let drawn = self.view().sample(previous, random).ok()?;
            previous = Some(drawn.state);
            Some((drawn.state, drawn.symbol))
        })
    }
}

impl Pick {
    /// Scores the observations under each model.
    ///
    /// # Errors
    /// An invalid observation, [`Error::Impossible`] if they are so under every model, or
    /// [`Error::Size`] for an empty bank.
    pub fn from_bank<const N: usize, const M: usize, O: Observation<N>>(
        bank: &[Hmm<N, M>],
        observations: &[O],
    ) -> Result<Self, Error> {
        Self::from_log_likelihoods(bank.iter().map(|hmm| hmm.log_likelihood(observations)))
    }
}
