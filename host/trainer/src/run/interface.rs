//! What an image can do, whatever it holds.

use super::streams::{Decode, Follow, Spot};
use crate::model::Spotting;
use uhmm::raw::Thresholds;
use uhmm::{Error, Pick};

/// What an image can do. A call for one model takes the first. `rows` are the values of one sequence.
pub trait Run: Sync {
    /// Whether the chain [mixes](uhmm::raw::Shape::mixes).
    fn mixes(&self) -> bool;
    fn filter(&self) -> Box<dyn Follow + '_>;
    fn decoder(&self, lag: usize) -> Box<dyn Decode + '_>;
    /// The last model is its background.
    fn spotter(&self, spotting: &Spotting) -> Box<dyn Spot + '_>;
    /// The most probable path.
    fn viterbi(&self, rows: &[f32]) -> Result<Inferred<u8>, Error>;
    /// Each state's probability at each step. Fixed point has none.
    fn posteriors(&self, rows: &[f32]) -> Result<Inferred<f32>, Error>;
    /// That of one of the models.
    fn log_likelihood(&self, model: usize, rows: &[f32]) -> Result<LogProb, Error>;
    /// Runs a bank of them all. With thresholds it has a filler, and judges whether the rows fit.
    fn bank(&self, rows: &[f32], thresholds: Option<Thresholds<f32>>) -> Result<Banked, Error>;
}

/// A path or posteriors, with the log-probability that finding them gives.
#[derive(Default)]
pub struct Inferred<T> {
    pub found: Vec<T>,
    pub nats: f32,
}

/// A log-probability from either arithmetic.
pub struct LogProb {
    pub nats: f32,
    /// As [`Number::exact`](super::number::Number::exact) has it.
    pub exact: i64,
}

/// What a bank makes of some rows, in nats.
pub struct Banked {
    /// One for each model.
    pub log_likelihoods: Vec<f32>,
    /// There is none if every model is ruled out.
    pub pick: Option<Pick>,
    /// The log-probability of the filler's best path.
    pub filler: Option<f32>,
}
