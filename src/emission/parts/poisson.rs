//! Counts, each with a Poisson distribution: ln b(k, x) = x·ln λ − λ − ln x!.

use super::{Kind, Memory, PartView, Scorer, Sizes, add_logs, had_data};
use crate::Error;
use crate::emission::check_range;
use crate::emission::ranges::{Range, is_within};
use crate::model::estimate::{LogPrior, NO_DATA};
use crate::model::settings::{Note, Training};
use crate::numeric::exp::weights;
use crate::numeric::lanewise;
use crate::numeric::math::{const_ln, ln, quick_ln};
use crate::numeric::random::Random;
use crate::numeric::rows::{get, row, row_mut, rows, set};
use crate::numeric::sum::Sum;
use core::f32::consts::TAU;

/// The least rate, and the greatest rate or count.
const LEAST: f32 = 1e-30;
const GREATEST: f32 = 1e9;
/// From this count up the three terms would cancel, so they are taken together.
const LARGE: usize = 32;

/// Logarithms are of rates and counts times this, which keeps the terms small and so their rounding.
const UNIT: f32 = 1.0 / 16.0;

/// ln (x!·UNITˣ) for each count below [`LARGE`].
const LOG_FACTORIALS: [f32; LARGE] = {
    let (mut table, mut sum, mut count) = ([0.0; LARGE], Sum::ZERO, 1);
    while count < LARGE {
        sum.add(const_ln(count as f32 * UNIT));
        set(&mut table, count, sum.value());
        count += 1;
    }
    table
};

/// Counts of events, as from a pulse counter or a motion detector. The parameters are a row of rates for
/// each state, from 1e-30 to 1e9. A count is rounded to a whole number, and a negative one is missing.
#[derive(Clone, Copy, Debug)]
pub struct Poisson;

#[inline(always)]
fn whole(count: f32) -> u32 {
    // Adding a half itself would round the float before it up.
    (count + 0.5_f32.next_down()) as u32
}

/// x·ln (x / λ) + λ − x, which is small where the two are near. See Loader (2000).
#[inline(always)]
fn deviance(count: f32, rate: f32, log_ratio: f32) -> f32 {
    let near = (count - rate) / (count + rate);
    if near.abs() > 0.25 {
        return count * log_ratio + (rate - count);
    }
    let square = near * near;
    let series = 1.0 / 3.0
        + square * (1.0 / 5.0 + square * (1.0 / 7.0 + square * (1.0 / 9.0 + square / 11.0)));
    near * ((count - rate) + 2.0 * count * square * series)
}

/// ln x! less x·ln x − x, by Stirling's series.
#[inline(always)]
fn stirling(count: f32, log: f32) -> f32 {
    0.5 * (log + const { const_ln(TAU / UNIT) })
        + (1.0 - 1.0 / (30.0 * count * count)) / (12.0 * count)
}

/// Adds ln b for one count to each score, from each rate and its logarithm.
#[inline(always)]
fn add_count(count: f32, rates: &[f32], scores: &mut [f32]) {
    let (rates, number) = (rates.as_chunks::<2>().0, whole(count));
    let count = number as f32;
    if let Some(factorial) = usize::try_from(number).ok().and_then(|at| LOG_FACTORIALS.get(at)) {
        let log = |[rate, log]: [f32; 2]| count * log - rate - factorial;
        // Four at a time, so that their instructions interleave.
        let ((quads, rest), (rate_quads, other_rates)) =
            (scores.as_chunks_mut::<4>(), rates.as_chunks::<4>());
        for (scores, rates) in quads.iter_mut().zip(rate_quads) {
            *scores = lanewise!(4, |k| scores[k] + log(rates[k]));
        }
        return rest.iter_mut().zip(other_rates).for_each(|(score, &own)| *score += log(own));
    }
    let each = scores.iter_mut().zip(rates);
    let own = quick_ln(count * UNIT);
    let rest = stirling(count, own);
    each.for_each(|(score, &[rate, log])| *score -= deviance(count, rate, own - log) + rest);
}

impl Poisson {
    /// The table has a row for each feature, of each state's rate and its logarithm.
    #[doc(hidden)]
    #[inline]
    pub fn score(
        part: &PartView,
        reading: &[f32],
        is_whole: bool,
        scores: &mut [f32],
    ) -> Option<()> {
        let mut table = part.derived();
        for (&count, range) in reading.iter().zip(part.ranges()) {
            let rates = table.split_off(..2 * scores.len())?;
            if is_whole || is_within(count, range) {
                add_count(count, rates, scores);
            }
        }
        Some(())
    }
}

/// Draws a count: by multiplying uniform numbers, or for a high rate by Hörmann's transformed rejection (1993).
fn draw(rate: f32, random: &mut Random) -> f32 {
    if rate < 12.0 {
        let ([limit], mut product, mut count) = (weights([-rate], 100), random.uniform(), 0.0);
        while product > limit {
            (product, count) = (product * random.uniform(), count + 1.0);
        }
        return count;
    }
    let b = 0.931 + 2.53 * libm::sqrtf(rate);
    let (a, area) = (0.02483 * b - 0.059, 1.1239 + 1.1328 / (b - 3.4));
    loop {
        let (u, v) = (random.uniform() - 0.5, random.uniform());
        let edge = 0.5 - u.abs();
        let count = (2.0 * a / edge + b) * u + rate - 0.07;
        if (-0.5..2.0 * GREATEST).contains(&count) {
            let mut log = [0.0];
            add_count(count, &[rate, ln(rate * UNIT)], &mut log);
            if ln(v * area / (a / (edge * edge) + b)) <= log[0] {
                return whole(count) as f32;
            }
        }
    }
}

impl Kind for Poisson {
    fn scorer(&self) -> Scorer {
        Self::score
    }

    fn lens(&self, sizes: Sizes) -> Option<[usize; 3]> {
        let (states, features, 1) = sizes.all() else { return None };
        Some([1, 2, 2].map(|each| each * states * features))
    }

    fn range(&self, _: Sizes) -> Range {
        [0.0, 2.0 * GREATEST]
    }

    fn check(&self, sizes: Sizes, rates: &[f32]) -> Result<(), Error> {
        check_range(rates, sizes.features.into(), LEAST, GREATEST)
    }

    fn complete(&self, Memory { sizes, parameters, derived, .. }: &mut Memory) {
        let (states, features, _) = sizes.all();
        for (state, rates) in rows(parameters, features).enumerate() {
            for (feature, &rate) in rates.iter().enumerate() {
                set(derived, 2 * (feature * states + state), rate);
                set(derived, 2 * (feature * states + state) + 1, ln(rate * UNIT));
            }
        }
    }

    /// The sums are the weight and the weighted count, for each state and feature.
    fn gather(
        &self,
        part: &PartView,
        sums: &mut [Sum],
        reading: &[f32],
        (state, weight): (usize, f32),
    ) -> Option<()> {
        let sums = row_mut(sums, state, 2 * reading.len())?.as_chunks_mut::<2>().0;
        for (([weights, counts], &count), range) in sums.iter_mut().zip(reading).zip(part.ranges())
        {
            if is_within(count, range) {
                weights.add(weight);
                counts.add(weight * whole(count) as f32);
            }
        }
        Some(())
    }

    /// The pseudocount is added to each state's events, so that a rate is never 0.
    fn estimate(&self, memory: &mut Memory, training: &Training, notes: &mut [Note]) -> Option<()> {
        let features = usize::from(memory.sizes.features);
        for (state, sums) in rows(memory.sums, 2 * features).enumerate() {
            let rates = row_mut(memory.parameters, state, features)?;
            for (rate, [weight, events]) in rates.iter_mut().zip(sums.as_chunks::<2>().0) {
                if weight.value() >= NO_DATA {
                    let mean = (events.value() + training.pseudocounts.emission) / weight.value();
                    *rate = if mean < LEAST {
                        LEAST
                    } else if mean < GREATEST {
                        mean
                    } else {
                        GREATEST
                    };
                    had_data(notes, state);
                }
            }
        }
        Some(())
    }

    fn add_prior(&self, _: Sizes, rates: &[f32], pseudocount: f32, prior: &mut LogPrior) {
        add_logs(rates, pseudocount, prior);
    }

    fn sample(
        &self,
        (_, rates): (&PartView, &[f32]),
        state: usize,
        random: &mut Random,
        reading: &mut [f32],
    ) -> Option<()> {
        let rates = row(rates, state, reading.len())?;
        reading
            .iter_mut()
            .enumerate()
            .for_each(|(feature, count)| *count = draw(get(rates, feature), random));
        Some(())
    }
}
