//! The products one diagonal at a time, at a cost in proportion to the band.

use super::Matrix;
use super::matrix::Diagonal;
use crate::numeric::rows::fill;
use crate::numeric::score::Score;

fn from<T>(items: &[T], first: usize) -> &[T] {
    items.get(first..).unwrap_or_default()
}

fn from_mut<T>(items: &mut [T], first: usize) -> &mut [T] {
    items.get_mut(first..).unwrap_or_default()
}

#[inline(never)]
pub fn sum_product(matrix: Matrix<0>, vector: &[f32], sums: &mut [f32]) {
    fill(sums, 0.0);
    for Diagonal { entries, source, destination } in matrix.diagonals() {
        let terms = entries.iter().zip(from(vector, source));
        for (sum, (entry, value)) in from_mut(sums, destination).iter_mut().zip(terms) {
            *sum += value * entry;
        }
    }
}

/// Like [`dense_max_plus`](super::dense_max_plus).
#[inline(never)]
pub fn max_plus<S: Score>(matrix: Matrix<0, S>, scores: &[S], best: &mut [S], winners: &mut [u8]) {
    fill(best, S::IMPOSSIBLE);
    fill(winners, 0);
    for Diagonal { entries, source, destination } in matrix.diagonals() {
        let results = from_mut(best, destination).iter_mut().zip(from_mut(winners, destination));
        let terms = entries.iter().zip(from(scores, source)).enumerate();
        for ((best, winner), (index, (&entry, score))) in results.zip(terms) {
            if score.plus(entry).rank() < best.rank() {
                (*best, *winner) = (score.plus(entry), (source + index) as u8);
            }
        }
    }
}

#[inline(never)]
pub fn add_outer_product(matrix: Matrix<0>, left: &[f32], right: &[f32], sums: &mut [f32]) {
    for Diagonal { source, destination, .. } in matrix.diagonals() {
        let mut place = source * matrix.states() + destination;
        for (left, right) in from(left, source).iter().zip(from(right, destination)) {
            if let Some(sum) = sums.get_mut(place) {
                *sum += left * right;
            }
            place += matrix.states() + 1;
        }
    }
}
