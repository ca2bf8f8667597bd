//! The wide form: [`costs`], for a chain in which a state that trails far may be the best way on, much later.

use super::{Delta, FRESH, Head, Stepped};
use crate::emission::evidence::{Evidence, Missing};
use crate::inference::costs::{self, Least};
use crate::kernel::costs::{Magnitude, Meet, min_plus};
use crate::kernel::matrix::{LeftToRight, Matrix};
use crate::kernel::target::is_unrolled;
use crate::kernel::{
    self,
    work::{Work, spill},
};
use crate::model::chain::{Chain, Table};
use crate::numeric::cost::Cost;
use crate::numeric::hint::cold;
use crate::numeric::rows::{copy, fill, set};
use crate::numeric::score::Score;
use crate::numeric::total::Total;
use crate::numeric::words::{cast, cast_mut};

/// See [`step`](super::step).
#[inline(always)]
pub fn step<const N: usize, S: Score>(
    chain: &Chain<S>,
    delta: &mut Delta,
    scores: &[S],
    from: &mut [u8],
    total: Option<&mut Total>,
    mut work: Work<N>,
) -> Option<Stepped> {
    let transitions = chain.costs()?.transitions;
    let is_left_to_right = chain.shape.is_left_to_right;
    let usual = usual_step(transitions, is_left_to_right, delta, scores, from, work.lend());
    if usual.is_some() {
        return usual;
    }
    cold();
    // Copies, so that the usual step can keep its own in registers.
    let (delta, mut spare) = (Delta { head: delta.head, entries: delta.entries }, None);
    let scores = spill::<_, N>(scores, &mut spare);
    let taken = any_step(chain.costs()?, delta, scores, from, work.lend_to_general())?;
    if let Some(total) = total {
        total.add_cost(taken, S::FLOATS);
    }
    Some(Stepped { is_contested: true, may_have_losses: true })
}

/// A later step in which no cost or score needs a test. For any other it does nothing, and returns `None`.
#[inline(always)]
fn usual_step<const N: usize, S: Score>(
    transitions: Matrix<i32>,
    is_left_to_right: bool,
    delta: &mut Delta,
    scores: &[S],
    from: &mut [u8],
    mut work: Work<N>,
) -> Option<Stepped> {
    if !delta.head.allows_usual_step() {
        return None;
    }
    let costs = cast_mut(delta.entries).get_mut(..work.states())?;
    let from = from.get_mut(..work.states())?;
    let (least, is_contested);
    if is_left_to_right {
        let mut better = Better { from, least: Least::NONE };
        set(better.from, 0, 0);
        kernel::costs::left_to_right::<N, S, _>(
            LeftToRight::of(transitions)?,
            scores,
            costs,
            &mut better,
        )?;
        (least, is_contested) = (better.least, true);
    } else {
        let magnitude = Magnitude::of::<N, S>(scores)?;
        let predicted = work.take()?;
        let leader = delta.head.leader as u8;
        match is_unrolled::<N>() {
            true => min_plus::<N>(transitions, costs, leader, predicted, from),
            false => min_plus_any(transitions, costs, leader, predicted, from),
        }?;
        least = costs::add_scores(predicted, scores, magnitude, costs);
        is_contested = from.iter().any(|&source| u32::from(source) != delta.head.leader);
    }
    delta.head.count_usual_step(least.state);
    Some(Stepped { is_contested, may_have_losses: !is_left_to_right })
}

/// Keeps the better way into each state. In a tie that is the move, whose source is the lower.
struct Better<'a> {
    from: &'a mut [u8],
    least: Least,
}

impl Meet for Better<'_> {
    #[inline(always)]
    fn meet(&mut self, state: usize, moved: Cost, stayed: Cost) -> Cost {
        set(self.from, state, state as u8 - u8::from(moved <= stayed));
        moved.min(stayed)
    }

    #[inline(always)]
    fn see(&mut self, state: usize, cost: Cost) {
        self.least.see(state, cost);
    }
}

/// Any step at all. Returns what it took out.
#[inline(never)]
fn any_step<S: Score>(
    table: Table<i32>,
    delta: Delta,
    scores: &[S],
    from: &mut [u8],
    mut work: Work,
) -> Option<Cost> {
    let next = work.take::<Cost>()?;
    if delta.head.form == FRESH {
        fill(from, 0);
        if let Some(least) = costs::begin(table.start, scores, cast_mut(delta.entries)) {
            *delta.head = Head::of_costs(costs::LONGEST_RUN, least.state);
            return Some(Cost::ZERO);
        }
        costs::load(table.start, next);
    } else {
        let (before, leader) = (cast(delta.entries), delta.head.leader as u8);
        min_plus_any(table.transitions, before, leader, next, from)?;
    }
    let Least { cost, state } = costs::update(next, Evidence::scores(scores, Missing::NONE))?;
    copy(next, cast_mut(delta.entries).get_mut(..next.len())?);
    *delta.head = Head::of_costs(costs::run(next), state);
    Some(cost)
}

#[inline(never)]
fn min_plus_any(
    matrix: Matrix<i32>,
    before: &[Cost],
    leader: u8,
    next: &mut [Cost],
    from: &mut [u8],
) -> Option<()> {
    min_plus::<0>(matrix, before, leader, next, from)
}
