//! Fixed-point logarithms, for cores without an FPU. The step is Viterbi's, with a sum in place of
//! the maximum.

use super::Form;
use crate::emission::{Evidence, LogRow};
use crate::inference::max_plus::{add_evidence, long};
use crate::kernel::Matrix;
use crate::model::chain::{Chain, Logs};
use crate::numeric::log_sum::{ONE, WEIGHT_BITS, logarithm, weight};
use crate::numeric::rows::{copy, fill, rows};
use crate::numeric::score::Score;
use crate::numeric::total::FixedTotal;

/// A row of scores, of which the greatest is 0, and a row of their residues.
#[derive(Clone, Copy, Debug)]
pub struct Fixed;

/// ln Σᵢ exp(term(i)), where `each` visits the terms.
#[inline(always)]
fn log_sum<T: Copy + Ord + core::ops::Sub<Output = T>>(
    least: T,
    each: impl Fn(&mut dyn FnMut(T)),
    distance: impl Fn(T) -> i32,
) -> (T, i32) {
    let (mut greatest, mut sum) = (least, 0);
    each(&mut |term| greatest = greatest.max(term));
    each(&mut |term| sum += weight(distance(greatest - term)));
    (greatest, logarithm(sum))
}

/// The prediction for one state, from plain scores. It holds only if the result is near 0.
#[inline(never)]
fn near_prediction(matrix: Matrix<0, i32>, scores: &[i32], state: usize) -> i32 {
    let each = |visit: &mut dyn FnMut(i32)| match matrix.is_dense() {
        true => (rows(matrix.entries, scores.len()).zip(scores))
            .for_each(|(row, score)| visit(score.plus(row.get(state).copied().unwrap_or(0)))),
        false => matrix.column(state, |source, entry| {
            visit(entry.plus(scores.get(source).copied().unwrap_or(0)))
        }),
    };
    let (greatest, rest) = log_sum(2 * i32::IMPOSSIBLE, each, |distance| distance);
    greatest + rest
}

/// The same from long scores.
#[inline(never)]
fn far_prediction(matrix: Matrix<0, i32>, vector: &[i32], state: usize) -> (i32, i32) {
    let (scores, residues) = vector.split_at_checked(matrix.states()).unwrap_or_default();
    let each = |visit: &mut dyn FnMut(i64)| {
        matrix.column(state, |source, entry| {
            if let Some(score) = long(scores, residues, source).filter(|_| entry.is_possible()) {
                visit(score + i64::from(entry));
            }
        })
    };
    match log_sum(i64::MIN, each, |distance| distance.min((32 * ONE).into()) as i32) {
        (i64::MIN, _) => (i32::IMPOSSIBLE, 0),
        (greatest, rest) => i32::split(greatest + i64::from(rest)),
    }
}

#[inline(never)]
fn predict(matrix: Matrix<0, i32>, from: &[i32], to: &mut [i32]) -> Option<()> {
    let (near, (scores, residues)) =
        (from.get(..matrix.states())?, to.split_at_mut_checked(matrix.states())?);
    for (state, (score, residue)) in scores.iter_mut().zip(residues).enumerate() {
        (*score, *residue) = match near_prediction(matrix, near, state) {
            score if score.is_near() => (score, 0),
            _ => far_prediction(matrix, from, state),
        };
    }
    Some(())
}

#[inline(always)]
fn update(
    evidence: Evidence<i32>,
    vector: &mut [i32],
    mut take: impl FnMut(FixedTotal),
) -> Option<Fixed> {
    let Evidence::Logs(logs) = evidence else { return None };
    take(FixedTotal(add_evidence(vector.split_at_mut_checked(vector.len() / 2)?, logs)?.1));
    Some(Fixed)
}

impl Form for Fixed {
    type Domain = Logs<i32>;
    const ROWS: usize = 2;
    const PLAIN: Self = Self;
    const ONE: i32 = 0;

    #[inline(always)]
    fn begin<const N: usize>(
        chain: &Chain<N, Logs<i32>>,
        evidence: Evidence<i32>,
        vector: &mut [i32],
        take: impl FnMut(FixedTotal),
    ) -> Option<Self> {
        fill(vector, 0);
        copy(chain.start(), vector);
        update(evidence, vector, take)
    }

    #[inline(always)]
    fn step<const N: usize>(
        self,
        chain: &Chain<N, Logs<i32>>,
        evidence: Evidence<i32>,
        (from, to): (&[i32], &mut [i32]),
        take: impl FnMut(FixedTotal),
    ) -> Option<Self> {
        predict(chain.transitions().any_size(), from, to)?;
        update(evidence, to, take)
    }

    #[inline(always)]
    fn end<const N: usize>(
        self,
        chain: &Chain<N, Logs<i32>>,
        vector: &mut [i32],
        take: impl FnMut(FixedTotal),
    ) -> Option<Self> {
        match chain.end() {
            [] => Some(self),
            row => update(Evidence::Logs(LogRow { row, bounded: true }), vector, take),
        }
    }

    /// Here the mass is a logarithm too.
    fn measure(self, vector: &mut [i32], _: impl FnMut(FixedTotal)) -> Option<i32> {
        let scores = vector.iter().take(vector.len() / 2);
        Some(logarithm(scores.map(|&score| weight(0.minus(score))).sum()))
    }

    fn shares(self, vector: &[i32], mass: i32, shares: &mut [i32]) {
        for (share, &score) in shares.iter_mut().zip(vector) {
            *share = ((weight(mass.minus(score)) >> (WEIGHT_BITS - 17)) + 1) as i32 / 2;
        }
    }

    fn log_share(self, vector: &[i32], mass: i32, state: usize) -> i32 {
        vector.get(state).map_or(i32::IMPOSSIBLE, |score| score.bounded_plus(0.minus(mass)))
    }

    fn log_mass(mass: i32, before: i32, total: FixedTotal) -> i64 {
        total.plus(mass.minus(before).into()).0
    }
}
