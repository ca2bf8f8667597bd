//! A component whose features are independent: ln b(k, x) = −½·Σ (ln 2πσ² + (x − μ)² / σ²).

use super::kind::Sizes;
use super::mixture::{self, Component, Covariance};
use crate::emission::evidence::Missing;
use crate::emission::ranges::{Features, UNBOUNDED};
use crate::emission::statistics::Statistics;
use crate::kernel;
use crate::kernel::lanes::{GROUP, accumulate, blocks};
use crate::kernel::target::{is_unrolled, load_all};
use crate::kernel::work::apart;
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
pub(super) struct Columns<'a> {
    table: &'a [f32],
    states: usize,
    first: usize,
}

/// Adds −(x − μ)² / 2σ² for one column to a block of states from `first` on.
#[inline(always)]
fn add_parabola<const W: usize>(
    value: f32,
    column: &[f32],
    states: usize,
    first: usize,
    sums: &mut [f32; W],
) -> Option<()> {
    accumulate(
        sums,
        [block(column, first)?, block(column, states + first)?],
        #[inline(always)]
        |[means, weights]| {
            let gaps = lanewise!(GROUP, |k| value - means[k]);
            let weighted = lanewise!(GROUP, |k| weights[k] * gaps[k]);
            lanewise!(GROUP, |k| weighted[k] * gaps[k])
        },
    );
    Some(())
}

/// Adds the scores of a block of states, unless a feature is missing.
#[inline(always)]
fn add_block<const W: usize>(
    lane: usize,
    Columns { table, states, first }: Columns,
    features: Features,
    scores: &mut [f32],
) -> Option<()> {
    let (first, scores) = (first + lane, block_mut::<_, W>(scores, lane)?);
    let is_complete = inlined!(|| features.are_all_there());
    if kernel::add_parabolas(table, states, first, features.values, is_complete, scores).is_some() {
        return Some(());
    }
    let (at_means, columns) = table.split_at_checked(states)?;
    let mut sums = load_all(block::<_, W>(at_means, first)?);
    let add = inlined!(|column: &[f32], value: Option<f32>| add_parabola(
        value?, column, states, first, &mut sums
    ));
    features.columns(columns, 3 * states, add)?;
    *scores = lanewise!(W, |k| scores[k] + sums[k]);
    Some(())
}

/// Adds the scores of a block of states for the features that are in range, and notes the others. To take their
/// normalisers out of the log-density at the mean would cancel digits, so it adds up those that are there.
#[inline(always)]
fn add_marginal_block<const W: usize>(
    lane: usize,
    Columns { table, states, first }: Columns,
    features: Features,
    missing: &mut Missing,
    scores: &mut [f32],
) -> Option<()> {
    let (first, scores) = (first + lane, block_mut::<_, W>(scores, lane)?);
    let mut sums = *scores;
    let add = inlined!(|column: &[f32], value: Option<f32>| {
        let Some(value) = value else { return Some(()) };
        let normalisers = block::<_, W>(column, 2 * states + first)?;
        sums = lanewise!(W, |k| sums[k] + normalisers[k]);
        add_parabola(value, column, states, first, &mut sums)
    });
    *missing = Features { are_complete: false, ..features }.columns(
        table.get(states..)?,
        3 * states,
        add,
    )?;
    *scores = sums;
    Some(())
}

impl<'a> Columns<'a> {
    /// `K` is the number of states, or 0.
    #[inline(always)]
    pub(super) fn new<const K: usize>(table: &'a [f32], states: usize, first: usize) -> Self {
        if K == 0 { Self { table, states, first } } else { Self { table, states: K, first: 0 } }
    }

    /// Adds the scores of a reading that has every feature. For any other it adds nothing, and returns `None`.
    #[inline(always)]
    pub(super) fn add_complete<const K: usize>(
        self,
        features: Features,
        scores: &mut [f32],
    ) -> Option<()> {
        blocks!(K, scores.len(), add_block(self, features, scores));
        Some(())
    }

    /// Adds the scores of any reading, without the states' log-weights.
    #[inline(always)]
    pub(super) fn add_marginals<const K: usize>(
        self,
        features: Features,
        scores: &mut [f32],
    ) -> Option<Missing> {
        let mut missing = Missing::NONE;
        if const { is_unrolled::<K>() } {
            add_marginal_block::<K>(0, self, features, &mut missing, scores)?;
        } else {
            (0..scores.len()).try_for_each(|lane| {
                add_marginal_block::<1>(lane, self, features, &mut missing, scores)
            })?;
        }
        Some(missing)
    }

    /// Adds each state's log-weight, which is its log-density at the mean less all its normalisers.
    #[inline(always)]
    fn add_log_weights(self, scores: &mut [f32]) -> Option<()> {
        let Self { table, states, first } = self;
        let (at_means, columns) = table.split_at_checked(states)?;
        for (state, score) in (first..states).zip(scores) {
            let mut normalisers = Sum::ZERO;
            rows(columns, 3 * states)
                .for_each(|column| normalisers.add(get(column, 2 * states + state)));
            *score += get(at_means, state) - normalisers.value();
        }
        Some(())
    }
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

    fn mean_place(sizes: Sizes, state: usize, feature: usize) -> usize {
        (1 + 3 * feature) * sizes.states() + state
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
        #[inline(never)]
        fn incomplete(
            columns: &Columns,
            features: &Features,
            scores: &mut [f32],
        ) -> Option<Missing> {
            let missing = columns.add_marginals::<0>(*features, scores)?;
            if missing.count() < features.values.len() {
                columns.add_log_weights(scores)?;
            }
            Some(missing)
        }
        let columns = Columns::new::<K>(table, states, first);
        if columns.add_complete::<K>(features, scores).is_some() {
            return Some(Missing::NONE);
        }
        cold();
        // Copies, so that the usual ones can stay in registers.
        apart::<_, _, K>(
            scores,
            inlined!(|scores: &mut [f32]| incomplete(&{ columns }, &{ features }, scores)),
        )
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
