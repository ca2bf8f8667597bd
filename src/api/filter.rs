//! The filter, for a typed model and for one whose size is known only at run time.

use super::emissions::Sensor;
use super::hmm::Hmm;
use super::observation::Observation;
use super::plain_filter::SkipWork;
use crate::Error;
use crate::emission::Emission;
use crate::inference::sum_product::{Either, Form, LogProb, Word};
use crate::model::chain::{Chain, Logs};
use crate::numeric::rows::take_rows;
use crate::numeric::words::{flat_mut, zeroed};
use crate::stream::filter::Tracked;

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
    filter: Tracked<Either>,
    steps: u64,
    alpha: [[f32; N]; 2],
}

impl<'m, const N: usize, const M: usize> Filter<'m, N, M> {
    /// A filter that has seen nothing.
    pub const fn new(hmm: &'m Hmm<N, M>) -> Self {
        Self { hmm, filter: Tracked::NEW, steps: 0, alpha: [[0.0; N]; 2] }
    }

    /// Takes in a symbol, a row of scores or [`MISSING`](crate::MISSING).
    ///
    /// # Errors
    /// An invalid observation, or [`Error::Impossible`]. The filter is then as it was, so the
    /// caller can skip the observation, push a gap in its place, or reset.
    pub fn push<O: Observation<N>>(&mut self, observation: O) -> Result<(), Error> {
        self.take_in(&O::emission(self.hmm.view().symbols), observation.input())
    }

    /// Like [`push`](Self::push), for a reading and the [`Sensor`] that explains it.
    pub fn push_reading<R, S: Sensor<N, R>>(
        &mut self,
        sensor: &S,
        reading: &R,
    ) -> Result<(), Error> {
        self.take_in(&sensor.emission(self.hmm.view().symbols), S::input(reading))
    }

    #[inline(always)]
    fn take_in<E: Emission>(&mut self, emission: &E, input: E::Input<'_>) -> Result<(), Error> {
        let mut work = [[0.0; N]; 3];
        let memory = (self.alpha.as_flattened_mut(), work.as_flattened_mut());
        self.filter.push((&self.hmm.view().chain, emission), input, memory)?;
        self.steps = self.steps.wrapping_add(1);
        Ok(())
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
        let mut work: SkipWork<f32, N> = zeroed();
        let memory = [self.alpha.as_flattened_mut(), &mut [], flat_mut(&mut work)];
        // Only memory that has been overwritten is refused.
        let _ = self.filter.skip(&self.hmm.view().logs.sized(), steps, memory);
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
        let mut belief = [0.0; N];
        self.filter.state.belief(&self.hmm.view().chain, self.alpha.as_flattened(), &mut belief);
        belief
    }

    /// The log-probability of all the observations so far.
    pub fn log_likelihood(&self) -> f32 {
        self.filter.log_likelihood()
    }

    /// The log-probability of the latest observation, given those before it. A low value marks an
    /// anomaly. It keeps its precision however large the total has grown.
    pub fn latest_log_likelihood(&self) -> f32 {
        self.filter.state.latest_log_likelihood()
    }

    /// How many features of the latest observation counted as missing.
    pub fn ignored(&self) -> usize {
        self.filter.state.ignored()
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

/// A [`Filter`] in borrowed memory. Each call is given the chain, which may change between them. A form
/// other than the default must be safe for the model.
#[derive(Debug)]
pub struct FilterView<'a, F: Form = Either> {
    filter: Tracked<F>,
    alpha: &'a mut [Word<F>],
    work: &'a mut [Word<F>],
}

impl<'a, F: Form> FilterView<'a, F> {
    /// A filter that has seen nothing, in five rows of `memory`.
    pub fn new(states: usize, mut memory: &'a mut [Word<F>]) -> Result<Self, Error> {
        let (alpha, work) =
            (take_rows(&mut memory, F::ROWS, states)?, take_rows(&mut memory, 3, states)?);
        Ok(Self { filter: Tracked::NEW, alpha, work })
    }

    fn check(&self, states: usize) -> Result<(), Error> {
        if self.alpha.len() == F::ROWS * states { Ok(()) } else { Err(Error::Size) }
    }

    /// See [`Filter::push`].
    pub fn push<E: Emission<Word<F>>>(
        &mut self,
        model: (&Chain<0, F::Domain>, &E),
        input: E::Input<'_>,
    ) -> Result<(), Error> {
        self.check(model.0.states())?;
        self.filter.push(model, input, (self.alpha, self.work))
    }

    /// See [`Filter::skip`]. `work` has [`skip_words`](crate::raw::sizes::skip_words).
    pub fn skip(
        &mut self,
        logs: &Chain<0, Logs<Word<F>>>,
        steps: u32,
        work: &mut [Word<F>],
    ) -> Result<(), Error> {
        self.check(logs.states())?;
        self.filter.skip(logs, steps, [self.alpha, &mut [], work])
    }

    /// See [`Filter::belief`].
    pub fn belief(
        &self,
        chain: &Chain<0, F::Domain>,
        mut belief: &mut [Word<F>],
    ) -> Result<(), Error> {
        self.check(chain.states())?;
        self.filter.state.belief(chain, self.alpha, take_rows(&mut belief, 1, chain.states())?);
        Ok(())
    }

    /// See [`Filter::log_likelihood`].
    pub fn log_likelihood(&self) -> LogProb<F> {
        self.filter.log_likelihood()
    }

    /// See [`Filter::latest_log_likelihood`].
    pub fn latest_log_likelihood(&self) -> LogProb<F> {
        self.filter.state.latest_log_likelihood()
    }

    /// See [`Filter::reset`].
    pub fn reset(&mut self) {
        self.filter = Tracked::NEW;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Tables;

    #[test]
    fn nothing_overflows_or_decays_past_2_to_the_32_steps() {
        let emission = [[0.9, 0.1], [0.2, 0.8]];
        for transition in [[[0.9, 0.1], [0.3, 0.7]], [[0.9, 0.1], [1.0, 0.0]]] {
            let hmm = Hmm::new(&Tables { start: [0.5; 2], transition, emission }).unwrap();
            let mut young = Filter::new(&hmm);
            (0..2).for_each(|_| young.push(0).unwrap());
            let mut old = young.clone();
            old.steps = (1 << 32) - 1000;
            (0..4).for_each(|_| old.filter.total().add_doublings(i32::MIN));
            let age = old.log_likelihood();

            let mut rng = fastrand::Rng::with_seed(1);
            for _ in 0..100_000 {
                let symbol = rng.u8(..2);
                young.push(symbol).unwrap();
                old.push(symbol).unwrap();
                assert_eq!(
                    (old.belief(), old.latest_log_likelihood()),
                    (young.belief(), young.latest_log_likelihood())
                );
            }
            assert_eq!(old.steps(), (1 << 32) + 99_000);
            assert!((old.log_likelihood() - age - young.log_likelihood()).abs() <= 512.0);
            // The total itself has lost nothing: only its reading as an f32 is coarse.
            (0..8).for_each(|_| old.filter.total().add_doublings(1 << 30));
            assert_eq!(old.log_likelihood(), young.log_likelihood());
        }
    }
}
