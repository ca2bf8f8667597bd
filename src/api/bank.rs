//! A bank of typed models as a stream.

use super::emissions::Sensor;
use super::hmm::Hmm;
use super::observation::Observation;
use crate::Error;
use crate::emission::Emission;
use crate::inference::sum_product::{Either, Form, Word};
use crate::model::chain::Chain;
use crate::numeric::score::Score;
use crate::stream::bank::{Member, Pick, push};
use crate::stream::filler::{Filler, Thresholds};

/// A bank without its models: plain data. `ROWS` is that of the form, which must be safe for them all.
/// `FILLED` is `K` if it has a filler, and otherwise 0.
#[derive(Clone, Debug)]
pub struct PlainBank<
    F: Form,
    const N: usize,
    const ROWS: usize,
    const K: usize,
    const FILLED: usize = 0,
> {
    #[allow(clippy::type_complexity)]
    members: [(Member<F>, [[Word<F>; N]; ROWS]); K],
    filler: Filler<Word<F>>,
    filled: [[Word<F>; N]; FILLED],
    ignored: u16,
}

#[allow(missing_docs)] // See their namesakes on `Bank`.
impl<F: Form, const N: usize, const ROWS: usize, const K: usize, const FILLED: usize>
    PlainBank<F, N, ROWS, K, FILLED>
{
    pub const NEW: Self = {
        assert!(ROWS == F::ROWS && K > 0 && (FILLED == 0 || FILLED == K));
        let zeros = [Word::<F>::ZERO; N];
        let members = [(Member::NEW, [zeros; ROWS]); K];
        Self { members, filler: Filler::NEW, filled: [zeros; FILLED], ignored: 0 }
    };

    #[inline(always)]
    pub fn push<'m, E: Emission<Word<F>>>(
        &mut self,
        model: impl Fn(usize) -> Option<(Chain<'m, N, F::Domain>, E)> + Copy,
        input: E::Input<'_>,
    ) -> Result<(), Error> {
        let (first, mut work) = (model(0).ok_or(Error::Size)?, [[Word::<F>::ZERO; N]; 3]);
        let members = self.members.iter_mut().enumerate();
        let members =
            members.map(|(index, (member, alpha))| (index, member, alpha.as_flattened_mut()));
        let model = move |index| model(index).unwrap_or(first);
        let admitted = push((first.1, input), members, model, work.as_flattened_mut())?;
        if FILLED > 0 {
            let memory = (self.filled.as_flattened_mut(), work.as_flattened_mut());
            self.filler.push((0..K).map(|index| model(index).1), admitted, memory);
        }
        self.ignored = E::ignored(admitted);
        Ok(())
    }

    pub fn pick<'m>(
        &self,
        chains: impl Iterator<Item = Chain<'m, N, F::Domain>>,
        thresholds: Option<Thresholds<Word<F>>>,
    ) -> Result<Pick, Error> {
        let mut work = [[Word::<F>::ZERO; N]; ROWS];
        let each = self.members.iter().zip(chains).map(|((member, alpha), chain)| {
            Ok(member.log_likelihood(&chain.sized(), alpha.as_flattened(), work.as_flattened_mut()))
        });
        Pick::among::<Word<F>, _>(each, |index, best| {
            thresholds.is_none_or(|thresholds| self.filler.fits(&thresholds, index, best))
        })
    }

    pub fn ignored(&self) -> usize {
        self.ignored.into()
    }
}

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
    plain: PlainBank<Either, N, 2, K>,
}

impl<'m, const N: usize, const M: usize, const K: usize> Bank<'m, N, M, K> {
    /// A bank that has seen nothing.
    pub const fn new(models: &'m [Hmm<N, M>; K]) -> Self {
        Self { models, plain: PlainBank::NEW }
    }

    /// Takes in a symbol, a row of scores or [`MISSING`](crate::MISSING).
    ///
    /// # Errors
    /// An invalid observation. The bank is then as it was.
    pub fn push<O: Observation<N>>(&mut self, observation: O) -> Result<(), Error> {
        let model = |index: usize| {
            self.models
                .get(index)
                .map(Hmm::view)
                .map(|model| (model.chain, O::emission(model.symbols)))
        };
        self.plain.push(model, observation.input())
    }

    /// Like [`push`](Self::push), for a reading and each model's [`Sensor`]. They must read it alike:
    /// the first one's codebook finds the symbol for all.
    pub fn push_reading<R, S: Sensor<N, R>>(
        &mut self,
        sensors: &[S; K],
        reading: &R,
    ) -> Result<(), Error> {
        let model = |index: usize| {
            let model = self.models.get(index)?.view();
            Some((model.chain, sensors.get(index)?.emission(model.symbols)))
        };
        self.plain.push(model, S::input(reading))
    }

    /// The model that best explains the observations so far.
    ///
    /// # Errors
    /// [`Error::Impossible`] if every model is ruled out.
    pub fn pick(&self) -> Result<Pick, Error> {
        self.plain.pick(self.models.iter().map(|hmm| hmm.view().chain), None)
    }

    /// How many features of the latest observation counted as missing.
    pub fn ignored(&self) -> usize {
        self.plain.ignored()
    }

    /// Forgets every observation.
    pub fn reset(&mut self) {
        self.plain = PlainBank::NEW;
    }
}
