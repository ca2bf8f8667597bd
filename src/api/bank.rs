//! A bank of typed models as a stream.

use super::emissions::Sensor;
use super::hmm::Hmm;
use super::observation::Observation;
use super::work::rows;
use crate::emission::evidence::Emission;
use crate::emission::model::Model;
use crate::error::Error;
use crate::kernel::work::Work;
use crate::model::sizes::{bank_words, sum_step_words};
use crate::numeric::words::{Join, flat, flat_mut, zeroed};
use crate::stream::bank::{self, BankView};
use crate::stream::pick::Pick;
use crate::stream::room::Room;

/// The words for one model.
type Member<const N: usize> = Join<[[u32; N]; 2], [u32; bank_words(1, 0, 1) - 1]>;

/// Scores a sequence under each of `K` models as it arrives, with the results of [`Pick::from_bank`].
///
/// An observation that is impossible under a model rules that model out.
///
/// ```
/// use uhmm::{Bank, Hmm, Tables};
///
/// let coin = |heads| Hmm::new(&Tables { start: [1.0], transition: [[1.0]], emission: [[heads, 1.0 - heads]] });
/// let coins = [coin(1.0)?, coin(0.5)?];
/// let mut bank = Bank::new(&coins);
/// for toss in [0, 0, 0, 1] {
///     bank.push(toss)?;
/// }
/// assert_eq!(bank.pick()?.index, 1);
/// # Ok::<(), uhmm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Bank<'m, const N: usize, const M: usize, const K: usize> {
    models: &'m [Hmm<N, M>; K],
    words: Join<u32, [Member<N>; K]>,
}

impl<'m, const N: usize, const M: usize, const K: usize> Bank<'m, N, M, K> {
    /// A bank that has seen nothing.
    pub const fn new(models: &'m [Hmm<N, M>; K]) -> Self {
        const { assert!(K > 0, "a bank has at least one model") };
        Self { models, words: zeroed() }
    }

    /// Takes in a symbol, a row of scores or [`MISSING`](crate::MISSING).
    ///
    /// # Errors
    /// An invalid observation. The bank is then as it was.
    pub fn push<O: Observation<N>>(&mut self, observation: O) -> Result<(), Error> {
        let mut models = self.models.iter().map(Hmm::observing::<O>);
        let admitted =
            models.clone().next().ok_or(Error::Size)?.emission.admit(observation.input())?;
        let mut bank = self.bank()?;
        models.try_for_each(|model| take_in::<N, _>(&mut bank, &model, admitted))
    }

    /// Like [`push`](Self::push), for a reading and each model's [`Sensor`]. Each reads it for itself.
    pub fn push_reading<R, S: Sensor<N, R>>(
        &mut self,
        sensors: &[S; K],
        reading: &R,
    ) -> Result<(), Error> {
        let models = self
            .models
            .iter()
            .zip(sensors)
            .map(|(hmm, sensor)| hmm.view().with(sensor.emission(hmm.view().emission)?));
        // All admit it before any takes it in.
        let mut admitted = [None; K];
        for (slot, model) in admitted.iter_mut().zip(models.clone()) {
            *slot = Some(model?.emission.admit(S::input(reading))?);
        }
        let mut bank = self.bank()?;
        models
            .zip(admitted.into_iter().flatten())
            .try_for_each(|(model, admitted)| take_in::<N, _>(&mut bank, &model?, admitted))
    }

    /// It has no filler, so a push needs no finish.
    #[inline(always)]
    fn bank(&mut self) -> Result<bank::Bank<'_>, Error> {
        bank::Bank::over(flat_mut(&mut self.words), None, Room::Wide)
    }

    /// The model that best explains the observations so far.
    ///
    /// # Errors
    /// [`Error::Impossible`] if every model is ruled out.
    pub fn pick(&self) -> Result<Pick, Error> {
        BankView::over(flat(&self.words), Room::Wide)?
            .pick(self.models.iter().map(|hmm| hmm.view().chain), None)
    }

    /// How many features of the latest observation were missing or out of range, for the last model.
    pub fn ignored(&self) -> usize {
        BankView::over(flat(&self.words), Room::Wide).map_or(0, |bank| bank.ignored())
    }

    /// Forgets every observation.
    pub fn reset(&mut self) {
        self.words = zeroed();
    }
}

#[inline(always)]
fn take_in<const N: usize, E: Emission>(
    bank: &mut bank::Bank,
    model: &Model<E>,
    admitted: E::Admitted<'_>,
) -> Result<(), Error> {
    bank.push(model, admitted, Work::<N>::new(&mut rows::<N, { sum_step_words(1, 1) }>()))
}
