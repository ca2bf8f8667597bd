//! A monitor, as a model file has it: see [`uhmm::raw::monitor`].

use super::signals::{Reading, Scale};
use crate::kinds::{Emission, Rows, check_len, check_rows, read};
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use uhmm::fixed::ONE;
use uhmm::raw::front_end::MAX_SIGNAL;
use uhmm::raw::monitor::{self as core, Cusum, Usual};

/// A cumulative sum rises to at most so many times its limit.
const CAP: f64 = 2.0;

/// What a sign may reach in health, in standard deviations.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    /// On one reading.
    pub single: f32,
    /// On the cumulative sum of what each is above the `allowance`.
    pub sum: f32,
    pub allowance: f32,
}

/// How one column is watched.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Watch {
    /// For its offsets from the state's mean. One that drifts has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub level: Option<Limits>,
    pub residual: Limits,
}

/// Each table has a row for each state, and an entry for each column.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Monitor {
    /// The share of healthy rows that may raise the alarm.
    pub rate: f32,
    pub columns: Vec<Watch>,
    #[serde(deserialize_with = "read")]
    pub means: Rows,
    /// The standard deviations of the offsets, and of the residuals.
    #[serde(deserialize_with = "read")]
    pub deviations: Rows,
    #[serde(deserialize_with = "read")]
    pub residuals: Rows,
    /// The most times that a reading may repeat, or 0 for any number.
    #[serde(deserialize_with = "read")]
    pub repeats: Rows,
}

impl Limits {
    fn cusum(self) -> Cusum {
        let [allowance, sum] = [self.allowance, self.sum].map(|own| f64::from(own / self.single));
        let fixed = |number: f64| (number * f64::from(ONE)).round().min((1 << 30).into()) as i32;
        Cusum { allowance: fixed(allowance), weight: fixed(1.0 / sum), cap: fixed(CAP * sum) }
    }
}

impl Monitor {
    pub(super) fn check(&self, states: &[String], reads: &Emission) -> Result<()> {
        let width = reads.columns().len();
        check_len("\"columns\"", self.columns.len(), width, "columns")?;
        let tables = [
            ("means", &self.means),
            ("deviations", &self.deviations),
            ("residuals", &self.residuals),
            ("repeats", &self.repeats),
        ];
        for (name, rows) in tables {
            check_rows(&format!("{name:?}"), rows, states, width, "columns")?;
            let is_sound = |own: &f32| {
                own.is_finite()
                    && (name == "means" || *own > 0.0 || name == "repeats" && *own == 0.0)
            };
            ensure!(
                rows.iter().flatten().all(is_sound),
                "{name:?} has a number that is out of range"
            );
        }
        let mut limits =
            self.columns.iter().flat_map(|own| own.level.into_iter().chain([own.residual]));
        let are_sound = |Limits { single, sum, allowance }| {
            [single, sum].iter().all(|own| (0.5..=1e6).contains(own))
                && (0.0..=1e6).contains(&allowance)
        };
        ensure!(
            limits.all(are_sound) && (0.0..=1.0).contains(&self.rate),
            "its limits are from 0.5 to 1e6, its allowances from 0 to 1e6, and its rate from 0 to 1"
        );
        ensure!(
            reads.valid().as_flattened().iter().all(|own| own.abs() <= 1e20),
            "its emission needs \"ranges\", within ±1e20"
        );
        Ok(())
    }

    /// Its record, for a model that reads a log so.
    pub(crate) fn record<S: Reading>(&self, reads: &Emission) -> Vec<u32> {
        let each = reads.valid().into_iter().zip(reads.units()).enumerate();
        let scales = Vec::from_iter(each.map(|(column, (range, resolution))| {
            let [least, greatest] = range.map(f64::from);
            let reach = (greatest - least).max(self.deviations[0][column].into()) / 2.0;
            Scale {
                range,
                origin: least.midpoint(greatest),
                unit: reach / f64::from(MAX_SIGNAL),
                resolution,
            }
        }));
        let usual = |state: usize, column: usize| {
            let (scale, watch) = (&scales[column], &self.columns[column]);
            let weight = |rows: &Rows, limits: Limits| {
                let limit = f64::from(rows[state][column]) * f64::from(limits.single) / scale.unit;
                (f64::from(1 << 28) / limit.max(2.0)).round() as i32
            };
            let repeats = self.repeats[state][column];
            Usual {
                mean: scale.signal(self.means[state][column].into()),
                offset_weight: watch.level.map_or(0, |own| weight(&self.deviations, own)),
                residual_weight: weight(&self.residuals, watch.residual),
                repeat_weight: if repeats > 0.0 {
                    (ONE as f32 / repeats.max(1.0)) as i32
                } else {
                    0
                },
            }
        };
        let watch = |own: &Watch| core::Watch {
            shift: own.level.unwrap_or(own.residual).cusum(),
            noise: own.residual.cusum(),
        };
        let (width, mut record) = (scales.len(), Vec::new());
        let monitor = core::Monitor {
            columns: &Vec::from_iter(scales.iter().map(S::column)),
            watches: &Vec::from_iter(self.columns.iter().map(watch)),
            usual: &Vec::from_iter(
                (0..self.means.len() * width).map(|own| usual(own / width, own % width)),
            ),
        };
        monitor.write(&mut record);
        record
    }
}
