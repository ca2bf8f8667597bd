//! Lloyd's k-means, for codebooks and for starting points.

use anyhow::Result;
use uhmm::Random;
use uhmm::raw::{CodebookView, random_gaussians};

/// More readings than this are thinned out. They would only slow the search.
const MOST_READINGS: usize = 50_000;
const MOST_ITERATIONS: usize = 100;

pub struct Clusters {
    /// One row a centre.
    pub centres: Vec<f32>,
    /// For each feature: 1, or the inverse of its variance if they were standardised.
    pub weights: Vec<f32>,
}

impl Clusters {
    pub fn codebook(&self) -> Result<CodebookView<'_>> {
        Ok(CodebookView::new(
            self.centres.len() / self.weights.len(),
            &self.centres,
            &self.weights,
        )?)
    }
}

fn sample<'r>(
    readings: impl Iterator<Item = &'r [f32]> + Clone,
    random: &mut Random,
) -> Vec<&'r [f32]> {
    let share = MOST_READINGS as f32 / readings.clone().count() as f32;
    readings.filter(|_| share >= 1.0 || random.uniform() < share).collect()
}

/// Each feature's values in order.
pub struct Ranks(Vec<Vec<f32>>);

impl Ranks {
    pub fn new<'r>(readings: impl Iterator<Item = &'r [f32]> + Clone, random: &mut Random) -> Self {
        let readings = sample(readings, random);
        let sorted = |feature: usize| {
            let mut values = Vec::from_iter(readings.iter().map(|reading| reading[feature]));
            values.retain(|value| !value.is_nan());
            values.sort_unstable_by(f32::total_cmp);
            values
        };
        Self((0..readings.first().map_or(0, |reading| reading.len())).map(sorted).collect())
    }

    fn of(&self, reading: &[f32]) -> impl Iterator<Item = f32> {
        reading.iter().zip(&self.0).map(|(&value, all)| match value.is_nan() {
            true => value,
            false => all.partition_point(|&other| other < value) as f32,
        })
    }
}

/// Clusters the readings of some sequences, or else their ranks, and returns each row's cluster.
pub fn guess_paths<'r>(
    sequences: impl Iterator<Item = impl Iterator<Item = Option<&'r [f32]>> + Clone> + Clone,
    count: usize,
    ranks: Option<Ranks>,
    random: &mut Random,
) -> Result<Vec<Vec<u8>>> {
    let all = sequences.clone().flatten().flatten();
    let clusters = match &ranks {
        None => k_means(all, count, true, random)?,
        Some(ranks) => {
            let ranked: Vec<f32> =
                sample(all, random).into_iter().flat_map(|own| ranks.of(own)).collect();
            k_means(ranked.chunks(ranks.0.len()), count, true, random)?
        }
    };
    let (codebook, mut state, mut ranked) = (clusters.codebook()?, 0, Vec::new());
    let mut nearest = |row: Option<&[f32]>| {
        ranked.clear();
        ranked.extend(ranks.iter().zip(row).flat_map(|(ranks, row)| ranks.of(row)));
        let row = row.map(|row| if ranks.is_some() { &ranked[..] } else { row });
        state = row.and_then(|row| codebook.nearest(row).ok()).map_or(state, |(own, _)| own);
        state
    };
    Ok(sequences.map(|rows| rows.map(&mut nearest).collect()).collect())
}

/// Finds up to 255 centres for at least one reading. Each has a value, and NaN is a missing one.
pub fn k_means<'r>(
    readings: impl Iterator<Item = &'r [f32]> + Clone,
    count: usize,
    standardise: bool,
    random: &mut Random,
) -> Result<Clusters> {
    let readings = sample(readings, random);
    let features = readings.first().map_or(1, |reading| reading.len());
    let (mut centres, mut variances) = (vec![0.0; count * features], vec![0.0; count * features]);
    random_gaussians(
        readings.iter().copied().map(Some),
        (count, features),
        &mut centres,
        &mut variances,
        random,
    )?;
    let weights = variances[..features]
        .iter()
        .map(|variance| if standardise { 1.0 / variance } else { 1.0 })
        .collect();

    let mut clusters = Clusters { centres, weights };
    for _ in 0..MOST_ITERATIONS {
        let (mut sums, codebook) = (vec![(0.0, 0.0); count * features], clusters.codebook()?);
        for reading in &readings {
            let own = sums[usize::from(codebook.nearest(reading)?.0) * features..].iter_mut();
            for ((sum, members), &value) in own.zip(*reading).filter(|(_, value)| !value.is_nan()) {
                (*sum, *members) = (*sum + f64::from(value), *members + 1.0);
            }
        }
        let mean = |index: usize| match sums[index] {
            (_, 0.0) => clusters.centres[index],
            (sum, members) => (sum / members) as f32,
        };
        let moved: Vec<f32> = (0..sums.len()).map(mean).collect();
        if std::mem::replace(&mut clusters.centres, moved) == clusters.centres {
            break;
        }
    }
    Ok(clusters)
}
