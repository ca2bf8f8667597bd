//! Columns that are independent given the state: Gaussians, and symbols.
//!
//! A Gaussian costs z² nats, where z = (x − μ) / σ√2. Beyond z = 16, which is 22 standard deviations,
//! each doubling of z costs only 128 more. So the nearest state stays the nearest, and nothing wraps.

use super::units::{
    FLOOR, MAX_FIXED_FEATURES, MISSING_FEATURE, is_within, q16, whole, whole_range, wild_charge,
};
use crate::emission::evidence::{Emission, Evidence, Missing};
use crate::emission::fringes::{Fringe, are_sound, favour};
use crate::emission::ranges::Range;
use crate::error::Error;
use crate::model::source::Source;
use crate::numeric::hint::cold;
use crate::numeric::rows::copy;
use crate::numeric::short::ONE;
use crate::numeric::words::{cast, flat, words};
use core::f64::consts::{SQRT_2, TAU};

/// The fraction bits of z. So an `i32` holds it up to 16.
const Z_BITS: i32 = 27;
/// The narrowest Gaussian and the widest, in units of a reading.
const DEVIATIONS: core::ops::RangeInclusive<f64> = 0.1..=2e6;
/// The most that the log-normalisers of a state can add up to.
const NORMALISERS: i32 = 512 * ONE;
/// The most that one column costs near its mean.
const KNEE: i32 = 256 * ONE;

/// One column's parameters, in the units of the model.
#[derive(Clone, Copy, Debug)]
pub enum Column<'a> {
    /// A measurement.
    Gaussian {
        /// Each state's mean.
        means: &'a [f32],
        /// Each state's variance.
        variances: &'a [f32],
        /// The least valid value and the greatest.
        range: Range,
        /// What 1 stands for in a reading.
        unit: f64,
    },
    /// Symbols, with a row of probabilities for each state. One of 0 counts as e⁻²⁵⁶.
    Symbols(&'a [f32]),
}

/// Gaussians and symbols in fixed point.
///
/// The record has its number of features, the length of the rest, and the sum of each state's
/// log-normalisers. Then each column has its range, its number of symbols, and a row of logarithms for each.
/// If there are none, it has a `Line` for each state, and a row of log-normalisers.
/// The fringes come last.
#[derive(Clone, Copy, Debug)]
pub struct FixedColumns<'a> {
    states: usize,
    features: usize,
    table: &'a [i32],
}

words! {
    /// One Gaussian, as z = (x − `first`)·`slope` + `intercept` for `first` ≤ x ≤ `first` + `span`, where |z| < 16.
    struct Line {
        first: i32,
        span: i32,
        /// This and the intercept have [`Z_BITS`] fraction bits.
        slope: i32,
        intercept: i32,
    }
}

impl Line {
    const WORDS: usize = size_of::<Self>() / 4;

    /// The line for a mean and a standard deviation in units of a reading, if it fits.
    fn new(mean: f64, deviation: f64) -> Option<Self> {
        let slope = libm::round(f64::from(1 << Z_BITS) / (SQRT_2 * deviation));
        let reach = (f64::from(i32::MAX) - f64::from(ONE)) / slope;
        let (first, last) = (libm::ceil(mean - reach), libm::floor(mean + reach));
        let fits =
            DEVIATIONS.contains(&deviation) && first.abs().max(last.abs()) < f64::from(i32::MAX);
        fits.then(|| Self {
            first: whole(first),
            span: whole(last - first),
            slope: whole(slope),
            // Half of what the shift drops makes it round.
            intercept: whole((first - mean) * slope + f64::from(1 << (Z_BITS - 13))),
        })
    }
}

/// z² in Q16, or `None` for a value beyond the line's span.
#[inline(always)]
fn cost(value: i32, &Line { first, span, slope, intercept }: &Line) -> Option<i32> {
    let past = value.wrapping_sub(first);
    let z = past.wrapping_mul(slope).wrapping_add(intercept) >> (Z_BITS - 12);
    (past as u32 <= span as u32).then_some((z.wrapping_mul(z) as u32 >> 8) as i32)
}

/// A score less the cost of a value beyond the line's span. It is at least [`FLOOR`].
#[cold]
#[inline(never)]
fn after_far(score: i32, value: i32, &Line { first, span, slope, .. }: &Line) -> i32 {
    let mut gap = value.abs_diff(first.wrapping_add((span as u32 / 2) as i32));
    let mut cost = KNEE;
    while gap > span as u32 {
        (gap, cost) = (gap >> 1, cost + KNEE / 2);
    }
    let rest = gap.wrapping_mul(slope as u32).saturating_sub(1 << 31) >> 8;
    score.wrapping_sub(cost + rest as i32).max(FLOOR)
}

/// The rows that a column with so many symbols has.
#[inline(always)]
fn rows_of(symbols: i32) -> usize {
    if symbols == 0 { Line::WORDS + 1 } else { usize::from(symbols as u8) }
}

/// For a value that is not there, takes any log-normalisers back out, and charges for a wild one.
#[inline(never)]
fn skip_column(normalisers: &[i32], value: i32, scores: &mut [i32]) {
    let charge = wild_charge(value);
    for (state, score) in scores.iter_mut().enumerate() {
        *score =
            score.wrapping_sub(normalisers.get(state).copied().unwrap_or(0)).wrapping_sub(charge);
    }
}

/// Favours the nearest states for a reading of which so many features do not count, and tells the wild ones apart.
#[cold]
#[inline(never)]
pub(super) fn weigh_wild(
    fringes: &[i32],
    reading: &[i32],
    count: usize,
    scores: &mut [i32],
) -> Missing {
    favour(cast(fringes), reading, scores);
    let absent = reading.iter().filter(|&&value| value == MISSING_FEATURE).count();
    Missing::new(count, count.saturating_sub(absent)).charged()
}

impl<'a> FixedColumns<'a> {
    /// Takes the next record.
    #[inline(always)]
    pub(crate) fn read(source: &mut impl Source<'a>, states: usize) -> Option<Self> {
        let (features, len) = (source.word()? as usize, source.word()? as usize);
        Some(Self { states, features, table: source.take(len)? })
    }

    /// The numbers in a reading.
    pub fn features(&self) -> usize {
        self.features
    }

    /// Whether it has just its columns and its fringes. Any numbers in them are safe.
    pub(crate) fn is_sound(&self) -> bool {
        let skip = |mut rest: &'a [i32], _| {
            let &[least, greatest, symbols] = rest.split_off(..3)?.first_chunk()?;
            let has_each = symbols == 0 || least == 0 && greatest == symbols - 1 && symbols < 256;
            rest.get(rows_of(symbols) * self.states..).filter(|_| symbols >= 0 && has_each)
        };
        let columns = self.table.get(self.states..).filter(|_| self.features <= MAX_FIXED_FEATURES);
        columns
            .and_then(|columns| (0..self.features).try_fold(columns, skip))
            .is_some_and(|fringes| are_sound::<i32>(cast(fringes)))
    }
}

impl FixedColumns<'_> {
    /// Writes the record for some columns, and for fringes in the units of the model.
    ///
    /// # Errors
    /// [`Error::Size`] for too many, or [`Error::Parameter`] with a column whose unit is too coarse or
    /// too fine for it.
    pub fn write(
        states: usize,
        columns: &[Column],
        fringes: &[Fringe<f32>],
        table: &mut impl Extend<i32>,
    ) -> Result<(), Error> {
        let normaliser = |column: &Column, state: usize| match column {
            Column::Gaussian { variances, .. } => {
                variances.get(state).map_or(0, |&own| q16(-0.5 * libm::log(TAU * f64::from(own))))
            }
            Column::Symbols(_) => 0,
        };
        let normalisers = |state| columns.iter().map(move |column| normaliser(column, state));
        if states == 0
            || columns.len() > MAX_FIXED_FEATURES
            || (0..states).any(|state| normalisers(state).map(i32::abs).sum::<i32>() > NORMALISERS)
        {
            return Err(Error::Size);
        }
        let len = |column: &Column| {
            3 + if let Column::Symbols(all) = column { all.len() } else { rows_of(0) * states }
        };
        table.extend(
            [
                columns.len(),
                states + columns.iter().map(len).sum::<usize>() + size_of_val(fringes) / 4,
            ]
            .map(|len| len as i32),
        );
        table.extend((0..states).map(|state| normalisers(state).sum()));
        for (row, column) in columns.iter().enumerate() {
            match *column {
                Column::Symbols(all) => {
                    let symbols = all.len() / states;
                    table.extend([0, symbols as i32 - 1, symbols as i32]);
                    let each =
                        (0..symbols).flat_map(|symbol| all.iter().skip(symbol).step_by(symbols));
                    table.extend(each.map(|&p| q16(libm::log(p.into())).max(-KNEE)));
                }
                Column::Gaussian { means, variances, range, unit } => {
                    table.extend(whole_range(range, unit).into_iter().chain([0]));
                    for (&mean, &variance) in means.iter().zip(variances) {
                        let mean = f64::from(mean) / unit;
                        let deviation = libm::sqrt(variance.into()) / unit;
                        let line = match range[0] == range[1] {
                            // A constant's only valid reading costs the same whatever the unit is.
                            true => {
                                Some(Line { first: whole(mean), span: 0, slope: 0, intercept: 0 })
                            }
                            false => Line::new(mean, deviation),
                        };
                        table.extend(flat(&line.ok_or(Error::Parameter { row })?).iter().copied());
                    }
                    table.extend((0..states).map(|state| normaliser(column, state)));
                }
            }
        }
        for own in fringes {
            let Some(&Column::Gaussian { unit, .. }) = columns.get(usize::from(own.feature()))
            else {
                return Err(Error::Size);
            };
            table.extend(flat::<_, i32>(&whole_fringe(own, unit)).iter().copied());
        }
        Ok(())
    }
}

/// A fringe for readings in whole `unit`s.
pub(super) fn whole_fringe(own: &Fringe<f32>, unit: f64) -> Fringe<i32> {
    let nats = q16(own.nats.into());
    Fringe::new(own.feature(), whole_range(own.range, unit), own.state(), nats)
}

impl Emission<i32> for FixedColumns<'_> {
    type Input<'x> = &'x [i32];
    type Admitted<'x> = &'x [i32];

    #[inline(always)]
    fn states(&self) -> usize {
        self.states
    }

    #[inline(always)]
    fn admit<'x>(&self, reading: Self::Input<'x>) -> Result<Self::Admitted<'x>, Error> {
        if reading.len() == self.features { Ok(reading) } else { Err(Error::Size) }
    }

    #[inline(always)]
    fn scores<'a, 'x: 'a, const N: usize>(
        &'a self,
        reading: Self::Admitted<'x>,
        scores: &'a mut [i32],
    ) -> Option<Evidence<'a, i32>> {
        let states = scores.len();
        let mut table = self.table;
        let mut missing = 0;
        copy(table.split_off(..states)?, scores);
        for &value in reading {
            let &[least, greatest, symbols] = table.split_off(..3)?.first_chunk()?;
            let entries = table.split_off(..rows_of(symbols) * states)?;
            if !is_within(value, [least, greatest]) {
                cold();
                missing += 1;
                skip_column(
                    entries.get(Line::WORDS * states..).filter(|_| symbols == 0).unwrap_or(&[]),
                    value,
                    scores,
                );
            } else if symbols == 0 {
                let lines = cast::<_, Line>(entries.get(..Line::WORDS * states)?);
                for (score, line) in scores.iter_mut().zip(lines) {
                    *score = match cost(value, line) {
                        Some(cost) => score.wrapping_sub(cost),
                        None => after_far(*score, value, line),
                    };
                }
            } else {
                let logs = entries.get(usize::from(value as u8) * states..)?;
                scores
                    .iter_mut()
                    .zip(logs)
                    .for_each(|(score, log)| *score = score.wrapping_add(*log));
            }
        }
        let missing =
            if missing == 0 { Missing::NONE } else { weigh_wild(table, reading, missing, scores) };
        Some(Evidence::scores(scores, missing))
    }
}
