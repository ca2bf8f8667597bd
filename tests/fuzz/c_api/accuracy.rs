//! How far a result may be from the reference. Impossible must always match, and NaN never does.

use crate::common::worst;
use crate::model::{Model, rows};
use crate::observations::Observations;
use uhmm::ffi::fixed::UHMM_FIXED_ONE;

/// What the promised accuracy depends on, over the steps so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct Accuracy {
    fixed: bool,
    /// Some probability is 1e-4 or less.
    sparse: bool,
    steps: f64,
    /// The sum of each step's largest score from the caller. Their differences are rounded to f32,
    /// so results that cancel are only as good as that allows.
    magnitude: f64,
    /// No state has trailed by more.
    reach: f64,
}

fn largest(logs: impl IntoIterator<Item = f64>) -> f64 {
    worst(logs.into_iter().filter(|log| log.is_finite()).map(f64::abs))
}

impl Accuracy {
    pub fn of(model: &Model, observations: &Observations) -> Self {
        Self::default().after(model, &observations.logs, observations.are_scores())
    }

    /// After more rows of `logs`.
    pub fn after(mut self, model: &Model, logs: &[f64], from_caller: bool) -> Self {
        let entries = || rows(&model.spec).flat_map(|(_, row)| row.iter().copied());
        let least = entries().filter(|&entry| entry > 0.0).fold(1.0, f32::min);
        (self.fixed, self.sparse) =
            (model.fixed, self.sparse || entries().any(|entry| entry <= 1e-4));
        for row in logs.chunks(model.states()) {
            let size = largest(row.iter().copied());
            self.steps += 1.0;
            self.magnitude += if from_caller { size } else { 0.0 };
            self.reach += 2.0 * size - f64::from(least).ln();
        }
        self
    }

    /// Past these, differences saturate.
    fn is_saturated(self) -> bool {
        self.reach > 1e38
    }

    /// The error allowed in a score of this size.
    pub fn score(self, size: f64) -> f64 {
        let relative = if self.sparse { 1e-4_f64.max(3e-7 * self.steps) } else { 1e-6 };
        match self.fixed {
            _ if self.is_saturated() => f64::MAX,
            true => 1e-3 * self.steps,
            false => relative * size.abs().max(self.steps).max(self.magnitude),
        }
    }

    /// The error allowed in a posterior, and in the logarithm of a ratio of two.
    pub fn posterior(self) -> f64 {
        match self.fixed {
            true => self.score(0.0) + 1e-3,
            false => 3e-7 * self.magnitude + if self.sparse { 1e-3 } else { 1e-5 },
        }
    }

    #[track_caller]
    pub fn assert_score(self, actual: impl Into<f64>, expected: f64) {
        assert_near(actual, expected, self.score(expected));
    }

    #[track_caller]
    pub fn assert_distribution(self, actual: &[f64], expected: &[f64]) {
        for (&actual, &expected) in actual.iter().zip(expected) {
            assert!((0.0..=1.000_001).contains(&actual), "a probability of {actual}");
            assert_near(actual, expected, self.posterior());
        }
        assert_near(actual.iter().sum::<f64>(), 1.0, if self.fixed { 5e-3 } else { 2e-5 });
    }
}

#[track_caller]
pub fn assert_near(actual: impl Into<f64>, expected: f64, tolerance: f64) {
    let actual = actual.into();
    assert!(
        actual == expected || (actual - expected).abs() <= tolerance,
        "{actual:e} is not within {tolerance:e} of {expected:e}"
    );
}

/// Where a call stores a log-probability, as an `f32` or an `i64`.
#[derive(Clone, Copy, PartialEq)]
#[repr(C, align(8))]
pub struct LogProb([u8; 8]);

impl LogProb {
    /// A NaN, and an `i64` that no short sequence reaches.
    pub const UNSET: Self = Self(0x7FFF_FFFF_7FFF_FFFF_u64.to_ne_bytes());

    /// Its value, if the call succeeded. If not, it must be as it was.
    #[track_caller]
    pub fn read(self, succeeded: bool, model: &Model) -> Option<f64> {
        assert_eq!(self != Self::UNSET, succeeded);
        succeeded.then(|| match i64::from_ne_bytes(self.0) {
            _ if !model.fixed => f32::from_ne_bytes(*self.0.first_chunk().unwrap()).into(),
            i64::MIN => f64::NEG_INFINITY,
            log_prob => log_prob as f64 / f64::from(UHMM_FIXED_ONE),
        })
    }
}
