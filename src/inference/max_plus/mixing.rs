//! The mixing form: each entry is a *deficit*, which is how far its δ is behind the leader's.
//!
//! Every state can be reached from the leader, so one that trails far is never the best way to anywhere, and
//! its precision does not matter. No deficit that does matter grows, so rounding stays under a millionth of
//! the score at any length.

use super::{DEFICITS, Delta, FRESH, Head, Stepped};
use crate::kernel::pruned::Standing;
use crate::kernel::{self, Lead, work::Work};
use crate::model::chain::Chain;
use crate::numeric::cost::Cost;
use crate::numeric::hint::cold;
use crate::numeric::math::max;
use crate::numeric::rows::{copy, fill};
use crate::numeric::score::{Scale, Score};
use crate::numeric::total::Total;
use crate::numeric::words::cast_mut;

/// The deficit of a state that is impossible.
#[inline(always)]
pub fn no_survivor<S: Score>() -> S {
    S::ZERO.wrapping_minus(S::IMPOSSIBLE)
}

/// In fixed point, a deficit may have wrapped.
pub fn cost_of<S: Score>(deficit: S) -> Cost {
    let has_wrapped = deficit < S::ZERO && deficit != no_survivor();
    if has_wrapped { deficit.cost() } else { S::ZERO.wrapping_minus(deficit).cost() }
}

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
    let states = work.states();
    let mut best = work.row::<S>()?;
    let deficits = cast_mut::<_, S>(delta.entries).get_mut(..states)?;
    let scores = scores.get(..states)?;
    let mut is_contested = true;
    let spare = work.take()?;
    let predictions = if delta.head.form == FRESH {
        cold();
        fill(from, 0);
        chain.logs()?.start
    } else {
        let standing = Standing { deficits, leader: delta.head.leader as u8 };
        is_contested = kernel::max_plus(chain.pruned()?, standing, &mut best, from, &work)?;
        if let Some(lead) = kernel::near_deficits::<N, S>(&best, scores, deficits) {
            delta.head.leader = lead.state.into();
            if let Some(total) = total {
                lead.score.add_to(total);
            }
            return Some(Stepped { is_contested, may_have_losses: true });
        }
        cold();
        best.spilled()
    };
    // By way of copies, so that the usual step can keep its rows in registers.
    copy(scores, spare);
    let Centred { origin, lead } = update_from_origin(predictions, spare)?;
    copy(spare, deficits);
    *delta.head = Head { form: DEFICITS, leader: lead.state.into() };
    if let Some(total) = total {
        *total = plus_lead(*total, origin, lead.score);
    }
    Some(Stepped { is_contested, may_have_losses: true })
}

/// A total with the score of a lead that counts from an origin.
#[inline(never)]
fn plus_lead<S: Score>(mut total: Total, origin: S, score: S) -> Total {
    Scale { doublings: 0, score: origin, cost: score.cost() }.add_to(&mut total);
    total
}

/// The lead, among scores that count from an origin.
struct Centred<S> {
    origin: S,
    lead: Lead<S>,
}

/// Turns scores of any size into deficits. They count from the best of a state that can be reached, so that
/// a vast one does not swamp the predictions.
#[inline(never)]
fn update_from_origin<S: Score>(predictions: &[S], scores: &mut [S]) -> Option<Centred<S>> {
    let reached = scores.iter().zip(predictions).filter(|(_, prediction)| prediction.is_possible());
    let origin = Some(reached.fold(S::IMPOSSIBLE, |origin, (&score, _)| max(score, origin)))
        .filter(|own| own.is_possible())?;
    let mut lead = Lead { score: S::IMPOSSIBLE, state: 0 };
    for (state, (score, prediction)) in scores.iter_mut().zip(predictions).enumerate() {
        *score =
            if *score <= origin { prediction.plus(score.minus(origin)) } else { S::IMPOSSIBLE };
        if *score > lead.score {
            lead = Lead { score: *score, state: state as u8 };
        }
    }
    for score in scores {
        *score =
            if score.is_possible() { lead.score.wrapping_minus(*score) } else { no_survivor() };
    }
    Some(Centred { origin, lead })
}
