//! Means, floored variances and ranges, from moments.

use crate::emission::ranges::{Range, UNBOUNDED};
use crate::emission::statistics::Statistics;
use crate::model::settings::{Note, Training};
use crate::numeric::math::{max, saturate};
use crate::numeric::moments::Moments;
use crate::numeric::rows::{get, set};
use crate::numeric::sum::Sum;

/// A state that never left one value of a quantised feature puts the next value 16 nats behind.
const SHARE_OF_A_STEP: f32 = 1.0 / 32.0;
/// Counts that were stored without their steps give such a state this share of the overall variance.
const SHARE_OF_OVERALL: f32 = 1e-4;
/// A range grows to hold this many standard deviations on either side of each state's mean.
const REACH: f32 = 6.0;

/// The means and the variances of some Gaussians, with a row for each, and each feature's range.
pub(super) struct Spreads<'a> {
    pub means: &'a mut [f32],
    pub variances: &'a mut [f32],
    pub ranges: &'a mut [Range],
}

impl Spreads<'_> {
    /// Takes on the moments that have data, and notes the states that had some.
    pub fn estimate(&mut self, statistics: &Statistics, training: &Training, notes: &mut [Note]) {
        for feature in 0..self.ranges.len() {
            if let Some(overall) = self.estimate_feature(statistics, feature, training, notes) {
                self.fit_range(statistics.dimensions.rows(), feature, overall == 0.0);
            }
        }
    }

    /// Takes on one feature's means and variances. Returns its variance over all states, if it had data.
    fn estimate_feature(
        &mut self,
        statistics: &Statistics,
        feature: usize,
        training: &Training,
        notes: &mut [Note],
    ) -> Option<f32> {
        let features = self.ranges.len();
        let overall = statistics.overall_variance(feature)?;
        let step = statistics.resolutions.get(feature)?.step();
        for (row, (_, Moments { mean, variance })) in statistics.with_data(feature) {
            // About the mean as it is rounded, or the new model could explain the data worse.
            let rounding = mean.minus(Sum::new(mean.value()));
            let variance = variance.value() + rounding * rounding;
            let guard = match step {
                Some(step) if overall > 0.0 => SHARE_OF_A_STEP * step * step,
                _ if variance == 0.0 => SHARE_OF_OVERALL * overall,
                _ => 0.0,
            };
            let floor = max(guard, training.variance_floor(overall));
            set(self.means, row * features + feature, mean.value());
            set(self.variances, row * features + feature, max(variance, floor));
            if let Some(note) = notes.get_mut(row.checked_div(statistics.dimensions.components)?) {
                note.0 =
                    note.0 & !Note::EMISSION | if variance < floor { Note::FLOORED } else { 0 };
            }
        }
        Some(overall)
    }

    /// Makes a feature's range hold every state. One that is the same constant in them all gets just
    /// that value, because any other would give scores so vast that they drowned the other features.
    fn fit_range(&mut self, rows: usize, feature: usize, is_constant: bool) -> Option<()> {
        let features = self.ranges.len();
        let range = self.ranges.get_mut(feature)?;
        let first = get(self.means, feature);
        let indices = (0..rows).map(|row| row * features + feature);
        if range[0] == range[1] {
            *range = UNBOUNDED;
        }
        if *range == UNBOUNDED {
            if is_constant && indices.clone().all(|index| get(self.means, index) == first) {
                *range = [first; 2];
            }
            return Some(());
        }
        for index in indices {
            let mean = get(self.means, index);
            let reach = REACH * libm::sqrtf(get(self.variances, index));
            let ends = [-max(-range[0], reach - mean), max(range[1], mean + reach)];
            *range = ends.map(|end| saturate(end, f32::MAX));
        }
        Some(())
    }
}
