//! A model's probabilities as users write them, and their checks.
//!
//! These are `const`, so that a model can be a `static`; hence the `while` loops.

use crate::error::{Error, Table};
use crate::numeric::math::{self, floor_log2, power_of_two};
use crate::numeric::rows::{get, set};
use crate::numeric::sum::Sum;

/// The most states that a model can have: a state fits in a byte.
/// Where `usize` has 16 bits it is 32.
pub const MAX_STATES: usize = if usize::BITS == 16 { 32 } else { 256 };
/// The most symbols that a model can have: a symbol fits in a byte, beside [`MISSING`](crate::MISSING).
pub const MAX_SYMBOLS: usize = 255;
/// The most features that a reading can have.
/// Where `usize` has 16 bits it is 32.
pub const MAX_FEATURES: usize = if usize::BITS == 16 { 32 } else { 4096 };

/// A row that sums this close to 1 is kept as it is. Dividing would only add rounding errors, and
/// a model that is read out and loaded again would change.
const ROUNDING: f32 = power_of_two(-22);

/// How far from 1 a row may sum. The extra millionth admits 0.33 three times, however it rounds.
const SUM_TOLERANCE: f32 = 0.010_001;

/// A model's probabilities as users write them: flat tables with one row a state.
#[derive(Clone, Copy, Debug)]
pub struct Probabilities<'a> {
    /// The number of symbols, which may be 0.
    pub symbols: usize,
    /// π. Its length is the number of states.
    pub start: &'a [f32],
    /// a: `states` rows of `states`.
    pub transition: &'a [f32],
    /// b: `states` rows of `symbols`.
    pub emission: &'a [f32],
}

/// Whether a model can have these sizes.
pub(crate) const fn valid_sizes(states: usize, symbols: usize) -> bool {
    matches!(states, 1..=MAX_STATES) && symbols <= MAX_SYMBOLS
}

impl Probabilities<'_> {
    /// Checks the sizes, that every entry is a probability, and that every row sums to about 1.
    pub const fn check(&self) -> Result<(), Error> {
        let (states, symbols) = (self.start.len(), self.symbols);
        if !valid_sizes(states, symbols)
            || self.transition.len() != states * states
            || self.emission.len() != states * symbols
        {
            return Err(Error::Size);
        }
        if let Err(error) = check_rows(Table::Start, self.start, states) {
            return Err(error);
        }
        if let Err(error) = check_rows(Table::Transition, self.transition, states) {
            return Err(error);
        }
        check_rows(Table::Emission, self.emission, symbols)
    }
}

/// Checks that each row of `width` entries is a distribution.
#[inline(never)]
pub(crate) const fn check_rows(
    table: Table,
    mut entries: &[f32],
    width: usize,
) -> Result<(), Error> {
    let mut row = 0;
    while let Some((this @ [_, ..], rest)) = entries.split_at_checked(width) {
        match row_sum(this) {
            None => return Err(Error::Probability { table, row }),
            Some(sum) if (sum - 1.0).abs() <= SUM_TOLERANCE => {}
            Some(_) => return Err(Error::RowSum { table, row }),
        }
        (entries, row) = (rest, row + 1);
    }
    Ok(())
}

/// The sum of a row, unless an entry is negative, infinite or NaN.
#[inline(never)]
pub(crate) const fn row_sum(mut row: &[f32]) -> Option<f32> {
    let mut sum = Sum::ZERO;
    while let [entry, rest @ ..] = row {
        if !(*entry >= 0.0 && *entry <= f32::MAX) {
            return None;
        }
        sum.add(*entry);
        row = rest;
    }
    Some(sum.value())
}

/// Whether `log` is the logarithm of `probability`, to five digits.
pub(crate) const fn is_logarithm(log: f32, probability: f32) -> bool {
    if probability == 0.0 {
        return log == f32::NEG_INFINITY;
    }
    let expected = math::const_ln(probability);
    log <= 0.0 && (log - expected).abs() <= 1e-5 * (1.0 - expected)
}

/// What makes a checked row sum to 1.
pub(crate) const fn divisor(row: &[f32]) -> f32 {
    match row_sum(row) {
        Some(sum) if (sum - 1.0).abs() > ROUNDING => sum,
        _ => 1.0,
    }
}

/// How far apart a table's rows are, and its columns.
#[derive(Clone, Copy)]
pub(crate) struct Strides {
    row: usize,
    column: usize,
}

impl Strides {
    /// Row after row.
    pub const fn by_rows(width: usize) -> Self {
        Self { row: width, column: 1 }
    }

    /// Column after column.
    pub const fn by_columns(height: usize) -> Self {
        Self { row: 1, column: height }
    }

    pub const fn index(self, row: usize, column: usize) -> usize {
        row * self.row + column * self.column
    }
}

/// Copies checked rows of `width`, each made to sum to 1.
pub(crate) const fn normalise(mut from: &[f32], width: usize, to: &mut [f32], strides: Strides) {
    let mut row = 0;
    while let Some((entries @ [_, ..], rest)) = from.split_at_checked(width) {
        let sum = divisor(entries);
        let mut column = 0;
        while column < width {
            // The kernels compare bits, so there must be no −0, and no logarithm above 0.
            let entry = (get(entries, column) / sum).abs();
            set(to, strides.index(row, column), if entry > 1.0 { 1.0 } else { entry });
            column += 1;
        }
        (from, row) = (rest, row + 1);
    }
}

/// How many halvings below 1 the least probability but 0 can be.
pub(crate) const fn max_halvings(mut probabilities: &[f32]) -> u8 {
    let mut least = 1.0;
    while let [entry, rest @ ..] = probabilities {
        if *entry != 0.0 && *entry < least {
            least = *entry;
        }
        probabilities = rest;
    }
    if least < f32::MIN_POSITIVE { UNBOUNDED } else { -floor_log2(least) as u8 }
}

/// The [`max_halvings`] of a subnormal probability: more halvings than plain products have room for.
pub(crate) const UNBOUNDED: u8 = 255;

/// Checks that every entry lies in a range. A fault is reported with its row of `width`.
pub(crate) const fn check_range(
    entries: &[f32],
    width: usize,
    range: [f32; 2],
) -> Result<(), Error> {
    let (mut index, [least, greatest]) = (0, range);
    while index < entries.len() {
        if !(get(entries, index) >= least && get(entries, index) <= greatest) {
            return Err(Error::Parameter {
                row: match index.checked_div(width) {
                    Some(row) => row,
                    None => 0,
                },
            });
        }
        index += 1;
    }
    Ok(())
}
