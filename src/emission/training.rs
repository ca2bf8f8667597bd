//! What training asks of an emission.

use super::evidence::{Emission, Inputs};
use super::statistics::{Dimensions, Statistics};
use crate::error::Error;
use crate::model::estimate::LogPrior;
use crate::model::settings::{Note, Training};
use crate::numeric::score::Score;

/// An emission that gathers statistics in the counts. The defaults gather none.
pub trait Gather<S: Score = f32>: Emission<S> {
    /// Whether statistics have the sizes that it needs.
    fn fits(&self, _: Dimensions) -> bool {
        true
    }

    /// Checks an observation that is to be counted.
    fn check(_: Dimensions, _: Self::Input<'_>) -> Result<(), Error> {
        Ok(())
    }

    /// Counts a checked observation whose state is known.
    fn add(_: &mut Statistics, _state: usize, _: Self::Input<'_>) {}

    /// Counts checked observations, each shared among the states by its row of `posteriors`. `work`
    /// has a row for each symbol.
    fn add_expected<'x, const N: usize>(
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
    /// The sizes of the statistics that it needs in the counts.
    fn dimensions(&self) -> Dimensions;

    /// Takes on the parameters that `statistics` make most probable, and adds to each state's note.
    fn estimate(&mut self, statistics: &Statistics, training: &Training, notes: &mut [Note]);

    /// Forgets any statistics that it keeps itself.
    fn reset(&mut self) {}

    /// Adds its part of the objective's prior.
    fn add_prior(&mut self, _pseudocount: f32, _: &mut LogPrior) {}
}
