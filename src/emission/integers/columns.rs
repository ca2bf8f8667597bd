//! Columns that are independent given the state: Gaussians, and symbols.
//!
//! A Gaussian costs z² nats, where z = (x − μ) / σ√2. Beyond z = 16, which is 22 standard deviations,
//! each doubling of z costs only 128 more. So the nearest state stays the nearest, and nothing wraps.

use super::{MAX_FIXED_FEATURES, MISSING_FEATURE, is_within, whole, whole_range};
use crate::Error;
use crate::emission::ranges::{Range, WILD};
use crate::emission::{Emission, LogRow};
use crate::numeric::cold;
use crate::numeric::log_sum::ONE;
use crate::numeric::rows::copy;
use core::f64::consts::{SQRT_2, TAU};

/// The fraction bits of z. So an `i32` holds it up to 16.
const Z_BITS: i32 = 27;
/// The narrowest Gaussian and the widest, in units of a reading.
const DEVIATIONS: core::ops::RangeInclusive<f64> = 0.1..=2e6;
/// The most that the peaks of a state can add up to, and the most that one column costs near its mean.
const PEAKS: i32 = 512 * ONE;
const KNEE: i32 = 256 * ONE;
/// A score is raised to this often enough that it stays [bounded](LogRow::bounded).
const FLOOR: i32 = -3072 * ONE;
/// So many columns cannot take a score out of bounds from there.
const FEW: usize = 4;

type Words<'a> = &'a [i32];

/// One column's parameters, in the units of the model.
#[derive(Clone, Copy, Debug)]
pub enum Column<'a> {
    /// A measurement.
    Gaussian {
        /// One a state.
        means: &'a [f32],
        /// Likewise.
        variances: &'a [f32],
        /// Its valid values.
        range: Range,
        /// What 1 stands for in a reading.
        unit: f64,
    },
    /// Symbols, with a row of probabilities for each state. One of 0 counts as e⁻²⁵⁶.
    Symbols(&'a [f32]),
}

/// Gaussians and symbols in fixed point. `N` is the number of states, or 0.
///
/// The table has its own length, the sum of each state's peaks, and each column's range. Then each column
/// has its number of symbols, and a row of logarithms for each. If there are none, it has four words for
/// each state, as `cost` reads them, and then a row of peaks.
#[derive(Clone, Copy, Debug)]
pub struct FixedColumns<'a, const N: usize = 0> {
    states: usize,
    features: usize,
    table: &'a [i32],
}

/// z² in fixed point, by the first reading with z above −16, how many more have it below 16, and the
/// slope and the intercept of z from there. It is `None` for any other reading.
#[inline(always)]
fn cost(value: i32, &[first, more, slope, intercept]: &[i32; 4]) -> Option<i32> {
    let past = value.wrapping_sub(first);
    let z = past.wrapping_mul(slope).wrapping_add(intercept) >> (Z_BITS - 12);
    (past as u32 <= more as u32).then_some((z.wrapping_mul(z) as u32 >> 8) as i32)
}

/// The score after the cost of such another reading.
#[inline(never)]
fn after_far(score: i32, value: i32, &[first, more, slope, _]: &[i32; 4]) -> i32 {
    let (mut gap, mut cost) = (value.abs_diff(first.wrapping_add((more as u32 / 2) as i32)), KNEE);
    while gap > more as u32 {
        (gap, cost) = (gap >> 1, cost + KNEE / 2);
    }
    let rest = gap.wrapping_mul(slope as u32).saturating_sub(1 << 31) >> 8;
    score.wrapping_sub(cost + rest as i32).max(FLOOR)
}

/// Adds a symbol's logarithms to the scores. For a value that is not there, it takes any peaks back out,
/// and charges for a wild one. Returns the rest of the table.
#[inline(never)]
fn other_column<'a>(
    mut table: &'a [i32],
    (symbols, value, is_there): (u8, i32, bool),
    scores: &mut [i32],
) -> Option<&'a [i32]> {
    let (states, rows) = (scores.len(), if symbols == 0 { 5 } else { usize::from(symbols) });
    let entries = table.split_off(..rows * states)?;
    let charge = if is_there || value == MISSING_FEATURE { 0 } else { i32::from(WILD) * ONE };
    let (own, sign) =
        if is_there { (usize::from(value as u8), 1) } else { (4, -i32::from(symbols == 0)) };
    for (state, score) in scores.iter_mut().enumerate() {
        let entry = entries.get(own * states + state).map_or(0, |entry| entry.wrapping_mul(sign));
        *score = score.wrapping_add(entry).wrapping_sub(charge);
    }
    Some(table)
}

impl<'a, const N: usize> FixedColumns<'a, N> {
    /// Takes a table that [`write`](Self::write) made.
    #[inline(always)]
    pub const fn from_table(states: usize, features: usize, table: &'a [i32]) -> Self {
        Self { states, features, table }
    }

    /// The peaks, the ranges of so many columns, and the rest.
    #[inline(always)]
    fn parts(&self, features: usize) -> Option<(Words<'a>, &'a [[i32; 2]], Words<'a>)> {
        let (peaks, rest) = self.table.get(1..)?.split_at_checked(self.states())?;
        let (ranges, columns) = rest.split_at_checked(2 * features)?;
        Some((peaks, ranges.as_chunks().0, columns))
    }
}

impl FixedColumns<'_> {
    /// Writes the table for some columns.
    ///
    /// # Errors
    /// [`Error::Size`] for too many, or [`Error::Parameter`] with a column whose unit is too coarse or
    /// too fine for it.
    pub fn write(
        states: usize,
        columns: &[Column],
        table: &mut impl Extend<i32>,
    ) -> Result<(), Error> {
        let nats = |nats: f64| whole(nats * f64::from(ONE));
        let peak = |column: &Column, state: usize| match column {
            Column::Gaussian { variances, .. } => {
                variances.get(state).map_or(0, |&own| nats(-0.5 * libm::log(TAU * f64::from(own))))
            }
            Column::Symbols(_) => 0,
        };
        let peaks = |state| columns.iter().map(move |column| peak(column, state));
        if states == 0
            || columns.len() > MAX_FIXED_FEATURES
            || (0..states).any(|state| peaks(state).map(i32::abs).sum::<i32>() > PEAKS)
        {
            return Err(Error::Size);
        }
        let len = |column: &Column| {
            3 + if let Column::Symbols(all) = column { all.len() } else { 5 * states }
        };
        table.extend([(1 + states + columns.iter().map(len).sum::<usize>()) as i32]);
        table.extend((0..states).map(|state| peaks(state).sum()));
        table.extend(columns.iter().flat_map(|column| match *column {
            Column::Symbols(all) => [0, (all.len() / states) as i32 - 1],
            Column::Gaussian { range, unit, .. } => whole_range(range, unit),
        }));
        for (row, column) in columns.iter().enumerate() {
            match *column {
                Column::Symbols(all) => {
                    let symbols = all.len() / states;
                    table.extend([symbols as i32]);
                    let each =
                        (0..symbols).flat_map(|symbol| all.iter().skip(symbol).step_by(symbols));
                    table.extend(each.map(|&p| nats(libm::log(p.into())).max(-KNEE)));
                }
                Column::Gaussian { means, variances, range, unit } => {
                    table.extend([0]);
                    for (&mean, &variance) in means.iter().zip(variances) {
                        let (mean, deviation) =
                            (f64::from(mean) / unit, libm::sqrt(variance.into()) / unit);
                        let words = match range[0] == range[1] {
                            // A constant's only valid reading costs the same whatever the unit is.
                            true => Some([whole(mean), 0, 0, 0]),
                            false => words(mean, deviation),
                        };
                        table.extend(words.ok_or(Error::Parameter { row })?);
                    }
                    table.extend((0..states).map(|state| peak(column, state)));
                }
            }
        }
        Ok(())
    }
}

/// What [`cost`] reads, for a mean and a standard deviation in units of a reading.
fn words(mean: f64, deviation: f64) -> Option<[i32; 4]> {
    let slope = libm::round(f64::from(1 << Z_BITS) / (SQRT_2 * deviation));
    let reach = (f64::from(i32::MAX) - f64::from(ONE)) / slope;
    let (first, last) = (libm::ceil(mean - reach), libm::floor(mean + reach));
    let fits = DEVIATIONS.contains(&deviation) && first.abs().max(last.abs()) < f64::from(i32::MAX);
    // Half of what the shift drops makes it round.
    fits.then(|| {
        [first, last - first, slope, (first - mean) * slope + f64::from(1 << (Z_BITS - 13))]
            .map(whole)
    })
}

impl<const N: usize> Emission<i32> for FixedColumns<'_, N> {
    type Input<'x> = &'x [i32];
    /// The reading, and how many features are missing.
    type Admitted<'x> = (&'x [i32], u16);
    const ROWS: usize = 1;

    #[inline(always)]
    fn states(&self) -> usize {
        if N == 0 { self.states } else { N }
    }

    #[inline(always)]
    fn admit<'x>(&self, reading: Self::Input<'x>) -> Result<Self::Admitted<'x>, Error> {
        let parts = self.parts(reading.len()).filter(|_| reading.len() == self.features);
        let mut missing = 0;
        for (&value, &range) in reading.iter().zip(parts.ok_or(Error::Size)?.1) {
            if !is_within(value, range) {
                cold();
                missing += 1;
            }
        }
        Ok((reading, missing))
    }

    #[inline(always)]
    fn ignored((_, missing): Self::Admitted<'_>) -> u16 {
        missing
    }

    #[inline(always)]
    fn logs<'a, 'x: 'a>(
        &'a self,
        (reading, missing): Self::Admitted<'x>,
        work: &'a mut [i32],
    ) -> Option<LogRow<'a, i32>> {
        let (states, (peaks, ranges, mut table)) = (self.states(), self.parts(reading.len())?);
        let scores = work.get_mut(..states)?;
        copy(peaks, scores);
        for (place, &value) in reading.iter().enumerate() {
            let (symbols, is_there) =
                (*table.split_off_first()?, missing == 0 || is_within(value, *ranges.get(place)?));
            if symbols == 0 && is_there {
                let entries = table.split_off(..5 * states)?.get(..4 * states)?;
                for (score, words) in scores.iter_mut().zip(entries.as_chunks().0) {
                    *score = match cost(value, words) {
                        Some(cost) => score.wrapping_sub(cost),
                        None => (cold(), after_far(*score, value, words)).1,
                    };
                }
            } else {
                cold();
                table = other_column(table, (symbols as u8, value, is_there), scores)?;
            }
        }
        if reading.len() > FEW {
            scores.iter_mut().for_each(|score| *score = FLOOR.max(*score));
        }
        Some(LogRow { row: scores, bounded: true })
    }
}
