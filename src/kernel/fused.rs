//! A whole max-plus step in fixed point, in two passes that suit a core with few registers. It prunes
//! as [`pruned`](super::pruned) does.

use super::{Matrix, Pruning};
use crate::numeric::cold;
use crate::numeric::rows::row;
use crate::numeric::score::Score;

/// Lets one source try every destination. `sums` have their `logs` in them already.
#[inline(never)]
fn challenge<const N: usize>(
    [entries, logs]: [&[i32; N]; 2],
    (score, source): (i32, u8),
    sums: &mut [i32; N],
    from: &mut [u8; N],
) {
    for (((sum, from), entry), log) in sums.iter_mut().zip(from).zip(entries).zip(logs) {
        let candidate = score.plus(*entry).plus(*log);
        if candidate >= *sum {
            cold();
            if candidate > *sum || source < *from {
                (*sum, *from) = (candidate, source);
            }
        }
    }
}

/// See [`max_plus_step`](super::max_plus_step). The logarithms are [bounded](crate::raw::LogRow).
#[inline(always)]
pub fn max_plus_step<const N: usize>(
    (matrix, pruning): (Matrix<N, i32>, Pruning<i32>),
    (scores, leader): (&mut [i32], u8),
    logs: &[i32],
    from: &mut [u8],
) -> Option<(u8, i32)> {
    let whole = |table, index: u8| row(table, index.into(), N)?.first_chunk::<N>();
    let (scores, from) = (scores.first_chunk_mut::<N>()?, from.first_chunk_mut::<N>()?);
    let (stays, logs) = (pruning.stays.first_chunk::<N>()?, logs.first_chunk::<N>()?);
    let (led, thresholds) = (whole(matrix.entries, leader)?, whole(pruning.thresholds, leader)?);
    let mut sums = [0; N];
    for (state, (sum, from)) in sums.iter_mut().zip(&mut *from).enumerate() {
        let (own, led) = (scores.get(state)?.plus(*stays.get(state)?), *led.get(state)?);
        let is_own = own > led || (own == led && state < leader.into());
        (*sum, *from) = if is_own { (own, state as u8) } else { (led, leader) };
        *sum = sum.plus(*logs.get(state)?);
    }
    for (source, (&score, &threshold)) in scores.iter().zip(thresholds).enumerate() {
        if score > threshold {
            cold();
            challenge(
                [whole(matrix.entries, source as u8)?, logs],
                (score, source as u8),
                &mut sums,
                from,
            );
        }
    }
    let (leader, top) = Some(super::leader(&sums, false)).filter(|(_, top)| top.is_near())?;
    scores.iter_mut().zip(sums).for_each(|(score, sum)| *score = sum.minus(top));
    Some((leader, top))
}
