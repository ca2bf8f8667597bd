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
use crate::numeric::rows::{copy, row};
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
/// The table has its own length, and the sum of each state's peaks. Then each column has its range and
/// its number of symbols, and a row of logarithms for each. If there are none, it has four words for
/// each state, as [`cost`] reads them, and then a row of peaks.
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

/// Takes a missing column's peaks back out of the scores, and charges for a wild value.
#[inline(never)]
fn leave_out(value: i32, peaks: &[i32], scores: &mut [i32]) {
    let charge = if value == MISSING_FEATURE { 0 } else { i32::from(WILD) * ONE };
    for (state, score) in scores.iter_mut().enumerate() {
        *score = score.wrapping_sub(charge).wrapping_sub(peaks.get(state).copied().unwrap_or(0));
    }
}

impl<'a, const N: usize> FixedColumns<'a, N> {
    /// Takes a table that [`write`](Self::write) made.
    #[inline(always)]
    pub const fn from_table(states: usize, features: usize, table: &'a [i32]) -> Self {
        Self { states, features, table }
    }

    /// Takes the next column off a table: its range, whether it has symbols, and its entries.
    #[inline(always)]
    fn next(&self, table: &mut &'a [i32]) -> Option<([i32; 2], bool, &'a [i32])> {
        let &[least, greatest, symbols] = table.split_off(..3)? else { return None };
        let rows = if symbols == 0 { 5 } else { usize::from(symbols as u8) };
        Some(([least, greatest], symbols != 0, table.split_off(..rows * self.states())?))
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
        for (row, column) in columns.iter().enumerate() {
            match *column {
                Column::Symbols(all) => {
                    let symbols = all.len() / states;
                    table.extend([0, symbols as i32 - 1, symbols as i32]);
                    let each =
                        (0..symbols).flat_map(|symbol| all.iter().skip(symbol).step_by(symbols));
                    table.extend(each.map(|&p| nats(libm::log(p.into())).max(-KNEE)));
                }
                Column::Gaussian { means, variances, range, unit } => {
                    table.extend(whole_range(range, unit).into_iter().chain([0]));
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
        let table = self.table.get(1 + self.states()..).filter(|_| reading.len() == self.features);
        let (mut table, mut missing) = (table.ok_or(Error::Size)?, 0);
        for &value in reading {
            missing += u16::from(!is_within(value, self.next(&mut table).ok_or(Error::Size)?.0));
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
        let (states, mut table) = (self.states(), self.table.get(1..)?);
        let scores = work.get_mut(..states)?;
        copy(table.split_off(..states)?, scores);
        for &value in reading {
            let (range, has_symbols, entries) = self.next(&mut table)?;
            if missing != 0 && !is_within(value, range) {
                cold();
                leave_out(
                    value,
                    if has_symbols { &[] } else { entries.get(4 * states..)? },
                    scores,
                );
            } else if has_symbols {
                let logs = row(entries, usize::from(value as u8), states)?;
                scores
                    .iter_mut()
                    .zip(logs)
                    .for_each(|(score, log)| *score = score.wrapping_add(*log));
            } else {
                for (score, words) in
                    scores.iter_mut().zip(entries.get(..4 * states)?.as_chunks().0)
                {
                    *score = match cost(value, words) {
                        Some(cost) => score.wrapping_sub(cost),
                        None => (cold(), after_far(*score, value, words)).1,
                    };
                }
            }
        }
        if reading.len() > FEW {
            scores.iter_mut().for_each(|score| *score = FLOOR.max(*score));
        }
        Some(LogRow { row: scores, bounded: true })
    }
}
