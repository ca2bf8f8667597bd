//! How counts become a model, and what a commit has to tell.

use crate::error::Error;
use crate::numeric::math::{max, min};

/// The least variance, weight or prior. The greatest is its inverse. Within them no step overflows
/// or depends on how an FPU treats subnormal numbers.
pub(crate) const LEAST: f32 = 1e-36;
pub(crate) const POSITIVE: [f32; 2] = [LEAST, 1.0 / LEAST];

/// One setting for each of a model's tables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct PerTable<T> {
    /// For π.
    pub start: T,
    /// For a.
    pub transition: T,
    /// For b: the symbols' probabilities, or the Gaussians.
    pub emission: T,
}

impl<T: Copy> PerTable<T> {
    /// One value for all three tables.
    pub const fn all(value: T) -> Self {
        Self { start: value, transition: value, emission: value }
    }
}

/// How counts become a model.
///
/// ```
/// use uhmm::{PerTable, Training};
///
/// let maximum_likelihood = Training { pseudocounts: PerTable::all(0.0), ..Training::DEFAULT };
/// let mut calibration = Training::DEFAULT;
/// calibration.frozen.transition = true;
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Training {
    /// What is added to each count, from 0 to 1e30: a Dirichlet prior, whose mode is the estimate.
    /// 0 gives maximum likelihood. hmmlearn's priors are these plus 1. Gaussians have no prior,
    /// and a Poisson rate's is added to its events.
    ///
    /// A start or transition probability that is 0 stays 0, even if it was a commit without
    /// pseudocounts that made it so. A symbol's gets its pseudocount.
    pub pseudocounts: PerTable<f32>,
    /// The tables to leave as they are.
    pub frozen: PerTable<bool>,
    /// No variance falls below resolution² / 32, for the least step that its feature was seen to
    /// take. Nor does it fall below this fraction, from 0 to 1, of its feature's variance over all states.
    pub variance_fraction: f32,
    /// Nor below this, which is from 1e-36 to 1e36. 0 suits any unit: it stands for 1e-12, times the feature's
    /// variance held within 1e-12 to 1. A feature that never varied at all gets at least [`CONSTANT_VARIANCE`].
    pub least_variance: f32,
    /// The most times that a fit commits its counts.
    pub iterations: u32,
    /// A fit has converged when an iteration gains no more than this many nats an observation.
    /// With 0 it never has.
    pub tolerance: f32,
}

/// The least variance of a feature that never varied. Its data gives no scale, and with a tiny
/// variance its first small change would drown every other feature.
pub const CONSTANT_VARIANCE: f32 = 1e-3;

/// A variance that is less than this, in a feature of about unit size, comes of rounding.
const NEGLIGIBLE_VARIANCE: f32 = 1e-12;

/// No count or pseudocount is greater, so that sums of them cannot overflow.
pub(crate) const GREATEST_COUNT: f32 = 1e30;

impl Training {
    /// Pseudocounts of 0.1, nothing frozen, 0 for `variance_fraction` and `least_variance`,
    /// and up to 100 iterations with a tolerance of 1e-5.
    pub const DEFAULT: Self = Self {
        pseudocounts: PerTable::all(0.1),
        frozen: PerTable::all(false),
        variance_fraction: 0.0,
        least_variance: 0.0,
        iterations: 100,
        tolerance: 1e-5,
    };

    /// Refuses a setting that is out of range, with [`Error::Setting`].
    pub fn check(&self) -> Result<(), Error> {
        let PerTable { start, transition, emission } = self.pseudocounts;
        let valid = [start, transition, emission, self.tolerance]
            .iter()
            .all(|value| (0.0..=GREATEST_COUNT).contains(value))
            && (0.0..=1.0).contains(&self.variance_fraction)
            && (self.least_variance == 0.0 || (LEAST..=1.0 / LEAST).contains(&self.least_variance));
        if valid { Ok(()) } else { Err(Error::Setting) }
    }

    /// The pseudocounts of the tables that are not frozen, and 0 for the others.
    pub(crate) fn active_pseudocounts(&self) -> PerTable<f32> {
        let Self { pseudocounts, frozen, .. } = *self;
        let active = |pseudocount, is_frozen| if is_frozen { 0.0 } else { pseudocount };
        PerTable {
            start: active(pseudocounts.start, frozen.start),
            transition: active(pseudocounts.transition, frozen.transition),
            emission: active(pseudocounts.emission, frozen.emission),
        }
    }

    /// The least variance that these settings allow a feature whose variance over all states is `overall`.
    pub fn variance_floor(&self, overall: f32) -> f32 {
        let floor =
            if overall == 0.0 { CONSTANT_VARIANCE } else { self.variance_fraction * overall };
        let least = if self.least_variance == 0.0 {
            NEGLIGIBLE_VARIANCE * max(min(overall, 1.0), NEGLIGIBLE_VARIANCE)
        } else {
            self.least_variance
        };
        max(floor, least)
    }
}

impl Default for Training {
    fn default() -> Self {
        Self::DEFAULT
    }
}

/// What a commit could not learn about one state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(transparent)]
pub struct Note(pub(crate) u8);

impl Note {
    pub(crate) const START: u8 = 1;
    pub(crate) const TRANSITION: u8 = 2;
    pub(crate) const EMISSION: u8 = 4;
    pub(crate) const FORBIDDEN: u8 = 8;
    pub(crate) const FLOORED: u8 = 16;

    /// The tables in which this state had no data, which is less than half an observation,
    /// and kept its old values. `start` is set for every
    /// state if there was no sequence at all.
    pub const fn kept(self) -> PerTable<bool> {
        PerTable {
            start: self.0 & Self::START != 0,
            transition: self.0 & Self::TRANSITION != 0,
            emission: self.0 & Self::EMISSION != 0,
        }
    }

    /// Whether labels started in this state, or left it, in a way that the model gives probability
    /// 0. Those counts were left out.
    pub const fn forbidden(self) -> bool {
        self.0 & Self::FORBIDDEN != 0
    }

    /// Whether one of its variances was raised to the floor.
    pub const fn floored(self) -> bool {
        self.0 & Self::FLOORED != 0
    }

    /// Whether there is nothing to tell.
    pub const fn is_clear(self) -> bool {
        self.0 == 0
    }
}
