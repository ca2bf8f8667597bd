//! Choosing among models: one for each gesture, word or fault.

use crate::error::Error;
use crate::numeric::score::Score;

/// The model of a bank that best explains a sequence.
///
/// ```
/// use uhmm::{Hmm, Pick, Tables};
///
/// let coin = |heads| Hmm::new(&Tables { start: [1.0], transition: [[1.0]], emission: [[heads, 1.0 - heads]] });
/// let pick = Pick::from_bank(&[coin(0.5)?, coin(0.9)?], &[0, 0, 0, 0])?;
/// assert!(pick.index == 1 && pick.margin > 2.0);
/// # Ok::<(), uhmm::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Pick {
    /// The model's place in the bank, which in a tie is the lowest.
    pub index: usize,
    /// The sequence's log-likelihood under it.
    pub log_likelihood: f32,
    /// How far that is above the runner-up's: +∞ if no other model can explain the sequence.
    pub margin: f32,
    /// Whether the sequence is like those that this model learnt from. Only an exported bank has the
    /// thresholds to tell, and with any other this is true.
    pub fits: bool,
}

impl Pick {
    /// Compares log-likelihoods from anywhere: models of different sizes, or models that each have
    /// their own Gaussians. It passes on the first error.
    pub fn from_log_likelihoods<E: From<Error>>(
        log_likelihoods: impl IntoIterator<Item = Result<f32, E>>,
    ) -> Result<Self, E> {
        let checked = |(position, log_likelihood): (usize, Result<f32, E>)| match log_likelihood? {
            log_likelihood if log_likelihood.is_valid() => Ok(log_likelihood),
            _ => Err(Error::Score { position }.into()),
        };
        Self::among::<f32, E>(log_likelihoods.into_iter().enumerate().map(checked), |_, _| true)
    }

    /// Compares valid log-likelihoods, in f32 or in fixed point. `fits` judges the best.
    pub(crate) fn among<S: Score, E: From<Error>>(
        log_likelihoods: impl Iterator<Item = Result<S::LogProb, E>>,
        fits: impl FnOnce(usize, S::LogProb) -> bool,
    ) -> Result<Self, E> {
        let (mut index, mut best, mut runner_up) = (None, S::NEVER, S::NEVER);
        for (position, log_likelihood) in log_likelihoods.enumerate() {
            let log_likelihood = log_likelihood?;
            if index.is_none() || log_likelihood > best {
                (index, best, runner_up) = (Some(position), log_likelihood, best);
            } else if log_likelihood > runner_up {
                runner_up = log_likelihood;
            }
        }
        let index = index.ok_or(Error::Size)?;
        let margin = match runner_up == S::NEVER {
            _ if best == S::NEVER => return Err(Error::Impossible.into()),
            true => f32::INFINITY,
            false => S::nats(S::margin(best, runner_up)),
        };
        Ok(Self { index, log_likelihood: S::nats(best), margin, fits: fits(index, best) })
    }
}
