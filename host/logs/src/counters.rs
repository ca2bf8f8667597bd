//! Telling what counts or numbers things from what measures them.

use crate::form::{Form, is_gap_in_numbers};
use crate::names::{is_clock_name, is_numbering_name, is_time_name, is_total_name};
use crate::survey::{Steps, Survey};
use crate::table::Table;
use std::collections::HashSet;

/// Whether numbers rise at least 100 times, and fall only by a restart: to under half, within a sequence.
fn only_rise(survey: &Survey, numbers: &[f64]) -> bool {
    let known = Vec::from_iter((0..numbers.len()).filter(|&row| !numbers[row].is_nan()));
    let rises_or_restarts = |pair: &[usize]| {
        let (last, next) = (numbers[pair[0]], numbers[pair[1]]);
        next >= last || (survey.continues(pair[1]) && (0.0..last / 2.0).contains(&next))
    };
    let steps = survey.steps(numbers);
    steps.rises() >= 100.max(50 * steps.falls()) && known.windows(2).all(rises_or_restarts)
}

/// Whether a rise speeds up at least three times, besides once for each restart. A level that warms, fills
/// or charges keeps its pace or tails off, whereas a meter follows its machine.
fn comes_in_spurts(steps: &Steps) -> bool {
    let gains = Vec::from_iter(steps.0.iter().map(|step| step.max(0.0)));
    // With ten rises in a block on average, rounding does not pass for a change of pace.
    let rows = (10 * gains.len()).div_ceil(steps.rises().max(1)).max(1);
    let paces = Vec::from_iter(gains.chunks_exact(rows).map(|block| block.iter().sum::<f64>()));
    let mean = paces.iter().sum::<f64>() / paces.len() as f64;
    let mut speeds_up = Vec::from_iter(paces.windows(3).map(|own| own[2] - own[0] > mean / 3.0));
    speeds_up.dedup();
    speeds_up.iter().filter(|&&is_spurt| is_spurt).count() >= 3 + steps.falls()
}

/// Whether a column is a sum of what has happened so far, as a meter's is. A clock is not.
pub fn is_total(table: &Table, survey: &Survey, column: usize) -> bool {
    let (name, numbers) = (&table.columns[column], survey.numbers(table, column));
    let steps = survey.steps(&numbers);
    (is_total_name(name) && steps.rises() >= 10.max(50 * steps.falls()))
        || (only_rise(survey, &numbers) && comes_in_spurts(&steps) && !is_time_name(name))
}

/// Whether a column numbers the parts of a log: it has no fractions, never returns to a value, and is
/// named so or counts from 0 or 1.
fn is_numbering(table: &Table, survey: &Survey, column: usize) -> bool {
    let mut parts = Vec::from_iter(survey.cells(column).filter(|cell| !is_gap_in_numbers(cell)));
    let rows = parts.len();
    parts.dedup();
    let counts_from =
        |first: usize| parts.iter().zip(first..).all(|(part, number)| part.parse() == Ok(number));
    let counts = parts.len() >= 5 && (counts_from(0) || counts_from(1));
    // A sensor that gives a new value in each row never returns to one either.
    let (name, are_runs) = (&table.columns[column], rows >= 2 * parts.len());
    let has_fractions = survey.numbers(table, column).iter().any(|own| own.fract().abs() > 0.0);
    !has_fractions
        && (is_numbering_name(name) || (are_runs && (counts || is_time_name(name))))
        && HashSet::<&&str>::from_iter(&parts).len() == parts.len()
}

/// A sort of column in which a later log will have other values, whatever its states.
#[derive(Clone, Copy, PartialEq)]
pub enum Counter {
    /// A clock, or a count of rows.
    Clock,
    Total,
    /// An ID, or the number of a session.
    Numbering,
    /// Anything else that only rises.
    Rising,
}

impl Counter {
    pub fn of(table: &Table, survey: &Survey, column: usize) -> Option<Self> {
        let (name, numbers) = (&table.columns[column], survey.numbers(table, column));
        let steps = survey.steps(&numbers);
        if table.forms[column] == Form::Time {
            Some(Self::Clock)
        } else if is_total_name(name) && steps.mostly_rise() {
            Some(Self::Total)
        } else if steps.are_even() || (is_clock_name(name) && steps.mostly_rise()) {
            Some(Self::Clock)
        } else if is_numbering(table, survey, column) {
            Some(if is_time_name(name) { Self::Clock } else { Self::Numbering })
        } else if only_rise(survey, &numbers) {
            Some(if is_total(table, survey, column) { Self::Total } else { Self::Rising })
        } else {
            None
        }
    }
}
