//! The filter for a typed model.

use super::emissions::Sensor;
use super::hmm::Hmm;
use super::observation::Observation;
use super::work::{for_skip, rows};
use crate::emission::evidence::Emission;
use crate::emission::model::Model;
use crate::error::Error;
use crate::inference::sum_product::Arithmetic;
use crate::kernel::work::Work;
use crate::model::chain::Chain;
use crate::model::shape::Family;
use crate::model::sizes::{filter_state_words, sum_step_words, total_words};
use crate::numeric::words::{Join, flat, flat_mut, zeroed};
use crate::stream::filter::{self, FilterView};
use crate::stream::room::Room;

/// What is believed about the state now, from all the observations so far.
///
/// Its memory depends only on `N`, and its results are those of the batch calls to the bit.
///
/// ```
/// use uhmm::{Filter, Hmm, Tables};
///
/// let weather = Hmm::new(&Tables {
///     start: [0.5, 0.5],
///     transition: [[0.7, 0.3], [0.3, 0.7]],
///     emission: [[0.9, 0.1], [0.2, 0.8]],
/// })?;
/// let mut filter = Filter::new(&weather);
/// filter.push(0)?;
/// filter.push(0)?;
/// let [rain, _] = filter.belief();
/// assert!((rain - 0.8834).abs() < 1e-4);
/// # Ok::<(), uhmm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Filter<'m, const N: usize, const M: usize> {
    hmm: &'m Hmm<N, M>,
    steps: u64,
    words: FilterWords<N>,
}

impl<'m, const N: usize, const M: usize> Filter<'m, N, M> {
    /// A filter that has seen nothing.
    pub const fn new(hmm: &'m Hmm<N, M>) -> Self {
        Self { hmm, steps: 0, words: FilterWords::FRESH }
    }

    /// Takes in a symbol, a row of scores or [`MISSING`](crate::MISSING).
    ///
    /// # Errors
    /// An invalid observation, or [`Error::Impossible`]. The filter is then as it was, so the
    /// caller can skip the observation, push a gap in its place, or reset.
    pub fn push<O: Observation<N>>(&mut self, observation: O) -> Result<(), Error> {
        self.take_in(&self.hmm.observing::<O>(), observation.input())
    }

    /// Like [`push`](Self::push), for a reading and the [`Sensor`] that explains it.
    pub fn push_reading<R, S: Sensor<N, R>>(
        &mut self,
        sensor: &S,
        reading: &R,
    ) -> Result<(), Error> {
        let model = self.hmm.view();
        self.take_in(&model.with(sensor.emission(model.emission)?)?, S::input(reading))
    }

    #[inline(always)]
    fn take_in<E: Emission>(&mut self, model: &Model<E>, input: E::Input<'_>) -> Result<(), Error> {
        self.words.push(model, input).map(|()| self.steps = self.steps.wrapping_add(1))
    }

    /// Takes in so many gaps at once, as after a long sleep. It costs about N³·log₂ `steps`, and 8·N² bytes
    /// of stack.
    ///
    /// ```
    /// # use uhmm::{Filter, Hmm, Tables};
    /// let transition = [[0.9, 0.1], [0.3, 0.7]];
    /// let weather = Hmm::new(&Tables { start: [0.0, 1.0], transition, emission: [[]; 2] })?;
    /// let mut filter = Filter::new(&weather);
    /// assert!((filter.forecast(2)[0] - 0.3).abs() < 1e-6);
    /// filter.skip(8 * 3600);
    /// assert!((filter.belief()[0] - 0.75).abs() < 1e-6);
    /// # Ok::<(), uhmm::Error>(())
    /// ```
    pub fn skip(&mut self, steps: u32) {
        let chain = self.hmm.view().chain;
        let mut work = [for_skip::<N>()];
        // Only memory that has been overwritten is refused.
        let _ = self
            .words
            .filter()
            .and_then(|mut filter| filter.skip(&chain, steps, Work::new(&mut work)));
        self.steps = self.steps.wrapping_add(steps.into());
    }

    /// The belief that it would have after so many gaps.
    pub fn forecast(&self, steps: u32) -> [f32; N] {
        let mut copy = self.clone();
        copy.skip(steps);
        copy.belief()
    }

    /// The probability of each state at the latest observation. Before any, it is π.
    pub fn belief(&self) -> [f32; N] {
        self.words.belief(&self.hmm.view().chain)
    }

    /// The log-probability of all the observations so far.
    pub fn log_likelihood(&self) -> f32 {
        self.words.read(|filter: FilterView| filter.log_likelihood())
    }

    /// The log-probability of the latest observation, given those before it. A low value marks an
    /// anomaly. It keeps its precision however large the total has grown.
    pub fn latest_log_likelihood(&self) -> f32 {
        self.words.read(|filter: FilterView| filter.latest_log_likelihood())
    }

    /// How many features of the latest observation were missing or out of range.
    pub fn ignored(&self) -> usize {
        self.words.read(|filter: FilterView| filter.ignored())
    }

    /// How many observations it has taken in.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// Forgets every observation.
    pub fn reset(&mut self) {
        *self = Self::new(self.hmm);
    }
}

/// The words of a filter with a total, in f32 or in fixed point.
#[derive(Clone, Debug)]
pub(super) struct FilterWords<const N: usize>(
    Join<[[u32; N]; 2], [u32; filter_state_words(0, 1) + total_words()]>,
);

impl<const N: usize> FilterWords<N> {
    pub const FRESH: Self = Self(zeroed());

    #[inline(always)]
    fn filter<S: Arithmetic>(&mut self) -> Result<filter::Filter<'_, S>, Error> {
        filter::Filter::over(flat_mut(&mut self.0), N, Room::Scored)
    }

    #[inline(always)]
    pub fn push<S: Arithmetic, E: Emission<S>>(
        &mut self,
        model: &Model<E, S>,
        input: E::Input<'_>,
    ) -> Result<(), Error> {
        let mut work = rows::<N, { sum_step_words(1, 1) }>();
        // Each arm is compiled for what it knows of the chain.
        match model.narrowed::<N>(Family::Dense) {
            Some(dense) => self.filter()?.push(&dense, input, Work::<N>::new(&mut work)),
            None => self.filter()?.push(model, input, Work::<N>::new(&mut work)),
        }
    }

    #[inline(always)]
    pub fn read<S: Arithmetic, T: Default>(&self, read: impl FnOnce(FilterView<S>) -> T) -> T {
        FilterView::over(flat(&self.0), N, Room::Scored).map(read).unwrap_or_default()
    }

    #[inline(always)]
    pub fn belief<S: Arithmetic>(&self, chain: &Chain<S>) -> [S; N] {
        let mut belief = [S::ZERO; N];
        self.read(|filter| filter.belief(chain, &mut belief).ok());
        belief
    }
}
