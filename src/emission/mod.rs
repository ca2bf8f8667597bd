//! Emissions: how well each state explains one observation. Nothing outside this folder knows the
//! kinds apart.

pub mod classifier;
pub mod codebook;
pub mod gaussian;
pub mod integers;
pub mod parts;
pub mod ranges;
#[cfg(feature = "ffi-exported")]
pub mod ready;
pub mod scores;
pub mod statistics;
pub mod symbols;

use crate::Error;
use crate::model::estimate::LogPrior;
use crate::model::settings::{Note, Training};
use crate::numeric::score::Score;
use statistics::Statistics;

/// The most features that a reading can have.
/// Where `usize` has 16 bits it is 32.
pub const MAX_FEATURES: usize = if usize::BITS == 16 { 32 } else { 4096 };

/// What one observation says about each state.
#[derive(Clone, Copy, Debug)]
pub enum Evidence<'a, S = f32> {
    /// b(k, x), perhaps times a factor that all states share.
    Factors {
        /// One a state. In fixed point they are the words of short floats.
        row: &'a [f32],
        /// Unless this is 255, none is above 1, and none but 0 is more halvings below it.
        decay: u16,
        /// See [`Emission::is_moderate`].
        moderate: bool,
    },
    /// ln b(k, x).
    Logs(LogRow<'a, S>),
}

/// ln b(k, x) for each state k. None is NaN or +∞.
#[derive(Clone, Copy, Debug)]
pub struct LogRow<'a, S = f32> {
    /// One a state.
    pub row: &'a [S],
    /// Whether they are the logarithms of a model's own probabilities, and so from −104 to 0, or
    /// impossible. In fixed point they may be from −4,096 to 512. Others may be of any size.
    pub bounded: bool,
}

/// A kind of observation, with logarithms of type `S`.
///
/// An observation is first admitted, which is all that can refuse it. The models of a bank share
/// that result.
pub trait Emission<S: Score = f32>: Copy {
    /// One observation, as a caller has it.
    type Input<'x>: Copy;
    /// One that has been admitted.
    type Admitted<'x>: Copy;
    /// The rows of work memory that it needs for its evidence: 0 or 1.
    const ROWS: usize;

    /// The number of states.
    fn states(&self) -> usize;

    /// Checks an observation.
    fn admit<'x>(&self, input: Self::Input<'x>) -> Result<Self::Admitted<'x>, Error>;

    /// How many of its features count as missing.
    #[inline(always)]
    fn ignored(_: Self::Admitted<'_>) -> u16 {
        0
    }

    /// How many of those are out of range, unless its evidence already shows that.
    #[inline(always)]
    fn wild(_: Self::Admitted<'_>) -> u16 {
        0
    }

    /// Its logarithms, for the max-plus step. There are none if `work` is too short.
    fn logs<'a, 'x: 'a>(
        &'a self,
        admitted: Self::Admitted<'x>,
        work: &'a mut [S],
    ) -> Option<LogRow<'a, S>>;

    /// What it says, for the sum-product step. A kind that has probabilities to hand gives those.
    #[inline(always)]
    fn evidence<'a, 'x: 'a>(
        &'a self,
        admitted: Self::Admitted<'x>,
        work: &'a mut [S],
    ) -> Option<Evidence<'a, S>> {
        self.logs(admitted, work).map(Evidence::Logs)
    }

    /// Whether every factor that it gives is 0, or from 2⁻⁶⁰ to 2²⁵.
    #[inline(always)]
    fn is_moderate(&self) -> bool {
        true
    }
}

/// Observations in order.
pub trait Inputs<T>: DoubleEndedIterator<Item = T> + ExactSizeIterator + Clone {}
impl<T, I: DoubleEndedIterator<Item = T> + ExactSizeIterator + Clone> Inputs<T> for I {}

/// Finds the first observation that is not valid.
#[inline(never)]
pub fn check<'x, S: Score, E: Emission<S>>(
    emission: &E,
    inputs: impl Inputs<E::Input<'x>>,
) -> Result<(), Error> {
    inputs.enumerate().try_for_each(|(position, input)| {
        emission.admit(input).map(drop).map_err(|error| error.at(position))
    })
}

/// An emission that gathers statistics for training. The defaults gather none.
pub trait Gather<S: Score = f32>: Emission<S> {
    /// Whether `statistics` have the sizes that it needs.
    fn fits(&self, _: &Statistics) -> bool {
        true
    }

    /// Checks an observation that is to be counted.
    fn check(_: &Statistics, _: Self::Input<'_>) -> Result<(), Error> {
        Ok(())
    }

    /// Counts a checked observation whose state is known.
    fn add(_: &mut Statistics, _state: usize, _: Self::Input<'_>) {}

    /// Counts checked observations, each shared among the states by its row of `posteriors`. `work`
    /// has a row for each symbol.
    fn add_expected<'x>(
        &self,
        _: &mut Statistics,
        _: impl Inputs<Self::Input<'x>>,
        _posteriors: &[f32],
        _work: &mut [f32],
    ) {
    }
}

/// An emission in memory that training can change.
pub trait Estimate {
    /// Its states, symbols and features.
    fn sizes(&self) -> (usize, usize, usize);

    /// Takes on the parameters that `statistics` make most probable, and adds to each state's note.
    fn estimate(&mut self, statistics: &Statistics, training: &Training, notes: &mut [Note]);

    /// Forgets any statistics that it keeps itself.
    fn reset(&mut self) {}

    /// Adds its part of the objective's prior.
    fn add_prior(&mut self, _: &Training, _: &mut LogPrior) {}
}

/// Checks that every entry lies in a range. A fault is reported with its row of `width`.
const fn check_range(
    mut entries: &[f32],
    width: usize,
    least: f32,
    greatest: f32,
) -> Result<(), Error> {
    let (mut row, mut column) = (0, 0);
    while let [entry, rest @ ..] = entries {
        if !(*entry >= least && *entry <= greatest) {
            return Err(Error::Parameter { row });
        }
        (row, column) = if column + 1 == width { (row + 1, 0) } else { (row, column + 1) };
        entries = rest;
    }
    Ok(())
}
