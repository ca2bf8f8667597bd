//! Committing counts, and the Baum-Welch loop.

use super::counts::{Expectation, uhmm_counts};
use super::emission::uhmm_gaussians;
use super::memory::{Buffer, area, array, array_mut, object, object_mut};
use super::model::{UHMM_TABLE_EMISSION, UHMM_TABLE_START, UHMM_TABLE_TRANSITION, uhmm_model};
use super::rows::Rows;
use super::status::{Refusal, status, uhmm_status};
use crate::api::model::ModelMut;
use crate::emission::statistics::Dimensions;
use crate::emission::training::Estimate;
use crate::model::build::ChainMut;
use crate::model::sizes::{counts_words, fit_words};
use crate::numeric::rows::take;
use crate::train::counts::CountsView;
use crate::{Error, Fit, Note, PerTable, Stop, Training};
use core::ffi::c_void;
use core::ops::Range;

/// How counts become a model. Start from uhmm_training_defaults(): one that is all zeros is refused.
#[repr(C)]
pub struct uhmm_training {
    /// What is added to each start count, from 0 to 1e30. 0 gives maximum likelihood. hmmlearn's
    /// priors are these pseudocounts plus 1.
    pub start_pseudocount: f32,
    /// What is added to each transition count. A start or transition probability that is 0 stays 0, even if it was
    /// a commit without pseudocounts that made it so.
    pub transition_pseudocount: f32,
    /// What is added to each symbol's count, even if its probability is 0. Gaussians have no prior.
    pub emission_pseudocount: f32,
    /// The tables to leave as they are: UHMM_TABLE_ numbers, combined with `|`.
    pub frozen: u32,
    /// No variance falls below resolution * resolution / 32, where a feature's resolution is the least step
    /// that it was seen to take. Nor below this fraction, from 0 to 1, of its variance over all states.
    pub variance_fraction: f32,
    /// Nor below this, from 1e-36 to 1e36. 0 suits any unit: it stands for 1e-12, times the feature's variance
    /// held within 1e-12 to 1. A feature that never varied at all gets at least 1e-3.
    pub least_variance: f32,
    /// The most times that a fit commits its counts.
    pub iterations: u32,
    /// A fit has converged when an iteration gains no more than this many nats an observation. With
    /// 0 it never has.
    pub tolerance: f32,
}

/// A note: labels started in the state, or left it, in a way that the model gives probability 0.
/// Those counts were left out.
pub const UHMM_NOTE_FORBIDDEN: u8 = 8;
/// A note: one of the state's variances was raised to the floor.
pub const UHMM_NOTE_FLOORED: u8 = 16;

const _: () = assert!(
    UHMM_NOTE_FORBIDDEN == Note::FORBIDDEN
        && UHMM_NOTE_FLOORED == Note::FLOORED
        && UHMM_TABLE_START == Note::START as u32
        && UHMM_TABLE_TRANSITION == Note::TRANSITION as u32
        && UHMM_TABLE_EMISSION == Note::EMISSION as u32
);

/// The last iteration gained no more than the tolerance.
pub const UHMM_STOP_CONVERGED: u32 = 1;
/// The fit made as many iterations as it was allowed.
pub const UHMM_STOP_ITERATION_LIMIT: u32 = 2;
/// The last iteration lost more than rounding explains. The usual cause is a starting variance
/// below the floor, and then fitting again goes on from here.
pub const UHMM_STOP_OBJECTIVE_FELL: u32 = 3;

/// How a fit ended. The figures are those of the model that it leaves.
#[repr(C)]
pub struct uhmm_fit_result {
    /// Why it stopped: a UHMM_STOP_ number.
    pub stop: u32,
    /// How many times it changed the model.
    pub iterations: u32,
    /// The log-likelihood of all the sequences.
    pub log_likelihood: f32,
    /// What each iteration raises: that, plus the logarithm of the prior.
    pub objective: f32,
}

impl From<Fit> for uhmm_fit_result {
    fn from(Fit { stop, iterations, log_likelihood, objective }: Fit) -> Self {
        let stop = match stop {
            Stop::Converged => UHMM_STOP_CONVERGED,
            Stop::IterationLimit => UHMM_STOP_ITERATION_LIMIT,
            Stop::ObjectiveFell => UHMM_STOP_OBJECTIVE_FELL,
        };
        Self { stop, iterations, log_likelihood, objective }
    }
}

/// Pseudocounts of 0.1, nothing frozen, 0 for `variance_fraction` and `least_variance`,
/// and up to 100 iterations with a tolerance of 1e-5.
#[unsafe(no_mangle)]
pub extern "C" fn uhmm_training_defaults() -> uhmm_training {
    let Training { pseudocounts, variance_fraction, least_variance, iterations, tolerance, .. } =
        Training::DEFAULT;
    uhmm_training {
        start_pseudocount: pseudocounts.start,
        transition_pseudocount: pseudocounts.transition,
        emission_pseudocount: pseudocounts.emission,
        frozen: 0,
        variance_fraction,
        least_variance,
        iterations,
        tolerance,
    }
}

impl uhmm_training {
    pub(super) fn settings(&self) -> Result<Training, Error> {
        let Self { frozen, variance_fraction, least_variance, iterations, tolerance, .. } = *self;
        // A struct that has only been zeroed would rule out, for good, each transition that it has not seen.
        let is_zeroed = iterations == 0
            && tolerance == 0.0
            && least_variance == 0.0
            && self.transition_pseudocount == 0.0;
        if is_zeroed || frozen > UHMM_TABLE_START | UHMM_TABLE_TRANSITION | UHMM_TABLE_EMISSION {
            return Err(Error::Setting);
        }
        let pseudocounts = PerTable {
            start: self.start_pseudocount,
            transition: self.transition_pseudocount,
            emission: self.emission_pseudocount,
        };
        let frozen = PerTable {
            start: frozen & UHMM_TABLE_START != 0,
            transition: frozen & UHMM_TABLE_TRANSITION != 0,
            emission: frozen & UHMM_TABLE_EMISSION != 0,
        };
        Ok(Training {
            pseudocounts,
            frozen,
            variance_fraction,
            least_variance,
            iterations,
            tolerance,
        })
    }
}

pub(super) unsafe fn optional_notes<'a>(
    notes: *mut u8,
    states: usize,
) -> Result<&'a mut [Note], Refusal> {
    // SAFETY: the header's contract, and a note is any byte.
    unsafe { array_mut(notes.cast(), if notes.is_null() { 0 } else { states }) }
}

/// The chain of a model that is trained on readings, and so has no symbols.
pub(super) fn bare(model: ModelMut<'_>) -> Result<ChainMut<'_>, Error> {
    if model.symbols.view().symbols() == 0 { Ok(model.chain) } else { Err(Error::Size) }
}

/// Replaces a model's tables with those that the counts make most probable. The counts stay.
///
/// `gaussians` is null unless the counts have features. Both are changed in their own storage, so
/// nothing else may use them during the call, and copies of their structs go out of date. Streams
/// that use the model carry on with the new one.
///
/// The model is always left valid. `notes` is null, or gets a byte a state: the UHMM_TABLE_ number
/// of each table in which it had no data and kept its old values, and any UHMM_NOTE_ numbers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_counts_commit(
    counts: *const uhmm_counts,
    training: *const uhmm_training,
    model: *mut uhmm_model,
    gaussians: *mut uhmm_gaussians,
    notes: *mut u8,
) -> uhmm_status {
    // SAFETY: the header's contract.
    status(|| unsafe {
        let counts = uhmm_counts::view(counts)?;
        let training = object(training)?.settings()?;
        let mut model = uhmm_model::trainable(model)?;
        let notes = optional_notes(notes, model.view().states())?;
        if gaussians.is_null() {
            return Ok(counts.commit(&training, &mut model.chain, &mut model.symbols, notes)?);
        }
        let mut gaussians = uhmm_gaussians::trainable(gaussians)?;
        Ok(counts.commit(&training, &mut bare(model)?, &mut gaussians, notes)?)
    })
}

/// The arguments that every fit has.
pub(super) struct Call {
    pub training: *const uhmm_training,
    pub lengths: *const usize,
    pub sequences: usize,
    pub work: *mut c_void,
    pub work_bytes: usize,
    pub notes: *mut u8,
    pub result: *mut uhmm_fit_result,
}

/// The arguments of a fit, once they have been checked.
pub(super) struct Job<'a> {
    training: Training,
    lengths: &'a [usize],
    /// The sum of the lengths.
    pub steps: usize,
    counts: CountsView<'a>,
    work: &'a mut [f32],
    notes: &'a mut [Note],
    result: &'a mut uhmm_fit_result,
}

impl Call {
    pub unsafe fn checked<'a>(
        self,
        chain: &ChainMut,
        dimensions: Dimensions,
    ) -> Result<Job<'a>, Refusal> {
        let Dimensions { states, symbols, features, .. } = dimensions;
        if states != chain.view().states() {
            return Err(Error::Size.into());
        }
        // SAFETY: the header's contract.
        unsafe {
            let training = object(self.training)?.settings()?;
            let result = object_mut(self.result)?;
            let lengths = array(self.lengths, self.sequences)?;
            let notes = optional_notes(self.notes, states)?;
            let steps = lengths.iter().try_fold(0_usize, |sum, &len| sum.checked_add(len));
            let steps = steps.ok_or(Error::Size)?;
            let longest = lengths.iter().copied().max();
            area(steps, features.max(states))?;
            let words = fit_words(states, symbols, features, longest.unwrap_or_default());
            let mut work = Buffer::new(self.work, self.work_bytes).words(words)?;
            let counts = CountsView::new(
                dimensions,
                take(&mut work, counts_words(states, symbols, features))?,
            )?;
            Ok(Job { training, lengths, steps, counts, work, notes, result })
        }
    }
}

impl Job<'_> {
    /// Trains a chain and its emission. `add` is given the steps of each sequence.
    pub fn run<M: Estimate>(
        mut self,
        chain: &mut ChainMut,
        emission: &mut M,
        mut add: impl FnMut(Expectation, &mut M, Range<usize>) -> Result<f32, Error>,
    ) -> Result<(), Refusal> {
        let fit = self.counts.fit(
            &self.training,
            chain,
            emission,
            self.notes,
            |counts, chain, emission, tally| {
                let mut first = 0;
                for &len in self.lengths {
                    let step = Expectation { counts, chain, work: self.work };
                    tally.add(len, add(step, emission, first..first + len)?);
                    first += len;
                }
                Ok::<_, Error>(())
            },
        )?;
        *self.result = fit.into();
        Ok(())
    }
}

/// Learns from unlabelled symbols by Baum-Welch, starting from the model and changing it as
/// uhmm_counts_commit does. `notes` are those of the last commit.
///
/// `symbols` holds the sequences end to end, and `lengths` has an entry for each of `sequences`.
/// `work` has UHMM_FIT_BYTES(states, symbols, 0, longest). A fit finds a local best, so try several
/// starting points, and keep the highest objective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_fit(
    model: *mut uhmm_model,
    training: *const uhmm_training,
    symbols: *const u8,
    lengths: *const usize,
    sequences: usize,
    work: *mut c_void,
    work_bytes: usize,
    notes: *mut u8,
    result: *mut uhmm_fit_result,
) -> uhmm_status {
    let call = Call { training, lengths, sequences, work, work_bytes, notes, result };
    // SAFETY: the header's contract.
    status(|| unsafe {
        let ModelMut { mut chain, symbols: mut own } = uhmm_model::trainable(model)?;
        let job = call.checked(&chain, own.dimensions())?;
        let rows = Rows::new(symbols, job.steps, 1)?;
        job.run(&mut chain, &mut own, |step, own, steps| {
            step.observations(own.view(), rows.part(steps)?)
        })
    })
}

/// Like uhmm_fit, for rows of `states` scores. They teach only the chain.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_fit_scores(
    model: *mut uhmm_model,
    training: *const uhmm_training,
    scores: *const f32,
    lengths: *const usize,
    sequences: usize,
    work: *mut c_void,
    work_bytes: usize,
    notes: *mut u8,
    result: *mut uhmm_fit_result,
) -> uhmm_status {
    let call = Call { training, lengths, sequences, work, work_bytes, notes, result };
    // SAFETY: the header's contract.
    status(|| unsafe {
        let ModelMut { mut chain, symbols: mut own } = uhmm_model::trainable(model)?;
        let job = call.checked(&chain, own.dimensions())?;
        let rows = Rows::new(scores, job.steps, own.dimensions().states)?;
        job.run(&mut chain, &mut own, |step, own, steps| {
            step.observations(own.view(), rows.part(steps)?)
        })
    })
}

/// Like uhmm_fit, for a model of no symbols and its Gaussians.
///
/// `readings` and `gaps` are as uhmm_counts_add_labelled_readings takes them. `work` has
/// UHMM_FIT_BYTES(states, 0, features, longest).
#[cfg(not(target_pointer_width = "16"))] // See packaging/avr-arguments.awk.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_fit_readings(
    model: *mut uhmm_model,
    gaussians: *mut uhmm_gaussians,
    training: *const uhmm_training,
    readings: *const f32,
    gaps: *const u8,
    lengths: *const usize,
    sequences: usize,
    work: *mut c_void,
    work_bytes: usize,
    notes: *mut u8,
    result: *mut uhmm_fit_result,
) -> uhmm_status {
    let call = Call { training, lengths, sequences, work, work_bytes, notes, result };
    // SAFETY: the header's contract.
    status(|| unsafe {
        let mut own = uhmm_gaussians::trainable(gaussians)?;
        let mut chain = bare(uhmm_model::trainable(model)?)?;
        let job = call.checked(&chain, own.dimensions())?;
        let readings =
            super::rows::Gapped::new(readings, gaps, job.steps, own.dimensions().features)?;
        job.run(&mut chain, &mut own, |step, own, steps| {
            step.readings(own.view(), readings.part(steps)?)
        })
    })
}
