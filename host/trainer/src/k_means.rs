//! Lloyd's k-means, for codebooks and for starting points. NaN is a missing feature.

use rayon::prelude::*;
use uhmm::{Random, Training};

/// More readings than this are thinned out. They would only slow the search.
const MOST_READINGS: usize = 50_000;
const MOST_ITERATIONS: usize = 100;
/// It stops when an iteration takes less than this share off the squared distances.
const LEAST_GAIN: f64 = 2e-4;
/// Each first centre is the best of so many, and choosing them all measures at most so many distances.
const TRIES: usize = 4;
const SEEDING: usize = 4_000_000;

pub struct Clusters {
    pub centres: Vec<Vec<f32>>,
    /// For each feature: 1, or the inverse of its variance if they were standardised.
    pub weights: Vec<f32>,
}

#[derive(Clone, Copy)]
pub struct Moments {
    pub mean: f32,
    pub variance: f32,
}

/// Those of the values that are there. The variance is at least training's floor.
pub fn moments(values: impl Iterator<Item = f32> + Clone) -> Moments {
    let values = values.filter(|value| !value.is_nan()).map(f64::from);
    let (count, sum) =
        values.clone().fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    let count = f64::max(count, 1.0);
    let mean = (sum / count) as f32;
    let variance =
        (values.map(|value| (value - f64::from(mean)).powi(2)).sum::<f64>() / count) as f32;
    Moments { mean, variance: variance.max(Training::DEFAULT.variance_floor(variance)) }
}

/// About `most` of some readings, at random.
fn sample<'r>(readings: &[&'r [f32]], most: usize, random: &mut Random) -> Vec<&'r [f32]> {
    let share = most as f32 / readings.len() as f32;
    readings.iter().copied().filter(|_| share >= 1.0 || random.uniform() < share).collect()
}

impl Clusters {
    /// The squared distance, by the features that are there.
    fn distance(&self, reading: &[f32], centre: &[f32]) -> f32 {
        let terms = reading.iter().zip(centre).zip(&self.weights);
        terms
            .map(|((value, centre), weight)| {
                ((value - centre) * weight * (value - centre)).max(0.0)
            })
            .sum()
    }

    /// The nearest of some centres, or `best` if none is nearer.
    fn nearest_of(
        &self,
        reading: &[f32],
        others: impl Iterator<Item = usize>,
        best: (f32, usize),
    ) -> (f32, usize) {
        let each = others.map(|other| (self.distance(reading, &self.centres[other]), other));
        each.fold(best, |best, own| if own.0 < best.0 { own } else { best })
    }

    pub fn nearest(&self, reading: &[f32]) -> usize {
        self.nearest_of(reading, 0..self.centres.len(), (f32::INFINITY, 0)).1
    }

    /// Greedy k-means++ (Arthur and Vassilvitskii, 2007): a reading is tried with a chance in proportion
    /// to its squared distance from the centres so far. `means` stand in for what it lacks.
    fn seed(&mut self, readings: &[&[f32]], count: usize, means: &[f32], random: &mut Random) {
        let mut least = vec![f32::MAX; readings.len()];
        let total = |distances: &[f32]| distances.iter().map(|&own| f64::from(own)).sum::<f64>();
        while self.centres.len() < count {
            let (whole, tries) = (total(&least), if self.centres.is_empty() { 1 } else { TRIES });
            let tried = (0..tries).map(|_| {
                let mut left = f64::from(random.uniform()) * whole;
                let chosen = least.iter().position(|&own| {
                    left -= f64::from(own);
                    left < 0.0
                });
                let whole =
                    |(&value, &mean): (&f32, &f32)| if value.is_nan() { mean } else { value };
                let centre =
                    Vec::from_iter(readings[chosen.unwrap_or(0)].iter().zip(means).map(whole));
                let after = readings
                    .iter()
                    .zip(&least)
                    .map(|(reading, own)| own.min(self.distance(reading, &centre)));
                let after = Vec::from_iter(after);
                (total(&after), centre, after)
            });
            let (_, centre, after) =
                tried.min_by(|a, b| a.0.total_cmp(&b.0)).expect("one is tried");
            self.centres.push(centre);
            least = after;
        }
    }

    /// Gives each reading its nearest centre. For a whole one, no centre is nearer than its last if it is
    /// over twice as far from that as the reading is.
    fn assign(&self, readings: &[&[f32]], nearest: &mut [(f32, usize)]) {
        let around = |centre: &Vec<f32>| {
            let mut others = Vec::from_iter(
                self.centres.iter().map(|other| self.distance(centre, other)).zip(0_usize..),
            );
            others.sort_unstable_by_key(|&(distance, other)| (distance.to_bits(), other));
            others
        };
        let neighbours: Vec<_> = self.centres.par_iter().map(around).collect();
        readings.par_iter().zip(nearest).with_min_len(1024).for_each(|(reading, best)| {
            best.0 = self.distance(reading, &self.centres[best.1]);
            let reach = if reading.iter().any(|value| value.is_nan()) {
                f32::INFINITY
            } else {
                4.0 * best.0
            };
            let near = neighbours[best.1].iter().take_while(|(distance, _)| *distance < reach);
            *best = self.nearest_of(reading, near.map(|&(_, other)| other), *best);
        });
    }

    /// Moves each centre to the mean of its readings.
    fn centre(&mut self, readings: &[&[f32]], nearest: &[(f32, usize)]) {
        let width = self.weights.len();
        let mut sums = vec![(0.0, 0.0); self.centres.len() * width];
        for (reading, (_, own)) in readings.iter().zip(nearest) {
            for ((sum, members), &value) in
                sums[own * width..].iter_mut().zip(*reading).filter(|(_, value)| !value.is_nan())
            {
                (*sum, *members) = (*sum + f64::from(value), *members + 1.0);
            }
        }
        for (value, (sum, members)) in
            self.centres.iter_mut().flatten().zip(sums).filter(|(_, (_, members))| *members > 0.0)
        {
            *value = (sum / members) as f32;
        }
    }
}

/// Finds `count` centres for at least one reading.
pub fn k_means(
    readings: &[&[f32]],
    count: usize,
    standardise: bool,
    random: &mut Random,
) -> Clusters {
    let readings = sample(readings, MOST_READINGS, random);
    let each = (0..readings[0].len())
        .map(|feature| moments(readings.iter().map(|reading| reading[feature])));
    let (means, weights): (Vec<f32>, _) = each
        .map(|Moments { mean, variance }| (mean, if standardise { 1.0 / variance } else { 1.0 }))
        .unzip();
    let mut clusters = Clusters { centres: Vec::new(), weights };
    clusters.seed(&sample(&readings, SEEDING / (TRIES * count), random), count, &means, random);
    let (mut nearest, mut before) = (vec![(0.0, 0); readings.len()], f64::INFINITY);
    for _ in 0..MOST_ITERATIONS {
        clusters.assign(&readings, &mut nearest);
        clusters.centre(&readings, &nearest);
        let cost: f64 = nearest.iter().map(|own| f64::from(own.0)).sum();
        if cost >= (1.0 - LEAST_GAIN) * std::mem::replace(&mut before, cost) {
            break;
        }
    }
    clusters
}
