//! Starting points for Baum-Welch. From a uniform one, no iteration ever tells the states apart.

use crate::error::Error;
use crate::model::settings::Training;
use crate::numeric::moments::{GREATEST_READING, Moments, Shares};
use crate::numeric::random::Random;
use crate::numeric::rows::{rows, rows_mut, set};
use crate::numeric::sum::Sum;

/// Which transitions a starting point allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topology {
    /// Any state can start, and can follow any other.
    Dense,
    /// State 0 starts, and each state stays or moves on to the next.
    LeftToRight,
}

/// Fills a row with probabilities that add up to `mass`, and differ by up to fifty times.
fn scatter(row: &mut [f32], mass: f32, random: &mut Random) {
    let mut sum = 0.0;
    for weight in row.iter_mut() {
        let root = random.uniform();
        *weight = 0.02 + root * root;
        sum += *weight;
    }
    row.iter_mut().for_each(|weight| *weight *= mass / sum);
}

/// Fills a model's tables at random. Each state stays at least half of the time, as those of real
/// signals do. `start` has a place for each state, and the others have a row.
pub fn random_tables(
    topology: Topology,
    symbols: usize,
    start: &mut [f32],
    transition: &mut [f32],
    emission: &mut [f32],
    random: &mut Random,
) {
    let states = start.len();
    scatter(start, 1.0, random);
    for (state, (start, row)) in start.iter_mut().zip(rows_mut(transition, states)).enumerate() {
        let leave = 0.5 - 0.4 * random.uniform();
        if topology == Topology::Dense {
            scatter(row, leave, random);
        } else {
            *start = if state == 0 { 1.0 } else { 0.0 };
            row.iter_mut().enumerate().for_each(|(next, entry)| {
                *entry = if next == (state + 1).min(states - 1) { leave } else { 0.0 }
            });
        }
        if let Some(stay) = row.get_mut(state) {
            *stay += 1.0 - leave;
        }
    }
    rows_mut(emission, symbols).take(states).for_each(|row| scatter(row, 1.0, random));
}

/// Picks `count` rows of `means` from the readings, each far from those before it, as k-means++
/// does. Every row of `variances` gets the variance of all the readings.
pub fn random_gaussians<'r>(
    readings: impl Iterator<Item = Option<&'r [f32]>> + Clone,
    count: usize,
    features: usize,
    means: &mut [f32],
    variances: &mut [f32],
    random: &mut Random,
) -> Result<(), Error> {
    let readings = readings.flatten();
    if readings.clone().next().is_none()
        || readings.clone().any(|reading| reading.len() != features)
    {
        return Err(Error::Size);
    } else if readings.clone().flatten().any(|value| value.abs() > GREATEST_READING) {
        return Err(Error::Reading);
    }
    for feature in 0..features {
        let (mut weight, mut overall) = (Sum::ZERO, Moments::default());
        let values = readings.clone().filter_map(|reading| reading.get(feature));
        for &value in values.filter(|value| !value.is_nan()) {
            overall.pool(Moments::single(value), Shares::add(&mut weight, Sum::new(1.0)));
        }
        let variance = overall.variance.value();
        let floor = Training::DEFAULT.variance_floor(overall.variance.value());
        for slot in rows_mut(variances, features).take(count).filter_map(|row| row.get_mut(feature))
        {
            *slot = if variance > floor { variance } else { floor };
        }
        // This stands in where a chosen reading lacks the feature.
        rows_mut(means, features)
            .take(count)
            .for_each(|row| set(row, feature, overall.mean.value()));
    }
    for chosen in 0..count {
        let (earlier, next) = means.split_at_mut_checked(chosen * features).ok_or(Error::Buffer)?;
        // One pass keeps each reading with a chance in proportion to its weight.
        let (mut total, mut kept) = (Sum::ZERO, &[][..]);
        for reading in readings.clone() {
            let distance = |mean: &[f32]| {
                let terms = reading.iter().zip(mean).zip(variances.iter());
                let terms = terms.filter(|((value, _), _)| !value.is_nan());
                terms.fold(0.0, |sum, ((value, mean), variance)| {
                    sum + (value - mean) * (value - mean) / variance
                })
            };
            let nearest = rows(earlier, features)
                .take(chosen)
                .map(distance)
                .reduce(|a, b| if b < a { b } else { a });
            let weight = nearest.unwrap_or(1.0) + 1e-9;
            total.add(weight);
            if random.uniform() * total.value() < weight {
                kept = reading;
            }
        }
        next.iter_mut()
            .zip(kept)
            .filter(|(_, value)| !value.is_nan())
            .for_each(|(mean, value)| *mean = *value);
    }
    Ok(())
}
