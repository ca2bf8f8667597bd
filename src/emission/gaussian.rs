//! Gaussian emissions with diagonal covariance.

use super::statistics::{LEAST_COUNT, Statistics};
use super::{Emission, Estimate, Gather, Inputs, LogRow, MAX_FEATURES, check_range};
use crate::Error;
use crate::kernel::VECTORS;
use crate::kernel::lanes::{self, Blockwise, part};
use crate::model::check::MAX_STATES;
use crate::model::estimate::NO_DATA;
use crate::model::settings::{LEAST, Note, Training};
use crate::model::sizes::gaussians_words;
use crate::numeric::cold;
use crate::numeric::math::{const_ln, flush, split};
use crate::numeric::moments::{GREATEST_READING, Shares, pool, single};
use crate::numeric::random::Random;
use crate::numeric::rows::{get, row, row_mut, rows, set};
use crate::numeric::sum::Sum;
use crate::numeric::words::cast;
use core::f32::consts::{FRAC_1_PI, LN_2, TAU};
use core::mem::replace;

/// Expected moments are summed in plain f32 for this many steps, and only then in double precision.
const BLOCK: usize = 32;

/// What scoring a reading takes, borrowed. `N` is the number of states, or 0.
///
/// The table has a row of each state's log-density at its mean; then a row of means for each
/// feature; as many of weights, 1 / 2σ²; and then each feature's least and greatest valid value.
#[derive(Clone, Copy, Debug)]
pub struct GaussianView<'a, const N: usize = 0> {
    states: usize,
    features: usize,
    table: &'a [f32],
}

impl<'a, const N: usize> GaussianView<'a, N> {
    /// The entries of the table.
    #[inline(always)]
    pub(crate) const fn len(states: usize, features: usize) -> usize {
        states + 2 * features * states + 2 * features
    }

    #[inline(always)]
    pub(crate) const fn trusted(states: usize, features: usize, table: &'a [f32]) -> Self {
        Self { states, features, table }
    }

    /// Takes back a [`table`](Self::table), for exported source.
    #[doc(hidden)]
    pub const fn from_table(
        states: usize,
        features: usize,
        table: &'a [f32],
    ) -> Result<Self, Error> {
        let fits = valid_sizes(states, features)
            && (N == 0 || N == states)
            && table.len() == Self::len(states, features);
        if fits { Ok(Self { states, features, table }) } else { Err(Error::Size) }
    }

    /// The table, for tools that write it out as source.
    pub const fn table(&self) -> &'a [f32] {
        self.table
    }

    /// The numbers in a reading.
    pub const fn features(&self) -> usize {
        self.features
    }

    #[inline(always)]
    pub(crate) const fn sized<const K: usize>(self) -> GaussianView<'a, K> {
        GaussianView::trusted(self.states, self.features, self.table)
    }

    /// The peaks, the means and the weights, and then the ranges.
    #[inline(always)]
    #[allow(clippy::type_complexity)]
    fn parts(&self) -> Option<([&'a [f32]; 3], &'a [[f32; 2]])> {
        let (mut rest, len) = (self.table, self.features * self.states());
        let tables =
            [rest.split_off(..self.states())?, rest.split_off(..len)?, rest.split_off(..len)?];
        Some((tables, cast(rest.get(..2 * self.features)?)))
    }

    /// ln b(k, x) = −½·Σ (ln 2πσ² + (x − μ)² / σ²). See [`Gaussians::scores`](crate::Gaussians::scores).
    #[inline(always)]
    pub fn scores(&self, reading: &[f32], scores: &mut [f32]) -> Result<(), Error> {
        let admitted = self.admit(Some(reading))?;
        if admitted.1 != 0 && !reading.iter().all(|value| value.is_finite()) {
            return Err(Error::Reading);
        }
        self.logs(admitted, scores).map(drop).ok_or(Error::Buffer)
    }
}

#[inline(always)]
fn is_within(value: f32, &[least, greatest]: &[f32; 2]) -> bool {
    value >= least && value <= greatest
}

#[inline(never)]
fn count_missing(reading: &[f32], ranges: &[[f32; 2]]) -> usize {
    reading.iter().zip(ranges).filter(|&(&value, range)| !is_within(value, range)).count()
}

/// The scores of the features that are there. The logarithms of their peaks are taken all at once.
#[inline(never)]
fn partial_scores(gaussians: GaussianView, reading: &[f32], scores: &mut [f32]) {
    let Some(([_, means, weights], ranges)) = gaussians.parts() else { return };
    for (state, score) in scores.iter_mut().enumerate() {
        let (mut distance, mut product, mut doublings) = (0.0, 1.0, 0);
        for (feature, (&value, range)) in reading.iter().zip(ranges).enumerate() {
            if is_within(value, range) {
                let place = feature * gaussians.states + state;
                let (gap, weight) = (value - get(means, place), get(weights, place));
                let (mantissa, exponent) = split(product * weight * FRAC_1_PI);
                (product, doublings) = (mantissa, doublings + exponent);
                distance += weight * gap * gap;
            }
        }
        *score = 0.5 * (const_ln(product) + doublings as f32 * LN_2) - distance;
    }
}

impl<const N: usize> Emission for GaussianView<'_, N> {
    /// `None` is a gap. A feature that is NaN, or outside its range, is missing.
    type Input<'x> = Option<&'x [f32]>;
    /// The reading, and how many features are missing.
    type Admitted<'x> = (&'x [f32], usize);
    const ROWS: usize = 1;

    #[inline(always)]
    fn states(&self) -> usize {
        if N == 0 { self.states } else { N }
    }

    #[inline(always)]
    fn admit<'x>(&self, reading: Self::Input<'x>) -> Result<Self::Admitted<'x>, Error> {
        let Some(reading) = reading else { return Ok((&[], self.features)) };
        let (_, ranges) =
            self.parts().filter(|_| reading.len() == self.features).ok_or(Error::Size)?;
        if lanes::all_within(reading, ranges) {
            return Ok((reading, 0));
        }
        cold();
        Ok((reading, count_missing(reading, ranges)))
    }

    #[inline(always)]
    fn ignored((_, missing): Self::Admitted<'_>) -> u16 {
        missing as u16
    }

    #[inline(always)]
    fn logs<'a, 'x: 'a>(
        &'a self,
        (reading, missing): Self::Admitted<'x>,
        work: &'a mut [f32],
    ) -> Option<LogRow<'a>> {
        let scores = work.get_mut(..self.states())?;
        if missing == 0 {
            lanes::quadratic::<N>(self.parts()?.0, reading, scores)?;
        } else {
            cold();
            partial_scores(self.sized(), reading, scores);
        }
        Some(LogRow { row: scores, bounded: false })
    }
}

/// Checks a reading that training is to count.
pub(crate) fn check_reading(features: usize, reading: Option<&[f32]>) -> Result<(), Error> {
    match reading {
        Some(reading) if reading.len() != features || reading.is_empty() => Err(Error::Size),
        Some(reading) if !reading.iter().all(|value| value.abs() <= GREATEST_READING) => {
            Err(Error::Reading)
        }
        _ => Ok(()),
    }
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
        let (_, weights, moments) = statistics.parts_mut();
        if let (Some(reading), Some(weight)) = (reading, weights.get_mut(state)) {
            let shares = Shares::add(weight, Sum::new(1.0));
            let moments = row_mut(moments, state, reading.len()).unwrap_or_default();
            moments.iter_mut().zip(reading).for_each(|(own, &x)| pool(own, single(x), shares));
        }
    }

    fn add_expected<'x>(
        &self,
        statistics: &mut Statistics,
        readings: impl Inputs<Self::Input<'x>>,
        posteriors: &[f32],
        _: &mut [f32],
    ) {
        let steps = readings.zip(rows(posteriors, self.states()));
        let mut steps = steps.filter_map(|(reading, posteriors)| Some((reading?, posteriors)));
        let mut block = heapless::Vec::<_, BLOCK>::new();
        while let Some(step) = steps.next() {
            block.clear();
            for step in [step].into_iter().chain(steps.by_ref().take(BLOCK - 1)) {
                let _ = block.push(step);
            }
            let (statistics, steps) = (&mut *statistics, block.as_slice());
            lanes::cover::<N, _>(self.states(), Block { statistics, steps, done: 0 });
        }
    }
}

/// Pools a few readings, each with its posteriors, into the moments.
///
/// Each state measures from the reading that it weighs most. That is within √[`BLOCK`] standard
/// deviations of the block's mean, so the sum of squares hardly cancels, and a constant is exact.
struct Block<'a, 's> {
    statistics: &'a mut Statistics<'s>,
    steps: &'a [(&'a [f32], &'a [f32])],
    /// The states before this one are pooled already.
    done: usize,
}

impl Blockwise for Block<'_, '_> {
    const WIDEST: usize = if VECTORS { 8 } else { 2 };

    #[inline(never)]
    fn block<const W: usize>(&mut self, first: usize) -> Option<()> {
        let (mut totals, mut heaviest, mut places) = ([0.0; W], [0.0; W], [0_u32; W]);
        for (place, (_, posteriors)) in (0..).zip(self.steps) {
            let lanes = totals.iter_mut().zip(&mut heaviest).zip(&mut places);
            for (((total, heaviest), at), &weight) in lanes.zip(part::<_, W>(posteriors, first)?) {
                *total += weight;
                (*heaviest, *at) =
                    if weight > *heaviest { (weight, place) } else { (*heaviest, *at) };
            }
        }
        let (features, fresh) = (self.statistics.features, replace(&mut self.done, first + W));
        let (_, weights, moments) = self.statistics.parts_mut();
        let mut shares = [None; W];
        for ((state, share), total) in (first..).zip(&mut shares).zip(totals) {
            if state >= fresh && total >= LEAST_COUNT {
                *share = Some((Shares::add(weights.get_mut(state)?, Sum::new(total)), 1.0 / total));
            }
        }
        for feature in 0..features {
            let value =
                |at: u32| self.steps.get(at as usize).map_or(0.0, |step| get(step.0, feature));
            let (origins, mut sums, mut squares) = (places.map(value), [0.0; W], [0.0; W]);
            for (reading, posteriors) in self.steps {
                let (value, weights) = (reading.get(feature)?, part::<_, W>(posteriors, first)?);
                let lanes = sums.iter_mut().zip(&mut squares).zip(origins.iter().zip(weights));
                for ((sum, square), (origin, weight)) in lanes {
                    *sum += weight * (value - origin);
                    *square += weight * (value - origin) * (value - origin);
                }
            }
            for (lane, share) in shares.into_iter().enumerate() {
                let Some((shares, scale)) = share else { continue };
                let (mut mean, shift) = (Sum::new(get(&origins, lane)), get(&sums, lane) * scale);
                mean.add(shift);
                let variance = Sum::new(flush(get(&squares, lane) * scale - shift * shift, 0.0));
                pool(
                    moments.get_mut((first + lane) * features + feature)?,
                    [mean, variance],
                    shares,
                );
            }
        }
        Some(())
    }
}

/// Gaussians in borrowed memory, which training can change.
#[derive(Debug)]
pub struct GaussiansMut<'a> {
    states: usize,
    features: usize,
    /// One row a state, as users give them.
    means: &'a mut [f32],
    variances: &'a mut [f32],
    table: &'a mut [f32],
}

const fn valid_sizes(states: usize, features: usize) -> bool {
    matches!((states, features), (1..=MAX_STATES, 1..=MAX_FEATURES))
}

impl<'a> GaussiansMut<'a> {
    /// Checks the sizes and the parameters, as [`Gaussians::new`](crate::Gaussians::new) does.
    pub const fn check(
        states: usize,
        features: usize,
        means: &[f32],
        variances: &[f32],
    ) -> Result<(), Error> {
        if !valid_sizes(states, features)
            || means.len() != states * features
            || variances.len() != means.len()
        {
            return Err(Error::Size);
        }
        match check_range(means, features, f32::MIN, f32::MAX) {
            Ok(()) => check_range(variances, features, LEAST, 1.0 / LEAST),
            error => error,
        }
    }

    /// Builds Gaussians in `storage`, which has [`gaussians_words`].
    pub const fn build(
        (states, features): (usize, usize),
        means: &[f32],
        variances: &[f32],
        storage: &'a mut [f32],
    ) -> Result<Self, Error> {
        if let Err(error) = Self::check(states, features, means, variances) {
            return Err(error);
        }
        let Some(mut this) = Self::over(states, features, storage) else {
            return Err(Error::Buffer);
        };
        let (mut index, ranges) = (0, states + 2 * means.len());
        while index < means.len() {
            set(this.means, index, get(means, index));
            set(this.variances, index, get(variances, index));
            set(this.table, ranges + 2 * index, f32::MIN);
            set(this.table, ranges + 2 * index + 1, f32::MAX);
            index += 1;
        }
        this.complete();
        Ok(this)
    }

    /// Lays the tables out in memory, which has the same layout each time.
    pub(crate) const fn over(
        states: usize,
        features: usize,
        storage: &'a mut [f32],
    ) -> Option<Self> {
        if let Some((storage, _)) = storage.split_at_mut_checked(gaussians_words(states, features))
            && let Some((means, rest)) = storage.split_at_mut_checked(states * features)
            && let Some((variances, table)) = rest.split_at_mut_checked(states * features)
        {
            return Some(Self { states, features, means, variances, table });
        }
        None
    }

    /// The Gaussians as they are now.
    pub fn view(&self) -> GaussianView<'_> {
        GaussianView::trusted(self.states, self.features, self.table)
    }

    /// The means and the variances, with one row a state.
    pub fn parameters(&self) -> [&[f32]; 2] {
        [self.means, self.variances]
    }

    /// Derives the table from the means and the variances.
    const fn complete(&mut self) {
        let (states, mut state) = (self.states, 0);
        while state < states {
            let (mut sum, mut feature) = (Sum::ZERO, 0);
            while feature < self.features {
                let (index, place) =
                    (state * self.features + feature, (1 + feature) * states + state);
                set(self.table, place, get(self.means, index));
                set(self.table, place + self.means.len(), 0.5 / get(self.variances, index));
                sum.add(const_ln(TAU * get(self.variances, index)));
                feature += 1;
            }
            set(self.table, state, -0.5 * sum.value());
            state += 1;
        }
    }
}

impl Estimate for GaussiansMut<'_> {
    fn sizes(&self) -> (usize, usize, usize) {
        (self.states, 0, self.features)
    }

    fn estimate(&mut self, statistics: &Statistics, training: &Training, notes: &mut [Note]) {
        let ((_, weights, moments), features) = (statistics.parts(), self.features);
        let with_data =
            || weights.iter().enumerate().filter(|(_, weight)| weight.value() >= NO_DATA);
        for feature in 0..features {
            let (mut weight, mut overall) = (Sum::ZERO, [Sum::ZERO; 2]);
            for (state, &added) in with_data() {
                let own = moments.get(state * features + feature).copied().unwrap_or_default();
                pool(&mut overall, own, Shares::add(&mut weight, added));
            }
            let floor = training.variance_floor(overall[1].value());
            for (state, _) in with_data() {
                let index = state * features + feature;
                let [mean, variance] = moments.get(index).copied().unwrap_or_default();
                // About the mean as it is rounded, or the new model could explain the data worse.
                let rounding = mean.minus(Sum::new(mean.value()));
                let variance = variance.value() + rounding * rounding;
                set(self.means, index, mean.value());
                set(self.variances, index, if variance < floor { floor } else { variance });
                if let Some(note) = notes.get_mut(state).filter(|_| variance < floor) {
                    note.0 |= Note::FLOORED;
                }
            }
        }
        for (note, _) in
            notes.iter_mut().zip(weights).filter(|(_, weight)| weight.value() < NO_DATA)
        {
            note.0 |= Note::EMISSION;
        }
        self.complete();
    }
}

/// Draws one reading from a state, whose means and variances are its rows of `parameters`.
pub fn sample_gaussian(
    parameters: [&[f32]; 2],
    state: u8,
    random: &mut Random,
    reading: &mut [f32],
) -> Result<(), Error> {
    let [means, variances] = parameters.map(|table| row(table, state.into(), reading.len()));
    let (means, variances) = means.zip(variances).ok_or(Error::State { position: 0 })?;
    for ((value, mean), &variance) in reading.iter_mut().zip(means).zip(variances) {
        *value = mean + libm::sqrtf(variance) * random.normal();
    }
    Ok(())
}
