//! Counts, each with a Poisson distribution: ln b(k, x) = x·ln λ − λ − ln x!.

use super::kind::{
    Kind, Lengths, Memory, Reading, Record, Sampled, Scorer, Scoring, Sizes, had_data,
};
use crate::emission::evidence::Missing;
use crate::emission::gather::{Columns, Lanes, Steps, pool_moments};
use crate::emission::ranges::Range;
use crate::emission::statistics::{Dimensions, Statistics};
use crate::error::Error;
use crate::kernel::lanes::{GROUP, accumulate, blocks};
use crate::model::check::check_range;
use crate::model::estimate::NO_DATA;
use crate::model::settings::{Note, Training};
use crate::numeric::exp::weight;
use crate::numeric::hint::{cold, lanewise};
use crate::numeric::math::{const_ln, ln, max, min, quick_ln};
use crate::numeric::random::Random;
use crate::numeric::rows::{block, block_mut, get, row, rows, rows_mut, set};
use crate::numeric::sum::Sum;
use core::f32::consts::TAU;

/// The least rate, and the greatest rate or count.
const LEAST: f32 = 1e-30;
pub(super) const GREATEST: f32 = 1e9;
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
pub(super) fn whole(count: f32) -> u32 {
    // Adding a half itself would round the float before it up.
    (count + 0.5_f32.next_down()) as u32
}

/// x·ln (x / λ) + λ − x, which is small where the two are near. See Loader (2000).
#[inline(always)]
pub(super) fn deviance(count: f32, rate: f32, log_ratio: f32) -> f32 {
    let near = (count - rate) / (count + rate);
    if near.abs() > 0.25 {
        return count * log_ratio + (rate - count);
    }
    let square = near * near;
    let series = 1.0 / 3.0
        + square * (1.0 / 5.0 + square * (1.0 / 7.0 + square * (1.0 / 9.0 + square / 11.0)));
    near * ((count - rate) + 2.0 * count * square * series)
}

/// The terms of Stirling's series for ln x! that fall with x: 1/12x − 1/360x³.
#[inline(always)]
pub(super) fn stirling_tail(x: f32) -> f32 {
    (1.0 - 1.0 / (30.0 * x * x)) / (12.0 * x)
}

/// ln x! less x·ln x − x, by Stirling's series.
#[inline(always)]
fn stirling(count: f32, log: f32) -> f32 {
    0.5 * (log + const { const_ln(TAU / UNIT) }) + stirling_tail(count)
}

/// Adds ln b for a count that is not small to each score, from each rate and its logarithm.
#[inline(never)]
fn add_large(count: f32, rates: &[f32], logs: &[f32], scores: &mut [f32]) {
    let log = quick_ln(count * UNIT);
    let rest = stirling(count, log);
    for (score, (&rate, log_rate)) in scores.iter_mut().zip(rates.iter().zip(logs)) {
        *score -= deviance(count, rate, log - log_rate) + rest;
    }
}

/// Adds ln b for any count to each sum. It leaves ln x! of a small one for the caller to take off.
#[inline(always)]
fn add_count<const W: usize>(
    count: f32,
    rates: &[f32; W],
    logs: &[f32; W],
    sums: &mut [f32; W],
) -> f32 {
    let number = whole(count);
    let count = number as f32;
    let Some(&factorial) = usize::try_from(number).ok().and_then(|at| LOG_FACTORIALS.get(at))
    else {
        cold();
        // By way of a copy, so that the sums can stay in registers.
        let mut copy = *sums;
        add_large(count, rates, logs, &mut copy);
        *sums = copy;
        return 0.0;
    };
    accumulate(
        sums,
        [rates, logs],
        #[inline(always)]
        |[rates, logs]| {
            let events = lanewise!(GROUP, |k| count * logs[k]);
            lanewise!(GROUP, |k| events[k] - rates[k])
        },
    );
    factorial
}

#[inline(always)]
fn add_block<const W: usize>(
    first: usize,
    reading: &Reading,
    missing: &mut Missing,
    scores: &mut [f32],
) -> Option<()> {
    let (states, scores) = (scores.len(), block_mut::<_, W>(scores, first)?);
    let (mut sums, mut factorials) = (*scores, 0.0);
    *missing = reading.features.columns(
        reading.table,
        2 * states,
        #[inline(always)]
        |column, count| {
            if let Some(count) = count {
                factorials += add_count(
                    count,
                    block(column, first)?,
                    block(column, states + first)?,
                    &mut sums,
                );
            }
            Some(())
        },
    )?;
    *scores = lanewise!(W, |k| sums[k] - factorials);
    Some(())
}

fn log_probability(count: f32, rate: f32, log_rate: f32) -> f32 {
    let mut sum = [0.0];
    let factorial = add_count(count, &[rate], &[log_rate], &mut sum);
    sum[0] - factorial
}

/// Each column of the table has a row of rates, and one of their logarithms.
impl Scoring for Poisson {
    #[inline]
    fn score<const K: usize>(reading: &Reading, scores: &mut [f32]) -> Option<Missing> {
        let scores = if K == 0 { scores } else { scores.get_mut(..K)? };
        let mut missing = Missing::NONE;
        blocks!(K, scores.len(), add_block(reading, &mut missing, scores));
        Some(missing)
    }
}

struct Counting<'a, 's> {
    ranges: &'a [Range],
    statistics: &'a mut Statistics<'s>,
}

struct Counts<'a>(&'a [Range]);

impl Columns for Counts<'_> {
    fn range(&self, feature: usize) -> Range {
        get(self.0, feature)
    }

    fn convert(count: f32) -> f32 {
        whole(count) as f32
    }
}

impl Lanes for Counting<'_, '_> {
    fn gather<const W: usize>(
        &mut self,
        readings: &[&[f32]],
        first: usize,
        weights: &[[f32; W]],
    ) -> Option<()> {
        pool_moments(self.statistics, readings, weights, |lane| first + lane, Counts(self.ranges))
    }
}

/// Draws a count: by multiplying uniform numbers, or for a high rate by Hörmann's transformed rejection (1993).
pub(super) fn draw(rate: f32, random: &mut Random) -> f32 {
    if rate < 12.0 {
        let (limit, mut product, mut count) = (weight(-rate), random.uniform(), 0.0);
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
        if (-0.5..2.0 * GREATEST).contains(&count)
            && ln(v * area / (a / (edge * edge) + b))
                <= log_probability(count, rate, ln(rate * UNIT))
        {
            return whole(count) as f32;
        }
    }
}

impl Kind for Poisson {
    fn number(&self) -> u8 {
        1
    }

    fn scorer(&self, sizes: Sizes) -> Scorer {
        Self::scorer_for(self.width(sizes))
    }

    fn lengths(&self, sizes: Sizes) -> Option<Lengths> {
        let len = sizes.states() * sizes.features();
        let statistics = Dimensions::new(sizes.states(), 0, sizes.features());
        let lengths = Lengths { parameters: len, with_prior: len, table: 2 * len, statistics };
        (sizes.size == 1).then_some(lengths)
    }

    fn range(&self, _: Sizes) -> Range {
        [0.0, 2.0 * GREATEST]
    }

    fn check(&self, sizes: Sizes, rates: &[f32]) -> Result<(), Error> {
        check_range(rates, sizes.features(), [LEAST, GREATEST])
    }

    fn is_sound(&self, record: &Record) -> bool {
        let ranges = [[LEAST, GREATEST], [-100.0, 100.0]].into_iter().cycle();
        rows(record.table, record.sizes.states())
            .zip(ranges)
            .all(|(row, range)| check_range(row, 1, range).is_ok())
    }

    fn complete(&self, Memory { sizes, parameters, table, .. }: &mut Memory) {
        for (state, rates) in rows(parameters, sizes.features()).enumerate() {
            for (column, &rate) in rows_mut(table, 2 * sizes.states()).zip(rates) {
                set(column, state, rate);
                set(column, sizes.states() + state, ln(rate * UNIT));
            }
        }
    }

    fn gather(&self, record: &Record, steps: Steps, statistics: &mut Statistics) -> Option<()> {
        steps.in_lanes(&mut Counting { ranges: record.ranges, statistics })
    }

    /// The pseudocount is added to each state's events, so that a rate is never 0.
    fn estimate(
        &self,
        memory: &mut Memory,
        statistics: &Statistics,
        training: &Training,
        notes: &mut [Note],
    ) -> Option<()> {
        for (state, rates) in rows_mut(memory.parameters, memory.sizes.features()).enumerate() {
            for (feature, rate) in rates.iter_mut().enumerate() {
                let (weight, moments) = statistics.feature(state, feature);
                if weight >= NO_DATA {
                    let mean = moments.mean.value() + training.pseudocounts.emission / weight;
                    *rate = min(max(mean, LEAST), GREATEST);
                    had_data(notes, state);
                }
            }
        }
        Some(())
    }

    fn sample(
        &self,
        part: Sampled,
        state: usize,
        random: &mut Random,
        reading: &mut [f32],
    ) -> Option<()> {
        let rates = row(part.parameters, state, reading.len())?;
        reading
            .iter_mut()
            .enumerate()
            .for_each(|(feature, count)| *count = draw(get(rates, feature), random));
        Some(())
    }
}
