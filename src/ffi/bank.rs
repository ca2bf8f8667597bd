//! Choosing among models, and what a spotter reports.

use super::memory::{array, object_mut};
use super::model::uhmm_model;
use super::status::{Refusal, UHMM_OK, status, uhmm_status};
use super::symbols::uhmm_log_likelihood;
use crate::Pick;
use core::ffi::c_void;

/// The model of a bank that best explains a sequence.
#[repr(C)]
pub struct uhmm_pick {
    /// The model's place in the bank.
    pub index: usize,
    /// The sequence's log-likelihood under it.
    pub log_likelihood: f32,
    /// How far that is above the runner-up's: +infinity if no other model can explain the sequence.
    pub margin: f32,
    /// 1 if the sequence is like those that this model learnt from, and otherwise 0. Only the pick of
    /// an exported bank has the thresholds to tell, and any other gives 1.
    pub fits: u8,
}

impl From<Pick> for uhmm_pick {
    fn from(Pick { index, log_likelihood, margin, fits }: Pick) -> Self {
        Self { index, log_likelihood, margin, fits: fits.into() }
    }
}

/// What a push to an exported model's spotter reports. Inputs count from 0, at a fresh spotter's first.
#[repr(C)]
pub struct uhmm_event {
    /// 1 if there is an event. Otherwise this is 0, and the other members are as they were.
    pub found: u8,
    /// The gesture's class.
    pub index: u16,
    /// How far its class's model is ahead of the filler there, in nats. It is above its class's price.
    pub score: f32,
    /// The gesture's first input.
    pub start: u64,
    /// One past its last.
    pub end: u64,
}

#[cfg(feature = "ffi-exported")]
impl uhmm_event {
    #[inline(always)]
    pub(super) fn report(&mut self, event: Option<crate::Event>) {
        self.found = 0;
        if let Some(crate::Event { index, start, end, score }) = event {
            *self = Self { found: 1, index: index as u16, score, start, end };
        }
    }
}

/// What a push to an exported model's monitor reports.
#[repr(C)]
pub struct uhmm_alarm {
    /// 1 if the score is above 1, and otherwise 0.
    pub raised: u8,
    /// The number of the feature that is most to blame.
    pub cause: u16,
    /// The strongest sign of a fault, as a share of its limit. It is at most 1,024.
    pub score: f32,
}

/// Scores `len` symbols under each of an array of `count` models, and picks the best.
///
/// If they are impossible under all, it returns UHMM_ERROR_IMPOSSIBLE. `work` has
/// UHMM_LIKELIHOOD_BYTES of the most states that any model has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_pick_model(
    models: *const uhmm_model,
    count: usize,
    symbols: *const u8,
    len: usize,
    work: *mut c_void,
    work_bytes: usize,
    pick: *mut uhmm_pick,
) -> uhmm_status {
    let score = |model: &uhmm_model| {
        let mut log_prob = 0.0;
        // SAFETY: the header's contract.
        match unsafe { uhmm_log_likelihood(model, symbols, len, work, work_bytes, &mut log_prob) } {
            UHMM_OK => Ok(log_prob),
            status => Err(Refusal(status)),
        }
    };
    status(|| {
        // SAFETY: the header's contract.
        let (models, pick) = unsafe { (array(models, count)?, object_mut(pick)?) };
        Pick::from_log_likelihoods(models.iter().map(score)).map(|best| *pick = best.into())
    })
}

/// Like uhmm_pick_model, for `count` log-likelihoods from anywhere, such as models that each have
/// their own Gaussians.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_pick_best(
    log_likelihoods: *const f32,
    count: usize,
    pick: *mut uhmm_pick,
) -> uhmm_status {
    status(|| {
        // SAFETY: the header's contract.
        let (logs, pick) = unsafe { (array(log_likelihoods, count)?, object_mut(pick)?) };
        Pick::from_log_likelihoods(logs.iter().copied().map(Ok)).map(|best| *pick = best.into())
    })
}
