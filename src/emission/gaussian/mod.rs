//! Gaussian emissions with diagonal covariance.

mod spreads;
mod train;

use super::ranges::{self, Range, UNBOUNDED, WILD, count_missing, is_within};
use super::{Emission, LogRow, MAX_FEATURES, check_range};
use crate::Error;
use crate::kernel::lanes;
use crate::model::check::MAX_STATES;
use crate::model::settings::LEAST;
use crate::model::sizes::gaussians_words;
use crate::numeric::cold;
use crate::numeric::math::const_ln;
use crate::numeric::random::Random;
use crate::numeric::rows::{fill, get, row, set};
use crate::numeric::sum::Sum;
use crate::numeric::words::cast;
use core::f32::consts::TAU;
pub(super) use spreads::Spreads;
#[cfg(feature = "ffi")]
pub(crate) use train::check_reading;

/// What scoring a reading takes, borrowed. `N` is the number of states, or 0.
///
/// The table has a row of each state's log-density at its mean; then a row of means for each
/// feature; as many of weights, 1 / 2σ²; each feature's least and greatest valid value; and a row for
/// each feature of its own part of the first row.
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
        states + 3 * features * states + 2 * features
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

    /// Each feature's valid range.
    pub fn ranges(&self) -> &'a [Range] {
        self.parts().unwrap_or_default().1
    }

    /// How many features of a reading count as missing.
    pub fn ignored(&self, reading: &[f32]) -> Result<usize, Error> {
        Ok(self.admit(Some(reading))?.1)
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
    fn parts(&self) -> Option<([&'a [f32]; 3], &'a [Range])> {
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

/// The scores of the features that are there, from the table of a [`GaussianView`]. An empty reading is a gap.
#[inline(never)]
fn partial_scores(table: &[f32], reading: &[f32], scores: &mut [f32]) -> Option<()> {
    fill(scores, 0.0);
    let (states, len) = (scores.len(), scores.len() * reading.len());
    let (mut means, rest) = table.get(states..)?.split_at_checked(len)?;
    let (mut weights, rest) = rest.split_at_checked(len)?;
    let (ranges, mut peaks) = rest.split_at_checked(2 * reading.len())?;
    for (&value, range) in reading.iter().zip(cast(ranges)) {
        let own =
            (means.split_off(..states)?, weights.split_off(..states)?, peaks.split_off(..states)?);
        if is_within(value, range) {
            for (((score, mean), weight), peak) in
                scores.iter_mut().zip(own.0).zip(own.1).zip(own.2)
            {
                *score += peak - weight * (value - mean) * (value - mean);
            }
        } else if !value.is_nan() {
            scores.iter_mut().for_each(|score| *score -= f32::from(WILD));
        }
    }
    Some(())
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
            partial_scores(self.table, reading, scores);
        }
        Some(LogRow { row: scores, bounded: false })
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
            set(this.table, ranges + 2 * index, UNBOUNDED[0]);
            set(this.table, ranges + 2 * index + 1, UNBOUNDED[1]);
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

    /// See [`Gaussians::with_ranges`](crate::Gaussians::with_ranges).
    pub const fn set_ranges(&mut self, ranges: &[Range]) -> Result<(), Error> {
        if let Err(error) = ranges::check(self.features, ranges) {
            return Err(error);
        }
        let (ends, first, mut index) =
            (ranges.as_flattened(), self.states + 2 * self.means.len(), 0);
        while index < ends.len() {
            set(self.table, first + index, get(ends, index));
            index += 1;
        }
        Ok(())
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
                let peak = -0.5 * const_ln(TAU * get(self.variances, index));
                set(self.table, place + 2 * (self.means.len() + self.features), peak);
                sum.add(peak);
                feature += 1;
            }
            set(self.table, state, sum.value());
            state += 1;
        }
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
