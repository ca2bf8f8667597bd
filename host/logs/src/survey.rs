//! A log's first rows, by which its columns are judged.

use crate::cells::Cells;
use crate::form::Form;
use crate::rows::Columns;
use crate::table::Table;
use anyhow::Result;
use std::collections::HashSet;

pub struct Survey {
    pub rows: Vec<Cells>,
    /// The columns that have a name, and that nobody has given a use.
    pub free: Vec<usize>,
    pub observed: Vec<usize>,
    /// Those of the sequence and the class.
    keys: Vec<usize>,
}

/// How a column moves from one row to the next, within sequences.
pub struct Steps(pub Vec<f64>);

impl Steps {
    pub fn count(&self, test: impl Fn(f64) -> bool) -> usize {
        self.0.iter().filter(|&&step| test(step)).count()
    }

    pub fn rises(&self) -> usize {
        self.count(|step| step > 0.0)
    }

    pub fn falls(&self) -> usize {
        self.count(|step| step < 0.0)
    }

    /// Whether they rise at least 3 times, and ten times as often as they fall.
    pub fn mostly_rise(&self) -> bool {
        self.rises() >= 3.max(10 * self.falls())
    }

    pub fn mostly_fall(&self) -> bool {
        self.falls() >= 3.max(10 * self.rises())
    }

    /// Whether nearly all are of one size. The slack is for jitter, lost rows, and counters that wrap.
    pub fn are_even(&self) -> bool {
        let Some(usual) = quantile(self.0.iter().copied(), 0.5) else { return false };
        let even = self.count(|step| (step - usual).abs() < 0.1 * usual.abs());
        even >= 10 && 10 * even >= 9 * self.0.len()
    }
}

/// The value that has this `share` of some values below it.
pub fn quantile(values: impl Iterator<Item = f64>, share: f64) -> Option<f64> {
    let mut values = Vec::from_iter(values);
    let at = Some((values.len() as f64 * share) as usize).filter(|&at| at < values.len())?;
    Some(*values.select_nth_unstable_by(at, f64::total_cmp).1)
}

impl Survey {
    pub fn new(table: &Table, named: Columns, rows: Vec<Cells>) -> Result<Self> {
        let find = |columns: Columns| -> Result<Vec<usize>> {
            columns.names().into_iter().map(|name| table.column(&name)).collect()
        };
        let (taken, keys) = (find(named)?, find(Columns { observed: &[], label: None, ..named })?);
        let is_taken = HashSet::<&usize>::from_iter(&taken);
        let is_free = |at: &usize| !is_taken.contains(at) && !table.columns[*at].is_empty();
        let free = (0..table.columns.len()).filter(is_free).collect();
        Ok(Self { rows, free, observed: taken[..named.observed.len()].into(), keys })
    }

    pub fn cells(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        self.rows.iter().map(move |row| &row[column])
    }

    /// Whether a row is in the same sequence as the one above it.
    pub fn continues(&self, row: usize) -> bool {
        row > 0 && self.keys.iter().all(|&key| self.rows[row - 1][key] == self.rows[row][key])
    }

    /// Each row's number in a column, or NaN. A column of anything else has none.
    pub fn numbers(&self, table: &Table, column: usize) -> Vec<f64> {
        let Form::Number(Some(unit)) = &table.forms[column] else { return Vec::new() };
        let mut numbers = table.numbers.clone();
        numbers.foresee(self.cells(column).take(1000));
        self.cells(column).map(|cell| numbers.parse(cell, unit).unwrap_or(f64::NAN)).collect()
    }

    /// The steps between those of a column's `numbers` that are there.
    pub fn steps(&self, numbers: &[f64]) -> Steps {
        let (mut steps, mut last) = (Vec::new(), None);
        for (row, &number) in numbers.iter().enumerate() {
            last = last.filter(|_| self.continues(row));
            if !number.is_nan() {
                steps.extend(last.replace(number).map(|last| number - last));
            }
        }
        Steps(steps)
    }
}
