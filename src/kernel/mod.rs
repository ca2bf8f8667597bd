//! The loops that every step comes down to. This file chooses the form of each that suits the target.
//!
//! [`portable`] states them. The others do the same work faster, and give the same bits: each sum runs
//! over its terms in the same order. `N` is the number of states, or 0 if that is known only at run time.

mod band;
pub mod costs;
#[cfg(helium)]
#[allow(unsafe_code)]
mod helium;
pub mod lanes;
pub mod matrix;
pub mod portable;
pub mod pruned;
pub mod short;
#[allow(unsafe_code)]
pub mod target;
#[cfg(test)]
mod tests;
pub mod tokens;
pub mod work;
#[cfg(x86_sse2)]
#[allow(unsafe_code)]
mod x86;

use crate::numeric::hint::{cold, inlined, lanewise};
use crate::numeric::math::max;
use crate::numeric::rows::{copy, get, set};
use crate::numeric::score::Score;
use lanes::{blocks, zip_with};
use matrix::{LeftToRight, Matrix};
use portable::reduce;
use pruned::{Pruned, Standing};
use target::{SOFT_FLOAT, VECTORS, is_unrolled, keep_branch};
use work::Work;

/// sums(k) = Σᵢ vector(i)·matrix(i, k).
#[inline(always)]
pub fn sum_product<const N: usize>(
    matrix: Matrix<f32>,
    vector: &[f32],
    sums: &mut [f32],
) -> Option<()> {
    #[inline(never)]
    fn general(entries: &[f32], vector: &[f32], sums: &mut [f32]) -> Option<()> {
        if SOFT_FLOAT {
            portable::sum_product(entries, vector, sums);
            return Some(());
        }
        #[cfg(helium)]
        if vector.len() >= 4 {
            // The last block may overlap the one before.
            let (states, product) = (
                vector.len(),
                [helium::sum_product::<4>, helium::sum_product::<8>, helium::sum_product::<16>],
            );
            let mut first = 0;
            while first < states {
                let size = (states - first).clamp(4, 16).ilog2() as usize;
                product.get(size - 2)?(first.min(states - (1 << size)), entries, vector, sums)?;
                first += 1 << size;
            }
            return Some(());
        }
        lanes::sum_product::<0>(entries, vector, sums)
    }
    #[cfg(helium)]
    if const { target::fits_helium::<N>() } && matrix.is_dense() {
        return helium::sum_product::<N>(0, matrix.entries, vector.get(..N)?, sums);
    }
    #[cfg(x86_sse2)]
    if const { matches!(N, 8 | 12 | 16) } && matrix.is_dense() {
        return x86::sum_product::<N>(matrix.entries, vector, sums);
    }
    if !matrix.is_dense() {
        // A copy, so that a dense matrix can stay in registers.
        band::sum_product(Matrix { states: vector.len(), ..matrix }, vector, sums)
    } else if const { is_unrolled::<N>() && !SOFT_FLOAT } {
        lanes::sum_product::<N>(matrix.entries, vector, sums)
    } else if const { !(SOFT_FLOAT || VECTORS || cfg!(helium)) } {
        // Its blocks are calls already.
        lanes::sum_product::<0>(matrix.entries, vector, sums)
    } else {
        general(matrix.entries, vector, sums)
    }
}

/// sums(k) = Σᵢ vector(i)·matrix(i, k), for a left-to-right chain.
#[inline(always)]
pub fn left_to_right<const N: usize>(
    matrix: Matrix<f32>,
    vector: &[f32],
    sums: &mut [f32],
) -> Option<()> {
    if const { is_unrolled::<N>() && !SOFT_FLOAT } {
        return lanes::left_to_right::<N>(LeftToRight::of(matrix)?, vector, sums);
    }
    let (LeftToRight { moves, stays }, mut before) = (LeftToRight::of(matrix)?, 0.0);
    for ((sum, &value), (moves, stays)) in sums.iter_mut().zip(vector).zip(moves.iter().zip(stays))
    {
        (*sum, before) = (before * moves + value * stays, value);
    }
    Some(())
}

/// values(k) = values(k)·exp(scores(k) − top), where `top` is the [`greatest`] score, and is possible.
#[inline(always)]
pub fn weigh<const N: usize>(values: &mut [f32], scores: &[f32], top: f32) -> Option<()> {
    #[inline(always)]
    fn weigh<const N: usize>(values: &mut [f32], scores: &[f32], top: f32) -> Option<()> {
        #[cfg(not(all(x86_sse2, not(feature = "micromath"))))]
        use lanes::weigh as block;
        #[cfg(all(x86_sse2, not(feature = "micromath")))]
        use x86::weigh as block;
        #[cfg(all(helium, not(feature = "micromath")))]
        if const { target::is_for_helium::<N>() } {
            helium::weigh(values, scores, top);
            return Some(());
        }
        if SOFT_FLOAT {
            portable::weigh(values, scores, top);
        } else if const { N == 0 && !VECTORS } {
            lanes::weigh_any(values, scores, top);
        } else {
            blocks!(N, scores.len(), block(values, scores, top));
        }
        Some(())
    }
    #[inline(never)]
    fn general(values: &mut [f32], scores: &[f32], top: f32) -> Option<()> {
        weigh::<0>(values, scores, top)
    }
    if const { is_unrolled::<N>() && !SOFT_FLOAT } {
        weigh::<N>(values, scores.get(..N)?, top)
    } else {
        general(values, scores, top)
    }
}

/// Calls Helium's form of a kernel, and returns, if that suits `N`.
macro_rules! try_helium {
    ($suits:ident, $call:expr) => {
        #[cfg(helium)]
        if const { target::$suits::<N>() } {
            return $call;
        }
    };
}

/// values(k) = values(k)·factors(k).
#[inline(always)]
pub fn multiply<const N: usize>(values: &mut [f32], factors: &[f32]) {
    try_helium!(is_for_helium, helium::multiply(values, factors));
    zip_with(values, factors, |value, factor| value * factor);
}

/// results(k) = values(k)·factor.
#[inline(always)]
pub fn scale<const N: usize>(results: &mut [f32], values: &[f32], factor: f32) {
    try_helium!(is_for_helium, helium::scale(results, values, factor));
    zip_with(results, values, |_, value| value * factor);
}

/// Copies a row to where it is kept.
#[inline(always)]
pub fn store<const N: usize>(values: &[f32], kept: &mut [f32]) {
    try_helium!(is_for_helium, helium::store(kept, values));
    zip_with(kept, values, |_, value| value);
}

/// The sum of a row.
#[inline(always)]
pub fn sum<const N: usize>(values: &[f32]) -> f32 {
    #[cfg(helium)]
    if let (quads @ [_, ..], rest) = values.as_chunks()
        && const { target::is_for_helium::<N>() }
    {
        return rest.iter().fold(helium::sum(quads), |sum, value| sum + value);
    }
    reduce(values.len(), |k| get(values, k), |a, b| a + b)
}

/// The greatest of a row.
#[inline(always)]
pub fn greatest<const N: usize>(values: &[f32]) -> f32 {
    try_helium!(is_for_helium, helium::greatest(values));
    if VECTORS || N == 0 {
        return reduce(values.len(), |k| get(values, k), max);
    }
    let mut top = target::recall::<N, _>(values, 0);
    for index in 1..values.len() {
        top = max(target::recall::<N, _>(values, index), top);
    }
    top
}

/// Where the target has a faster way than the loop over columns: adds peak(k) + Σ weight(k)·(value − centre(k))² to
/// a block of scores. `table` has a row of peaks, and for each value three rows that start with centres and weights.
#[allow(unused_variables)]
#[inline(always)]
pub fn add_parabolas<const W: usize>(
    table: &[f32],
    states: usize,
    first: usize,
    values: &[f32],
    are_valid: impl FnOnce() -> bool,
    scores: &mut [f32; W],
) -> Option<()> {
    #[cfg(helium)]
    if const { target::fits_helium::<W>() } && are_valid() {
        return helium::add_parabolas(table, states, first, values, scores);
    }
    None
}

/// The greatest of some scores, and the first state that has it.
#[derive(Clone, Copy)]
pub struct Lead<S> {
    pub score: S,
    pub state: u8,
}

/// The lead among so many states, of which there is at least one.
#[inline(always)]
pub fn lead<S: Score>(states: usize, score: impl Fn(usize) -> S) -> Lead<S> {
    if VECTORS && S::FLOATS {
        // The next step waits only for the value, and vectors find that quickly.
        let top = reduce(states, &score, max);
        let first = |found, state| if score(state) == top { state as u8 } else { found };
        return Lead { score: top, state: (0..states).rev().fold(0, first) };
    }
    let mut lead = Lead { score: score(0), state: 0 };
    for state in 1..states {
        if score(state) > lead.score {
            // The later the state, the less often it is the best so far.
            if state >= 3 {
                cold();
            }
            keep_branch();
            lead = Lead { score: score(state), state: state as u8 };
        }
    }
    lead
}

/// Finds the lead among best(k) + scores(k). If that is near 0, writes how far each sum is behind it.
#[inline(always)]
pub fn near_deficits<const N: usize, S: Score>(
    best: &[S],
    scores: &[S],
    deficits: &mut [S],
) -> Option<Lead<S>> {
    #[cfg(helium)]
    if const { target::is_for_helium::<N>() && S::FLOATS } {
        use crate::numeric::words::{cast, cast_mut, recast};
        let (best, scores, deficits) = (cast(best), cast(scores), cast_mut(deficits));
        let Lead { score, state } = match const { target::fits_helium::<N>() } {
            true => helium::near_deficits::<N>(best, scores, deficits),
            false => helium::any_near_deficits(best, scores, deficits),
        }?;
        return Some(Lead { score: recast(score), state });
    }
    #[cfg(x86_sse2)]
    if const { N == 2 && S::FLOATS } {
        use crate::numeric::words::{cast, cast_mut, recast};
        let Lead { score, state } =
            x86::two_near_deficits(cast(best), cast(scores), cast_mut(deficits))?;
        return Some(Lead { score: recast(score), state });
    }
    let (best, scores) = (best.get(..deficits.len())?, scores.get(..deficits.len())?);
    let sums: [S; N] = lanewise!(N, |state| get(scores, state));
    let sums: [S; N] = lanewise!(N, |state| get(best, state).wrapping_plus(sums[state]));
    let sum = inlined!(|state| match is_unrolled::<N>() && !SOFT_FLOAT {
        true => get(&sums, state),
        false => get(best, state).wrapping_plus(get(scores, state)),
    });
    // In fixed point a sum that has wrapped is far above 0, and so comes to light here too.
    let lead = lead(best.len(), sum);
    if !lead.score.is_near() {
        cold();
        return None;
    }
    if const { is_unrolled::<N>() && !SOFT_FLOAT } {
        *deficits.first_chunk_mut()? = lanewise!(N, |state| lead.score.wrapping_minus(sum(state)));
    } else {
        for state in 0..deficits.len() {
            set(deficits, state, lead.score.wrapping_minus(sum(state)));
        }
    }
    Some(lead)
}

/// Looks for wider vectors than the build could assume, if so many steps of [`max_plus`] repay that.
#[allow(unused_variables)]
#[inline(always)]
pub fn prepare_max_plus<const N: usize>(work: &mut Work<N>, steps: usize) {
    #[cfg(x86_sse2)]
    x86::look_for_avx2(work, steps);
}

/// See [`portable::max_plus`]. Returns false only if every state comes from the leader.
#[allow(unused_variables)]
#[inline(always)]
pub fn max_plus<const N: usize, S: Score>(
    chain: Pruned<S>,
    standing: Standing<S>,
    best: &mut [S],
    from: &mut [u8],
    work: &Work<N>,
) -> Option<bool> {
    if !chain.matrix.is_dense() {
        return band::max_plus(chain.matrix, standing, best, from);
    }
    // With vectors, trying every source is faster than a branch that is hard to predict.
    #[cfg(x86_sse2)]
    if S::FLOATS {
        use crate::numeric::words::{cast, cast_mut};
        x86::max_plus(
            cast(chain.matrix.entries),
            cast(standing.deficits),
            cast_mut(best),
            from,
            work,
        )?;
        return Some(from.iter().any(|&source| source != standing.leader));
    }
    #[cfg(helium)]
    if const { target::fits_helium::<N>() && S::FLOATS } {
        use crate::numeric::words::{cast, cast_mut};
        let matrix = Matrix::dense(cast(chain.matrix.entries), N);
        let chain = Pruned { matrix, stays: cast(chain.stays), thresholds: chain.thresholds };
        let standing = Standing { deficits: cast(standing.deficits), leader: standing.leader };
        return helium::max_plus::<N>(chain, standing, cast_mut(best), from);
    }
    pruned::max_plus::<N, S>(chain, standing, best, from)
}

/// Where the target has a faster way than a load for each step: writes the path that ends in `last`, from a row
/// of back-pointers for each step.
#[inline(always)]
pub fn trace_back<const N: usize>(pointers: &[u8], last: u8, path: &mut [u8]) -> Option<()> {
    if const { !(VECTORS && matches!(N, 2..=8)) } {
        return None;
    }
    // A row is loaded whole, before the state is known. That is held as the shift which picks its byte.
    let mut shift = 8 * u32::from(last);
    for (state, from) in path.iter_mut().zip(pointers.as_chunks::<N>().0).rev() {
        let mut row = [0; 8];
        copy(from, &mut row);
        *state = shift as u8 / 8;
        shift = (u64::from_le_bytes(row) << 3).wrapping_shr(shift) as u32;
    }
    Some(())
}
