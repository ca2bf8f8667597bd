//! The max-plus step: δₜ(k) = ln b(k, xₜ) + maxᵢ (δₜ₋₁(i) + ln a(i, k)).

mod mixing;
mod wide;

pub use mixing::no_survivor;

use super::costs::{self, Least};
use crate::emission::evidence::Evidence;
use crate::kernel::work::Work;
use crate::model::chain::Chain;
use crate::numeric::cost::Cost;
use crate::numeric::hint::cold;
use crate::numeric::rows::{copy, get};
use crate::numeric::score::Score;
use crate::numeric::total::Total;
use crate::numeric::words::{cast, cast_mut, words};

words! {
    /// What the entries of a δ are.
    pub struct Head {
        /// [`FRESH`], [`DEFICITS`], or [`COSTS`] + the usual steps that may follow.
        form: u32,
        /// The first state whose δ is the greatest.
        leader: u32,
    }
}

const FRESH: u32 = 0;
const DEFICITS: u32 = 1;
const COSTS: u32 = 2;

impl Head {
    pub const FRESH: Self = Self { form: FRESH, leader: 0 };

    /// For costs from which so many usual steps may follow.
    #[inline(always)]
    fn of_costs(run: u32, leader: u8) -> Self {
        Self { form: COSTS + run, leader: leader.into() }
    }

    #[inline(always)]
    fn has_costs(&self) -> bool {
        self.form >= COSTS
    }

    /// Whether δ is costs, and a usual step may follow, which tests no cost.
    #[inline(always)]
    fn allows_usual_step(&self) -> bool {
        self.form > COSTS
    }

    /// Records that a usual step has been taken, and which state leads after it.
    #[inline(always)]
    fn count_usual_step(&mut self, leader: u8) {
        *self = Self { form: self.form - 1, leader: leader.into() };
    }

    /// The state that the best path is in. There is none before the first step.
    #[inline(always)]
    pub fn leader(&self) -> Option<u8> {
        (self.form != FRESH).then_some(self.leader as u8)
    }
}

/// The score of each state's survivor, less what the caller keeps in a total. Any bits are safe.
#[derive(Debug)]
pub struct Delta<'a> {
    pub head: &'a mut Head,
    /// A word for each state, or two unless the chain is known to mix.
    pub entries: &'a mut [u32],
}

/// How the entries of a δ are to be read, after at least one step.
#[derive(Clone, Copy)]
pub enum Form {
    /// A word for each state. One with no survivor has these bits.
    Deficits { no_survivor: u32 },
    /// Two words for each state.
    Costs,
}

impl Form {
    /// The words that the entries of so many states take.
    #[inline(always)]
    pub fn words(self, states: usize) -> usize {
        states * if matches!(self, Self::Costs) { 2 } else { 1 }
    }

    /// Whether any path is in a state.
    #[inline(always)]
    pub fn has_survivor(self, entries: &[u32], state: usize) -> bool {
        match self {
            Self::Deficits { no_survivor } => entries.get(state) != Some(&no_survivor),
            Self::Costs => {
                cast::<_, Cost>(entries).get(state).is_some_and(|cost| cost.is_possible())
            }
        }
    }
}

/// What a step found, besides its back-pointers.
#[derive(Clone, Copy, Debug)]
pub struct Stepped {
    /// If this is false, every state came from the state that led before.
    pub is_contested: bool,
    /// If this is false, each state that had a survivor still has one.
    pub may_have_losses: bool,
}

/// Takes δ on by one observation, or starts it, and writes each state's back-pointer. What it takes out of δ
/// goes into `total`. If the observation is impossible it returns `None`, and δ is as it was.
#[inline(always)]
pub fn step<const N: usize, S: Score>(
    chain: &Chain<S>,
    delta: &mut Delta,
    evidence: Evidence<S>,
    from: &mut [u8],
    total: Option<&mut Total>,
    work: Work<N>,
) -> Option<Stepped> {
    match chain.shape.mixes {
        true => mixing::step(chain, delta, evidence.row, from, total, work),
        false => wide::step(chain, delta, evidence.row, from, total, work),
    }
}

impl Delta<'_> {
    /// Puts it in the form of a chain that training has changed since the last step. Returns what it took out.
    #[inline(always)]
    pub fn conform<const N: usize, S: Score>(
        &mut self,
        chain: &Chain<S>,
        mut work: Work<N>,
    ) -> Option<Cost> {
        #[inline(never)]
        fn convert<S: Score>(delta: Delta, costs: &mut [Cost]) -> Option<Cost> {
            costs
                .iter_mut()
                .enumerate()
                .for_each(|(state, cost)| *cost = delta.view().cost::<S>(state));
            if delta.head.form == DEFICITS {
                copy(costs, cast_mut(delta.entries));
                delta.head.form = COSTS;
                return Some(Cost::ZERO);
            }
            let least = *costs.get(delta.head.leader as usize).filter(|cost| cost.is_possible())?;
            for (deficit, cost) in cast_mut::<_, S>(delta.entries).iter_mut().zip(costs) {
                *deficit = S::ZERO.wrapping_minus(S::of_cost(cost.minus(least, S::FLOATS)));
            }
            delta.head.form = DEFICITS;
            Some(least)
        }
        let is_other =
            if chain.shape.mixes { self.head.has_costs() } else { self.head.form == DEFICITS };
        if !is_other || self.entries.len() <= chain.states() {
            return Some(Cost::ZERO);
        }
        cold();
        convert::<S>(Delta { head: self.head, entries: self.entries }, work.take()?)
    }

    /// Lends δ for reading.
    #[inline(always)]
    pub fn view(&self) -> DeltaView<'_> {
        DeltaView { head: *self.head, entries: self.entries }
    }
}

/// A δ that is only read.
#[derive(Clone, Copy, Debug)]
pub struct DeltaView<'a> {
    pub head: Head,
    pub entries: &'a [u32],
}

impl DeltaView<'_> {
    /// Whether the leader is seen to have a rival, after a step with this chain.
    #[inline(always)]
    pub fn has_rival<S: Score>(self, chain: &Chain<S>) -> bool {
        let rival = usize::from(self.head.leader == 0);
        let form = match chain.shape.mixes {
            true => Form::Deficits { no_survivor: no_survivor::<S>().bits() },
            false => Form::Costs,
        };
        rival < chain.states() && form.has_survivor(self.entries, rival)
    }

    /// One state's entry as a cost, after at least one step.
    #[inline(always)]
    fn cost<S: Score>(self, state: usize) -> Cost {
        match self.head.form {
            DEFICITS => mixing::cost_of(get(cast::<_, S>(self.entries), state)),
            _ => cast(self.entries).get(state).copied().unwrap_or(Cost::IMPOSSIBLE),
        }
    }

    /// The score of the best path so far, with `total` put back.
    #[inline(always)]
    pub fn log_prob<S: Score>(self, mut total: Total) -> S::LogProb {
        if self.head.has_costs() {
            total.add_cost(self.cost::<S>(self.head.leader as usize), S::FLOATS);
        }
        S::log_prob(total)
    }

    /// The state with the greatest δ + ln e, unless none can end. It adds that score to `total`.
    #[inline(always)]
    pub fn end<S: Score>(self, chain: &Chain<S>, total: &mut Total) -> Option<u8> {
        if chain.shape.mixes {
            return self.head.leader();
        }
        let costs = cast(self.entries).get(..chain.states())?.iter().copied();
        let Least { cost, state } = Least::of(costs::ending::<S>(costs, chain.costs()?.end()));
        total.add_cost(cost, S::FLOATS);
        cost.is_possible().then_some(state)
    }
}
