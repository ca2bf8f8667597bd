//! A row of costs: the vector of the wide form.
//!
//! Integer sums are exact, so no state is lost however far it trails, and nothing needs rescaling.

use crate::emission::evidence::{Evidence, Unit};
use crate::kernel::costs::Magnitude;
use crate::kernel::matrix::Matrix;
use crate::numeric::cost::{Cost, NEVER};
use crate::numeric::math::power_of_two;
use crate::numeric::rows::{get, set};
use crate::numeric::score::Score;

/// The most usual steps, which test no cost, before the next [`update`]. Each changes a cost
/// by less than 2⁴⁶, and so does taking out their mass, so none that was exact becomes vast.
pub const LONGEST_RUN: u32 = 1 << 12;

/// The least of some costs, and the first state that has it.
#[derive(Clone, Copy)]
pub struct Least {
    pub cost: Cost,
    pub state: u8,
}

impl Least {
    pub const NONE: Self = Self { cost: Cost::new(i64::MAX), state: 0 };

    #[inline(always)]
    pub fn see(&mut self, state: usize, cost: Cost) {
        if cost < self.cost {
            *self = Self { cost, state: state as u8 };
        }
    }

    #[inline(always)]
    pub fn of(costs: impl Iterator<Item = Cost>) -> Self {
        let mut least = Self::NONE;
        for (state, cost) in costs.enumerate() {
            least.see(state, cost);
        }
        least
    }
}

/// Copies a row of a table.
pub fn load(entries: &[i32], costs: &mut [Cost]) {
    costs.iter_mut().zip(entries).for_each(|(cost, &entry)| *cost = Cost::of_entry(entry));
}

/// Each state's cost if the sequence ends here. `end` is empty if it may end anywhere.
#[inline(always)]
pub fn ending<S: Score>(
    costs: impl Iterator<Item = Cost>,
    end: &[i32],
) -> impl Iterator<Item = Cost> {
    costs.enumerate().map(|(state, cost)| {
        end.get(state).map_or(cost, |&entry| cost.plus(Cost::of_entry(entry), S::FLOATS))
    })
}

/// Each possible transition into a state: its source, and the cost of the way through it.
#[inline(always)]
pub fn ways(
    matrix: Matrix<i32>,
    costs: &[Cost],
    state: usize,
) -> impl Iterator<Item = (usize, Cost)> {
    matrix.sources(state).filter(|&(_, entry)| entry != NEVER).filter_map(|(source, entry)| {
        Some((source, costs.get(source)?.plus_ordinary(Cost::new(entry.into()))))
    })
}

/// How many usual steps may follow. They cannot add to a vast cost.
#[inline(always)]
pub fn run(costs: &[Cost]) -> u32 {
    if costs.iter().all(|cost| cost.is_exact() || !cost.is_possible()) { LONGEST_RUN } else { 0 }
}

/// The usual update: costs(k) = predicted(k) − scores(k), where no cost is vast and no score is impossible.
#[inline(always)]
pub fn add_scores<S: Score>(
    predicted: &[Cost],
    scores: &[S],
    magnitude: Magnitude,
    costs: &mut [Cost],
) -> Least {
    let mut least = Least::NONE;
    for state in 0..predicted.len() {
        let cost = get(predicted, state).plus_ordinary(magnitude.cost(get(scores, state)));
        set(costs, state, cost);
        least.see(state, cost);
    }
    least
}

/// The usual first step. For any other it does nothing, and returns `None`.
#[inline(always)]
pub fn begin<S: Score>(start: &[i32], scores: &[S], costs: &mut [Cost]) -> Option<Least> {
    let (magnitude, mut least) = (Magnitude::of::<0, S>(scores)?, Least::NONE);
    for (state, (cost, (&entry, &score))) in
        costs.iter_mut().zip(start.iter().zip(scores)).enumerate()
    {
        *cost = Cost::of_entry(entry).plus_ordinary(magnitude.cost(score));
        least.see(state, *cost);
    }
    Some(least)
}

/// Takes a possible cost out of each.
#[inline(always)]
pub fn take_out<S: Score>(costs: &mut [Cost], taken: Cost) {
    costs.iter_mut().for_each(|cost| *cost = cost.minus(taken, S::FLOATS));
}

/// costs(k) = costs(k) − ln b(k, x). Takes the least out of them all and returns it, unless it is impossible.
#[inline(never)]
pub fn update<S: Score>(costs: &mut [Cost], evidence: Evidence<S>) -> Option<Least> {
    let score = |&entry: &S| if evidence.unit == Unit::Scores { entry } else { S::ln(entry) };
    let has_vast =
        evidence.unit == Unit::Scores && evidence.row.iter().any(|&score| is_vast(score));
    let origin = if has_vast { origin(costs, evidence.row) } else { Cost::ZERO };
    let mut least = Least::NONE;
    for (state, (cost, entry)) in costs.iter_mut().zip(evidence.row).enumerate() {
        *cost = cost
            .plus(if has_vast { relative(*entry, origin) } else { score(entry).cost() }, S::FLOATS);
        least.see(state, *cost);
    }
    least.cost.is_possible().then(|| {
        take_out::<S>(costs, least.cost);
        Least { cost: least.cost.plus(origin, S::FLOATS), ..least }
    })
}

#[inline(always)]
fn is_vast<S: Score>(score: S) -> bool {
    S::FLOATS && score.is_possible() && score.bits() << 1 >= power_of_two(38).to_bits() << 1
}

/// Beside a vast score the costs so far would be lost. So scores count from that of the state which comes out
/// ahead, if it is vast. Returns its cost.
#[cold]
#[inline(never)]
fn origin<S: Score>(costs: &[Cost], scores: &[S]) -> Cost {
    let sums =
        costs.iter().zip(scores).map(|(cost, &score)| cost.plus(relative(score, Cost::ZERO), true));
    let ahead = scores.get(usize::from(Least::of(sums).state)).filter(|&&score| is_vast(score));
    ahead.map_or(Cost::ZERO, |&score| relative(score, Cost::ZERO))
}

/// The cost of a score that counts from `origin`.
#[cold]
#[inline(never)]
fn relative<S: Score>(score: S, origin: Cost) -> Cost {
    if origin == Cost::ZERO { score.cost() } else { score.cost().minus(origin, true) }
}
