//! Training with the sizes in the types.

use super::emissions::Gaussians;
use super::hmm::Hmm;
use super::model::ModelMut;
use super::observation::{Observation, Reading};
use crate::emission::model::Model;
use crate::emission::parts::plain::GaussianView;
use crate::emission::parts::train::{PartMut, ProductMut};
use crate::emission::statistics::Dimensions;
use crate::emission::symbols::Symbols;
use crate::emission::training::Estimate;
use crate::error::Error;
use crate::kernel::work::Work;
use crate::model::build::ChainMut;
use crate::model::chain::Chain;
use crate::model::settings::{Note, Training};
use crate::model::sizes::expect_rows;
use crate::numeric::sum::Sum;
use crate::numeric::words::{Join, flat, flat_mut, zeroed};
use crate::train::counts::CountsView;
use crate::train::fit::{Fit, Tally};

/// What training has seen, for a model of `N` states with `M` symbols or else `D` Gaussian features.
///
/// Add labelled steps or sequences, or what a model expects of unlabelled ones, in any mix. Then
/// [`commit`](Self::commit). Counts keep 48 bits, so they do not stall, and whatever is refused
/// leaves them as they were.
///
/// ```
/// use uhmm::{Counts, Hmm, Random, Tables, Training};
///
/// let mut counts = Counts::<2, 2>::new();
/// counts.add_labelled(&[0, 0, 1, 1, 1], &[0, 0, 1, 1, 1])?;
///
/// let mut hmm = Hmm::new(&Tables::random(&mut Random::new(0)))?;
/// let notes = counts.commit(&Training::DEFAULT, &mut hmm)?;
/// assert!(notes.iter().all(|note| note.is_clear()));
/// assert!(hmm.probabilities().emission[1][1] > 0.9);
/// # Ok::<(), uhmm::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Counts<const N: usize, const M: usize, const D: usize = 0> {
    sums: Join<Sums<N, M, D>, Join<[Sum; N], Sum>>,
    /// The latest state of a sequence that is being counted step by step.
    previous: Option<u8>,
}

/// As many sums as [`CountsView`] has values.
type Sums<const N: usize, const M: usize, const D: usize> = Join<
    Join<[[Sum; N]; 3], [[Sum; N]; N]>,
    Join<[[Sum; N]; M], [Join<[[Sum; N]; 3], [Sum; 2]>; D]>,
>;

impl<const N: usize, const M: usize, const D: usize> Default for Counts<N, M, D> {
    fn default() -> Self {
        Self::new()
    }
}

impl<const N: usize, const M: usize, const D: usize> Counts<N, M, D> {
    /// Counts of nothing yet.
    pub const fn new() -> Self {
        const {
            assert!(
                CountsView::valid_sizes(Dimensions::new(N, M, D)),
                "a size is out of range, or both M and D are given"
            )
        };
        Self { sums: zeroed(), previous: None }
    }

    /// The rows of `work` that Baum-Welch needs for sequences of up to `steps`.
    pub const fn work_rows(steps: usize) -> usize {
        expect_rows(N, M, steps)
    }

    #[inline(always)]
    fn view(&mut self) -> Result<CountsView<'_>, Error> {
        CountsView::over(Dimensions::new(N, M, D), flat_mut(&mut self.sums))
    }

    /// Counts one step of a labelled sequence. With [`MISSING`](crate::MISSING) it counts only for the chain.
    ///
    /// # Errors
    /// [`Error::State`] or [`Error::Symbol`].
    pub fn step(&mut self, state: u8, symbol: u8) -> Result<(), Error> {
        let previous = self.previous;
        self.view()?.step::<Symbols>(previous, state, symbol).map(|()| self.previous = Some(state))
    }

    /// Like [`step`](Self::step), with a reading.
    pub fn step_reading(&mut self, state: u8, reading: &[f32; D]) -> Result<(), Error> {
        let previous = self.previous;
        self.view()?
            .step::<GaussianView>(previous, state, Some(reading))
            .map(|()| self.previous = Some(state))
    }

    /// Counts the end of a sequence. The next [`step`](Self::step) starts one, so no transition leads to it.
    pub fn end_sequence(&mut self) {
        let last = self.previous.take();
        if let Ok(mut view) = self.view() {
            view.end_sequence(last);
        }
    }

    /// Counts a whole sequence, whose states are `path`.
    ///
    /// # Errors
    /// [`Error::State`], [`Error::Symbol`], or [`Error::Size`] if the lengths differ.
    pub fn add_labelled(&mut self, symbols: &[u8], path: &[u8]) -> Result<(), Error> {
        self.view()?.add_labelled::<Symbols>(symbols.iter().copied(), path)
    }

    /// Like [`add_labelled`](Self::add_labelled), with readings.
    pub fn add_labelled_readings<R: Reading<D>>(
        &mut self,
        readings: &[R],
        path: &[u8],
    ) -> Result<(), Error> {
        self.view()?.add_labelled::<GaussianView>(readings.iter().map(R::values), path)
    }

    /// Adds what `hmm` expects the counts of an unlabelled sequence to be, and returns its
    /// log-likelihood. Scores count only for the chain. `work` needs [`work_rows`](Self::work_rows).
    ///
    /// # Errors
    /// An invalid observation, [`Error::Buffer`] or [`Error::Impossible`].
    pub fn add_expected<O: Observation<N>>(
        &mut self,
        hmm: &Hmm<N, M>,
        observations: &[O],
        work: &mut [[f32; N]],
    ) -> Result<f32, Error> {
        self.view()?.add_expected(
            &hmm.observing::<O>(),
            observations.iter().map(O::input),
            Work::<N>::new(work),
        )
    }

    /// Like [`add_expected`](Self::add_expected), with readings.
    pub fn add_expected_readings<R: Reading<D>>(
        &mut self,
        hmm: &Hmm<N, M>,
        gaussians: &Gaussians<N, D>,
        readings: &[R],
        work: &mut [[f32; N]],
    ) -> Result<f32, Error> {
        let model = hmm.view().with(gaussians.view())?;
        self.view()?.add_expected(&model, readings.iter().map(R::values), Work::<N>::new(work))
    }

    /// The counts as plain numbers, to store or to send to another device.
    pub fn values(&self) -> &[f32] {
        flat(&self.sums.0)
    }

    /// Adds the [`values`](Self::values) of other counts of the same sizes, from this version or an
    /// earlier one.
    ///
    /// # Errors
    /// [`Error::Size`], or [`Error::Counts`] if they are corrupt.
    pub fn merge(&mut self, values: &[f32]) -> Result<(), Error> {
        self.view()?.merge(values)
    }

    /// Multiplies the weight of what has been counted by `factor`, from 0 to 1, to follow drift.
    ///
    /// Only new evidence displaces the old: a state that has not been seen since the last decay keeps
    /// its counts, and so does the start if no sequence has begun. A factor of 0 forgets them all.
    ///
    /// # Errors
    /// [`Error::Setting`].
    pub fn decay(&mut self, factor: f32) -> Result<(), Error> {
        self.view()?.decay(factor)
    }

    /// Forgets everything.
    pub fn reset(&mut self) {
        *self = Self::new();
    }

    /// Like [`commit`](Counts::commit), for a chain and its Gaussians.
    pub fn commit_gaussians(
        &mut self,
        training: &Training,
        hmm: &mut Hmm<N, M>,
        gaussians: &mut Gaussians<N, D>,
    ) -> Result<[Note; N], Error> {
        let mut notes = [Note::default(); N];
        self.view()?
            .commit(training, &mut hmm.view_mut().chain, &mut gaussians.view_mut()?, &mut notes)
            .map(|()| notes)
    }

    /// Runs Baum-Welch in counts of this type. `add` counts one sequence, and returns its log-likelihood.
    fn fit<T, E: Estimate>(
        sequences: &[impl AsRef<[T]>],
        training: &Training,
        chain: &mut ChainMut,
        emission: &mut E,
        mut add: impl FnMut(&mut CountsView, Chain, &mut E, &[T]) -> Result<f32, Error>,
    ) -> Result<(Fit, [Note; N]), Error> {
        let (mut notes, mut counts) = ([Note::default(); N], Self::new());
        let expect =
            |counts: &mut CountsView, chain: Chain, emission: &mut E, tally: &mut Tally| {
                for sequence in sequences.iter().map(AsRef::as_ref) {
                    tally.add(sequence.len(), add(counts, chain, emission, sequence)?);
                }
                Ok(())
            };
        counts.view()?.fit(training, chain, emission, &mut notes, expect).map(|fit| (fit, notes))
    }
}

impl<const N: usize, const M: usize> Counts<N, M> {
    /// Replaces the model's tables with those that the counts make most probable. The counts stay.
    ///
    /// The model is always left valid. A row with no data keeps its old values, and the note for its
    /// state says so.
    ///
    /// # Errors
    /// [`Error::Setting`].
    pub fn commit(&mut self, training: &Training, hmm: &mut Hmm<N, M>) -> Result<[Note; N], Error> {
        let mut notes = [Note::default(); N];
        let ModelMut { chain, symbols } = &mut hmm.view_mut();
        self.view()?.commit(training, chain, symbols, &mut notes).map(|()| notes)
    }
}

impl<const N: usize, const M: usize> Hmm<N, M> {
    /// Learns from unlabelled sequences by Baum-Welch, starting from this model. Scores teach only
    /// the chain. `work` needs [`Counts::work_rows`] for the longest sequence.
    ///
    /// It finds a local best, so try several starting points and keep the highest objective. The
    /// notes are those of the last [`Counts::commit`].
    ///
    /// ```
    /// use uhmm::{Counts, Hmm, Random, Stop, Tables, Training};
    ///
    /// let recordings = [[0, 0, 0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 1, 1, 1, 1]];
    /// let mut hmm = Hmm::<2, 2>::new(&Tables::left_to_right(&mut Random::new(0)))?;
    /// let mut work = [[0.0; 2]; Counts::<2, 2>::work_rows(8)];
    /// let (fit, _) = hmm.fit(&recordings, &Training::DEFAULT, &mut work)?;
    /// assert_eq!(fit.stop, Stop::Converged);
    /// assert!(hmm.probabilities().emission[1][1] > 0.9);
    /// # Ok::<(), uhmm::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`Counts::add_expected`] and [`Counts::commit`]. The model is then as it was.
    pub fn fit<O: Observation<N>>(
        &mut self,
        sequences: &[impl AsRef<[O]>],
        training: &Training,
        work: &mut [[f32; N]],
    ) -> Result<(Fit, [Note; N]), Error> {
        let ModelMut { chain, symbols } = &mut self.view_mut();
        Counts::<N, M>::fit(
            sequences,
            training,
            chain,
            symbols,
            |counts, chain, symbols, sequence| {
                let model = O::model(Model::new(chain, symbols.view())?);
                counts.add_expected(&model, sequence.iter().map(O::input), Work::<N>::new(work))
            },
        )
    }

    /// Like [`fit`](Self::fit), for this chain and some [parts](crate::parts) with `D` features in all.
    pub fn fit_parts<const D: usize, R: Reading<D>>(
        &mut self,
        parts: &mut [PartMut],
        sequences: &[impl AsRef<[R]>],
        training: &Training,
        work: &mut [[f32; N]],
    ) -> Result<(Fit, [Note; N]), Error> {
        let chain = &mut self.view_mut().chain;
        let parts = &mut ProductMut::new(parts)?;
        Counts::<N, 0>::fit(sequences, training, chain, parts, |counts, chain, parts, readings| {
            counts.add_expected_parts(chain, parts, readings.iter().map(R::values), Work::new(work))
        })
    }

    /// Like [`fit`](Self::fit), for this chain and its Gaussians together.
    pub fn fit_readings<const D: usize, R: Reading<D>>(
        &mut self,
        gaussians: &mut Gaussians<N, D>,
        sequences: &[impl AsRef<[R]>],
        training: &Training,
        work: &mut [[f32; N]],
    ) -> Result<(Fit, [Note; N]), Error> {
        let chain = &mut self.view_mut().chain;
        let own = &mut gaussians.view_mut()?;
        Counts::<N, M, D>::fit(sequences, training, chain, own, |counts, chain, own, readings| {
            let model = Model::new(chain, own.view())?;
            counts.add_expected(&model, readings.iter().map(R::values), Work::<N>::new(work))
        })
    }
}
