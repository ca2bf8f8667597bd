//! The model with its sizes in its type.

use super::model::{Header, Model, ModelMut};
use super::observation::Observation;
use super::path::PathBuffer;
use crate::Error;
use crate::inference::backward::log_backward;
use crate::inference::forward::log_likelihood;
use crate::inference::joint::log_joint;
use crate::inference::posterior::{posterior_decode, posteriors};
use crate::inference::viterbi::viterbi;
use crate::model::check::{Probabilities, valid_sizes};
use crate::numeric::random::Random;
use crate::numeric::words::{Join, flat, flat_mut, zeroed};
use crate::stream::bank::Pick;
use crate::train::start::{Topology, random_tables};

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
    fn filled(fill: impl FnOnce(&mut [f32], &mut [f32], &mut [f32])) -> Self {
        let (mut start, mut transition, mut emission) = ([0.0; N], [[0.0; N]; N], [[0.0; M]; N]);
        fill(&mut start, transition.as_flattened_mut(), emission.as_flattened_mut());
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
        Self::filled(|start, transition, emission| {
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
    header: Header,
    offsets: [i16; N],
    /// As many floats as [`ModelMut`] lays out.
    #[allow(clippy::type_complexity)]
    floats: Join<Join<[[[f32; N]; N]; 4], [[f32; N]; 7]>, [[[f32; N]; M]; 2]>,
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

    /// The same model, in which the last observation comes from state k with probability `end[k]`.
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
        let mut hmm = Self { header: Header::NEW, offsets: [0; N], floats: zeroed() };
        hmm.view_mut().load(&tables.flat());
        Ok(hmm)
    }

    /// The model as training takes it.
    pub(crate) const fn view_mut(&mut self) -> ModelMut<'_> {
        ModelMut::over((N, M), &mut self.header, &mut self.offsets, flat_mut(&mut self.floats))
    }

    /// The model as the [`raw`](crate::raw) API takes it.
    #[inline(always)]
    pub const fn view(&self) -> Model<'_, N> {
        Model::over((N, M), self.header, &self.offsets, flat(&self.floats))
    }

    /// The probabilities, to store. [`new`](Self::new) makes the same model from them.
    pub fn probabilities(&self) -> Tables<N, M> {
        Tables::filled(|start, transition, emission| {
            self.view().unpack([start, transition, emission])
        })
    }

    /// The logarithms of the probabilities, for [`from_tables`](Self::from_tables).
    pub fn logarithms(&self) -> Tables<N, M> {
        Tables::filled(|start, transition, emission| {
            self.view().unpack_logs([start, transition, emission]);
        })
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
        let Model { logs, symbols, .. } = self.view();
        let (model, inputs) =
            ((logs.sized(), O::emission(symbols)), observations.iter().map(O::input));
        log_joint(model, inputs, path, &mut [])
    }

    /// ln P(X): the probability of the observations, over all paths. It is −∞ if they are
    /// impossible. This takes 16·`N` bytes of stack, however many there are.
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
        let Model { chain, symbols, .. } = self.view();
        let (model, inputs) = ((chain, O::emission(symbols)), observations.iter().map(O::input));
        log_likelihood(model, inputs, [[0.0; N]; 4].as_flattened_mut())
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
        let Model { logs, symbols, .. } = self.view();
        let (model, inputs) = ((logs, O::emission(symbols)), observations.iter().map(O::input));
        path.fill_with_path(observations.len(), |path| {
            viterbi(
                model,
                inputs,
                ([[0.0; N]; 4].as_flattened_mut(), work.as_flattened_mut()),
                path,
            )
        })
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
        let Model { chain, symbols, .. } = self.view();
        let (model, inputs) =
            ((chain.sized(), O::emission(symbols)), observations.iter().map(O::input));
        log_backward(model, inputs, [[0.0; N]; 4].as_flattened_mut(), log_beta.as_flattened_mut())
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
        posteriors: &mut [[f32; N]],
    ) -> Result<f32, Error> {
        let Model { chain, symbols, .. } = self.view();
        let (model, inputs) = ((chain, O::emission(symbols)), observations.iter().map(O::input));
        self::posteriors(model, inputs, work.as_flattened_mut(), posteriors.as_flattened_mut())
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
        let Model { chain, symbols, .. } = self.view();
        let (model, inputs) = ((chain, O::emission(symbols)), observations.iter().map(O::input));
        path.fill_with_path(observations.len(), |path| {
            posterior_decode(model, inputs, work.as_flattened_mut(), path)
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
            self.view().sample(previous, random).ok().inspect(|&(state, _)| previous = Some(state))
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
