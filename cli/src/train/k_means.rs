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

/// Finds up to 255 centres for at least one reading. Each has a value, and NaN is a missing one.
pub fn k_means<'r>(
    readings: impl Iterator<Item = &'r [f32]> + Clone,
    count: usize,
    standardise: bool,
    random: &mut Random,
) -> Result<Clusters> {
    let share = MOST_READINGS as f32 / readings.clone().count() as f32;
    let readings: Vec<&[f32]> =
        readings.filter(|_| share >= 1.0 || random.uniform() < share).collect();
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
