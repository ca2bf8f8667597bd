//! The bank: the forward algorithm for each of several models, one observation at a time.
//!
//! An observation that is impossible under a model is not refused, as a filter would refuse it. It rules
//! that model out.

use super::filler::{Filler, FillerView, Thresholds};
use super::pick::Pick;
use super::room::Room;
use crate::emission::evidence::{Emission, Missing};
use crate::emission::model::Model;
use crate::error::Error;
use crate::inference::sum_product::{Alpha, AlphaView, Arithmetic, Head, step, wide};
use crate::kernel::work::Work;
use crate::model::chain::Chain;
use crate::model::sizes::sum_step_words;
use crate::numeric::hint::cold;
use crate::numeric::total::Total;
use crate::numeric::words::{take_many, take_one, view_many, view_one, words};

words! {
    /// What each model has before its α.
    struct Member<S> {
        head: Head<S>,
        total: Total,
    }
}

/// The part of a bank that is the next model's.
struct Next<'a, S> {
    alpha: Alpha<'a, S>,
    total: &'a mut Total,
}

/// A bank in borrowed words. For each observation it is given the same models in the same order.
#[derive(Debug)]
pub struct Bank<'a, S = f32> {
    room: Room,
    missing: &'a mut Missing,
    members: &'a mut [u32],
    filler: Option<Filler<'a, S>>,
}

/// A bank that is only read.
#[derive(Clone, Copy, Debug)]
pub struct BankView<'a> {
    room: Room,
    missing: Missing,
    members: &'a [u32],
}

/// What judges whether a sequence fits the model that was picked.
#[derive(Clone, Copy, Debug)]
pub struct Judge<'a, S> {
    /// The [`filler_words`](crate::model::sizes::filler_words) that each push was given.
    pub filler: &'a [u32],
    /// What real sequences reach.
    pub thresholds: Thresholds<S>,
}

impl<'a, S: Arithmetic> Bank<'a, S> {
    /// The bank in [`bank_words`](crate::model::sizes::bank_words), with any filler in
    /// [`filler_words`](crate::model::sizes::filler_words).
    ///
    /// # Errors
    /// [`Error::Buffer`].
    #[inline(always)]
    pub fn over(
        mut words: &'a mut [u32],
        filler: Option<&'a mut [u32]>,
        room: Room,
    ) -> Result<Self, Error> {
        let missing = take_one(&mut words).ok_or(Error::Buffer)?;
        let filler = match filler {
            Some(words) => Some(Filler::over(words).ok_or(Error::Buffer)?),
            None => None,
        };
        Ok(Self { room, missing, members: words, filler })
    }

    /// Gives the next model an observation that it has admitted. `work` has [`sum_step_words`]. After the last
    /// comes [`finish`](Self::finish).
    ///
    /// # Errors
    /// [`Error::Size`] or [`Error::Buffer`], if these are not the models that its words were sized for.
    #[inline(always)]
    pub fn push<const N: usize, E: Emission<S>>(
        &mut self,
        model: &Model<E, S>,
        admitted: E::Admitted<'_>,
        work: Work<N>,
    ) -> Result<(), Error> {
        let (states, room) = (model.states(), self.room);
        room.check(states, model.chain.shape)?;
        let mut work = work.for_states(states, sum_step_words(states, room.wide()))?;
        let Next { mut alpha, total } = self.next(states).ok_or(Error::Buffer)?;
        let mut row = work.row().ok_or(Error::Buffer)?;

        // The filler keeps to one unit, whatever α needs.
        if E::HAS_FACTORS
            && let Some(filler) = &mut self.filler
        {
            filler.see(model.emission.evidence::<N>(admitted, &mut row).ok_or(Error::Size)?);
        }
        let evidence = alpha.evidence::<N, E>(model, admitted, &mut row).ok_or(Error::Size)?;
        if !E::HAS_FACTORS
            && let Some(filler) = &mut self.filler
        {
            filler.see(evidence);
        }
        *self.missing = evidence.missing;
        if let Some(scale) = step(&model.chain, &mut alpha, evidence, work) {
            scale.add_to(total);
            evidence.missing.charge(total);
        } else {
            cold();
            *total = Total::IMPOSSIBLE;
        }
        Ok(())
    }

    /// Like [`push`](Self::push) with no filler, if the model is still in its [head start](wide::head_start). Otherwise
    /// it changes no word and returns `None`. A loop of these alone needs half the tables, and so keeps its registers.
    #[inline(always)]
    pub(crate) fn push_in_products<const N: usize, E: Emission<S>>(
        &mut self,
        Model { chain, emission }: &Model<E, S>,
        admitted: E::Admitted<'_>,
        work: Work<N>,
    ) -> Option<()> {
        let mut work = work.for_states(chain.states(), sum_step_words(chain.states(), 1)).ok()?;
        let (Next { mut alpha, total }, mut row) = (self.next(chain.states())?, work.row()?);
        let evidence = emission.evidence::<N>(admitted, &mut row)?;
        wide::head_start(wide::products(chain)?, chain.shape, &mut alpha, evidence, work)?
            .add_to(total);
        evidence.missing.charge(total);
        *self.missing = evidence.missing;
        Some(())
    }

    /// Leaves the next model as it is.
    #[inline(always)]
    pub(crate) fn pass_over(&mut self, states: usize) -> Result<(), Error> {
        self.next(states).map(drop).ok_or(Error::Buffer)
    }

    #[inline(always)]
    fn next(&mut self, states: usize) -> Option<Next<'a, S>> {
        let len = size_of::<Member<S>>() / 4 + self.room.entries(states);
        let mut entries = take_many(&mut self.members, len)?;
        let Member { head, total } = take_one(&mut entries)?;
        Some(Next { alpha: Alpha { head, entries }, total })
    }

    /// Ends one observation.
    #[inline(always)]
    pub fn finish(self) {
        if let Some(filler) = self.filler {
            filler.finish(*self.missing);
        }
    }
}

impl<'a> BankView<'a> {
    /// See [`Bank::over`].
    #[inline(always)]
    pub fn over(mut words: &'a [u32], room: Room) -> Result<Self, Error> {
        Ok(Self { room, missing: *view_one(&mut words).ok_or(Error::Buffer)?, members: words })
    }

    /// The log-probability of the observations so far under each model, if they end here.
    #[inline(always)]
    pub fn log_likelihoods<'m, S: Arithmetic>(
        mut self,
        chains: impl Iterator<Item = Chain<'m, S>>,
    ) -> impl Iterator<Item = Result<S::LogProb, Error>> {
        chains.map(move |chain| {
            let &Member { head, total } = view_one(&mut self.members).ok_or(Error::Buffer)?;
            let entries = view_many(&mut self.members, self.room.entries(chain.states()))
                .ok_or(Error::Buffer)?;
            Ok(AlphaView { head, entries }.log_likelihood(&chain, total))
        })
    }

    /// See [`Bank::pick`](crate::Bank::pick). Without a judge, any sequence fits.
    #[inline(always)]
    pub fn pick<'m, S: Arithmetic>(
        self,
        chains: impl Iterator<Item = Chain<'m, S>>,
        judge: Option<Judge<S>>,
    ) -> Result<Pick, Error> {
        Pick::among::<S, Error>(self.log_likelihoods(chains), |index, best| {
            judge.is_none_or(|judge| {
                FillerView::over(judge.filler)
                    .is_some_and(|own| own.fits(&judge.thresholds, index, best))
            })
        })
    }

    /// How many features of the latest push were missing or out of range.
    #[inline(always)]
    pub fn ignored(&self) -> usize {
        self.missing.count()
    }
}
