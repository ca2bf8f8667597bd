//! Learning Gaussians.

use super::{GaussianView, GaussiansMut, Spreads};
use crate::Error;
use crate::emission::ranges::{Range, UNBOUNDED, is_within};
use crate::emission::statistics::{LEAST_COUNT, Statistics};
use crate::emission::{Emission, Estimate, Gather, Inputs};
use crate::kernel::VECTORS;
use crate::kernel::lanes::{self, Blockwise, part};
use crate::model::settings::{Note, Training};
use crate::numeric::lanewise;
use crate::numeric::math::{flush, power_of_two};
use crate::numeric::moments::GREATEST_READING;
use crate::numeric::rows::{get, rows};
use crate::numeric::sum::Sum;
use crate::numeric::words::cast_mut;
use core::mem::replace;

/// Expected moments are summed in plain f32 for this many steps, and only then in double precision.
const BLOCK: usize = 64;

/// A state that has data leaves out a block in which it weighs less than this.
const SLIGHT: f32 = power_of_two(-28);

/// Checks a reading that training is to count.
pub(crate) fn check_reading(features: usize, reading: Option<&[f32]>) -> Result<(), Error> {
    let is_vast = |vast, value: &f32| vast | (value.abs() > GREATEST_READING);
    match reading {
        Some(reading) if reading.len() != features || reading.is_empty() => Err(Error::Size),
        Some(reading) if reading.iter().fold(false, is_vast) => Err(Error::Reading),
        _ => Ok(()),
    }
}

fn see(statistics: &mut Statistics, reading: &[f32]) {
    statistics.grains.iter_mut().zip(reading).for_each(|(grain, &value)| grain.see(value));
}

impl<const N: usize> Gather for GaussianView<'_, N> {
    fn fits(&self, statistics: &Statistics) -> bool {
        statistics.features == self.features
    }

    #[inline(always)]
    fn check(statistics: &Statistics, reading: Option<&[f32]>) -> Result<(), Error> {
        check_reading(statistics.features, reading)
    }

    fn add(statistics: &mut Statistics, state: usize, reading: Option<&[f32]>) {
        if let Some(reading) = reading {
            statistics.add_reading(state, 1.0, reading.iter().map(|&x| (!x.is_nan()).then_some(x)));
        }
    }

    fn add_expected<'x>(
        &self,
        statistics: &mut Statistics,
        mut readings: impl Inputs<Self::Input<'x>>,
        posteriors: &[f32],
        _: &mut [f32],
    ) {
        let (mut block, mut posteriors) = (heapless::Vec::<_, BLOCK>::new(), posteriors);
        while readings.len() > 0 {
            block.clear();
            for reading in readings.by_ref().take(BLOCK).map(Option::unwrap_or_default) {
                see(statistics, reading);
                let _ = block.push(reading);
            }
            let Some(posteriors) = posteriors.split_off(..block.len() * self.states()) else {
                return;
            };
            let steps = Steps { readings: &block, posteriors, states: self.states() };
            let (statistics, ranges) = (&mut *statistics, self.ranges());
            lanes::cover::<N, _>(self.states(), Block { statistics, steps, ranges, done: 0 });
        }
    }
}

/// Up to [`BLOCK`] readings, of which a gap is empty, with a row of posteriors for each.
#[derive(Clone, Copy)]
struct Steps<'a> {
    readings: &'a [&'a [f32]],
    posteriors: &'a [f32],
    states: usize,
}

impl<'a> Steps<'a> {
    /// A bit for each step whose reading passes a test.
    #[inline(always)]
    fn choose(self, test: impl Fn(&[f32]) -> bool) -> u64 {
        self.readings.iter().rev().fold(0, |chosen, reading| chosen << 1 | u64::from(test(reading)))
    }

    /// Shows `visit` each chosen step's place, its reading, and its posteriors from state `first`.
    #[inline(always)]
    fn each<const W: usize>(
        self,
        (mut chosen, first): (u64, usize),
        mut visit: impl FnMut(u32, &[f32], &[f32; W]),
    ) {
        for ((place, reading), row) in
            (0..).zip(self.readings).zip(rows(self.posteriors, self.states))
        {
            if let Some(weights) = part(row, first).filter(|_| chosen % 2 == 1) {
                visit(place, reading, weights);
            }
            chosen >>= 1;
        }
    }

    /// For those states: the sum of their weights in the chosen steps, and the place of the heaviest.
    #[inline(never)]
    fn weigh<const W: usize>(self, chosen: (u64, usize)) -> ([f32; W], [u32; W]) {
        let (mut totals, mut heaviest, mut places) = ([0.0; W], [0.0; W], [0; W]);
        self.each(chosen, |place, _, weights: &[f32; W]| {
            totals = lanewise!(W, |k| totals[k] + weights[k]);
            for ((heaviest, at), &weight) in heaviest.iter_mut().zip(&mut places).zip(weights) {
                (*heaviest, *at) =
                    if weight > *heaviest { (weight, place) } else { (*heaviest, *at) };
            }
        });
        (totals, places)
    }
}

/// Pools a few steps into the moments.
///
/// Each state measures from the reading that it weighs most. That is within √[`BLOCK`] standard
/// deviations of the block's mean, so the sum of squares hardly cancels, and a constant is exact.
struct Block<'a, 's> {
    statistics: &'a mut Statistics<'s>,
    steps: Steps<'a>,
    ranges: &'a [Range],
    /// The states before this one are pooled already.
    done: usize,
}

impl Blockwise for Block<'_, '_> {
    const WIDEST: usize = if VECTORS { 8 } else { 2 };

    #[inline(never)]
    fn block<const W: usize>(&mut self, first: usize) -> Option<()> {
        let (steps, fresh) = (self.steps, replace(&mut self.done, first + W));
        let read = steps.choose(|reading| !reading.is_empty());
        let all = steps.weigh::<W>((read, first));
        let least = lanewise!(W, |k| if self.statistics.weight(first + k) < 1.0 {
            LEAST_COUNT
        } else {
            SLIGHT
        });
        let lanes =
            (0..W).filter(|&lane| first + lane >= fresh && get(&all.0, lane) >= get(&least, lane));
        for (feature, range) in self.ranges.iter().enumerate() {
            // A feature that never varied before may do so now.
            let range = if range[0] == range[1] { &UNBOUNDED } else { range };
            let has_it = steps.choose(|reading| {
                reading.get(feature).is_some_and(|&value| is_within(value, range))
            });
            let (totals, places) = if has_it == read { all } else { steps.weigh((has_it, first)) };
            let origins = lanewise!(W, |k| steps
                .readings
                .get(places[k] as usize)
                .map_or(0.0, |own| get(own, feature)));
            let (mut sums, mut squares) = ([0.0; W], [0.0; W]);
            steps.each((has_it, first), |_, reading, weights: &[f32; W]| {
                let value = get(reading, feature);
                let gaps = lanewise!(W, |k| value - origins[k]);
                sums = lanewise!(W, |k| sums[k] + weights[k] * gaps[k]);
                squares = lanewise!(W, |k| squares[k] + weights[k] * gaps[k] * gaps[k]);
            });
            let shifts = lanewise!(W, |k| sums[k] / totals[k]);
            let variances =
                lanewise!(W, |k| flush(squares[k] / totals[k] - shifts[k] * shifts[k], 0.0));
            for lane in lanes.clone() {
                let (added, mut mean) =
                    (Sum::new(get(&all.0, lane)), Sum::new(get(&origins, lane)));
                mean.add(get(&shifts, lane));
                let absent = match has_it == read {
                    true => Sum::ZERO,
                    false => added.plus(Sum::new(-flush(get(&totals, lane), LEAST_COUNT))),
                };
                let moments = [mean, Sum::new(get(&variances, lane))];
                self.statistics.pool((first + lane, feature), (added, absent), moments);
            }
        }
        lanes
            .for_each(|lane| self.statistics.add_weight(first + lane, Sum::new(get(&all.0, lane))));
        Some(())
    }
}

impl Estimate for GaussiansMut<'_> {
    fn sizes(&self) -> (usize, usize, usize) {
        (self.states, 0, self.features)
    }

    fn estimate(&mut self, statistics: &Statistics, training: &Training, notes: &mut [Note]) {
        notes.iter_mut().take(self.states).for_each(|note| note.0 |= Note::EMISSION);
        let first = self.states + 2 * self.means.len();
        let ranges =
            cast_mut(self.table.get_mut(first..first + 2 * self.features).unwrap_or_default());
        (Spreads { each: 1, means: self.means, variances: self.variances, ranges })
            .estimate(statistics, training, notes);
        self.complete();
    }
}
