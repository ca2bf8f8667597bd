//! Which code the archive has for an exported header to call.
//!
//! Each stream has general code for every kind of observation. Code for each number of states costs flash in the
//! archive and time to build it, so only the pushes in [`with_tuned`] have that, where a benchmark earns it.

use super::layout::{Job, LAYOUT};
use crate::kernel::target::MAX_UNROLLED;
use crate::model::shape::Family;
use core::fmt;

/// Calls a macro with each job, family and kinds of observation that have code for 2 to 16 states.
macro_rules! with_tuned {
    ($callback:ident) => {
        $callback! {
            Filter Mixing [gaussians parts tempered symbols codebook float int8 uint8 int16 int16_full]
            Filter Mixing [fixed_columns fixed_symbols fixed_codebook fixed_int8 fixed_uint8 fixed_int16 fixed_int16_full]
            Filter LeftToRight [gaussians]
            Filter DenseWide [gaussians symbols]
            Decoder Mixing [gaussians parts symbols codebook]
            Decoder Mixing [fixed_columns fixed_symbols fixed_codebook]
            Decoder LeftToRight [gaussians]
            Decoder DenseWide [gaussians]
            Bank LeftToRight [gaussians symbols codebook]
            Spotter LeftToRight [gaussians]
        }
    };
}
#[cfg(feature = "ffi-exported")]
pub(crate) use with_tuned;

/// A push in the archive. It is displayed as its symbol.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    job: Job,
    family: Family,
    observation: &'static str,
    states: usize,
}

impl Call {
    /// The best for an image's [`family`](super::check::Image::family), and for the number of states that all
    /// its models have, or else 0.
    ///
    /// `observation` is `gaussians`, `parts`, `tempered`, `symbols`, `codebook`, or a classifier's `float`, `int8`, `uint8`,
    /// `int16` or `int16_full`. In fixed point it is `fixed_` and then `columns`, `tempered`, `symbols`, `codebook` or one of
    /// those integers.
    pub fn new(job: Job, family: Family, observation: &'static str, states: usize) -> Self {
        macro_rules! is_tuned {
            ($($job:ident $family:ident [$($name:ident)*])*) => {
                $(job == Job::$job && family == Family::$family && [$(stringify!($name)),*].contains(&observation))||*
            };
        }
        if (2..=MAX_UNROLLED).contains(&states) && with_tuned!(is_tuned) {
            return Self { job, family, observation, states };
        }
        let special = if job == Job::Spotter { Family::LeftToRight } else { Family::Mixing };
        Self {
            job,
            family: if family == special { family } else { Family::Any },
            observation,
            states: 0,
        }
    }

    /// The family that it is compiled for, which decides the sections that it reads and the stream's room.
    pub fn family(&self) -> Family {
        self.family
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { job, family, observation, states } = self;
        write!(f, "uhmm_{job:?}_{family:?}_{observation}_{states}_v{LAYOUT}_")
    }
}
