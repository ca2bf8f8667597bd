//! The loops for a matrix that is a few diagonals, above a floor if its chain mixes.

use super::lanes::{GROUP, Group, fill_row};
use super::matrix::Matrix;
use super::portable::{Way, reduce};
use super::pruned::Standing;
use super::target::load_all;
use crate::numeric::hint::lanewise;
use crate::numeric::rows::{fill, get};
use crate::numeric::score::Score;

/// See [`super::sum_product`]. Where there are floors, the diagonals hold what lies above those.
#[inline(never)]
pub fn sum_product(matrix: Matrix<f32>, vector: &[f32], sums: &mut [f32]) -> Option<()> {
    let floors = matrix.floors().and_then(|floors| floors.get(..vector.len()));
    fill_row(sums, floors.map_or(0.0, |floors| dot(vector, floors)));
    for diagonal in matrix.diagonals() {
        let (wrapped, ahead) = vector.split_at_checked(diagonal.offset)?;
        let (entries, later_entries) = diagonal.entries.split_at_checked(diagonal.turn())?;
        let (sums, later_sums) = sums.split_at_mut_checked(diagonal.turn())?;
        add_products(sums, entries, ahead);
        add_products(later_sums, later_entries, wrapped);
    }
    Some(())
}

/// Adds left(k)·right(k) to each sum.
#[inline(always)]
fn add_products(sums: &mut [f32], left: &[f32], right: &[f32]) {
    let (groups, rest) = sums.as_chunks_mut::<GROUP>();
    let ((lefts, left), (rights, right)) = (left.as_chunks(), right.as_chunks());
    for (sums, (left, right)) in groups.iter_mut().zip(lefts.iter().zip(rights)) {
        let (left, right): (Group, Group) = (load_all(left), load_all(right));
        let products = lanewise!(GROUP, |k| left[k] * right[k]);
        *sums = lanewise!(GROUP, |k| sums[k] + products[k]);
    }
    for (sum, (left, right)) in rest.iter_mut().zip(left.iter().zip(right)) {
        *sum += left * right;
    }
}

/// Σ left(k)·right(k).
#[inline(always)]
fn dot(left: &[f32], right: &[f32]) -> f32 {
    reduce(left.len(), |k| get(left, k) * get(right, k), |a, b| a + b)
}

/// See [`portable::max_plus`](super::portable::max_plus). Returns false if every state comes from the leader.
#[inline(never)]
pub fn max_plus<S: Score>(
    matrix: Matrix<S>,
    Standing { deficits, leader }: Standing<S>,
    best: &mut [S],
    from: &mut [u8],
) -> Option<bool> {
    let (states, floors) = (deficits.len(), matrix.floors()?);
    let mut by_floor = Way { score: *floors.get(usize::from(leader))?, source: leader };
    // No logarithm is above 0, so a source that trails by more than this can win nowhere.
    let reach = S::ZERO.wrapping_minus(by_floor.score).bits();
    let near = || deficits.iter().enumerate().filter(|(_, deficit)| deficit.bits() <= reach);
    for (source, &deficit) in near() {
        let way = Way { score: floors.get(source)?.wrapping_minus(deficit), source: source as u8 };
        by_floor = if way.beats(by_floor) { way } else { by_floor };
    }
    fill_row(best, by_floor.score);
    fill(from, by_floor.source);
    let mut is_contested = by_floor.source != leader;
    for (source, &deficit) in near() {
        for diagonal in matrix.diagonals() {
            let state = source.checked_sub(diagonal.offset).unwrap_or(source + diagonal.turn());
            let way = Way {
                score: diagonal.entries.get(state)?.wrapping_minus(deficit),
                source: source as u8,
            };
            let (best, from) = (best.get_mut(state)?, from.get_mut(state)?);
            if way.beats(Way { score: *best, source: *from }) {
                (*best, *from) = (way.score, way.source);
                is_contested |= way.source != leader;
            }
        }
    }
    Some(is_contested && from.iter().take(states).any(|&source| source != leader))
}
