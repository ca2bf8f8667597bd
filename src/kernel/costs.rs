//! The loops of the wide form, in costs.

use super::lanes::each_state;
use super::matrix::{LeftToRight, Matrix};
use super::portable::reduce;
use super::target::{is_unrolled, load, load_all, store};
use crate::numeric::cost::{Cost, FRACTION_BITS, NEVER};
use crate::numeric::hint::cold;
use crate::numeric::rows::{get, row, set};
use crate::numeric::score::Score;
use crate::numeric::words::{cast, cast_mut, recast};

/// What a step does with the two ways into each state.
pub trait Meet {
    /// The cost of reaching a state, from those of moving into it and of staying.
    fn meet(&mut self, state: usize, moved: Cost, stayed: Cost) -> Cost;

    /// Sees each state's cost with the evidence.
    #[inline(always)]
    fn see(&mut self, _state: usize, _: Cost) {}
}

/// costs(k) = meet(costs(k − 1) + moves(k), costs(k) + stays(k)) − scores(k).
///
/// It does nothing and returns `None` if a score is impossible or beyond 2²⁴ nats. Otherwise no possible
/// state becomes impossible, and no cost changes by 2⁴⁶.
#[inline(always)]
pub fn left_to_right<const N: usize, S: Score, M: Meet>(
    chain: LeftToRight<i32>,
    scores: &[S],
    costs: &mut [Cost],
    meet: &mut M,
) -> Option<()> {
    match Magnitude::of::<N, S>(scores)? {
        Magnitude::Small => step(chain, scores, costs, meet, |score| Magnitude::Small.cost(score)),
        Magnitude::Large => step(chain, scores, costs, meet, |score| Magnitude::Large.cost(score)),
    }
}

/// How large some scores are that are all possible, and below 2²⁴ nats.
#[derive(Clone, Copy)]
pub enum Magnitude {
    Small,
    Large,
}

impl Magnitude {
    #[inline(always)]
    pub fn of<const N: usize, S: Score>(scores: &[S]) -> Option<Self> {
        if !S::FLOATS {
            return scores.iter().all(|score| score.is_possible()).then_some(Self::Large);
        }
        let floats: &[f32] = cast(scores);
        match reduce(floats.len(), |k| get(floats, k).abs(), |a, b| a + b).to_bits() {
            sum if is_unrolled::<N>() && sum < 1000_f32.to_bits() => Some(Self::Small),
            sum => (sum < LARGE.to_bits()).then_some(Self::Large),
        }
    }

    /// [`Score::cost`] of one of them.
    #[inline(always)]
    pub fn cost<S: Score>(self, score: S) -> Cost {
        match self {
            _ if !S::FLOATS => score.cost(),
            Self::Small => Cost::of_small_score(recast(score)),
            Self::Large => large_cost(recast(score)),
        }
    }
}

const LARGE: f32 = (1 << 24) as f32;

/// [`Cost::of_score`] in fewer instructions, for a score below [`LARGE`].
#[inline(always)]
fn large_cost(score: f32) -> Cost {
    let whole = score as i32;
    let fraction = Cost::of_small_score(score - whole as f32);
    fraction.plus_ordinary(Cost::new(i64::from(whole) * -(1 << FRACTION_BITS)))
}

#[inline(always)]
fn step<S: Score>(
    LeftToRight { moves, stays }: LeftToRight<i32>,
    scores: &[S],
    costs: &mut [Cost],
    meet: &mut impl Meet,
    cost_of: impl Fn(S) -> Cost,
) -> Option<()> {
    let states = scores.len();
    let (moves, stays, costs) =
        (moves.get(..states)?, stays.get(..states)?, costs.get_mut(..states)?);
    let entry = |table: &[i32], state| Cost::new((get(table, state) as u32).into());
    let mut before = Cost::IMPOSSIBLE;
    for state in 0..states {
        let (cost, score) = (costs.get_mut(state)?, get(scores, state));
        let mut reached = cost.plus_ordinary(entry(stays, state));
        if state > 0 {
            reached = meet.meet(state, before.plus_ordinary(entry(moves, state)), reached);
        }
        before = core::mem::replace(cost, reached.plus_ordinary(cost_of(score)));
        meet.see(state, *cost);
    }
    Some(())
}

/// next(k) = minᵢ (before(i) + matrix(i, k)), and from(k) is the lowest i that reaches it.
///
/// The `leader` has the least of `before`. Code for a known `N` does only the usual case, a dense matrix by which every
/// state is reached [near](NEAR) the leader, and returns `None` for any other.
#[inline(always)]
pub fn min_plus<const N: usize>(
    matrix: Matrix<i32>,
    before: &[Cost],
    leader: u8,
    next: &mut [Cost],
    from: &mut [u8],
) -> Option<()> {
    let states = if N == 0 { next.len() } else { N };
    let (before, next, from) =
        (before.get(..states)?, next.get_mut(..states)?, from.get_mut(..states)?);
    let least = *before.get(usize::from(leader))?;
    if matrix.is_dense() {
        near_min_plus::<N>(
            matrix.entries,
            before,
            least,
            leader,
            cast_mut(next).get_mut(..states)?,
            from,
        )?;
    }
    if const { is_unrolled::<N>() } {
        let near = load_all(cast::<_, u32>(next).first_chunk::<N>().filter(|_| matrix.is_dense())?);
        if near.iter().fold(0, |all, near| all | near) >= NEAR {
            return None;
        }
        each_state!(N, states, |state| set(
            next,
            state,
            least.plus_ordinary(Cost::new(get(&near, state).into()))
        ));
        return Some(());
    }
    // Backwards, because the near costs lie in the first half of `next`.
    for (state, from) in from.iter_mut().enumerate().rev() {
        let (above, cost) = (get(cast::<_, u32>(next), state), next.get_mut(state)?);
        if matrix.is_dense() && above < NEAR {
            *cost = least.plus_ordinary(Cost::new(above.into()));
            continue;
        }
        (*cost, *from) = (Cost::IMPOSSIBLE, 0);
        for (source, entry) in matrix.sources(state).filter(|&(_, entry)| entry != NEVER) {
            let way = before.get(source)?.plus_ordinary(Cost::new(entry.into()));
            if way.is_possible() && (way, source as u8) < (*cost, *from) {
                (*cost, *from) = (way, source as u8);
            }
        }
    }
    Some(())
}

/// [`Cost::above`] is exact below this.
const NEAR: u32 = 128 << FRACTION_BITS;

/// [`min_plus`] for a dense matrix in 32 bits, as costs above the `least` of `before`, which the `leader` has. Those
/// below [`NEAR`] are right.
#[inline(always)]
fn near_min_plus<const N: usize>(
    entries: &[i32],
    before: &[Cost],
    least: Cost,
    leader: u8,
    best: &mut [u32],
    from: &mut [u8],
) -> Option<()> {
    let states = if N == 0 { best.len() } else { N };
    let (before, best, from) =
        (before.get(..states)?, best.get_mut(..states)?, from.get_mut(..states)?);
    let (entries, mut worst) = (cast::<_, u32>(entries).get(..states * states)?, 0);
    let led = row(entries, Some(leader.into()).filter(|&leader| leader < states)?, states)?;
    each_state!(N, states, |state| {
        store(from.get_mut(state)?, leader);
        set(best, state, get(led, state));
        worst = worst.max(get(led, state));
    });
    worst = worst.min(NEAR - 1);
    // The other sources, from the one after the leader. A count that the compiler knew would make it unroll this too.
    let mut source = usize::from(leader);
    loop {
        source = if source + 1 < states { source + 1 } else { 0 };
        if source == usize::from(leader) {
            return Some(());
        }
        // No transition costs less than 0, so a source that is behind every way from the leader cannot win.
        let above = before.get(source)?.units().wrapping_sub(least.units()) as u64;
        if above <= worst.into() {
            challenge::<N>(source as u8, above as u32, row(entries, source, states)?, best, from)?;
        }
    }
}

/// Lets a source that is so far `above` the least take each destination that it reaches better.
#[inline(always)]
fn challenge<const N: usize>(
    source: u8,
    above: u32,
    entries: &[u32],
    best: &mut [u32],
    from: &mut [u8],
) -> Option<()> {
    each_state!(N, best.len(), |state| {
        let (entry, held) = (load(entries.get(state)?), load(best.get(state)?));
        let way = above.wrapping_add(entry);
        if way <= held {
            cold();
            if way < held || source < load(from.get(state)?) {
                store(best.get_mut(state)?, way);
                store(from.get_mut(state)?, source);
            }
        }
    });
    Some(())
}
