//! The loops that every step comes down to.
//!
//! [`portable`] states the two matrix-vector products. The other files do the same work faster, and
//! give the same bits: each sum runs over its sources in the same order.
//!
//! Throughout, `N` is the number of states when the compiler should know it, and otherwise 0.

#[cfg(arm_fpu)]
#[allow(unsafe_code)]
mod arm;
mod banded;
mod fused;
#[cfg(helium)]
#[allow(unsafe_code)]
mod helium;
pub mod lanes;
mod matrix;
pub mod portable;
mod pruned;
pub mod short;
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
#[allow(unsafe_code)]
mod x86;

use crate::numeric::lanewise;
use crate::numeric::rows::rows_mut;
use crate::numeric::score::Score;
use crate::numeric::words::{cast, cast_mut};
pub use banded::max_plus as banded_max_plus;
pub use matrix::Matrix;
pub use pruned::Pruning;

/// Without an FPU the arithmetic costs so much more than the loops that tuning them gains nothing.
pub const SOFT_FLOAT: bool = cfg!(all(
    target_os = "none",
    any(target_arch = "arm", target_arch = "riscv32", target_arch = "avr"),
    not(arm_fpu),
    not(target_abi = "eabihf"),
));

/// Whether there are vector registers to fill, and flash to spare for wider blocks.
pub const VECTORS: bool = cfg!(target_pointer_width = "64");

/// Whether a row of `N` is small enough to stay in registers.
#[inline(always)]
pub const fn fits_registers<const N: usize>() -> bool {
    N != 0 && N <= if VECTORS { 16 } else { 8 }
}

/// Whether kernels take a row of `N` whole, from memory, so that it should stay there.
#[inline(always)]
pub const fn fits_helium<const N: usize>() -> bool {
    cfg!(helium) && matches!(N, 4..=16)
}

/// `own` if it can stay in registers, and otherwise `memory`.
#[inline(always)]
pub fn local<'a, const N: usize, T>(own: &'a mut [T; N], memory: &'a mut [T]) -> &'a mut [T] {
    if fits_registers::<N>() { own } else { memory }
}

/// sums(k) = Σᵢ vector(i)·matrix(i, k).
#[inline(always)]
pub fn sum_product<const N: usize>(matrix: Matrix<N>, vector: &[f32], sums: &mut [f32]) {
    if matrix.is_dense() {
        dense_sum_product(matrix, (vector, None), sums);
    } else {
        banded::sum_product(matrix.any_size(), vector, sums);
    }
}

/// [`sum_product`] for a matrix that is known to be dense, without the sources that are below `least`
/// if there is one.
#[inline(always)]
pub fn dense_sum_product<const N: usize>(
    matrix: Matrix<N>,
    (vector, least): (&[f32], Option<f32>),
    sums: &mut [f32],
) {
    #[inline(never)]
    fn shared<const PRUNED: bool>(entries: &[f32], vector: &[f32], least: f32, sums: &mut [f32]) {
        if SOFT_FLOAT {
            portable::sum_product(Matrix::dense(entries, vector.len()), (vector, least), sums);
        } else {
            lanes::sum_product::<0>(entries, (vector, PRUNED.then_some(least)), sums);
        }
    }
    let Some(vector) = vector.get(..matrix.states()) else { return };
    match least {
        _ if N != 0 && !SOFT_FLOAT => {
            lanes::sum_product::<N>(matrix.entries, (vector, least), sums);
        }
        Some(least) => shared::<true>(matrix.entries, vector, least, sums),
        None => shared::<false>(matrix.entries, vector, 0.0, sums),
    }
}

/// Proof that the processor has wider vectors than the build could assume.
#[derive(Clone, Copy, Debug)]
pub struct WideVectors(());

impl WideVectors {
    /// Looks for them, if `steps` of [`dense_max_plus`] would repay the asking.
    #[allow(unused_variables)]
    #[inline(always)]
    pub fn find(states: usize, steps: usize) -> Option<Self> {
        #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
        if states >= x86::WIDE && steps >= (1 << 21) / (states * states) && x86::has_avx2() {
            return Some(Self(()));
        }
        None
    }
}

/// best(k) = maxᵢ (scores(i) + matrix(i, k)), and from(k) is the lowest i that reaches it. Where
/// best(k) is impossible, from(k) is some state.
///
/// The score of `leader` is 0, and no score or entry is positive or −0.
#[allow(unused_variables)]
#[inline(always)]
pub fn dense_max_plus<const N: usize, S: Score>(
    (matrix, pruning, wide): (Matrix<N, S>, Pruning<S>, Option<WideVectors>),
    (scores, leader): (&[S], u8),
    best: &mut [S],
    from: &mut [u8],
) -> Option<()> {
    // With vectors, trying every source is faster than a branch that is hard to predict.
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
    if S::FLOATS {
        let scores = cast(scores.get(..matrix.states())?);
        return x86::max_plus::<N>(cast(matrix.entries), wide, scores, cast_mut(best), from);
    }
    pruned::max_plus(matrix, pruning, (scores, leader), best, from)
}

/// A whole max-plus step of a dense chain in place, where this target has a kernel for that: the
/// product, plus `logs`, less the greatest sum. Returns that and its first place, if it is
/// [near](Score::is_near). Otherwise `scores` are as they were.
#[allow(unused_variables)]
#[inline(always)]
pub fn max_plus_step<const N: usize, S: Score>(
    (matrix, pruning): (Matrix<N, S>, Pruning<S>),
    (scores, leader): (&mut [S], u8),
    logs: &[S],
    from: &mut [u8],
) -> Option<(u8, S)> {
    if const { has_max_plus_step::<N, S>() && !S::FLOATS } {
        let pruning = Pruning { stays: cast(pruning.stays), thresholds: cast(pruning.thresholds) };
        let tables = (Matrix::<N, i32>::dense(cast(matrix.entries), N), pruning);
        let (leader, top) =
            fused::max_plus_step(tables, (cast_mut(scores), leader), cast(logs), from)?;
        return cast(&[top]).first().map(|&top| (leader, top));
    }
    #[cfg(arm_fpu)]
    if const { has_max_plus_step::<N, S>() } {
        let pruning = Pruning { stays: cast(pruning.stays), thresholds: cast(pruning.thresholds) };
        let tables = (Matrix::<N>::dense(cast(matrix.entries), N), pruning);
        #[cfg(helium)]
        if const { fits_helium::<N>() } {
            let (leader, top) =
                helium::max_plus_step(tables, (cast_mut(scores), leader), cast(logs), from)?;
            return cast(&[top]).first().map(|&top| (leader, top));
        }
        let (leader, top) =
            arm::max_plus_step(tables, (cast_mut(scores), leader), cast(logs), from)?;
        return cast(&[top]).first().map(|&top| (leader, top));
    }
    None
}

/// Whether [`max_plus_step`] ever does anything.
pub const fn has_max_plus_step<const N: usize, S: Score>() -> bool {
    (cfg!(arm_fpu) || !S::FLOATS) && matches!(N, 2..=16)
}

/// One max-plus step in place along a left-to-right chain: score(k) = max(score(k − 1) + move(k),
/// score(k) + stay(k)) + logs(k) − offset, where a tie moves.
///
/// `band` has the moves and then the stays. `tokens` has the scores and then a label for each, which
/// follows its score. A score of 0 moves into the first state, with `label`.
#[inline(always)]
pub fn linear_max_plus<const N: usize, S: Score>(
    band: &[S],
    (logs, offset): (&[S], S),
    label: u32,
    tokens: &mut [S],
) -> Option<()> {
    #[cfg(arm_fpu)]
    if const { S::FLOATS && matches!(N, 2..=8) } {
        let evidence = (cast(logs), *cast(&[offset]).first()?);
        return arm::linear_max_plus::<N>(cast(band), evidence, label, cast_mut(tokens));
    }
    let (states, offset) = (if N == 0 { logs.len() } else { N }, S::ZERO.minus(offset));
    let (moves, stays) = band.get(..2 * states)?.split_at_checked(states)?;
    let (scores, labels) = tokens.get_mut(..2 * states)?.split_at_mut_checked(states)?;
    let mut before = (S::ZERO, label);
    for (state, (score, label)) in scores.iter_mut().zip(cast_mut(labels)).enumerate() {
        let moved = if state == 0 { before.0 } else { before.0.bounded_plus(*moves.get(state)?) };
        let (stayed, own) = (score.bounded_plus(*stays.get(state)?), (*score, *label));
        let best = if stayed > moved { (stayed, own.1) } else { (moved, before.1) };
        (*score, *label) = (best.0.bounded_plus(*logs.get(state)?).bounded_plus(offset), best.1);
        before = own;
    }
    Some(())
}

/// The greatest of a row that is not empty, and its first place. With `ranked`, none is positive.
#[inline(always)]
pub fn leader<S: Score>(scores: &[S], ranked: bool) -> (u8, S) {
    if VECTORS && S::FLOATS {
        // The next step waits only for the value, and vectors find that quickly.
        let top = lanes::greatest(scores);
        let places = scores.iter().enumerate().rev();
        return (
            places.fold(0, |found, (at, &score)| if score == top { at as u8 } else { found }),
            top,
        );
    }
    let mut leader = (0, scores.first().copied().unwrap_or_default());
    for (place, &score) in scores.iter().enumerate().skip(1) {
        if if ranked && SOFT_FLOAT { score.rank() < leader.1.rank() } else { score > leader.1 } {
            leader = (place as u8, score);
        }
    }
    leader
}

/// sums(i, k) = sums(i, k) + left(i)·right(k), at least where `matrix` has an entry.
#[inline(always)]
pub fn add_outer_product<const N: usize>(
    matrix: Matrix<N>,
    left: &[f32],
    right: &[f32],
    sums: &mut [f32],
) {
    /// As a function of its own, this knows that its slices do not overlap.
    #[inline(never)]
    fn shared_outer_product(left: &[f32], right: &[f32], sums: &mut [f32]) {
        // A long row goes a block at a time, so that its part of `right` stays in registers.
        let (blocks, rest) = if VECTORS { right.as_chunks::<16>() } else { (&[][..], right) };
        for (index, block) in blocks.iter().enumerate() {
            for (&left, sums) in left.iter().zip(rows_mut(sums, right.len())) {
                if let Some(sums) = lanes::part_mut::<_, 16>(sums, 16 * index) {
                    *sums = lanewise!(16, |k| sums[k] + left * block[k]);
                }
            }
        }
        for (&left, sums) in
            left.iter().zip(rows_mut(sums, right.len())).filter(|_| !rest.is_empty())
        {
            let sums = sums.get_mut(16 * blocks.len()..).unwrap_or_default();
            lanes::zip_with(sums, rest, |sum, right| sum + left * right);
        }
    }
    match N {
        _ if !matrix.is_dense() => banded::add_outer_product(matrix.any_size(), left, right, sums),
        0 => shared_outer_product(left, right, sums),
        _ => {
            let (Some(&right), Some(sums)) = (right.first_chunk::<N>(), sums.get_mut(..N * N))
            else {
                return;
            };
            for (&left, sums) in left.iter().zip(rows_mut(sums, N)) {
                lanes::zip_with(sums, &right, |sum, right| sum + left * right);
            }
        }
    }
}

#[cfg(test)]
mod tests;
