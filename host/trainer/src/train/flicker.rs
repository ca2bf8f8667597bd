//! A last digit that flickers, as between 0 and 2 W.
//!
//! Likelihood gains more from giving each of its values a state than from finding a rare level. But states last,
//! so a model whose states follow the flicker is passed over.

use crate::data::{DataSet, Sequence};
use crate::run::Run;
use std::collections::BTreeMap;

/// A digit is at most this share of its column's span.
const DIGIT: f32 = 1.0 / 16.0;
/// It flickers if it does so at least so many times.
const FEWEST: usize = 10;
/// A model follows it if its state changes at one in so many of those.
const FOLLOWED: usize = 4;

/// The rows that step away from both their neighbours by a last digit, in order.
#[derive(Default)]
pub struct Flicker(Vec<usize>);

/// Those of a column's commonest such pair of values.
fn rows_of(data: &DataSet, column: usize) -> Vec<usize> {
    let values = data.column(column);
    let (low, high) =
        (values.clone().fold(f32::MAX, f32::min), values.clone().fold(f32::MIN, f32::max));
    let threes = values.clone().zip(values.clone().skip(1)).zip(values.skip(2));
    let mut pairs = BTreeMap::<_, Vec<usize>>::new();
    for (row, ((before, own), after)) in threes.enumerate() {
        if before == after && own != before && (own - before).abs() <= DIGIT * (high - low) {
            pairs
                .entry([own.min(before), own.max(before)].map(f32::to_bits))
                .or_default()
                .push(row + 1);
        }
    }
    pairs.into_values().max_by_key(Vec::len).filter(|rows| rows.len() >= FEWEST).unwrap_or_default()
}

impl Flicker {
    pub fn find(data: &DataSet) -> Self {
        let measured =
            (0..data.columns.len()).filter(|&column| data.symbols[column].names.is_empty());
        let mut rows = Vec::from_iter(measured.flat_map(|column| rows_of(data, column)));
        rows.sort_unstable();
        Self(rows)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a model's best paths through some sequences follow it.
    pub fn is_followed(&self, run: &dyn Run, data: &DataSet, sequences: &[Sequence]) -> bool {
        let (mut flickers, mut changes) = (0, 0);
        for Sequence { rows, .. } in sequences {
            let before = |end: usize| self.0.partition_point(|&row| row < end);
            let own = self.0.get(before(rows.start + 1)..before(rows.end - 1)).unwrap_or_default();
            if let Some(Ok(path)) = (!own.is_empty()).then(|| run.viterbi(data.slice(rows))) {
                let is_change =
                    |step: &usize| path[*step] != path[step - 1] && path[*step] != path[step + 1];
                changes += own.iter().map(|row| row - rows.start).filter(is_change).count();
                flickers += own.len();
            }
        }
        changes > 0 && FOLLOWED * changes >= flickers
    }
}
