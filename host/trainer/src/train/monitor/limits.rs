//! The limit on each sign of a fault, from what it reached on held-out parts of a healthy log.

use super::habits::Habits;
use super::states::{Healthy, States};
use crate::k_means::moments;
use crate::kinds::Rows;
use crate::model::{Limits, Monitor, Watch};
use std::ops::Range;
use uhmm::fixed::ONE;
use uhmm::raw::monitor::{self as core, Sign, Signs, monitor_words};

/// A column's level is steady enough to watch if its means over the parts vary by at most this share of its deviation.
const STEADY: f32 = 0.5;
/// The log must also hold so many independent samples of it.
const FEWEST_SAMPLES: f32 = 25.0;
/// An offset's allowance, in deviations, is so much; plus so many times the deviation of its means over stretches of so
/// many rows; plus √(so many rows / the log's), for slow changes that the log is too short to show.
const LEAST_ALLOWANCE: f32 = 0.25;
const WANDERING: f32 = 3.0;
const STRETCH: usize = 32;
const SHORT_LOG: f32 = 400.0;
/// What that of a residual's size has in place of the first two. Its mean is 0.8 in health.
const NOISE_ALLOWANCE: f32 = 2.0;
/// The limits with which the signs are measured. No sum reaches its cap then.
const TRIAL: Limits = Limits { single: 16.0, sum: 2048.0, allowance: 0.0 };
/// The log is cut into so many blocks.
const BLOCKS: usize = 24;
/// A column's four signs, times the rows for which an alarm lasts.
const SIGN_ROWS: f32 = 4.0 * 4.0;
/// The most times that [`memory`] raises the limit on a sum.
const MEMORY: f32 = 8.0;
/// Each limit is so many times what the log suggests.
const MARGIN: f32 = 1.15;

/// The standard deviation of the means of some stretches of values.
fn wandering<'a>(stretches: impl Iterator<Item = &'a [f32]>) -> f32 {
    let has_values = |own: &&[f32]| own.iter().any(|own| !own.is_nan());
    let means =
        Vec::from_iter(stretches.filter(has_values).map(|own| moments(own.iter().copied()).mean));
    moments(means.into_iter()).variance.sqrt()
}

/// How many offsets count as one independent sample: 1 / (1 − their correlation with the next).
fn memory(Habits { deviations, residuals, .. }: &Habits, path: &[u8]) -> f32 {
    let own =
        |&state: &u8| (deviations[usize::from(state)] / residuals[usize::from(state)]).powi(2);
    (2.0 * moments(path.iter().map(own)).mean).max(1.0)
}

/// The greatest of the blocks' peaks, but for the worst. That may be a glitch or a fault, which may have begun
/// in the block before, and from which a sum may take two more to fall.
fn second_peak(peaks: &[i32; BLOCKS]) -> i32 {
    let worst = (0..BLOCKS).max_by_key(|&block| peaks[block]).unwrap_or(0);
    let others = (0..BLOCKS).filter(|block| !(worst.saturating_sub(1)..=worst + 2).contains(block));
    others.map(|block| peaks[block]).max().unwrap_or(0)
}

/// What the held-out rows came to.
pub struct Calibrated {
    pub monitor: Monitor,
    /// The share of them that raised the alarm.
    pub seen_rate: f64,
}

impl Healthy<'_> {
    /// How a column is watched, with the limits for a trial.
    fn watch(&self, States { spec, path, .. }: &States, column: usize) -> Watch {
        let series = self.series(column, spec, path);
        let habits = series.habits(&(0..0));
        let each = series.offsets(&habits.means).into_iter().zip(path);
        let offsets = Vec::from_iter(each.map(|(offset, &state)| {
            (offset / habits.deviations[usize::from(state)]).clamp(-4.0, 4.0)
        }));
        let is_steady = !self.strays[column]
            && wandering(self.parts.iter().map(|own| &offsets[own.clone()])) <= STEADY;
        let is_steady = is_steady && path.len() as f32 >= FEWEST_SAMPLES * memory(&habits, path);
        let doubt = (SHORT_LOG / path.len() as f32).sqrt();
        let limits = |allowance| Limits { allowance: doubt + allowance, ..TRIAL };
        let level = limits(LEAST_ALLOWANCE + WANDERING * wandering(offsets.chunks(STRETCH)));
        Watch { level: is_steady.then_some(level), residual: limits(NOISE_ALLOWANCE) }
    }

    /// A monitor that has learnt from all but some rows.
    fn monitor(
        &self,
        States { spec, path, .. }: &States,
        columns: &[Watch],
        held_out: &Range<usize>,
        rate: f32,
    ) -> Monitor {
        let series = |column| self.series(column, spec, path);
        let habits =
            Vec::from_iter((0..columns.len()).map(|column| series(column).habits(held_out)));
        let repeats = Vec::from_iter((0..columns.len()).map(|column| series(column).repeats()));
        let table = |entry: &dyn Fn(usize, usize) -> f32| -> Rows {
            (0..spec.states.len())
                .map(|state| (0..columns.len()).map(|column| entry(column, state)).collect())
                .collect()
        };
        Monitor {
            rate,
            columns: columns.to_vec(),
            means: table(&|column, state| habits[column].means[state]),
            deviations: table(&|column, state| habits[column].deviations[state]),
            residuals: table(&|column, state| habits[column].residuals[state]),
            repeats: table(&|column, state| repeats[column][state]),
        }
    }

    /// Runs each part's monitor on that part, and shows `see` each row's number, a column, and its signs.
    fn rehearse(
        &self,
        states: &States,
        monitors: &[Monitor],
        mut see: impl FnMut(usize, usize, Signs),
    ) {
        for (part, monitor) in self.parts.iter().zip(monitors) {
            let (record, mut words) = (
                monitor.record::<f32>(&states.spec.emission),
                vec![0; monitor_words(self.floors.len())],
            );
            let monitor = core::Monitor::read(&mut Some(&record[..])).expect("the record is sound");
            for row in part.clone() {
                if self.data.sequences.binary_search_by_key(&row, |own| own.rows.start).is_ok() {
                    words.fill(0);
                }
                let (reading, state) = (self.data.slice(&(row..row + 1)), states.path[row].into());
                monitor.push_signs(&mut words, reading, state, |column, signs| {
                    see(row, column, signs)
                });
            }
        }
    }

    /// Sets the limits so that at most `rate` of healthy rows raise the alarm.
    pub fn calibrate(&self, states: &States, rate: f32) -> Calibrated {
        let (rows, width) = (states.path.len(), self.floors.len());
        let mut columns = Vec::from_iter((0..width).map(|column| self.watch(states, column)));
        let mut monitors = Vec::from_iter(
            self.parts.iter().map(|part| self.monitor(states, &columns, part, rate)),
        );
        let mut peaks = vec![[[0; BLOCKS]; 5]; width];
        self.rehearse(states, &monitors, |row, column, signs| {
            for (peaks, sign) in peaks[column].iter_mut().zip(signs) {
                peaks[row * BLOCKS / rows] = sign.max(peaks[row * BLOCKS / rows]);
            }
        });
        // The signs of all the columns share the rate. A sign's tail is taken to be exponential.
        let nats = libm::logf(SIGN_ROWS * width as f32 / rate);
        let reach = MARGIN * nats / libm::logf(rows as f32 / 2.0).max(1.0);
        let whole = self.monitor(states, &columns, &(0..0), rate);
        for (column, (watch, peaks)) in columns.iter_mut().zip(&peaks).enumerate() {
            let limit = |sign: Sign, trial: f32| {
                reach * trial * second_peak(&peaks[sign as usize]) as f32 / ONE as f32
            };
            // No limit is below what Gaussian noise would need.
            let set = |own: &mut Limits, single, sum, memory: f32| {
                own.single = limit(single, TRIAL.single).clamp(MARGIN * (2.0 * nats).sqrt(), 1e4);
                own.sum = limit(sum, TRIAL.sum)
                    .clamp(MARGIN * nats * memory / own.allowance.min(2.0), 1e4);
            };
            let habits = self.series(column, &states.spec, &states.path).habits(&(0..0));
            let memory = memory(&habits, &states.path).min(MEMORY);
            watch.level.iter_mut().for_each(|own| set(own, Sign::Outlier, Sign::Shift, memory));
            set(&mut watch.residual, Sign::Jump, Sign::Noise, 1.0);
        }
        monitors.iter_mut().for_each(|own| own.columns.clone_from(&columns));
        let mut raised = vec![false; rows];
        self.rehearse(states, &monitors, |row, _, signs| {
            raised[row] |= signs.iter().any(|&own| own > ONE)
        });
        let seen_rate = raised.iter().filter(|&&own| own).count() as f64 / rows as f64;
        Calibrated { monitor: Monitor { columns, ..whole }, seen_rate }
    }
}
