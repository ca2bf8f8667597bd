//! A component whose features are independent: ln b(k, x) = −½·Σ (ln 2πσ² + (x − μ)² / σ²).

use super::kind::Sizes;
use super::mixture::{self, Component, Covariance};
use crate::emission::evidence::Missing;
use crate::emission::ranges::{Features, UNBOUNDED};
use crate::emission::statistics::Statistics;
use crate::kernel;
use crate::kernel::lanes::{GROUP, accumulate, blocks};
use crate::kernel::target::load_all;
use crate::model::check::{MAX_FEATURES, check_range};
use crate::model::settings::POSITIVE;
use crate::numeric::hint::{cold, inlined, lanewise};
use crate::numeric::math::const_ln;
use crate::numeric::rows::{block, block_mut, copy, get, rows, set};
use crate::numeric::sum::Sum;
use core::f32::consts::TAU;

/// Gaussian mixtures with diagonal covariance. One component makes plain Gaussians.
///
/// The parameters are a row of weights for each state, then the means of each state's components, and
/// then their variances.
pub type Mixture = mixture::Mixture<Diagonal>;

/// The table has a row of each state's log-density at its mean. Then each column has a row of means, one of
/// −1 / 2σ², and one of its own log-normalisers, which are its part of the first row.
#[derive(Clone, Copy, Debug)]
pub struct Diagonal;

/// [`Covariance::write`], which a `const fn` can call.
pub const fn write(
    Component { log_weight, means, spread }: Component,
    table: &mut [f32],
    states: usize,
    state: usize,
) {
    let (mut at_mean, mut feature) = (Sum::ZERO, 0);
    while feature < means.len() {
        let (index, variance) = ((1 + 3 * feature) * states + state, get(spread, feature));
        let log_normaliser = -0.5 * const_ln(TAU * variance);
        set(table, index, get(means, feature));
        set(table, index + states, -0.5 / variance);
        set(table, index + 2 * states, log_normaliser);
        at_mean.add(log_normaliser);
        feature += 1;
    }
    set(table, state, log_weight + at_mean.value());
}

/// The table of the states that are being scored, from the first of them on.
#[derive(Clone, Copy)]
struct Columns<'a> {
    table: &'a [f32],
    states: usize,
    first: usize,
}

/// Adds the scores of a block of states, and notes the features that are missing.
#[inline(always)]
fn add_block<const W: usize>(
    lane: usize,
    Columns { table, states, first }: Columns,
    features: Features,
    missing: &mut Missing,
    scores: &mut [f32],
) -> Option<()> {
    let (first, scores) = (first + lane, block_mut::<_, W>(scores, lane)?);
    let is_complete = inlined!(|| features.are_all_there());
    if kernel::add_parabolas(table, states, first, features.values, is_complete, scores).is_some() {
        return Some(());
    }
    let (at_means, columns) = table.split_at_checked(states)?;
    let mut sums = load_all(block::<_, W>(at_means, first)?);
    let mut is_marginal = false;
    loop {
        let added = features.columns(
            columns,
            3 * states,
            #[inline(always)]
            |column, value| {
                let Some(value) = value else { return is_marginal.then_some(()) };
                accumulate(
                    &mut sums,
                    [block(column, first)?, block(column, states + first)?],
                    #[inline(always)]
                    |[means, weights]| {
                        let gaps = lanewise!(GROUP, |k| value - means[k]);
                        let weighted = lanewise!(GROUP, |k| weights[k] * gaps[k]);
                        lanewise!(GROUP, |k| weighted[k] * gaps[k])
                    },
                );
                Some(())
            },
        );
        if added.is_some() || is_marginal {
            *missing = added?;
            break;
        }
        // A feature is missing. Taking its normaliser out could cancel digits, so start again from the others'.
        cold();
        (sums, is_marginal) = ([0.0; W], true);
        for (feature, column) in rows(columns, 3 * states).enumerate() {
            if features.has(feature) {
                let normalisers = block::<_, W>(column, 2 * states + first)?;
                sums = lanewise!(W, |k| sums[k] + normalisers[k]);
            }
        }
    }
    if !is_marginal || missing.count() < features.values.len() {
        *scores = lanewise!(W, |k| scores[k] + sums[k]);
    }
    Some(())
}

impl Covariance for Diagonal {
    const NUMBER: u8 = 2;
    const IS_FULL: bool = false;
    const MAX_FEATURES: usize = MAX_FEATURES;

    fn spread_len(features: usize) -> usize {
        features
    }

    #[inline(always)]
    fn table_len(states: usize, features: usize) -> usize {
        states * (1 + 3 * features)
    }

    fn width(sizes: Sizes) -> usize {
        sizes.states()
    }

    fn is_valid(variances: &[f32], _: usize) -> bool {
        check_range(variances, 1, POSITIVE).is_ok()
    }

    fn is_sound(table: &[f32], states: usize, _: usize) -> bool {
        let columns =
            [UNBOUNDED, [f32::MIN, -f32::MIN_POSITIVE], [-100.0, 100.0]].into_iter().cycle();
        let ranges = [[f32::NEG_INFINITY, 1e6]].into_iter().chain(columns);
        rows(table, states).zip(ranges).all(|(row, range)| check_range(row, 1, range).is_ok())
    }

    fn write(component: Component, table: &mut [f32], states: usize, state: usize) -> Option<()> {
        write(component, table, states, state);
        Some(())
    }

    #[inline(always)]
    fn add_scores<const K: usize>(
        features: Features,
        table: &[f32],
        states: usize,
        first: usize,
        scores: &mut [f32],
    ) -> Option<Missing> {
        let columns = match K {
            0 => Columns { table, states, first },
            _ => Columns { table, states: K, first: 0 },
        };
        let mut missing = Missing::NONE;
        blocks!(K, scores.len(), add_block(columns, features, &mut missing, scores));
        Some(missing)
    }

    /// A marginal lacks the weight, which is the log-density at the mean less all the normalisers.
    #[inline(never)]
    fn weigh_marginals(table: &[f32], states: usize, first: usize, scores: &mut [f32]) {
        let (at_means, columns) = table.split_at_checked(states).unwrap_or_default();
        for (state, score) in (first..states).zip(scores) {
            let mut normalisers = Sum::ZERO;
            rows(columns, 3 * states)
                .for_each(|column| normalisers.add(get(column, 2 * states + state)));
            *score += get(at_means, state) - normalisers.value();
        }
    }

    fn variance(variances: &[f32], _: usize, feature: usize) -> f32 {
        get(variances, feature)
    }

    fn estimate(spreads: &mut [f32], variances: &[f32], _: &Statistics) -> Option<()> {
        copy(variances, spreads);
        Some(())
    }

    fn colour(variances: &[f32], _: &[f32], _: usize, draw: &mut [f32]) -> Option<()> {
        draw.iter_mut()
            .zip(variances)
            .for_each(|(value, &variance)| *value *= libm::sqrtf(variance));
        Some(())
    }
}
