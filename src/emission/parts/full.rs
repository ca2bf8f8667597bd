//! A component whose features are correlated.
//!
//! With Σ = L·Lᵀ, its factors are the lower triangle W = L⁻¹ / √2, a row at a time, so the log-density
//! falls by |W·(x − μ)|². L comes from the correlations, whose entries have one scale whatever the
//! features' units are.

use super::mixture::Covariance;
use crate::emission::ranges::{Range, is_within};
use crate::model::settings::LEAST;
use crate::numeric::math::{ln, power_of_two, quick_ln, saturate};
use crate::numeric::moments::Shares;
use crate::numeric::rows::{get, set};
use crate::numeric::sum::Sum;
use core::f32::consts::{FRAC_1_SQRT_2, PI, TAU};
use libm::sqrtf;

/// The most features that a part with full covariance can have.
pub const MAX_CORRELATED: usize = 16;

/// The least share of its variance that a feature may have apart from those before it: in a given
/// covariance, and in one that training makes.
const LEAST_APART: [f32; 2] = [power_of_two(-20), power_of_two(-13)];

#[derive(Clone, Copy, Debug)]
pub struct Full;

type Triangle = [f32; place(MAX_CORRELATED, 0)];

/// Where a lower triangle has an entry.
#[inline(always)]
const fn place(row: usize, column: usize) -> usize {
    row * (row + 1) / 2 + column
}

/// Σ term(k), in twice the precision.
fn sum(terms: impl Iterator<Item = f32>) -> f32 {
    terms.fold(Sum::ZERO, |sum, term| sum.plus(Sum::new(term))).value()
}

/// The Cholesky factor of some correlations, unless a feature has less than `least` apart from the others.
fn cholesky(
    features: usize,
    correlation: impl Fn(usize, usize) -> f32,
    least: f32,
) -> Option<Triangle> {
    let mut lower = [0.0; place(MAX_CORRELATED, 0)];
    for (i, j) in (0..features).flat_map(|i| (0..=i).map(move |j| (i, j))) {
        let shared = sum((0..j).map(|k| get(&lower, place(i, k)) * get(&lower, place(j, k))));
        let entry = match i == j {
            true => sqrtf(Some(1.0 - shared).filter(|&apart| apart >= least)?),
            false => (correlation(i, j) - shared) / get(&lower, place(j, j)),
        };
        set(&mut lower, place(i, j), entry);
    }
    Some(lower)
}

/// Writes W·gaps, where `gap` gives each feature's.
#[inline(always)]
fn whiten(
    mut factors: &[f32],
    features: usize,
    gap: impl Fn(usize) -> f32,
    mut visit: impl FnMut(usize, f32),
) {
    for row in 0..features {
        let own = factors.split_off(..=row).unwrap_or_default();
        visit(
            row,
            (1..=row)
                .fold(get(own, 0) * gap(0), |sum, column| sum + get(own, column) * gap(column)),
        );
    }
}

/// An overflow may have left NaN.
#[inline(always)]
fn or_impossible(fall: f32) -> f32 {
    if fall.is_nan() { f32::NEG_INFINITY } else { fall }
}

impl Covariance for Full {
    /// The sums are a weight, the means, and the lower triangle of the covariances.
    #[inline(always)]
    fn lens(features: usize) -> Option<[usize; 3]> {
        let triangle = place(features, 0);
        (features <= MAX_CORRELATED).then_some([
            features * features,
            triangle,
            1 + features + triangle,
        ])
    }

    fn factor(spread: &[f32], features: usize, factors: &mut [f32]) -> Option<f32> {
        let deviation = |i: usize| sqrtf(get(spread, i * features + i));
        let correlation =
            |i: usize, j: usize| get(spread, i * features + j) / deviation(i) / deviation(j);
        let is_sound = |i| (0..i).all(|j| (correlation(i, j) - correlation(j, i)).abs() < 1e-4);
        let is_in_range =
            Self::variances(spread, features).all(|own| (LEAST..=1.0 / LEAST).contains(own));
        let lower = cholesky(features, correlation, LEAST_APART[0])
            .filter(|_| is_in_range && (0..features).all(is_sound))?;
        for column in 0..features {
            let mut inverse = [0.0; MAX_CORRELATED];
            for row in column..features {
                let rest =
                    sum((column..row).map(|k| get(&lower, place(row, k)) * get(&inverse, k)));
                set(
                    &mut inverse,
                    row,
                    (f32::from(row == column) - rest) / get(&lower, place(row, row)),
                );
                set(
                    factors,
                    place(row, column),
                    get(&inverse, row) * FRAC_1_SQRT_2 / deviation(column),
                );
            }
        }
        Some(-sum((0..features)
            .map(|i| 0.5 * ln(TAU * get(spread, i * features + i)) + ln(get(&lower, place(i, i))))))
    }

    #[inline(always)]
    fn fall(means: &[f32], factors: &[f32], reading: &[f32]) -> f32 {
        let mut fall = -0.0;
        whiten(factors, reading.len(), |k| get(reading, k) - get(means, k), |_, z| fall -= z * z);
        or_impossible(fall)
    }

    /// Integrating over a missing feature projects its column of W out of the whitened reading.
    #[inline(never)]
    fn partial_fall(means: &[f32], factors: &[f32], reading: &[f32], ranges: &[Range]) -> f32 {
        let has = |k: usize| ranges.get(k).is_some_and(|range| is_within(get(reading, k), range));
        let (features, mut found) =
            (reading.len(), heapless::Vec::<[f32; MAX_CORRELATED], MAX_CORRELATED>::new());
        let dot = |a: &[f32], b: &[f32]| {
            a.iter().zip(b).take(features).fold(0.0, |sum, (a, b)| sum + a * b)
        };
        let project = |mut vector: [f32; MAX_CORRELATED], found: &[[f32; MAX_CORRELATED]]| {
            for unit in found {
                let along = dot(&vector, unit);
                vector.iter_mut().zip(unit).for_each(|(entry, unit)| *entry -= along * unit);
            }
            vector
        };
        let (mut fall, mut vector) = (0.0, [0.0; MAX_CORRELATED]);
        for missing in (0..features).filter(|&k| !has(k)) {
            // In units of its own diagonal entry, so that no square overflows.
            let scale = get(factors, place(missing, missing));
            whiten(
                factors,
                features,
                |k| f32::from(k == missing),
                |row, entry| set(&mut vector, row, entry / scale),
            );
            let column = project(vector, &found);
            let length = sqrtf(dot(&column, &column));
            fall -= quick_ln(length * scale * (1.0 / sqrtf(PI)));
            let _ = found.push(column.map(|entry| entry / length));
        }
        whiten(
            factors,
            features,
            |k| if has(k) { get(reading, k) - get(means, k) } else { 0.0 },
            |row, z| set(&mut vector, row, z),
        );
        let rest = project(vector, &found);
        or_impossible(fall - dot(&rest, &rest))
    }

    fn gather(sums: &mut [Sum], reading: &[f32], weight: f32) {
        let Some(([total, means @ ..], covariances)) = sums.split_at_mut_checked(1 + reading.len())
        else {
            return;
        };
        let ([own, other], mut gaps) =
            (Shares::add(total, Sum::new(weight)).both(), [0.0; MAX_CORRELATED]);
        for ((mean, &value), gap) in means.iter_mut().zip(reading).zip(&mut gaps) {
            *gap = Sum::new(value).minus(*mean);
            // From the heavier side, so that the correction is small.
            *mean = if own > other {
                mean.plus(Sum::new(other * *gap))
            } else {
                Sum::new(value).plus(Sum::new(-own * *gap))
            };
        }
        let mut covariances = covariances.iter_mut();
        for (row, gap) in gaps.iter().take(reading.len()).enumerate() {
            for (other_gap, covariance) in gaps.iter().take(row + 1).zip(&mut covariances) {
                let product = gap * other_gap;
                match own > other {
                    true => covariance.add(other * (own * product - covariance.value())),
                    false => *covariance = Sum::new(own * (covariance.value() + other * product)),
                }
            }
        }
    }

    fn variances(spread: &[f32], features: usize) -> impl Iterator<Item = &f32> {
        (0..features).filter_map(move |i| spread.get(i * features + i))
    }

    /// The correlations come from the readings that had every feature. They shrink towards 0 if those
    /// are fewer than twice the features, and then as far as it takes for each feature to stand apart.
    fn estimate(spread: &mut [f32], variances: &[f32], sums: &[Sum]) {
        let (features, value) =
            (variances.len(), |at: usize| sums.get(at).map_or(0.0, |sum| sum.value()));
        let covariance = |i, j| value(1 + features + place(i, j));
        // A variance that was raised to its floor has no more covariance for that.
        let deviation = |i| {
            sqrtf(if covariance(i, i) > get(variances, i) {
                covariance(i, i)
            } else {
                get(variances, i)
            })
        };
        let correlation = |i, j| saturate(covariance(i, j) / deviation(i) / deviation(j), 1.0);
        let (mut kept, mut step) =
            (saturate(value(0) / (2 * features) as f32, 1.0), LEAST_APART[1]);
        while kept > 0.0
            && cholesky(features, |i, j| kept * correlation(i, j), LEAST_APART[1]).is_none()
        {
            (kept, step) = (kept * (1.0 - step), 2.0 * step);
        }
        for (i, j) in (0..features).flat_map(|i| (0..=i).map(move |j| (i, j))) {
            let entry = match i == j {
                true => get(variances, i),
                false => {
                    kept * correlation(i, j) * sqrtf(get(variances, i)) * sqrtf(get(variances, j))
                }
            };
            set(spread, i * features + j, entry);
            set(spread, j * features + i, entry);
        }
    }

    fn colour(factors: &[f32], draw: &mut [f32]) {
        for row in 0..draw.len() {
            let rest = sum((0..row).map(|k| get(factors, place(row, k)) * get(draw, k)));
            set(draw, row, (get(draw, row) * FRAC_1_SQRT_2 - rest) / get(factors, place(row, row)));
        }
    }
}
