//! A last digit that flickers, as between 0 and 2 W.
//!
//! Likelihood gains more from giving each of its values a state than from finding a rare level. So a model is
//! passed over if nearly all its visits to one state are no more than a flicker, and those are many.

use crate::data::{DataSet, Sequence};
use crate::run::Run;
use std::ops::Range;

/// A flicker is at most so many of its column's least steps.
const STEPS: f32 = 5.0;
/// It is also at most this share of the column's span, or the second if the column has only a few levels.
const SHARES: [f32; 2] = [1.0 / 16.0, 1.0 / 100.0];
const FEW_LEVELS: usize = 8;
/// A state follows it if that explains so many of its visits, this share of them, and the next of all states'.
const FEWEST: usize = 10;
const OF_OWN: f32 = 0.8;
const OF_ALL: f32 = 0.1;

/// Readings that hold are few, and each weighs as much as many rows, so less will show it.
const FEWEST_HELD: usize = 2;
const OF_OWN_HELD: f32 = 0.3;

/// A column whose readings often move by no more than `size`.
struct Digit {
    column: usize,
    size: f32,
}

#[derive(Default)]
pub struct Flicker(Vec<Digit>);

impl Digit {
    fn of(data: &DataSet, column: usize) -> Option<Self> {
        let (values, mut levels) =
            (data.column(column).filter(|value| !value.is_nan()), Vec::new());
        let steps = values
            .clone()
            .zip(values.clone().skip(1))
            .map(|(a, b)| (a - b).abs())
            .filter(|&step| step > 0.0);
        let has_many = values.clone().any(|value| {
            levels.extend((!levels.contains(&value)).then_some(value));
            levels.len() >= FEW_LEVELS
        });
        let span = values.clone().reduce(f32::max)? - values.reduce(f32::min)?;
        let size =
            (STEPS * steps.clone().reduce(f32::min)?).min(SHARES[usize::from(!has_many)] * span);
        let fewest = if data.has_holds { FEWEST_HELD } else { FEWEST };
        (steps.filter(|&step| step <= size).count() >= fewest).then_some(Self { column, size })
    }

    /// Whether it moved into some rows and out of them, and no further in between.
    fn explains(&self, data: &DataSet, rows: &Range<usize>) -> bool {
        let value = |row: usize| data.values[row * data.columns.len() + self.column];
        let before = value(rows.start - 1);
        before != value(rows.start)
            && value(rows.end - 1) != value(rows.end)
            && !(rows.start..=rows.end).any(|row| (value(row) - before).abs() > self.size)
    }
}

impl Flicker {
    pub fn find(data: &DataSet) -> Self {
        let measured =
            (0..data.columns.len()).filter(|&column| data.symbols[column].names.is_empty());
        Self(measured.filter_map(|column| Digit::of(data, column)).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a model's best paths through some sequences follow it.
    pub fn is_followed(&self, run: &dyn Run, data: &DataSet, sequences: &[Sequence]) -> bool {
        let mut visits = vec![Vec::new(); uhmm::MAX_STATES];
        for Sequence { rows, .. } in sequences.iter().filter(|_| !self.is_empty()) {
            let path = run.viterbi(data.slice(rows)).unwrap_or_default().found;
            let changes =
                Vec::from_iter((1..path.len()).filter(|&step| path[step] != path[step - 1]));
            for ends in changes.windows(2) {
                visits[usize::from(path[ends[0]])].push(rows.start + ends[0]..rows.start + ends[1]);
            }
        }
        let all: usize = visits.iter().map(Vec::len).sum();
        let (fewest, of_own) =
            if data.has_holds { (FEWEST_HELD, OF_OWN_HELD) } else { (FEWEST, OF_OWN) };
        let follows = |own: &Vec<Range<usize>>, digit: &Digit| {
            let explained = own.iter().filter(|rows| digit.explains(data, rows)).count();
            explained >= fewest
                && explained as f32 >= (of_own * own.len() as f32).max(OF_ALL * all as f32)
        };
        visits.iter().any(|own| self.0.iter().any(|digit| follows(own, digit)))
    }
}
