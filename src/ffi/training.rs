//! Committing counts, and the Baum-Welch loop.

use super::counts::{Expectation, uhmm_counts};
use super::emission::uhmm_gaussians;
use super::handle::Tagged;
use super::memory::{area, array, array_mut, carve, object_mut, readings as read};
use super::model::{UHMM_TABLE_EMISSION, UHMM_TABLE_START, UHMM_TABLE_TRANSITION, uhmm_model};
use super::status::{Refusal, status, uhmm_status};
use crate::api::model::ModelMut;
use crate::emission::Estimate;
use crate::model::build::ChainMut;
use crate::model::sizes::{counts_words, fit_words};
use crate::train::counts::CountsView;
use crate::{Error, Note, PerTable, Stop, Training};
use core::ffi::c_void;

/// How counts become a model. Start from uhmm_training_defaults().
#[repr(C)]
pub struct uhmm_training {
    /// What is added to each start count, from 0 to 1e30. 0 gives maximum likelihood. hmmlearn's
    /// priors are these pseudocounts plus 1.
    pub start_pseudocount: f32,
    /// The same for transitions. A start or transition probability that is 0 stays 0, even if it was
    /// a commit without pseudocounts that made it so.
    pub transition_pseudocount: f32,
    /// The same for symbols, including those of probability 0. Gaussians have no prior.
    pub emission_pseudocount: f32,
    /// The tables to leave as they are: UHMM_TABLE_ numbers, combined with `|`.
    pub frozen: u32,
    /// No variance falls below a 32nd of the square of the least step that its feature was seen to
    /// take. Nor does it fall below this fraction, from 0 to 1, of its feature's variance over all states.
    pub variance_fraction: f32,
    /// Nor below this, from 1e-36 to 1e36. A feature that never varied at all gets at least 1e-3.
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

/// Pseudocounts of 0.1, nothing frozen, a `variance_fraction` of 0, variances of at least
/// 1e-12, and up to 100 iterations with a tolerance of 1e-5.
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

pub(super) unsafe fn settings(training: *const uhmm_training) -> Result<Training, Refusal> {
    let &uhmm_training { frozen, variance_fraction, least_variance, iterations, tolerance, .. } =
        super::memory::object(training)?;
    let training = &*training;
    if frozen > UHMM_TABLE_START | UHMM_TABLE_TRANSITION | UHMM_TABLE_EMISSION {
        return Err(Error::Setting.into());
    }
    Ok(Training {
        pseudocounts: PerTable {
            start: training.start_pseudocount,
            transition: training.transition_pseudocount,
            emission: training.emission_pseudocount,
        },
        frozen: PerTable {
            start: frozen & UHMM_TABLE_START != 0,
            transition: frozen & UHMM_TABLE_TRANSITION != 0,
            emission: frozen & UHMM_TABLE_EMISSION != 0,
        },
        variance_fraction,
        least_variance,
        iterations,
        tolerance,
    })
}

pub(super) unsafe fn optional_notes<'a>(
    notes: *mut u8,
    states: u16,
) -> Result<&'a mut [Note], Refusal> {
    array_mut(notes.cast(), if notes.is_null() { 0 } else { states.into() })
}

/// The chain of a model that is trained with Gaussians, and so has no symbols.
pub(super) fn bare<'a, 'm>(model: &'a mut ModelMut<'m>) -> Result<&'a mut ChainMut<'m>, Error> {
    if model.symbols.symbols == 0 { Ok(&mut model.chain) } else { Err(Error::Size) }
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
    status(|| {
        let (counts, training, model) =
            (uhmm_counts::view(counts)?, settings(training)?, uhmm_model::checked_mut(model)?);
        let mut gaussians =
            if gaussians.is_null() { None } else { Some(uhmm_gaussians::view_mut(gaussians)?) };
        let notes = optional_notes(notes, model.states)?;
        model.train(|model| match &mut gaussians {
            Some(gaussians) => Ok(counts.commit(&training, (bare(model)?, gaussians), notes)?),
            None => Ok(counts.commit(&training, (&mut model.chain, &mut model.symbols), notes)?),
        })
    })
}

/// The arguments that every fit has.
pub(super) struct Job {
    pub training: *const uhmm_training,
    pub lengths: *const usize,
    pub sequences: usize,
    pub work: *mut c_void,
    pub work_bytes: usize,
    pub notes: *mut u8,
    pub result: *mut uhmm_fit_result,
}

impl Job {
    /// Trains a checked model's chain with `emission`. `add` gets each sequence's first step and its
    /// length.
    pub(super) unsafe fn run<M: Estimate>(
        &self,
        (chain, emission): (&mut ChainMut, &mut M),
        mut add: impl FnMut(Expectation, &mut M, usize, usize) -> Result<f32, Refusal>,
    ) -> Result<(), Refusal> {
        let (training, result) = (settings(self.training)?, object_mut(self.result)?);
        let sizes @ (states, symbols, features) = emission.sizes();
        if states != chain.shape.states.into() {
            return Err(Error::Size.into());
        }
        let lengths = array(self.lengths, self.sequences)?;
        let notes = optional_notes(self.notes, chain.shape.states)?;
        let steps = lengths
            .iter()
            .try_fold(0_usize, |sum, &len| sum.checked_add(len))
            .ok_or(Error::Size)?;
        area(steps, features.max(states))?;
        let longest = lengths.iter().copied().max().unwrap_or_default();
        let (work, _) =
            carve(self.work, self.work_bytes, fit_words(states, symbols, features, longest), 0)?;
        let (storage, work) = work
            .split_at_mut_checked(counts_words(states, symbols, features))
            .ok_or(Error::Size)?;
        let mut counts = CountsView::new(sizes, storage)?;
        let fit = counts.fit(
            &training,
            (chain, emission),
            notes,
            |counts, (chain, emission), tally| {
                let mut first = 0;
                lengths.iter().try_for_each(|&len| {
                    tally.add(len, add(Expectation { counts, chain, work }, emission, first, len)?);
                    first += len;
                    Ok::<_, Refusal>(())
                })
            },
        )?;
        let stop = match fit.stop {
            Stop::Converged => UHMM_STOP_CONVERGED,
            Stop::IterationLimit => UHMM_STOP_ITERATION_LIMIT,
            Stop::ObjectiveFell => UHMM_STOP_OBJECTIVE_FELL,
        };
        *result = uhmm_fit_result {
            stop,
            iterations: fit.iterations,
            log_likelihood: fit.log_likelihood,
            objective: fit.objective,
        };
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
    let job = Job { training, lengths, sequences, work, work_bytes, notes, result };
    status(|| {
        uhmm_model::checked_mut(model)?.train(|model| {
            job.run((&mut model.chain, &mut model.symbols), |step, own, first, len| {
                step.observations(own.view(), symbols.wrapping_add(first), len)
            })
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
    let job = Job { training, lengths, sequences, work, work_bytes, notes, result };
    status(|| {
        uhmm_model::checked_mut(model)?.train(|model| {
            job.run((&mut model.chain, &mut model.symbols), |step, own, first, len| {
                step.observations(own.view(), scores.wrapping_add(first * own.states), len)
            })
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
    let job = Job { training, lengths, sequences, work, work_bytes, notes, result };
    status(|| {
        let mut gaussians = uhmm_gaussians::view_mut(gaussians)?;
        uhmm_model::checked_mut(model)?.train(|model| {
            job.run((bare(model)?, &mut gaussians), |step, own, first, len| {
                let (gaussians, features) = (own.view(), own.view().features());
                let gaps = if gaps.is_null() { gaps } else { gaps.wrapping_add(first) };
                let readings = read(readings.wrapping_add(first * features), gaps, len, features)?;
                Ok(step.readings(gaussians, readings)?)
            })
        })
    })
}
