//! The dense max-plus product, without the sources that cannot win.
//!
//! A chain that describes a real signal mostly stays where it is. So each destination is nearly
//! always reached best from itself or from the leader, and those two are tried first. Another source
//! i can win somewhere only if δ(i) + ln a(i, k) ≥ ln a(leader, k) for some k other than i. The least
//! such δ(i) depends only on the chain, and is a table.

use super::Matrix;
use crate::numeric::cold;
use crate::numeric::rows::row;
use crate::numeric::score::Score;

/// The tables that the pruning reads.
#[derive(Clone, Copy, Debug)]
pub struct Pruning<'a, S> {
    /// ln a(k, k).
    pub stays: &'a [S],
    /// A row for each leader. A source whose score is not above its entry neither wins nor ties
    /// anywhere but at itself, however the sums round.
    pub thresholds: &'a [S],
}

#[inline(always)]
pub fn max_plus<const N: usize, S: Score>(
    matrix: Matrix<N, S>,
    pruning: Pruning<S>,
    (scores, leader): (&[S], u8),
    best: &mut [S],
    from: &mut [u8],
) -> Option<()> {
    let states = matrix.states();
    let (scores, stays) = (scores.get(..states)?, pruning.stays.get(..states)?);
    let (best, from) = (best.get_mut(..states)?, from.get_mut(..states)?);
    let led = row(matrix.entries, leader.into(), states)?;
    let thresholds = row(pruning.thresholds, leader.into(), states)?;
    let own = scores.iter().zip(stays).map(|(score, &stay)| score.plus(stay));
    if cfg!(helium) && S::FLOATS {
        best.iter_mut().zip(own).for_each(|(best, own)| *best = own);
        from.iter_mut().enumerate().for_each(|(state, from)| *from = state as u8);
        challenge(led, (S::ZERO, leader), best, from);
    } else {
        for (state, ((best, from), (own, &led))) in
            best.iter_mut().zip(from.iter_mut()).zip(own.zip(led)).enumerate()
        {
            let stays = own.rank() < led.rank() + u32::from(state < leader.into());
            (*best, *from) = if stays { (own, state as u8) } else { (led, leader) };
        }
    }
    for (source, (&score, threshold)) in scores.iter().zip(thresholds).enumerate() {
        if score.rank() < threshold.rank() {
            cold();
            challenge(row(matrix.entries, source, states)?, (score, source as u8), best, from);
        }
    }
    Some(())
}

/// Lets one source try every destination.
#[inline(always)]
fn challenge<S: Score>(entries: &[S], (score, source): (S, u8), best: &mut [S], from: &mut [u8]) {
    #[cfg(helium)]
    if S::FLOATS {
        use crate::numeric::{
            rows::get,
            words::{cast, cast_mut},
        };
        return super::helium::challenge(
            cast(entries),
            (get(cast(&[score]), 0), source),
            cast_mut(best),
            from,
        );
    }
    for ((best, from), &entry) in best.iter_mut().zip(from).zip(entries) {
        let candidate = score.plus(entry);
        if candidate.rank() <= best.rank() {
            cold();
            if candidate.rank() < best.rank() || source < *from {
                (*best, *from) = (candidate, source);
            }
        }
    }
}
