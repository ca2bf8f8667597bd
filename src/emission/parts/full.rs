//! A component whose features are correlated.
//!
//! With Σ = L·Lᵀ, the *whitening* triangle is W = L⁻¹ / √2, and the log-density is its value at the mean less
//! |W·(x − μ)|². L comes from the correlations, whose entries have one scale whatever the units are.

use super::correlations;
use super::kind::Sizes;
use super::mixture::{self, Component, Covariance};
use crate::emission::evidence::Missing;
use crate::emission::ranges::{Features, Range, UNBOUNDED};
use crate::emission::statistics::Statistics;
use crate::kernel::lanes::GROUP;
use crate::kernel::target::{load, load_all};
use crate::model::check::check_range;
use crate::model::settings::POSITIVE;
use crate::numeric::hint::{cold, lanewise};
use crate::numeric::math::{ln, power_of_two, quick_ln};
use crate::numeric::rows::{get, row, row_mut, rows, set};
use crate::numeric::sum::Sum;
use core::f32::consts::{FRAC_1_SQRT_2, PI, TAU};
use heapless::Vec;
use libm::sqrtf;

/// Gaussian mixtures with full covariance, as [`Mixture`](crate::parts::Mixture) but with a square table
/// for each component in place of its variances. Each must be symmetric and positive definite.
pub type FullMixture = mixture::Mixture<Full>;

/// The most features that a part with full covariance can have.
pub const MAX_CORRELATED: usize = 48;

/// The most for which scoring is unrolled. Any more take a frame of their own on the stack when one is missing.
const FEW: usize = 16;

/// The most that can be built or trained here. A device only scores more, because a triangle would take 5 KB of stack.
pub(super) const MAX_FACTORED: usize = if cfg!(target_os = "none") { FEW } else { MAX_CORRELATED };

/// The least share of its variance that a feature may have apart from those before it.
const LEAST_APART: f32 = power_of_two(-20);

/// For each state, the table has the log-density at the mean, the means, and W a column at a time.
#[derive(Clone, Copy, Debug)]
pub struct Full;

pub(super) type Vector = [f32; MAX_FACTORED];
pub(super) type Triangle = [f32; by_rows(MAX_FACTORED, 0)];

/// Where a lower triangle that is stored a row at a time has an entry.
#[inline(always)]
pub const fn by_rows(row: usize, column: usize) -> usize {
    row * (row + 1) / 2 + column
}

/// Where a lower triangle of so many features that is stored a column at a time has an entry.
#[inline(always)]
const fn by_columns(row: usize, column: usize, features: usize) -> usize {
    column * features + row - by_rows(column, 0)
}

/// The entries of a lower triangle, a row at a time.
pub(super) fn pairs(features: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..features).flat_map(|i| (0..=i).map(move |j| (i, j)))
}

/// Σ term(k), in twice the precision.
fn sum(terms: impl Iterator<Item = f32>) -> f32 {
    terms.fold(Sum::ZERO, |sum, term| sum.plus(Sum::new(term))).value()
}

/// The Cholesky factor of some correlations. `pivot` is given each feature with the share of its variance that
/// it has apart from those before it, and returns the share to use, or refuses.
pub(super) fn cholesky(
    features: usize,
    correlation: impl Fn(usize, usize) -> f32,
    mut pivot: impl FnMut(usize, f32) -> Option<f32>,
) -> Option<Triangle> {
    let mut lower = [0.0; by_rows(MAX_FACTORED, 0)];
    for (i, j) in pairs(features) {
        let shared = sum((0..j).map(|k| get(&lower, by_rows(i, k)) * get(&lower, by_rows(j, k))));
        let entry = match i == j {
            true => sqrtf(pivot(i, 1.0 - shared)?),
            false => (correlation(i, j) - shared) / get(&lower, by_rows(j, j)),
        };
        set(&mut lower, by_rows(i, j), entry);
    }
    Some(lower)
}

/// One state's part of the table.
#[derive(Clone, Copy)]
pub struct Density<'a> {
    pub at_mean: f32,
    means: &'a [f32],
    whitening: &'a [f32],
}

impl<'a> Density<'a> {
    #[inline(always)]
    const fn len(features: usize) -> usize {
        1 + features + by_rows(features, 0)
    }

    #[inline(always)]
    fn of(entries: &'a [f32], features: usize) -> Option<Self> {
        let (&at_mean, rest) = entries.split_first()?;
        let (means, whitening) = rest.split_at_checked(features)?;
        Some(Self { at_mean, means, whitening })
    }

    /// One entry of W.
    pub fn entry(self, row: usize, column: usize) -> f32 {
        get(self.whitening, by_columns(row, column, self.means.len()))
    }

    /// The log-density at a distance, which an overflow may have left as NaN.
    #[inline(always)]
    fn less(self, distance: f32) -> f32 {
        if distance.is_nan() {
            cold();
            return load(&f32::NEG_INFINITY);
        }
        self.at_mean - distance
    }

    /// W·gaps for at most `D` features, where `gap` gives each one's.
    #[inline(always)]
    fn whiten<const D: usize>(self, gap: impl Fn(usize) -> f32) -> Option<[f32; D]> {
        let (features, mut whitening, mut whitened) = (self.means.len(), self.whitening, [0.0; D]);
        for column in 0..features {
            let (gap, entries) = (gap(column), whitening.split_off(..features - column)?);
            whitened
                .get_mut(column..)?
                .iter_mut()
                .zip(entries)
                .for_each(|(sum, entry)| *sum += entry * gap);
        }
        Some(whitened)
    }

    /// |W·(x − μ)|².
    #[inline(always)]
    fn distance<const D: usize>(self, values: &[f32]) -> Option<f32> {
        let whitened = self.whiten::<D>(|k| get(values, k) - get(self.means, k))?;
        Some(whitened.iter().take(values.len()).fold(0.0, |sum, z| sum + z * z))
    }

    /// |W·(x − μ)|² for `D` features, with every sum in a register.
    #[allow(clippy::indexing_slicing)] // No row or column is as great as `D`.
    #[inline(always)]
    fn unrolled_distance<const D: usize>(self, values: &[f32]) -> Option<f32> {
        let (values, means) = (values.first_chunk::<D>()?, self.means.first_chunk::<D>()?);
        let (whitening, mut sums) = (self.whitening.get(..by_rows(D, 0))?, [-0.0; D]);
        let held = if D <= 8 { load_all(means) } else { [0.0; D] };
        let gaps = lanewise!(D, |k| values[k] - held[k]);
        macro_rules! columns {
            ($($column:literal)*) => {$(
                if const { $column < D } {
                    let gap = if D <= 8 { get(&gaps, $column) } else { load(values.get($column)?) - load(means.get($column)?) };
                    columns!(@groups $column gap 0 1 2 3);
                }
            )*};
            (@groups $column:literal $gap:ident $($group:literal)*) => {$(
                if const { $column + GROUP * $group < D } {
                    let (first, mut k) = ($column + GROUP * $group, 0);
                    let entry = |row| whitening.get(by_columns(row, $column, D)).filter(|_| row < D);
                    let entries = lanewise!(GROUP, |k| entry(first + k).map_or(0.0, load));
                    let terms = lanewise!(GROUP, |k| entries[k] * $gap);
                    while k < GROUP && first + k < D {
                        sums[first + k] += terms[k];
                        k += 1;
                    }
                }
            )*};
        }
        columns!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
        Some(lanewise!(D, |k| sums[k] * sums[k]).iter().fold(-0.0, |sum, square| sum + square))
    }

    /// What takes the place of that distance when features are missing. Integrating over one projects its
    /// column of W out of the whitened reading.
    #[inline(never)]
    fn marginal_distance<const D: usize>(self, features: Features) -> Option<f32> {
        let (len, mut units) = (self.means.len(), Vec::<[f32; D], D>::new());
        let dot = |a: &[f32; D], b: &[f32; D]| {
            a.iter().zip(b).take(len).fold(0.0, |sum, (a, b)| sum + a * b)
        };
        let project = |mut vector: [f32; D], units: &[[f32; D]]| {
            for unit in units {
                let along = dot(&vector, unit);
                vector
                    .iter_mut()
                    .zip(unit)
                    .take(len)
                    .for_each(|(entry, unit)| *entry -= along * unit);
            }
            vector
        };
        let mut distance = 0.0;
        for missing in (0..len).filter(|&feature| !features.has(feature)) {
            // In units of its own diagonal entry, so that no square overflows.
            let entries =
                self.whitening.get(by_columns(missing, missing, len)..)?.get(..len - missing)?;
            let (scale, mut column) = (*entries.first()?, [0.0; D]);
            let inverse = 1.0 / scale;
            column
                .get_mut(missing..)?
                .iter_mut()
                .zip(entries)
                .for_each(|(slot, entry)| *slot = entry * inverse);
            let mut column = project(column, &units);
            let length = sqrtf(dot(&column, &column));
            distance += quick_ln(length * scale * (1.0 / sqrtf(PI)));
            let inverse = 1.0 / length;
            column.iter_mut().take(len).for_each(|entry| *entry *= inverse);
            units.push(column).ok()?;
        }
        let gap =
            |k| if features.has(k) { get(features.values, k) - get(self.means, k) } else { 0.0 };
        let rest = project(self.whiten(gap)?, &units);
        Some(distance + dot(&rest, &rest))
    }
}

/// Adds each state's log-density of the features that are in range, if any is.
#[inline(never)]
fn add_marginals<const D: usize>(
    features: Features,
    entries: &[f32],
    scores: &mut [f32],
) -> Option<()> {
    let len = features.values.len();
    for (score, entries) in scores
        .iter_mut()
        .zip(rows(entries, Density::len(len)))
        .filter(|_| features.missing().count() < len)
    {
        let density = Density::of(entries, len)?;
        *score += density.less(density.marginal_distance::<D>(features)?);
    }
    Some(())
}

/// The Cholesky factor of a covariance's correlations, unless it is not valid.
fn factor(covariance: &[f32], features: usize) -> Option<Triangle> {
    let deviation = |i: usize| sqrtf(get(covariance, i * features + i));
    let correlation =
        |i: usize, j: usize| get(covariance, i * features + j) / deviation(i) / deviation(j);
    let is_symmetric =
        pairs(features).all(|(i, j)| (correlation(i, j) - correlation(j, i)).abs() < 1e-4);
    let is_in_range = (0..features)
        .all(|i| check_range(&[Full::variance(covariance, features, i)], 1, POSITIVE).is_ok());
    cholesky(features, correlation, |_, apart| (apart >= LEAST_APART).then_some(apart))
        .filter(|_| is_in_range && is_symmetric)
}

impl Full {
    /// Writes one component's part of a table at the start of `table`.
    pub(crate) fn density<'a>(
        log_weight: f32,
        means: &[f32],
        spread: &[f32],
        table: &'a mut [f32],
    ) -> Option<Density<'a>> {
        if means.len() > MAX_FACTORED {
            return None;
        }
        Self::write(Component { log_weight, means, spread }, table, 1, 0)?;
        Density::of(table, means.len())
    }
}

impl Covariance for Full {
    const NUMBER: u8 = 3;
    const IS_FULL: bool = true;
    const MAX_FEATURES: usize = MAX_FACTORED;

    fn spread_len(features: usize) -> usize {
        features * features
    }

    #[inline(always)]
    fn table_len(states: usize, features: usize) -> usize {
        states * Density::len(features)
    }

    fn mean_place(sizes: Sizes, state: usize, feature: usize) -> usize {
        state * Density::len(sizes.features()) + 1 + feature
    }

    fn width(sizes: Sizes) -> usize {
        sizes.features()
    }

    fn is_valid(covariance: &[f32], features: usize) -> bool {
        factor(covariance, features).is_some()
    }

    fn is_sound(table: &[f32], _: usize, features: usize) -> bool {
        let is_sound = |density: Density| {
            density.at_mean < 1e6
                && check_range(density.means, 1, UNBOUNDED)
                    .and(check_range(density.whitening, 1, UNBOUNDED))
                    .is_ok()
                && (0..features).all(|k| get(density.whitening, by_columns(k, k, features)) > 0.0)
        };
        rows(table, Density::len(features))
            .all(|entries| Density::of(entries, features).is_some_and(is_sound))
    }

    fn write(
        Component { log_weight, means, spread }: Component,
        table: &mut [f32],
        _: usize,
        state: usize,
    ) -> Option<()> {
        let (features, lower) = (means.len(), factor(spread, means.len())?);
        let (at_mean, rest) = row_mut(table, state, Density::len(features))?.split_first_mut()?;
        let (own_means, whitening) = rest.split_at_mut_checked(features)?;
        own_means.iter_mut().zip(means).for_each(|(own, mean)| *own = *mean);
        for column in 0..features {
            let (mut inverse, deviation) =
                ([0.0; MAX_FACTORED], sqrtf(Self::variance(spread, features, column)));
            for row in column..features {
                let rest =
                    sum((column..row).map(|k| get(&lower, by_rows(row, k)) * get(&inverse, k)));
                let entry = (f32::from(row == column) - rest) / get(&lower, by_rows(row, row));
                set(&mut inverse, row, entry);
                set(
                    whitening,
                    by_columns(row, column, features),
                    entry * FRAC_1_SQRT_2 / deviation,
                );
            }
        }
        let normaliser = |i| {
            0.5 * ln(TAU * Self::variance(spread, features, i)) + ln(get(&lower, by_rows(i, i)))
        };
        *at_mean = log_weight - sum((0..features).map(normaliser));
        Some(())
    }

    #[inline(always)]
    fn add_scores<const K: usize>(
        features: Features,
        table: &[f32],
        _: usize,
        first: usize,
        scores: &mut [f32],
    ) -> Option<Missing> {
        let values = if K == 0 { features.values } else { features.values.get(..K)? };
        let (missing, len) =
            (Features { values, ..features }.missing(), Density::len(values.len()));
        let entries = table.get(first * len..)?.get(..scores.len() * len)?;
        if missing != Missing::NONE {
            cold();
            let add = if values.len() <= FEW {
                add_marginals::<FEW>
            } else {
                add_marginals::<MAX_CORRELATED>
            };
            return add(features, entries, scores).map(|()| missing);
        }
        // A few features stay in registers for all the states.
        let held: [f32; K] = lanewise!(K, |k| get(values, k));
        for (score, entries) in scores.iter_mut().zip(entries.chunks_exact(len.max(1))) {
            let density = Density::of(entries, values.len())?;
            let distance = match K {
                1..=8 => density.unrolled_distance::<K>(&held)?,
                9..=FEW => density.unrolled_distance::<K>(values)?,
                _ if values.len() <= FEW => density.distance::<FEW>(values)?,
                _ => density.distance::<MAX_CORRELATED>(values)?,
            };
            *score += density.less(distance);
        }
        Some(missing)
    }

    fn gather<const W: usize>(
        statistics: &mut Statistics,
        readings: &[&[f32]],
        weights: &[[f32; W]],
        row_of: impl Fn(usize) -> usize,
        ranges: &[Range],
    ) {
        correlations::gather(statistics, readings, weights, row_of, ranges);
    }

    fn variance(covariance: &[f32], features: usize, feature: usize) -> f32 {
        get(covariance, feature * features + feature)
    }

    fn estimate(spreads: &mut [f32], variances: &[f32], statistics: &Statistics) -> Option<()> {
        correlations::estimate(spreads, variances, statistics)
    }

    fn colour(_: &[f32], table: &[f32], state: usize, draw: &mut [f32]) -> Option<()> {
        let features = draw.len();
        let density = Density::of(row(table, state, Density::len(features))?, features)?;
        let entry = |row, column| density.entry(row, column);
        for row in 0..features {
            let rest = sum((0..row).map(|k| entry(row, k) * get(draw, k)));
            set(draw, row, (get(draw, row) * FRAC_1_SQRT_2 - rest) / entry(row, row));
        }
        Some(())
    }
}
