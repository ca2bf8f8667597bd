//! What the products compute, stated plainly. Tests hold every faster form to these, bit for bit.

use super::Matrix;
use crate::numeric::score::Score;

/// sums(k) = Σᵢ vector(i)·matrix(i, k), without the sources that are below `least`.
#[inline(always)]
pub fn sum_product(matrix: Matrix<0>, (vector, least): (&[f32], f32), sums: &mut [f32]) {
    for (destination, sum) in sums.iter_mut().enumerate() {
        *sum = 0.0;
        matrix.column(destination, |source, entry| {
            if let Some(value) =
                vector.get(source).filter(|value| value.to_bits() >= least.to_bits())
            {
                *sum += value * entry;
            }
        });
    }
}

/// The greatest of `candidate(i, matrix(i, k))` for one destination k, and the lowest i that has
/// it. Impossible entries are left out, and so are sources for which there is no candidate.
#[inline(always)]
pub fn best_source<const N: usize, S: Score, T: PartialOrd + Copy>(
    matrix: Matrix<N, S>,
    destination: usize,
    candidate: impl Fn(usize, S) -> Option<T>,
) -> Option<(T, u8)> {
    let mut best = None;
    matrix.column(destination, |source, entry| {
        if entry.is_possible()
            && let Some(candidate) = candidate(source, entry)
            && best.is_none_or(|(best, _)| candidate > best)
        {
            best = Some((candidate, source as u8));
        }
    });
    best
}
