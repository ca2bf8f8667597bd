//! The Baum-Welch loop, and when it stops.

use super::counts::CountsView;
use crate::emission::training::Estimate;
use crate::error::Error;
use crate::model::build::ChainMut;
use crate::model::chain::Chain;
use crate::model::estimate::LogPrior;
use crate::model::settings::{Note, Training};
use crate::numeric::math::{max, saturate};
use crate::numeric::sum::Sum;

/// A fall in the objective within this share of its size, or of the number of observations, may be
/// rounding: it is the accuracy of two log-likelihoods.
const ROUNDING: f32 = 2e-6;
const SCALE: f32 = LogPrior::SCALE;

/// Why a fit stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Stop {
    /// The last iteration gained less than the tolerance.
    Converged,
    /// It made as many iterations as it was allowed.
    IterationLimit,
    /// The last iteration lost more than rounding explains. The usual cause is a starting variance
    /// below the floor, and then fitting again goes on from here.
    ObjectiveFell,
}

/// How a fit ended. The figures are those of the model that it leaves.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Fit {
    /// Why it stopped.
    pub stop: Stop,
    /// How many times it changed the model.
    pub iterations: u32,
    /// The log-likelihood of all the sequences.
    pub log_likelihood: f32,
    /// What each iteration raises: that, plus Σ pseudocount·ln p over the tables that are not frozen.
    pub objective: f32,
}

/// What one pass over the data has seen.
#[derive(Debug, Default)]
pub struct Tally {
    log_likelihood: Sum,
    observations: Sum,
}

impl Tally {
    /// Adds a sequence of `steps`, with what [`CountsView::add_expected`] returned for it.
    pub fn add(&mut self, steps: usize, log_likelihood: f32) {
        self.log_likelihood.add(log_likelihood * SCALE);
        self.observations.add(u32::try_from(steps).unwrap_or(u32::MAX) as f32 * SCALE);
    }
}

impl CountsView<'_> {
    /// Runs Baum-Welch, using these counts as scratch. See [`Hmm::fit`](crate::Hmm::fit).
    ///
    /// `expect` adds every sequence to the counts and to the tally. It is called once for each
    /// iteration, and once more.
    pub fn fit<M: Estimate, E: From<Error>>(
        &mut self,
        training: &Training,
        chain: &mut ChainMut,
        emission: &mut M,
        notes: &mut [Note],
        mut expect: impl FnMut(&mut Self, Chain, &mut M, &mut Tally) -> Result<(), E>,
    ) -> Result<Fit, E> {
        self.check_commit(training, chain, emission)?;
        let (mut iterations, mut before) = (0, None);
        loop {
            let mut tally = Tally::default();
            self.reset();
            emission.reset();
            expect(self, chain.view(), emission, &mut tally)?;
            let LogPrior { sum: mut objective, zeros } = log_prior(training, chain, emission);
            objective.merge(tally.log_likelihood);
            let observations = tally.observations.value();
            // A symbol that has just left probability 0 brings a new term, so that gain says nothing.
            let gain = before
                .filter(|&(_, old_zeros)| old_zeros == zeros)
                .map(|(before, _)| objective.minus(before));
            let size = max(objective.value().abs(), observations);
            let stop = match gain {
                Some(gain) if gain < -ROUNDING * size => Some(Stop::ObjectiveFell),
                Some(gain)
                    if gain <= training.tolerance * observations && training.tolerance > 0.0 =>
                {
                    Some(Stop::Converged)
                }
                _ => (iterations == training.iterations).then_some(Stop::IterationLimit),
            };
            if let Some(stop) = stop {
                if iterations == 0 {
                    notes.iter_mut().for_each(|note| *note = Note::default());
                }
                return Ok(Fit {
                    stop,
                    iterations,
                    log_likelihood: unscaled(tally.log_likelihood),
                    objective: unscaled(objective),
                });
            }
            self.commit(training, chain, emission, notes)?;
            (iterations, before) = (iterations + 1, Some((objective, zeros)));
        }
    }
}

fn unscaled(sum: Sum) -> f32 {
    saturate(sum.value() / SCALE, f32::MAX)
}

fn log_prior(training: &Training, chain: &ChainMut, emission: &mut dyn Estimate) -> LogPrior {
    let pseudocounts = training.active_pseudocounts();
    let chain = chain.view();
    let mut prior = LogPrior::default();
    if let Some(logs) = chain.logs() {
        prior.add(logs.start.iter().chain(logs.end()).copied(), pseudocounts.start);
    }
    for source in 0..chain.states() {
        prior.add(
            (0..chain.states()).map(|state| chain.log(source, state)),
            pseudocounts.transition,
        );
    }
    // A zero of the chain stays 0.
    prior.zeros = 0;
    emission.add_prior(pseudocounts.emission, &mut prior);
    prior
}
