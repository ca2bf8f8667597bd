//! Logs whose rows come from several sensors, with a column to say which. No one model fits those.

use crate::cells::Cells;
use crate::clock::Clock;
use crate::counters::Counter;
use crate::form::Form;
use crate::names::{is_numbering_name, is_value_name, may_name_sensors};
use crate::survey::Survey;
use crate::table::Table;
use anyhow::{Error, Result};
use std::collections::{HashMap, HashSet};
use uhmm_trainer::text::excerpt;

const ADVICE: &str = "Give each sensor a column of its own, or keep the rows of one. If they are \
    sensors of one kind, sort the rows by this column and name it with --sequence. If it is \
    a sensor itself, name it with --observe";

/// A switch takes turns too, if it blinks or reports only its changes.
const SWITCHES: [&str; 8] = ["on", "off", "true", "false", "open", "closed", "high", "low"];

/// The columns whose names say that they name a sensor, and the one that each has named so far.
#[derive(Default)]
pub struct Sensors(Vec<(usize, Option<String>)>);

/// The rows at which a column changes.
fn changes(survey: &Survey, column: usize) -> impl Iterator<Item = usize> {
    (1..survey.rows.len())
        .filter(move |&row| survey.rows[row - 1][column] != survey.rows[row][column])
}

/// Whether the values of a column follow each other in a fixed cycle, a row each.
fn take_turns(survey: &Survey, column: usize) -> bool {
    let cells = Vec::from_iter(survey.cells(column).filter(|cell| !cell.is_empty()));
    if cells.iter().all(|cell| SWITCHES.iter().any(|word| word.eq_ignore_ascii_case(cell))) {
        return false;
    }
    let mut next = HashMap::new();
    let is_turn =
        |pair: &&[_]| next.insert(pair[0], pair[1]) == Some(pair[1]) && pair[0] != pair[1];
    cells.len() >= 50 && 10 * cells.windows(2).filter(is_turn).count() >= 9 * cells.len()
}

/// Whether a date's time stands or goes back only where a column changes, and does at many of those rows.
fn share_time(survey: &Survey, steps: &[f64], column: usize) -> bool {
    let changes = Vec::from_iter(changes(survey, column));
    let again = Vec::from_iter((1..steps.len()).filter(|&row| steps[row] <= 0.0));
    again.len() >= changes.len().clamp(1, 10)
        && 3 * again.len() >= changes.len()
        && again.iter().all(|row| changes.binary_search(row).is_ok())
}

impl Sensors {
    /// Refuses a log whose first rows show several sensors, in a column that the user has given no use.
    pub fn find(table: &Table, survey: &Survey, clock: Option<&Clock>) -> Result<Self> {
        let steps =
            clock.filter(|clock| clock.has_date()).map_or(Vec::new(), |clock| clock.steps(survey));
        // With no measurement beside it, a column has no sensor to name.
        let is_measured =
            |&at: &usize| table.forms[at] > Form::Time && Counter::of(table, survey, at).is_none();
        let is_mixed = |column: usize| {
            let (name, is_text) = (&table.columns[column], table.forms[column] == Form::Text);
            let is_named = may_name_sensors(name);
            (is_named
                && (is_text || is_numbering_name(name))
                && 4 * changes(survey, column).count() > survey.rows.len())
                || ((is_text || is_named)
                    && (take_turns(survey, column) || share_time(survey, &steps, column)))
        };
        for &column in &survey.free {
            if is_mixed(column) && survey.free.iter().chain(&survey.observed).any(is_measured) {
                let mut seen = HashSet::new();
                let names =
                    Vec::from_iter(survey.cells(column).filter(|cell| seen.insert(*cell)).take(2));
                return Err(refusal(table, column, names[0], names[1]));
            }
        }
        let mut read = survey.free.iter().chain(&survey.observed);
        let has_value = read.any(|&at| is_value_name(&table.columns[at]));
        let is_named = |at: &&usize| {
            let name = &*table.columns[**at];
            ["entity_id", "_field", "topic"].contains(&name)
                || (has_value && may_name_sensors(name))
        };
        Ok(Self(survey.free.iter().filter(is_named).map(|&at| (at, None)).collect()))
    }

    /// The columns that it checks.
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.0.iter().map(|(column, _)| *column)
    }

    /// Takes the next row. An export may list all of one sensor's rows before the next one's.
    pub fn check(&mut self, table: &Table, row: &Cells) -> Result<()> {
        for (column, first) in &mut self.0 {
            let name = &row[*column];
            if !name.is_empty() && first.get_or_insert_with(|| name.into()) != name {
                return Err(refusal(table, *column, first.as_deref().unwrap_or(""), name));
            }
        }
        Ok(())
    }
}

fn refusal(table: &Table, column: usize, one: &str, other: &str) -> Error {
    let (file, name, one, other) =
        (&table.name, &table.columns[column], excerpt(one), excerpt(other));
    anyhow::anyhow!(
        "{file}: column {name:?} names several sensors, such as {one} and {other}. {ADVICE}"
    )
}
