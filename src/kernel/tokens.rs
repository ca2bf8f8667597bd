//! The spotter's step along a left-to-right chain.

use super::matrix::LeftToRight;
use super::target::{is_unrolled, load, load_all};
use crate::numeric::hint::lanewise;
use crate::numeric::rows::{block, block_mut, get, set};
use crate::numeric::score::Score;
use crate::numeric::words::recast;

/// For each state, the score of its best path, and the input at which that path started. Starts wrap, and
/// only their differences count.
pub struct Tokens<'a, S> {
    pub scores: &'a mut [S],
    pub starts: &'a mut [u32],
    /// How far the filler's score in the same state is above that of a switch.
    pub filler_scores: &'a mut [S],
}

/// What all the tokens' steps share.
#[derive(Clone, Copy)]
pub struct Tick<S> {
    /// The number of the input.
    pub now: u32,
    /// The score of a path that starts there.
    pub fresh: S,
    /// What is taken from every score.
    pub offset: S,
}

/// score(k) = max(score(k − 1) + moves(k), score(k) + stays(k)) + evidence(k) − offset, where a tie moves, and
/// each start follows its score. A fresh path moves into the first state.
#[inline(always)]
pub fn left_to_right<const N: usize, S: Score>(
    LeftToRight { moves, stays }: LeftToRight<S>,
    evidence: &[S],
    Tick { now, fresh, offset }: Tick<S>,
    Tokens { scores, starts, .. }: &mut Tokens<S>,
) -> Option<()> {
    if const { is_unrolled::<N>() && S::FLOATS } {
        let (moves, scores, starts) = (
            block::<_, N>(moves, 0)?,
            block_mut::<_, N>(scores, 0)?,
            block_mut::<_, N>(starts, 0)?,
        );
        let (before, stays, evidence) =
            (load_all(scores), load_all(block::<_, N>(stays, 0)?), block::<_, N>(evidence, 0)?);
        let stayed = lanewise!(N, |k| before[k].plus(stays[k]));
        let moves = lanewise!(N, |k| if k == 0 { S::ZERO } else { load(&moves[k]) });
        let moved = lanewise!(N, |k| if k == 0 { fresh } else { before[k - 1].plus(moves[k]) });
        let mut best = stayed;
        for state in (0..N).rev() {
            if get(&stayed, state) <= get(&moved, state) {
                set(&mut best, state, get(&moved, state));
                let start = if state == 0 { now } else { get(starts, state - 1) };
                set(starts, state, start);
            }
        }
        let sums = lanewise!(N, |k| best[k].plus(evidence[k]));
        *scores = lanewise!(N, |k| sums[k].wrapping_minus(offset));
        return Some(());
    }
    let (mut moved, mut source_start) = (fresh, now);
    for (state, (score, start)) in scores.iter_mut().zip(starts.iter_mut()).enumerate() {
        let (stayed, own_start) = (score.plus(*stays.get(state)?), *start);
        let best = if stayed > moved { stayed } else { moved };
        *start = if stayed > moved { own_start } else { source_start };
        (moved, source_start) =
            (moves.get(state + 1).map_or(S::IMPOSSIBLE, |&entry| score.plus(entry)), own_start);
        *score = best.plus(*evidence.get(state)?).minus(offset);
    }
    Some(())
}

/// filler(k) = max(filler(k) − `taken`, 0) + evidence(k) − `lead`. Returns the greatest of them and 0.
#[inline(always)]
pub fn stay_or_switch<const N: usize, S: Score>(
    filler_scores: &mut [S],
    evidence: &[S],
    taken: S,
    lead: S,
) -> Option<S> {
    // Beside a score that is not negative, the order of signed bits is that of the scores.
    let greater = |a: S, b: S| -> S { recast((a.bits() as i32).max(b.bits() as i32)) };
    if const { is_unrolled::<N>() && S::FLOATS } {
        let (filler_scores, evidence) =
            (block_mut::<_, N>(filler_scores, 0)?, block::<_, N>(evidence, 0)?);
        let before = load_all(filler_scores);
        let stayed = lanewise!(N, |k| before[k].wrapping_minus(taken));
        let gains = lanewise!(N, |k| evidence[k].wrapping_minus(lead));
        let best = lanewise!(N, |k| greater(stayed[k], S::ZERO));
        *filler_scores = lanewise!(N, |k| best[k].plus(gains[k]));
        return Some(filler_scores.iter().copied().fold(S::ZERO, greater));
    }
    Some(filler_scores.iter_mut().zip(evidence).fold(S::ZERO, |top, (filler, own)| {
        *filler = greater(filler.minus(taken), S::ZERO).plus(own.minus(lead));
        greater(top, *filler)
    }))
}
