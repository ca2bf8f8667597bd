//! Telling what counts or numbers things from what measures them.

use crate::form::{Form, is_gap_in_numbers};
use crate::names::{is_clock_name, is_numbering_name, is_time_name, is_total_name};
use crate::survey::Survey;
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

/// Whether a column is a sum of what has happened so far, as a meter's is. A clock is not.
pub fn is_total(table: &Table, survey: &Survey, column: usize) -> bool {
    let (name, numbers) = (&table.columns[column], survey.numbers(table, column));
    let steps = survey.steps(&numbers);
    let is_steady = steps.0.iter().all(|step| (step - steps.0[0]).abs() < 0.01 * step);
    (is_total_name(name) && steps.rises() >= 10.max(50 * steps.falls()))
        || (only_rise(survey, &numbers) && !is_steady && !is_time_name(name))
}

/// Whether a column numbers the parts of a log: it never returns to a value, and is named so or counts from 0 or 1.
fn is_numbering(table: &Table, survey: &Survey, column: usize) -> bool {
    let mut parts = Vec::from_iter(survey.cells(column).filter(|cell| !is_gap_in_numbers(cell)));
    let rows = parts.len();
    parts.dedup();
    let counts_from =
        |first: usize| parts.iter().zip(first..).all(|(part, number)| part.parse() == Ok(number));
    let counts = parts.len() >= 5 && (counts_from(0) || counts_from(1));
    // A sensor that gives a new value in each row never returns to one either.
    let (name, are_runs) = (&table.columns[column], rows >= 2 * parts.len());
    (is_numbering_name(name) || (are_runs && (counts || is_time_name(name))))
        && HashSet::<&&str>::from_iter(&parts).len() == parts.len()
}

/// Whether a later log will have other values in a column, whatever its states.
pub fn is_counter(table: &Table, survey: &Survey, column: usize) -> bool {
    let (name, numbers) = (&table.columns[column], survey.numbers(table, column));
    let steps = survey.steps(&numbers);
    table.forms[column] == Form::Time
        || steps.are_even()
        || only_rise(survey, &numbers)
        || ((is_clock_name(name) || is_total_name(name)) && steps.mostly_rise())
        || is_numbering(table, survey, column)
}
