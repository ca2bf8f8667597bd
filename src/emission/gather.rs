//! Gathers moments from a block of readings. They are summed in plain f32, and only the block's result is
//! pooled in twice the precision.
//!
//! Each state measures from the reading that it weighs most. That is within √[`BLOCK`] standard
//! deviations of the block's mean, so the sum of squares hardly cancels, and a constant is exact.

use super::ranges::{Range, UNBOUNDED, is_within};
use super::statistics::{Contribution, LEAST_COUNT, Statistics};
use crate::error::Error;
use crate::kernel::target::{VECTORS, refill};
use crate::numeric::hint::{cold, lanewise};
use crate::numeric::math::{flush, max, power_of_two};
use crate::numeric::moments::{GREATEST_READING, Moments};
use crate::numeric::rows::{block, get, rows};
use crate::numeric::sum::Sum;
use heapless::Vec;

/// The most steps in a block.
pub const BLOCK: usize = 64;

/// A row that has data leaves out a block in which it weighs less than this.
const SLIGHT: f32 = power_of_two(-28);

/// Checks a reading that training is to count.
pub fn check_reading(features: usize, reading: Option<&[f32]>) -> Result<(), Error> {
    let greatest = |reading: &[f32]| reading.iter().fold(0.0, |top, value| max(value.abs(), top));
    match reading {
        Some(reading) if reading.len() != features || reading.is_empty() => Err(Error::Size),
        Some(reading) if greatest(reading) > GREATEST_READING => Err(Error::Reading),
        _ => Ok(()),
    }
}

/// Up to [`BLOCK`] steps, each shared among some states.
#[derive(Clone, Copy)]
pub struct Steps<'a> {
    /// The features that one part reads. A gap has none.
    pub readings: &'a [&'a [f32]],
    /// For each step, a weight for each of the `states`.
    pub posteriors: &'a [f32],
    pub first_state: usize,
    pub states: usize,
}

/// A weight for each step, in each of `W` lanes.
pub type Weights<const W: usize> = Vec<[f32; W], BLOCK>;

/// What a kind does with a block of steps and some neighbouring states.
pub trait Lanes {
    /// `first` is the state of the first lane.
    fn gather<const W: usize>(
        &mut self,
        readings: &[&[f32]],
        first: usize,
        weights: &[[f32; W]],
    ) -> Option<()>;
}

impl<'a> Steps<'a> {
    /// One step whose state is known.
    pub fn labelled(reading: &'a &'a [f32], state: usize) -> Self {
        Self {
            readings: core::slice::from_ref(reading),
            posteriors: &[1.0],
            first_state: state,
            states: 1,
        }
    }

    /// Shows `visit` each block of a sequence.
    pub fn each_block<'x>(
        mut readings: impl ExactSizeIterator<Item = &'x [f32]>,
        mut posteriors: &[f32],
        states: usize,
        mut visit: impl FnMut(Steps),
    ) {
        let mut block = Vec::<_, BLOCK>::new();
        while let len @ 1.. = readings.len().min(BLOCK)
            && let Some(posteriors) = posteriors.split_off(..len * states)
        {
            refill(&mut block, &mut readings);
            visit(Steps { readings: &block, posteriors, first_state: 0, states });
        }
    }

    /// Shows `visit` each state's steps in each block of a sequence, whose states are `path`.
    pub fn each_labelled<'x>(
        mut readings: impl Iterator<Item = &'x [f32]>,
        path: &[u8],
        mut visit: impl FnMut(Steps),
    ) {
        let (mut block, mut own) = (Vec::<_, BLOCK>::new(), Vec::<_, BLOCK>::new());
        for path in path.chunks(BLOCK) {
            refill(&mut block, &mut readings);
            let mut next = path.iter().min();
            while let Some(state) = next {
                let steps = block.iter().zip(path).filter(|&(_, other)| other == state);
                refill(&mut own, steps.map(|(&reading, _)| reading));
                let posteriors = [1.0; BLOCK].get(..own.len()).unwrap_or_default();
                visit(Steps {
                    readings: &own,
                    posteriors,
                    first_state: (*state).into(),
                    states: 1,
                });
                next = path.iter().filter(|&other| other > state).min();
            }
        }
    }

    /// Goes through the states, as many at a time as the target does well. A gap weighs nothing.
    #[inline(always)]
    pub fn in_lanes(self, lanes: &mut impl Lanes) -> Option<()> {
        let mut done = 0;
        while done < self.states {
            done += match self.states - done {
                8.. if VECTORS => self.lanes::<8>(done, lanes),
                4.. if VECTORS => self.lanes::<4>(done, lanes),
                2.. if VECTORS => self.lanes::<2>(done, lanes),
                _ => self.lanes::<1>(done, lanes),
            }?;
        }
        Some(())
    }

    #[inline(never)]
    fn lanes<const W: usize>(self, first: usize, lanes: &mut impl Lanes) -> Option<usize> {
        if VECTORS && self.states == W && self.readings.iter().all(|reading| !reading.is_empty()) {
            return lanes
                .gather(self.readings, self.first_state, self.posteriors.as_chunks::<W>().0)
                .map(|()| W);
        }
        let mut weights = Weights::<W>::new();
        let steps = self.readings.iter().zip(rows(self.posteriors, self.states));
        refill(
            &mut weights,
            steps.map(|(reading, row)| {
                *block(row, first).filter(|_| !reading.is_empty()).unwrap_or(&[0.0; W])
            }),
        );
        lanes.gather(self.readings, self.first_state + first, &weights).map(|()| W)
    }
}

/// The values of a feature that training counts.
#[inline(always)]
pub fn countable(ranges: &[Range], feature: usize) -> Range {
    // A feature that never varied before may do so now.
    *ranges.get(feature).filter(|[least, greatest]| least != greatest).unwrap_or(&UNBOUNDED)
}

/// One feature of a reading, if it is in a range.
#[inline(always)]
pub fn value_within(reading: &[f32], feature: usize, range: &Range) -> Option<f32> {
    match reading.get(feature) {
        Some(&value) if is_within(value, range) => Some(value),
        _ => {
            cold();
            None
        }
    }
}

/// The sum of each lane's weights, and the step that it weighs most.
pub struct Survey<const W: usize> {
    pub totals: [f32; W],
    pub heaviest: [u32; W],
}

impl<const W: usize> Survey<W> {
    #[inline(always)]
    pub fn of(weights: &[[f32; W]], counts: impl Fn(usize) -> bool) -> Self {
        let (mut totals, mut greatest, mut heaviest) = ([0.0; W], [0.0; W], [0; W]);
        for (step, weights) in weights.iter().enumerate().filter(|&(step, _)| counts(step)) {
            totals = lanewise!(W, |k| totals[k] + weights[k]);
            heaviest =
                lanewise!(W, |k| if weights[k] > greatest[k] { step as u32 } else { heaviest[k] });
            greatest =
                lanewise!(W, |k| if weights[k] > greatest[k] { weights[k] } else { greatest[k] });
        }
        Self { totals, heaviest }
    }
}

/// How a kind reads the features whose moments it keeps.
pub trait Columns {
    /// The values of a feature that count.
    fn range(&self, feature: usize) -> Range;

    /// What one of them counts as.
    fn convert(value: f32) -> f32 {
        value
    }

    /// Whether the features' resolutions have yet to see this block.
    fn needs_resolutions(&self) -> bool {
        false
    }
}

/// Pools each feature's moments in the row that `row_of` gives for each lane.
#[inline(always)]
pub fn pool_moments<const W: usize, C: Columns>(
    statistics: &mut Statistics,
    readings: &[&[f32]],
    weights: &[[f32; W]],
    row_of: impl Fn(usize) -> usize,
    columns: C,
) -> Option<()> {
    let all = Survey::of(weights, |_| true);
    let least = |lane| {
        if get(statistics.weights(), row_of(lane)).value() < 1.0 { LEAST_COUNT } else { SLIGHT }
    };
    let counts: [u32; W] = lanewise!(W, |k| u32::from(all.totals[k] >= least(k)));
    let lanes = (0..W).filter(|&lane| get(&counts, lane) != 0);
    let mut values = Vec::<f32, BLOCK>::new();
    let is_needed = columns.needs_resolutions() || lanes.clone().next().is_some();
    for feature in (0..statistics.dimensions.features).filter(|_| is_needed) {
        let (range, mut is_complete) = (columns.range(feature), true);
        let value = |reading: &&[f32]| match value_within(reading, feature, &range) {
            Some(value) => C::convert(value),
            None => {
                is_complete &= reading.is_empty();
                f32::NAN
            }
        };
        refill(&mut values, readings.iter().map(value));
        if columns.needs_resolutions() {
            statistics.resolutions.get_mut(feature)?.see(&values);
        }
        let partial =
            (!is_complete).then(|| Survey::of(weights, |step| !get(&values, step).is_nan()));
        let Survey { totals, heaviest } = partial.as_ref().unwrap_or(&all);
        let origins = lanewise!(W, |k| get(&values, heaviest[k] as usize));
        let (mut sums, mut squares) = ([0.0; W], [0.0; W]);
        for (value, weights) in values.iter().zip(weights).filter(|(value, _)| !value.is_nan()) {
            let gaps = lanewise!(W, |k| value - origins[k]);
            sums = lanewise!(W, |k| sums[k] + weights[k] * gaps[k]);
            squares = lanewise!(W, |k| squares[k] + weights[k] * gaps[k] * gaps[k]);
        }
        let shifts = lanewise!(W, |k| sums[k] / totals[k]);
        let variances =
            lanewise!(W, |k| flush(squares[k] / totals[k] - shifts[k] * shifts[k], 0.0));
        for lane in lanes.clone() {
            let (weight, mut mean) =
                (Sum::new(get(&all.totals, lane)), Sum::new(get(&origins, lane)));
            mean.add(get(&shifts, lane));
            let absent = match is_complete {
                true => Sum::ZERO,
                false => weight.plus(Sum::new(-flush(get(totals, lane), LEAST_COUNT))),
            };
            let moments = Moments { mean, variance: Sum::new(get(&variances, lane)) };
            statistics.pool(row_of(lane), feature, Contribution { weight, absent, moments });
        }
    }
    lanes.for_each(|lane| statistics.add_weight(row_of(lane), Sum::new(get(&all.totals, lane))));
    Some(())
}
