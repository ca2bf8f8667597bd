//! The filter: the forward algorithm, one observation at a time.

use super::room::Room;
use super::surprise::AlarmRules;
use crate::emission::evidence::{Emission, Missing};
use crate::emission::model::Model;
use crate::error::Error;
use crate::inference::costs::take_out;
use crate::inference::forecast::forecast;
use crate::inference::sum_product::{Alpha, AlphaView, Arithmetic, Head, step};
use crate::kernel::work::Work;
use crate::model::chain::Chain;
use crate::model::sizes::{skip_words, sum_step_words};
use crate::numeric::cost::Cost;
use crate::numeric::rows::{copy, take};
use crate::numeric::score::Scale;
use crate::numeric::total::Total;
use crate::numeric::words::{cast, recast, take_many, take_one, view_many, view_one, words};

words! {
    /// The latest observation's probability is the mass of α over `before`, times 2^doublings·e^score.
    struct Latest<S> {
        before: u32,
        doublings: i32,
        score: S,
        missing: Missing,
    }
}

/// A filter in borrowed words. Each call is given the model, which may change between them.
#[derive(Debug)]
pub struct Filter<'a, S = f32> {
    states: usize,
    room: Room,
    latest: &'a mut Latest<S>,
    alpha: Alpha<'a, S>,
    total: Option<&'a mut Total>,
}

/// A filter that is only read.
#[derive(Clone, Copy, Debug)]
pub struct FilterView<'a, S = f32> {
    states: usize,
    latest: &'a Latest<S>,
    alpha: AlphaView<'a, S>,
    total: Option<&'a Total>,
}

impl<'a, S: Arithmetic> Filter<'a, S> {
    /// The filter in [`filter_state_words`](crate::model::sizes::filter_state_words), and then a total if it
    /// has room for one.
    ///
    /// # Errors
    /// [`Error::Buffer`].
    #[inline(always)]
    pub fn over(mut words: &'a mut [u32], states: usize, room: Room) -> Result<Self, Error> {
        let mut lay_out = || {
            let (latest, head) = (take_one(&mut words)?, take_one(&mut words)?);
            let alpha = Alpha { head, entries: take_many(&mut words, room.entries(states))? };
            let total = if room == Room::Scored { Some(take_one(&mut words)?) } else { None };
            Some(Self { states, room, latest, alpha, total })
        };
        lay_out().ok_or(Error::Buffer)
    }

    /// Takes in one observation. `work` has [`sum_step_words`]. See [`Filter::push`](crate::Filter::push).
    #[inline(always)]
    pub fn push<const N: usize, E: Emission<S>>(
        &mut self,
        model: &Model<E, S>,
        input: E::Input<'_>,
        work: Work<N>,
    ) -> Result<(), Error> {
        self.room.check(self.states, model.chain.shape)?;
        let mut work =
            work.for_states(self.states, sum_step_words(self.states, self.room.wide()))?;
        let admitted = model.emission.admit(input)?;
        self.alpha.conform(&model.chain, work.lend()).ok_or(Error::Buffer)?;

        let mass_before = self.alpha.head.mass.bits();
        let mut row = work.row().ok_or(Error::Buffer)?;
        let evidence = self.alpha.evidence::<N, E>(model, admitted, &mut row).ok_or(Error::Size)?;
        let mut scale =
            step(&model.chain, &mut self.alpha, evidence, work).ok_or(Error::Impossible)?;
        if !model.chain.shape.mixes && self.alpha.head.has_costs() {
            scale.cost = self.alpha.normalise(self.states, scale.cost).ok_or(Error::Buffer)?;
        }
        self.record(mass_before, scale, evidence.missing);
        Ok(())
    }

    #[inline(always)]
    fn record(&mut self, before: u32, scale: Scale<S>, missing: Missing) {
        let score = if scale.cost == Cost::ZERO { scale.score } else { S::of_cost(scale.cost) };
        *self.latest = Latest { before, doublings: scale.doublings, score, missing };
        if let Some(total) = &mut self.total {
            scale.add_to(total);
        }
    }

    /// Takes in so many gaps at once. `work` has [`skip_words`]. See [`Filter::skip`](crate::Filter::skip).
    pub fn skip(&mut self, chain: &Chain<S>, steps: u32, work: Work) -> Result<(), Error> {
        self.room.check(self.states, chain.shape)?;
        let Some(later) = steps.checked_sub(1) else { return Ok(()) };
        let mut work = work.for_states(self.states, skip_words(self.states))?;
        let head = *self.alpha.head;
        let costs = work.take::<Cost>().ok_or(Error::Buffer)?;
        if head.is_fresh() {
            let start = chain.logs().ok_or(Error::Size)?.start;
            costs.iter_mut().zip(start).for_each(|(cost, log)| *cost = log.cost());
        } else {
            costs
                .iter_mut()
                .zip(self.alpha.view().costs(self.states))
                .for_each(|(slot, cost)| *slot = cost);
        }
        let mass = Some(Cost::any(costs.iter().copied())).filter(|mass| mass.is_possible());
        take_out::<S>(costs, mass.ok_or(Error::Impossible)?);
        forecast(chain, costs, if head.is_fresh() { later } else { steps }, work)
            .ok_or(Error::Size)?;
        self.alpha.set(chain, costs).ok_or(Error::Buffer)?;
        self.record(self.alpha.head.mass.bits(), Scale::ONE, Missing::NONE);
        if let Some(total) = &mut self.total {
            S::add_log_ratio(head.mass_or_one(), self.alpha.head.mass_or_one(), total);
        }
        Ok(())
    }

    /// Lends the filter for reading.
    #[inline(always)]
    pub fn view(&self) -> FilterView<'_, S> {
        FilterView {
            states: self.states,
            latest: self.latest,
            alpha: self.alpha.view(),
            total: self.total.as_deref(),
        }
    }
}

impl<'a, S: Arithmetic> FilterView<'a, S> {
    /// See [`Filter::over`].
    #[inline(always)]
    pub fn over(mut words: &'a [u32], states: usize, room: Room) -> Result<Self, Error> {
        let mut lay_out = || {
            let latest = view_one(&mut words)?;
            let head = *view_one::<Head<S>>(&mut words)?;
            let alpha = AlphaView { head, entries: view_many(&mut words, room.entries(states))? };
            let total = if room == Room::Scored { Some(view_one(&mut words)?) } else { None };
            Some(Self { states, latest, alpha, total })
        };
        lay_out().ok_or(Error::Buffer)
    }

    /// Writes the probability of each state at the latest observation, in f32 or in Q16. Before any, it is π.
    ///
    /// # Errors
    /// [`Error::Size`] or [`Error::Buffer`].
    #[inline(always)]
    pub fn belief(&self, chain: &Chain<S>, mut belief: &mut [S]) -> Result<(), Error> {
        Room::Wide.check(self.states, chain.shape)?;
        let belief = take(&mut belief, self.states)?;
        match chain.probabilities() {
            _ if !self.alpha.head.is_fresh() => self.latest_belief(belief),
            Some(table) if S::FLOATS => copy(table.start, belief),
            _ => S::shares_of_costs(
                chain.logs().ok_or(Error::Size)?.start.iter().map(|log| log.cost()),
                belief,
            ),
        }
        Ok(())
    }

    /// [`belief`](Self::belief) after at least one observation, into a row of the right length.
    #[inline(always)]
    pub fn latest_belief(&self, belief: &mut [S]) {
        let AlphaView { head, entries } = self.alpha;
        if entries.len() == self.states {
            // With room only for mixing, α is never costs, and no share is subnormal.
            S::shares(cast(entries), head.mass, belief);
        } else if head.has_mass() {
            S::shares(cast(entries), head.mass, belief);
            S::flush_shares(belief);
        } else {
            S::shares_of_costs(cast(entries).iter().copied(), belief);
        }
    }

    /// Whether α is in products, as it is after any step of a chain that mixes.
    #[cfg(feature = "ffi")]
    #[inline(always)]
    pub(crate) fn has_mass(&self) -> bool {
        self.alpha.head.has_mass()
    }

    /// How many features of the latest push were missing or out of range.
    pub fn ignored(&self) -> usize {
        self.latest.missing.count()
    }

    /// The log-probability of the latest observation, given those before it.
    pub fn latest_log_likelihood(&self) -> S::LogProb {
        let (Latest { before, doublings, score, missing }, mut total) = (*self.latest, Total::ZERO);
        Scale { doublings, score, cost: Cost::ZERO }.add_to(&mut total);
        missing.charge(&mut total);
        S::add_log_ratio(
            self.alpha.head.mass_or_one(),
            Head::of_mass(recast(before)).mass_or_one(),
            &mut total,
        );
        S::log_prob(total)
    }

    /// −ln P(xₜ | x₁ … xₜ₋₁), with the alarm's ceiling and its allowance for missing features.
    pub fn surprise(&self, alarm: &AlarmRules<S>) -> S::LogProb {
        alarm.surprise(
            S::margin(Default::default(), self.latest_log_likelihood()),
            self.latest.missing,
        )
    }

    /// The log-probability of all the observations, if it has room for that, and otherwise 0.
    pub fn log_likelihood(&self) -> S::LogProb {
        self.total.map_or_else(Default::default, |&(mut total)| {
            S::add_log_ratio(self.alpha.head.mass_or_one(), S::CERTAIN, &mut total);
            S::log_prob(total)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::sizes::filter_words;
    use crate::{Hmm, Tables};

    #[test]
    fn nothing_overflows_or_decays_past_2_to_the_32_steps() {
        let emission = [[0.9, 0.1], [0.2, 0.8]];
        for transition in [[[0.9, 0.1], [0.3, 0.7]], [[0.9, 0.1], [1.0, 0.0]]] {
            let hmm = Hmm::new(&Tables { start: [0.5; 2], transition, emission }).unwrap();
            let (mut words, mut work) = ([[0; filter_words(2)]; 2], [0_u32; sum_step_words(2, 1)]);
            let [mut young, mut old] =
                words.each_mut().map(|words| Filter::over(words, 2, Room::Scored).unwrap());
            (0..4).for_each(|_| old.total.as_mut().unwrap().add_doublings(i32::MIN));
            let (age, mut rng) = (old.view().log_likelihood(), fastrand::Rng::with_seed(1));
            for _ in 0..100_000 {
                let symbol = rng.u8(..2);
                let [young, old] = [&mut young, &mut old].map(|filter| {
                    let mut belief = [0.0; 2];
                    filter.push(&hmm.view(), symbol, Work::<2>::new(&mut work)).unwrap();
                    filter.view().latest_belief(&mut belief);
                    (belief, filter.view().latest_log_likelihood())
                });
                assert_eq!(young, old);
            }
            assert!(
                (old.view().log_likelihood() - age - young.view().log_likelihood()).abs() <= 512.0
            );
            // The total itself has lost nothing: only its reading as an f32 is coarse.
            (0..8).for_each(|_| old.total.as_mut().unwrap().add_doublings(1 << 30));
            assert_eq!(old.view().log_likelihood(), young.view().log_likelihood());
        }
    }
}
