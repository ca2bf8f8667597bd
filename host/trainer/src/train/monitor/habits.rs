//! What one column does in health, given the state at each row.

use crate::data::DataSet;
use crate::k_means::{Moments, moments};
use std::ops::Range;

/// The lengths of running level that may predict a reading.
const LENGTHS: [u32; 7] = [64, 32, 16, 8, 4, 2, 1];
/// A value is left out of a mean and a deviation if it is so many deviations away.
const OUTLYING: f32 = 6.0;
/// A state needs so many rows to have a mean and a deviation of its own.
const FEWEST_ROWS: usize = 8;
/// A column drifts if some part of the log has this share of its rows beyond the middle 98% of all the other parts'.
const STRAYING: f64 = 0.25;
/// A sensor that repeats this share of its readings may rest on one for any time.
const RESTFUL: f64 = 0.9;
/// A healthy sensor's longest run of repeats may be so many times that in the log, and so many more.
const REPEATS_FACTOR: f64 = 3.0;
const MORE_REPEATS: f64 = 10.0;

/// One column of a log, with the state at each row.
#[derive(Clone, Copy)]
pub struct Series<'a> {
    pub data: &'a DataSet,
    pub column: usize,
    pub path: &'a [u8],
    pub states: usize,
    /// The least standard deviation.
    pub floor: f32,
}

/// Each has an entry for each state.
pub struct Habits {
    pub means: Vec<f32>,
    pub deviations: Vec<f32>,
    pub residuals: Vec<f32>,
}

/// Those of the values that are no outliers.
fn trimmed(values: &[f32]) -> Moments {
    (0..3).fold(moments(values.iter().copied()), |Moments { mean, variance }, _| {
        moments(
            values.iter().copied().filter(|own| (own - mean).abs() <= OUTLYING * variance.sqrt()),
        )
    })
}

/// Whether a column goes, for a good part of the log, where it does not in the rest.
pub fn strays(data: &DataSet, column: usize, parts: &[Range<usize>]) -> bool {
    let values = Vec::from_iter(data.column(column));
    parts.iter().any(|part| {
        let mut others = [&values[..part.start], &values[part.end..]].concat();
        others.retain(|own| !own.is_nan());
        let Some(last) = others.len().checked_sub(1) else { return false };
        let [low, high] = [last / 100, last - last / 100]
            .map(|at| *others.select_nth_unstable_by(at, f32::total_cmp).1);
        let beyond = values[part.clone()].iter().filter(|&&own| own < low || own > high);
        beyond.count() as f64 > STRAYING * part.len() as f64
    })
}

impl Series<'_> {
    fn value(&self, row: usize) -> f32 {
        self.data.values[row * self.data.columns.len() + self.column]
    }

    /// For each state, the moments of what its rows outside `held_out` have in `values`. A state with few of those
    /// takes all its rows.
    fn by_state(&self, values: &[f32], held_out: &Range<usize>) -> Vec<Moments> {
        let own = |state: usize, skipped: &Range<usize>| {
            let rows = (0..values.len())
                .filter(|row| usize::from(self.path[*row]) == state && !skipped.contains(row));
            Vec::from_iter(rows.map(|row| values[row]).filter(|own| !own.is_nan()))
        };
        let each = (0..self.states).map(|state| {
            let choices = [own(state, held_out)]
                .into_iter()
                .chain(std::iter::once_with(|| own(state, &(0..0))));
            trimmed(
                &{ choices }
                    .find(|own| own.len() >= FEWEST_ROWS)
                    .unwrap_or_else(|| values.to_vec()),
            )
        });
        each.collect()
    }

    /// Each row's value, less its state's mean.
    pub fn offsets(&self, means: &[f32]) -> Vec<f32> {
        (0..self.path.len())
            .map(|row| self.value(row) - means[usize::from(self.path[row])])
            .collect()
    }

    /// Each offset, less a running level of those before it in its sequence.
    fn residuals(&self, offsets: &[f32], length: u32) -> Vec<f32> {
        let mut residuals = vec![f32::NAN; offsets.len()];
        for sequence in &self.data.sequences {
            let mut level = f32::NAN;
            for row in sequence.rows.clone().filter(|&row| !offsets[row].is_nan()) {
                residuals[row] = offsets[row] - level;
                level = if level.is_nan() {
                    offsets[row]
                } else {
                    level + residuals[row] / length as f32
                };
            }
        }
        residuals
    }

    fn means(&self, held_out: &Range<usize>) -> Vec<Moments> {
        self.by_state(&Vec::from_iter(self.data.column(self.column)), held_out)
    }

    /// The logarithm of the least root mean square error with which a running level predicts the offsets, on `parts`
    /// that the means did not come from.
    pub fn log_error(&self, parts: &[Range<usize>]) -> f64 {
        let mut squares = [0.0; LENGTHS.len()];
        for part in parts {
            let offsets =
                self.offsets(&Vec::from_iter(self.means(part).iter().map(|own| own.mean)));
            for (sum, length) in squares.iter_mut().zip(LENGTHS) {
                let own = &self.residuals(&offsets, length)[part.clone()];
                *sum += own
                    .iter()
                    .filter(|own| !own.is_nan())
                    .map(|&own| f64::from(own).powi(2))
                    .sum::<f64>();
            }
        }
        let least = squares.into_iter().fold(f64::MAX, f64::min);
        0.5 * libm::log(least / self.path.len() as f64 + f64::from(self.floor).powi(2))
    }

    /// As the rows outside `held_out` show them.
    pub fn habits(&self, held_out: &Range<usize>) -> Habits {
        let levels = self.means(held_out);
        let means = Vec::from_iter(levels.iter().map(|own| own.mean));
        let mut residuals = self.residuals(&self.offsets(&means), 1);
        // One across a change of state belongs to neither.
        let changes = (1..self.path.len()).filter(|&row| self.path[row] != self.path[row - 1]);
        changes.for_each(|row| residuals[row] = f32::NAN);
        let residuals = self.by_state(&residuals, held_out);
        Habits {
            means,
            deviations: levels.iter().map(|own| own.variance.sqrt().max(self.floor)).collect(),
            residuals: residuals
                .iter()
                .map(|own| (own.variance + own.mean.powi(2)).sqrt().max(self.floor))
                .collect(),
        }
    }

    /// For each state, the most times that a healthy reading may repeat, or 0 for any number.
    pub fn repeats(&self) -> Vec<f32> {
        let (mut rows, mut repeats, mut longest) =
            (vec![1.0; self.states], vec![0.0; self.states], vec![0.0; self.states]);
        let (mut latest, mut run) = (f32::NAN, 0.0);
        for (row, &state) in
            self.path.iter().enumerate().filter(|&(row, _)| !self.value(row).is_nan())
        {
            let state = usize::from(state);
            run = if std::mem::replace(&mut latest, self.value(row)) == self.value(row) {
                run + 1.0
            } else {
                0.0
            };
            rows[state] += 1.0;
            repeats[state] += f64::min(run, 1.0);
            longest[state] = f64::max(longest[state], run);
        }
        let limit = |state: usize| {
            let is_restful =
                repeats[state] > RESTFUL * rows[state] || rows[state] < FEWEST_ROWS as f64;
            if is_restful { 0.0 } else { (REPEATS_FACTOR * longest[state] + MORE_REPEATS) as f32 }
        };
        (0..self.states).map(limit).collect()
    }
}
