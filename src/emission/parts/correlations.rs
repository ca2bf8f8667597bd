//! How a full covariance is learnt: its variances are a diagonal one's, and this adds the correlations.

use super::full::{Full, MAX_FACTORED, Triangle, Vector, by_rows, cholesky, pairs};
use super::mixture::Covariance;
use crate::emission::gather::{BLOCK, Survey, Weights, countable, value_within};
use crate::emission::ranges::Range;
use crate::emission::statistics::{Covariances, Group, LEAST_COUNT, Statistics};
use crate::kernel::target::refill;
use crate::model::estimate::NO_DATA;
use crate::numeric::hint::lanewise;
use crate::numeric::math::{flush, max, min, power_of_two, saturate};
use crate::numeric::rows::{get, rows, rows_mut, set};
use crate::numeric::sum::Sum;
use heapless::Vec;
use libm::sqrtf;

/// A reading that weighs less than this beside a block's heaviest adds nothing to its covariances.
const SLIGHT: f32 = power_of_two(-30);

/// If the complete readings are this share of a row's, they alone give its correlations.
const ENOUGH_COMPLETE: f32 = 0.25;

/// Apart from the features before it, each keeps this share of its variance over *all* states. A share of the
/// state's own would give a copied column a higher density in a narrow state, and training would seek those.
const FLOOR: f32 = power_of_two(-13);
/// Bounds on that floor, as shares of the state's own variance: what an f32 resolves, and a correlation of 0.99.
const LEAST_FLOOR: f32 = power_of_two(-16);
const GREATEST_FLOOR: f32 = power_of_two(-6);

/// A bit for each feature.
#[cfg(target_os = "none")]
type Bits = u16;
#[cfg(not(target_os = "none"))]
type Bits = u64;

/// See [`Covariance::gather`].
pub fn gather<const W: usize>(
    statistics: &mut Statistics,
    readings: &[&[f32]],
    weights: &[[f32; W]],
    row_of: impl Fn(usize) -> usize,
    ranges: &[Range],
) {
    // For each step, a bit for each feature that it lacks.
    let (features, mut lacks) = (ranges.len(), Vec::<Bits, BLOCK>::new());
    refill(&mut lacks, readings.iter().map(|_| 0));
    for feature in 0..features {
        let range = countable(ranges, feature);
        for (lacks, reading) in lacks.iter_mut().zip(readings) {
            *lacks |= Bits::from(value_within(reading, feature, &range).is_none()) << feature;
        }
    }
    let has_pairs = |&lacks: &Bits| lacks != 0 && lacks.count_ones() as usize + 2 <= features;
    let paired = if lacks.iter().any(has_pairs) { features } else { 0 };
    let (mut own, mut own_weights) = (Vec::<_, BLOCK>::new(), Weights::<W>::new());
    for group in core::iter::successors(Some(Group::Complete), |group| group.next(paired)) {
        own.clear();
        own_weights.clear();
        for ((&reading, &weights), &lacks) in readings.iter().zip(weights).zip(&lacks) {
            let belongs = match group {
                Group::Complete => lacks == 0,
                Group::Pair(low, high) => lacks != 0 && lacks & (1 << low | 1 << high) == 0,
            };
            if belongs && weights.iter().any(|&weight| weight >= LEAST_COUNT) {
                _ = (own.push(reading), own_weights.push(weights));
            }
        }
        gather_group(statistics, group, &own, &mut own_weights, &row_of);
    }
}

/// Pools the covariances of readings that belong to a group. Each lane measures from its heaviest.
#[inline(never)]
fn gather_group<const W: usize>(
    statistics: &mut Statistics,
    group: Group,
    readings: &[&[f32]],
    weights: &mut [[f32; W]],
    row_of: &impl Fn(usize) -> usize,
) -> Option<()> {
    let (features, heaviest) =
        (group.features(statistics.dimensions.features), Survey::of(weights, |_| true).heaviest);
    let (mut origins, mut least) = ([*readings.first()?; W], [0.0; W]);
    for (lane, &step) in heaviest.iter().enumerate() {
        set(&mut origins, lane, readings.get(step as usize)?);
        set(&mut least, lane, max(get(weights.get(step as usize)?, lane) * SLIGHT, LEAST_COUNT));
    }
    let mut totals = [0.0; W];
    for weights in weights.iter_mut() {
        *weights = lanewise!(W, |k| flush(weights[k], least[k]));
        totals = lanewise!(W, |k| totals[k] + weights[k]);
    }
    let (mut shifts, mut products) =
        (Vec::<_, MAX_FACTORED>::new(), Vec::<_, { by_rows(MAX_FACTORED, 0) }>::new());
    for (i, j) in pairs(features) {
        let (left, right) = (group.feature(i), group.feature(j));
        let left_origins = lanewise!(W, |k| get(origins[k], left));
        let right_origins = lanewise!(W, |k| get(origins[k], right));
        let (mut shift, mut product) = ([0.0; W], [0.0; W]);
        for (reading, weights) in readings.iter().zip(&*weights) {
            let (left, right) = (reading.get(left)?, reading.get(right)?);
            let weighted = lanewise!(W, |k| weights[k] * (left - left_origins[k]));
            shift = lanewise!(W, |k| shift[k] + weighted[k]);
            product = lanewise!(W, |k| product[k] + weighted[k] * (right - right_origins[k]));
        }
        if j == 0 {
            shifts.push(lanewise!(W, |k| shift[k] / totals[k])).ok()?;
        }
        let (left, right) = (get(&shifts, i), get(&shifts, j));
        products.push(lanewise!(W, |k| product[k] / totals[k] - left[k] * right[k])).ok()?;
    }
    let (mut means, mut triangle) =
        (Vec::<_, MAX_FACTORED>::new(), Vec::<_, { by_rows(MAX_FACTORED, 0) }>::new());
    for (lane, (&total, origin)) in
        totals.iter().zip(origins).enumerate().filter(|&(_, (&total, _))| total > 0.0)
    {
        let mean = |(i, shift): (usize, &[f32; W])| {
            Sum::new(get(origin, group.feature(i))).plus(Sum::new(get(shift, lane)))
        };
        refill(&mut means, shifts.iter().enumerate().map(mean));
        refill(&mut triangle, products.iter().map(|product| Sum::new(get(product, lane))));
        let added = Covariances { weight: Sum::new(total), means: &means, triangle: &triangle };
        statistics.pool_covariances(row_of(lane), group, &added);
    }
    Some(())
}

/// The correlation of a group's features `i` and `j`, whose variances are taken to be at least `floors`.
fn correlation(own: &Covariances, i: usize, j: usize, floors: [f32; 2]) -> f32 {
    let covariance = |i, j| get(own.triangle, by_rows(i, j)).value();
    let deviation = |k, floor| sqrtf(max(covariance(k, k), floor));
    saturate(covariance(i, j) / deviation(i, floors[0]) / deviation(j, floors[1]), 1.0)
}

/// One row's correlations. They shrink towards 0 if they come from few readings.
///
/// Those of the complete readings agree with each other. If such readings are scarce, each pair's comes from all
/// that had both, and shrinks by its standard error. A pair that was seldom seen together is taken to be related
/// only by way of a third feature.
fn correlations(statistics: &Statistics, index: usize, variances: &[f32]) -> Option<Triangle> {
    let (features, complete) = (variances.len(), statistics.covariances(index, Group::Complete)?);
    let (few, weight) = ((2 * features) as f32, complete.weight.value());
    // A variance that was raised to its floor has no more covariance for that.
    let floor = |k| {
        let (variance, seen) = (get(variances, k), statistics.feature(index, k).1.variance.value());
        if variance > 1.001 * seen { variance } else { variance * power_of_two(-10) }
    };
    let (mut found, mut seldom) = ([0.0; by_rows(MAX_FACTORED, 0)], [0 as Bits; MAX_FACTORED]);
    for (i, j) in pairs(features).filter(|(i, j)| i != j) {
        let (floors, place) = ([floor(i), floor(j)], by_rows(i, j));
        if weight >= ENOUGH_COMPLETE * statistics.weights().get(index)?.value() {
            set(&mut found, place, min(weight / few, 1.0) * correlation(&complete, i, j, floors));
            continue;
        }
        let mut sums = [Sum::ZERO; Covariances::len(2)];
        let means = &[j, i].map(|k| get(complete.means, k));
        let triangle = &[by_rows(j, j), place, by_rows(i, i)].map(|k| get(complete.triangle, k));
        Covariances { weight: complete.weight, means, triangle }.pool_into(&mut sums);
        statistics.covariances(index, Group::Pair(j, i))?.pool_into(&mut sums);
        let pair = Covariances::of(&sums, 2)?;
        if pair.weight.value() < few {
            *seldom.get_mut(i)? |= 1 << j;
        } else {
            let kept = 1.0 - 1.0 / sqrtf(pair.weight.value());
            set(&mut found, place, kept * correlation(&pair, 1, 0, floors));
        }
    }
    let seen = |i: usize, j: usize| get(&found, by_rows(i.max(j), i.min(j)));
    let mut all = found;
    for (i, j) in
        pairs(features).filter(|&(i, j)| seldom.get(i).is_some_and(|bits| bits >> j & 1 != 0))
    {
        let ways = (0..features).map(|k| seen(i, k) * seen(k, j));
        let strongest =
            ways.fold(0.0, |best: f32, way| if way.abs() > best.abs() { way } else { best });
        set(&mut all, by_rows(i, j), strongest);
    }
    Some(all)
}

/// See [`Covariance::estimate`]. A variance is raised as far as it takes for its feature to have the [`FLOOR`].
/// Correlations that contradict each other shrink until the covariance is positive definite.
pub fn estimate(spreads: &mut [f32], variances: &[f32], statistics: &Statistics) -> Option<()> {
    let (features, mut overall): (_, Vector) =
        (statistics.dimensions.features, [0.0; MAX_FACTORED]);
    for feature in 0..features {
        set(&mut overall, feature, statistics.overall_variance(feature).unwrap_or(0.0));
    }
    let each = rows_mut(spreads, features * features).zip(rows(variances, features)).enumerate();
    for (index, (spread, variances)) in each {
        if statistics.weights().get(index)?.value() < NO_DATA {
            continue;
        }
        let (found, mut kept, mut step) =
            (correlations(statistics, index, variances)?, 1.0, LEAST_FLOOR);
        loop {
            let correlation = |i, j| kept * get(&found, by_rows(i, j));
            for (i, j) in pairs(features) {
                let shared =
                    correlation(i, j) * sqrtf(get(variances, i)) * sqrtf(get(variances, j));
                let entry = if i == j { get(variances, i) } else { shared };
                set(spread, i * features + j, entry);
                set(spread, j * features + i, entry);
            }
            let raise = |i, apart: f32| {
                let variance = get(variances, i);
                let floor =
                    min(max(FLOOR * get(&overall, i) / variance, LEAST_FLOOR), GREATEST_FLOOR);
                set(spread, i * features + i, variance * (1.0 + max(floor - apart, 0.0)));
                (apart >= -floor).then_some(max(apart, floor))
            };
            if kept == 0.0
                || cholesky(features, correlation, raise).is_some()
                    && Full::is_valid(spread, features)
            {
                break;
            }
            (kept, step) = (kept * (1.0 - step), 2.0 * step);
        }
    }
    Some(())
}
