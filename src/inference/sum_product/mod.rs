//! The sum-product step: αₜ(k) = b(k, xₜ)·Σᵢ αₜ₋₁(i)·a(i, k).
//!
//! For a chain that mixes, α is in [`products`], or in fixed point in [`shorts`]. For any other it is [`wide`].

pub mod products;
pub mod shorts;
pub mod wide;

use super::costs;
use crate::emission::evidence::{Emission, Evidence};
use crate::emission::model::Model;
use crate::kernel::work::Work;
use crate::model::chain::Chain;
use crate::numeric::cost::Cost;
use crate::numeric::hint::cold;
use crate::numeric::rows::{copy, get, set};
use crate::numeric::score::{Scale, Score};
use crate::numeric::total::Total;
use crate::numeric::words::{cast, cast_mut, words};

words! {
    /// What the entries of an α are. Zeros mean that there has been no step.
    pub struct Head<S> {
        /// The sum of the entries, if they are probabilities. If they are costs it is 0.
        pub mass: S,
        /// The [`leader`](Self::leader) of short floats, the [`headroom`](Self::headroom) of a head start, or for
        /// costs 1 + the usual steps that may follow. Only the methods below read it.
        memo: u32,
    }
}

/// One probability for each state, up to a factor that the caller keeps in a total. Any bits are safe.
#[derive(Debug)]
pub struct Alpha<'a, S> {
    pub head: &'a mut Head<S>,
    /// A word for each state, or two unless the chain is known to mix.
    pub entries: &'a mut [u32],
}

/// The probabilities of the mixing form: f32, or short floats.
#[allow(missing_docs)]
pub trait Arithmetic: Score {
    /// A probability of 1.
    const CERTAIN: Self;

    /// `step` for a chain that mixes.
    fn step<const N: usize>(
        chain: &Chain<Self>,
        alpha: &mut Alpha<Self>,
        evidence: Evidence<Self>,
        work: Work<N>,
    ) -> Option<Scale<Self>>;

    /// Writes each entry as its share of their mass, in f32 or in Q16.
    fn shares(entries: &[Self], mass: Self, shares: &mut [Self]);

    /// Makes 0 of any share that is so low that a target which flushes subnormals might differ.
    #[inline(always)]
    fn flush_shares(_shares: &mut [Self]) {}

    /// Adds ln (mass / before) to a total.
    fn add_log_ratio(mass: Self, before: Self, total: &mut Total);

    /// The cost of a probability.
    fn cost_of(probability: Self) -> Cost;

    /// Writes the probabilities for costs, if they add up to 1, and returns their head.
    fn of_costs(costs: &[Cost], entries: &mut [Self]) -> Head<Self>;

    /// Writes the shares for costs whose probabilities add up to 1.
    fn shares_of_costs(costs: impl Iterator<Item = Cost>, shares: &mut [Self]);
}

/// Takes α on by one observation, or starts it. Returns the factor that it took out. If the observation is
/// impossible it returns `None`, and α is as it was.
#[inline(always)]
pub fn step<const N: usize, S: Arithmetic>(
    chain: &Chain<S>,
    alpha: &mut Alpha<S>,
    evidence: Evidence<S>,
    work: Work<N>,
) -> Option<Scale<S>> {
    match chain.shape.mixes {
        true => S::step(chain, alpha, evidence, work),
        false => wide::step(chain, alpha, evidence, work),
    }
}

impl<S: Score> Head<S> {
    pub const FRESH: Self = Self { mass: S::ZERO, memo: 0 };

    /// For probabilities in the mixing form in f32, which remembers nothing else.
    #[inline(always)]
    pub fn of_mass(mass: S) -> Self {
        Self { mass, memo: 0 }
    }

    /// For short floats.
    #[inline(always)]
    fn with_leader(mass: S, leader: u32) -> Self {
        Self { mass, memo: leader }
    }

    /// For a head start.
    #[inline(always)]
    fn with_headroom(mass: S, headroom: u32) -> Self {
        Self { mass, memo: headroom }
    }

    /// For costs from which so many usual steps may follow.
    #[inline(always)]
    fn of_costs(run: u32) -> Self {
        Self { mass: S::ZERO, memo: 1 + run }
    }

    #[inline(always)]
    pub fn has_mass(&self) -> bool {
        self.mass.bits() != 0
    }

    #[inline(always)]
    pub fn is_fresh(&self) -> bool {
        !self.has_mass() && self.memo == 0
    }

    #[inline(always)]
    pub fn has_costs(&self) -> bool {
        !self.has_mass() && self.memo != 0
    }

    /// The mass, for costs too if they have been normalised, and before the first step.
    #[inline(always)]
    pub fn mass_or_one(&self) -> S
    where
        S: Arithmetic,
    {
        if self.has_mass() { self.mass } else { S::CERTAIN }
    }

    /// For short floats, the state whose entry is the greatest.
    #[inline(always)]
    fn leader(&self) -> usize {
        self.memo as usize
    }

    /// In a head start, the halvings that the least entry can still take.
    #[inline(always)]
    fn headroom(&self) -> u32 {
        self.memo
    }

    /// For costs, whether a usual step may follow, which tests no cost.
    #[inline(always)]
    fn allows_usual_step(&self) -> bool {
        self.memo > 1
    }

    /// For costs, records that a usual step has been taken.
    #[inline(always)]
    fn count_usual_step(&mut self) {
        self.memo -= 1;
    }
}

impl<S: Arithmetic> Alpha<'_, S> {
    /// The evidence in the unit that suits the next step.
    #[inline(always)]
    pub fn evidence<'a, 'x: 'a, const N: usize, E: Emission<S>>(
        &self,
        model: &'a Model<E, S>,
        admitted: E::Admitted<'x>,
        row: &'a mut [S],
    ) -> Option<Evidence<'a, S>> {
        if E::HAS_FACTORS
            && !model.chain.shape.mixes
            && if S::FLOATS { self.head.has_costs() } else { !self.head.has_mass() }
        {
            return model.emission.scores::<N>(admitted, row);
        }
        model.emission.evidence::<N>(admitted, row)
    }

    /// Makes it ready for a chain that has come to mix since the last step, as training can make it.
    /// Its costs have been normalised.
    #[inline(always)]
    pub fn conform<const N: usize>(&mut self, chain: &Chain<S>, mut work: Work<N>) -> Option<()> {
        if chain.shape.mixes && self.entries.len() > chain.states() && self.head.has_costs() {
            cold();
            let costs = work.take()?;
            copy(cast(self.entries), costs);
            self.set(chain, costs)?;
        }
        Some(())
    }

    /// Takes on costs whose probabilities add up to 1.
    #[inline(always)]
    pub fn set(&mut self, chain: &Chain<S>, costs: &[Cost]) -> Option<()> {
        if chain.shape.mixes {
            *self.head = S::of_costs(costs, cast_mut(self.entries).get_mut(..costs.len())?);
        } else {
            copy(costs, cast_mut(self.entries));
            *self.head = Head::of_costs(costs::run(costs));
        }
        Some(())
    }

    /// Makes costs stand for probabilities that add up to 1. Returns what it took out, plus what the step had `taken`.
    ///
    /// In fixed point that sum is rounded to Q16, and the costs keep the rest. So the steps' log-likelihoods add
    /// up to the total exactly.
    #[inline(always)]
    pub fn normalise(&mut self, states: usize, taken: Cost) -> Option<Cost> {
        let costs: &mut [Cost] = cast_mut(self.entries).get_mut(..states)?;
        let mut mass = get(costs, 0);
        for state in 1..states {
            mass = mass.either(get(costs, state));
        }
        if !S::FLOATS {
            mass = taken.plus(mass, false).in_q16().minus(taken, false);
        }
        if self.head.allows_usual_step() {
            // No cost is vast, so nothing needs a test.
            for state in 0..states {
                set(
                    costs,
                    state,
                    get(costs, state).plus_ordinary(Cost::new(mass.units().wrapping_neg())),
                );
            }
        } else {
            costs::take_out::<S>(costs, mass);
        }
        Some(taken.plus(mass, S::FLOATS))
    }

    /// Lends α for reading.
    #[inline(always)]
    pub fn view(&self) -> AlphaView<'_, S> {
        AlphaView { head: *self.head, entries: self.entries }
    }
}

/// An α that is only read.
#[derive(Clone, Copy, Debug)]
pub struct AlphaView<'a, S> {
    pub head: Head<S>,
    pub entries: &'a [u32],
}

impl<'a, S: Arithmetic> AlphaView<'a, S> {
    /// The entries as costs, after at least one step.
    #[inline(always)]
    pub fn costs(self, states: usize) -> impl Iterator<Item = Cost> + 'a {
        (0..states).map(move |state| match self.head.has_mass() {
            true => S::cost_of(get(cast::<_, S>(self.entries), state)),
            false => cast(self.entries).get(state).copied().unwrap_or(Cost::IMPOSSIBLE),
        })
    }

    /// ln Σₖ α(k)·e(k), with `total` put back. It is 0 before any step.
    #[inline(always)]
    pub fn log_likelihood(self, chain: &Chain<S>, mut total: Total) -> S::LogProb {
        #[inline(never)]
        fn mass<S: Arithmetic>(alpha: AlphaView<S>, states: usize, end: &[i32]) -> Cost {
            Cost::any(costs::ending::<S>(alpha.costs(states), end))
        }
        if self.head.has_mass() && !chain.shape.ends {
            S::add_log_ratio(self.head.mass, S::CERTAIN, &mut total);
        } else if !self.head.is_fresh()
            && (!chain.shape.mixes || self.entries.len() > chain.states())
        {
            let end = chain.costs().map(|costs| costs.end()).unwrap_or_default();
            total.add_cost(mass(self, chain.states(), end), S::FLOATS);
        }
        S::log_prob(total)
    }
}
